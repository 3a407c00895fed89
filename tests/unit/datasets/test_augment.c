#include "tests/support/check.h"

#include <pixmill/loader.h>
#include <pixmill/pack.h>

#include "tests/support/images.h"

/* More copies than one visit makes. */
enum { CLASSES = 2, PER_CLASS = 3, COUNT = CLASSES * PER_CLASS, COPIES = 18, SEED = 7 };

static void compare_with_planes(const px_image *image, const px_batch *batch, int place) {
    require(image->width == batch->width && image->height == batch->height);
    const size_t size =
        (size_t)batch->channels * px_image_row_size(image) / (size_t)image->channels;
    const uint8_t *planes = (const uint8_t *)batch->images + size * (size_t)(place * image->height);
    for (int c = 0; c < batch->channels; c++)
        for (int y = 0; y < image->height; y++)
            for (int x = 0; x < image->width; x++)
                require(px_image_row(image, y)[x * image->channels + c] == *planes++);
}

static void compare_epochs(px_loader *loader, px_reader *copies, int variants, px_error *err) {
    for (int epoch = 0; epoch < COPIES; epoch++) {
        const px_batch *batch;
        assert_ok(px_loader_next(loader, &batch, err));
        assert_int_equal(batch->count, COUNT * variants);
        for (int i = 0; i < batch->count; i++) {
            const int record = (i / variants * COPIES + epoch) * variants + i % variants;
            const px_sample_info *info;
            px_image image;
            assert_ok(px_reader_seek(copies, (uint64_t)record, &info, err));
            assert_int_equal(info->label, batch->labels[i]);
            assert_ok(px_reader_decode(copies, batch->channels, &image, err));
            compare_with_planes(&image, batch, i);
        }
        px_loader_release(loader, batch);
    }
}

static void compare_with_loader(const px_dataset *source, const char *text, int variants,
                                int channels, px_error *err) {
    const char *path = scratch_path("copies.bin");
    const px_augment_options writing = {sizeof writing,       .replace = true, .encode = "png",
                                        .channels = channels, .seed = SEED,    .copies = COPIES};
    const px_loader_options loading = {sizeof loading, .batch_size = COUNT * variants,
                                       .channels = channels, .seed = SEED};
    px_pipeline *pipeline;
    px_dataset *copies;
    px_reader *reader;
    px_loader *loader;
    assert_ok(px_pipeline_parse(text, &pipeline, err));
    assert_ok(px_augment(source, pipeline, path, &writing, err));
    assert_ok(px_dataset_open(path, NULL, &copies, err));
    assert_int_equal(px_dataset_count(copies), COUNT * COPIES * variants);
    assert_ok(px_reader_open(copies, &reader, err));
    assert_ok(px_loader_open(source, pipeline, &loading, &loader, err));
    compare_epochs(loader, reader, variants, err);
    px_loader_close(loader);
    px_reader_close(reader);
    px_dataset_close(copies);
    px_pipeline_free(pipeline);
}

TEST(copy_k_is_the_loaders_epoch_k) {
    static const struct {
        const char *text;
        int variants;
    } cases[] = {
        {"random_resized_crop(16), hflip", 1},
        {"resize(24), random_crop(20, padding=4)", 1},
        {"random_resized_crop(21), color_jitter(0.4, 0.4, 0.4, 0.1), rand_augment, random_erasing",
         1},
        {"random_resized_crop(20), five_crop(12), hflip", 5},
    };
    px_dataset *source;
    assert_ok(px_dataset_open(make_photo_folder("photos", CLASSES, PER_CLASS), NULL, &source, err));
    for (size_t i = 0; i < PX_COUNT(cases); i++)
        for (int channels = 1; channels <= 4; channels += channels == 1 ? 2 : 1)
            compare_with_loader(source, cases[i].text, cases[i].variants, channels, err);
    px_dataset_close(source);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(copy_k_is_the_loaders_epoch_k)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
