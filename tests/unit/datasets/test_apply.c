#include "tests/support/check.h"

#include <pixmill/loader.h>

#include "tests/support/images.h"

enum { COUNT = 4, SEED = 5, EPOCH = 3 };

static void compare_with_batch(const px_pipeline *pipeline, px_reader *reader,
                               const px_batch *batch, px_error *err) {
    const size_t size =
        (size_t)(batch->channels * batch->height * batch->width) * px_dtype_size(batch->dtype);
    for (int i = 0; i < batch->count; i += batch->variants) {
        const px_apply_options options = {sizeof options, SEED, EPOCH, batch->indices[i]};
        px_applied applied = PX_INIT(px_applied);
        px_image image;
        assert_ok(px_reader_seek(reader, options.index, NULL, err));
        assert_ok(px_reader_decode(reader, batch->channels, &image, err));
        assert_ok(px_pipeline_apply(pipeline, &image, &options, &applied, err));
        require(applied.count == batch->variants && applied.dtype == batch->dtype);
        require(applied.height == batch->height && applied.width == batch->width);
        assert_memory_equal(applied.images, (const uint8_t *)batch->images + (size_t)i * size,
                            size * (size_t)applied.count);
        free(applied.images);
    }
}

TEST(one_image_gets_the_pixels_that_a_loader_gives) {
    static const char *const texts[] = {
        "random_resized_crop([24, 31]), hflip(0.5)",
        "resize([40, 40]), rand_augment, normalize(0.5, 0.25), random_erasing",
        "resize(36), five_crop(17), vflip(0.5)",
    };
    px_dataset *dataset;
    px_reader *reader;
    assert_ok(px_dataset_open(make_photo_folder("photos", 1, COUNT), NULL, &dataset, err));
    assert_ok(px_reader_open(dataset, &reader, err));
    for (size_t i = 0; i < 2 * PX_COUNT(texts); i++) {
        const px_loader_options options = {sizeof options, .channels = i % 2 ? 1 : 3,
                                           .shuffle = true, .seed = SEED, .first_epoch = EPOCH};
        px_pipeline *pipeline;
        px_loader *loader;
        const px_batch *batch;
        assert_ok(px_pipeline_parse(texts[i / 2], &pipeline, err));
        assert_ok(px_loader_open(dataset, pipeline, &options, &loader, err));
        assert_int_equal(px_loader_epoch(loader), EPOCH);
        assert_ok(px_loader_next(loader, &batch, err));
        assert_int_equal(px_loader_epoch(loader), EPOCH + 1);
        compare_with_batch(pipeline, reader, batch, err);
        px_loader_close(loader);
        px_pipeline_free(pipeline);
    }
    px_reader_close(reader);
    px_dataset_close(dataset);
}

static px_status apply(const char *text, px_image image, px_applied *out, px_error *err) {
    px_pipeline *pipeline;
    assert_ok(px_pipeline_parse(text, &pipeline, err));
    px_status status = px_pipeline_apply(pipeline, &image, NULL, out, err);
    px_pipeline_free(pipeline);
    return status;
}

TEST(the_size_follows_the_image_and_mistakes_are_named) {
    static const uint8_t levels[] = {1, 2, 3, 0, 4, 5, 6};
    const px_image image = {levels, 4, 3, 2, 1};
    px_applied out = PX_INIT(px_applied);
    assert_ok(apply("hflip(1)", image, &out, err));
    require(out.width == 3 && out.height == 2 && out.channels == 1 && out.dtype == PX_U8);
    assert_memory_equal(out.images, "\3\2\1\6\5\4", 6);
    free(out.images);

    assert_fails(apply("normalize(0, 1), mixup(1)", image, &out, err), PX_EINVAL, "mixup");
    assert_fails(apply("random_crop(8)", image, &out, err), PX_EUNSUPPORTED, "random_crop");
    assert_fails(apply("", (px_image){levels, 4, 2, 1, 2}, &out, err), PX_EINVAL, "channels");
    assert_fails(apply("", (px_image){levels, 4, 0, 1, 1}, &out, err), PX_EINVAL, "no pixels");
    assert_fails(apply("", image, &(px_applied){0}, err), PX_EINVAL, "PX_INIT");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_image_gets_the_pixels_that_a_loader_gives),
        cmocka_unit_test(the_size_follows_the_image_and_mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
