#include "tests/support/check.h"

#include <xxhash.h>

#include <pixmill/loader.h>
#include <pixmill/pack.h>

#include "tests/support/images.h"

enum { CLASSES = 3, PER_CLASS = 15, COUNT = CLASSES * PER_CLASS, EPOCHS = 3 };

static const char augment[] = "random_resized_crop(16), hflip(0.5), normalize(imagenet)";

typedef struct fixture {
    px_dataset *dataset;
    px_pipeline *pipeline;
    px_loader *loader;
} fixture;

/* What was delivered, in order. */
typedef struct delivery {
    uint64_t count, indices[EPOCHS * COUNT], hashes[EPOCHS * COUNT];
} delivery;

static const char *packed(px_error *err) {
    static const char *path;
    if (path) return path;
    px_dataset *folder;
    path = scratch_path("photos.lmdb");
    assert_ok(px_dataset_open(make_photo_folder("photos", CLASSES, PER_CLASS), NULL, &folder, err));
    assert_ok(px_pack(folder, path, NULL, err));
    px_dataset_close(folder);
    return path;
}

static px_status start(fixture *f, const char *path, const char *pipeline,
                       px_loader_options options, px_error *err) {
    options.size = sizeof options;
    assert_ok(px_dataset_open(path, NULL, &f->dataset, err));
    assert_ok(px_pipeline_parse(pipeline, &f->pipeline, err));
    return px_loader_open(f->dataset, f->pipeline, &options, &f->loader, err);
}

static void stop(fixture *f) {
    px_loader_close(f->loader);
    px_pipeline_free(f->pipeline);
    px_dataset_close(f->dataset);
}

static uint64_t hash_image(const px_batch *batch, int place) {
    size_t size = px_dtype_size(batch->dtype) * (size_t)batch->channels * (size_t)batch->height *
                  (size_t)batch->width;
    return XXH3_64bits((const char *)batch->images + size * (size_t)place, size);
}

static delivery load(const char *path, px_loader_options options, px_error *err) {
    fixture f;
    delivery got = {0};
    assert_ok(start(&f, path, augment, options, err));
    uint64_t per_epoch = px_loader_batches_per_epoch(f.loader);
    for (uint64_t n = 0; n < EPOCHS * per_epoch; n++) {
        const px_batch *batch;
        assert_ok(px_loader_next(f.loader, &batch, err));
        assert_int_equal(batch->epoch, options.first_epoch + n / per_epoch);
        assert_int_equal(batch->ends_epoch, (n + 1) % per_epoch == 0);
        for (int i = 0; i < batch->count; i++, got.count++) {
            assert_int_equal(batch->labels[i], batch->indices[i] / PER_CLASS);
            got.indices[got.count] = batch->indices[i];
            got.hashes[got.count] = hash_image(batch, i);
        }
        px_loader_release(f.loader, batch);
    }
    stop(&f);
    return got;
}

TEST(batches_depend_on_the_seed_alone) {
    px_loader_options options = {.shuffle = true, .seed = 5, .threads = 1, .batch_size = 8};
    delivery expected = load(packed(err), options, err);
    static const int ways[][2] = {{2, 8}, {7, 8}, {3, 1}, {16, 4}, {2, 100}};
    for (size_t i = 0; i < PX_COUNT(ways); i++) {
        options.threads = ways[i][0], options.batch_size = ways[i][1];
        delivery got = load(i % 2 ? packed(err) : scratch_path("photos"), options, err);
        assert_memory_equal(&got, &expected, sizeof got);
    }
    options.first_epoch = 1;
    delivery later = load(packed(err), options, err);
    assert_memory_equal(later.hashes, expected.hashes + COUNT, COUNT * sizeof(uint64_t));
    options.first_epoch = 0, options.seed = 6;
    delivery other = load(packed(err), options, err);
    assert_memory_not_equal(other.indices, expected.indices, sizeof other.indices);
}

TEST(each_epoch_is_a_new_permutation_with_new_crops) {
    delivery got = load(packed(err), (px_loader_options){.shuffle = true, .batch_size = 7}, err);
    uint64_t hashes[EPOCHS][COUNT] = {{0}};
    assert_int_equal(got.count, EPOCHS * COUNT);
    for (size_t i = 0; i < got.count; i++) {
        require(hashes[i / COUNT][got.indices[i]] == 0);
        hashes[i / COUNT][got.indices[i]] = got.hashes[i];
    }
    assert_memory_not_equal(got.indices, got.indices + COUNT, COUNT * sizeof(uint64_t));
    for (size_t i = 0; i < COUNT; i++) assert_int_not_equal(hashes[0][i], hashes[1][i]);
}

TEST(without_shuffling_the_order_is_the_stored_one) {
    delivery got = load(packed(err), (px_loader_options){.batch_size = 10, .drop_last = true}, err);
    assert_int_equal(got.count, EPOCHS * 40);
    for (size_t i = 0; i < got.count; i++) assert_int_equal(got.indices[i], i % 40);
}

TEST(a_batch_holds_the_decoded_pixels_as_planes) {
    fixture f;
    const px_batch *batch;
    px_reader *reader;
    px_image image;
    assert_ok(start(&f, packed(err), "center_crop(24)", (px_loader_options){0}, err));
    assert_ok(px_loader_next(f.loader, &batch, err));
    assert_ok(px_reader_open(f.dataset, &reader, err));
    assert_ok(px_reader_seek(reader, 0, NULL, err)); /* this one is 24 x 24 */
    assert_ok(px_reader_decode(reader, 3, &image, err));
    require(batch->dtype == PX_U8 && batch->count == COUNT);
    const uint8_t *value = batch->images;
    for (int c = 0; c < 3; c++)
        for (int y = 0; y < 24; y++)
            for (int x = 0; x < 24; x++)
                assert_int_equal(*value++, px_image_row(&image, y)[3 * x + c]);
    px_reader_close(reader);
    stop(&f);
}

TEST(held_batches_are_never_overwritten) {
    px_loader_options options = {.threads = 3, .batch_size = 1};
    delivery expected = load(packed(err), options, err);
    fixture f;
    const px_batch *held[20];
    assert_ok(start(&f, packed(err), augment, options, err));
    for (size_t i = 0; i < PX_COUNT(held); i++) assert_ok(px_loader_next(f.loader, &held[i], err));
    for (size_t i = 0; i < PX_COUNT(held); i++)
        assert_int_equal(hash_image(held[i], 0), expected.hashes[i]);
    stop(&f);
}

static void count_bad(void *user, const char *name, const px_error *cause) {
    assert_string_equal(name, "class1/003.jpg");
    assert_int_equal(cause->status, PX_ECORRUPT);
    ++*(int *)user;
}

TEST(a_bad_record_stops_the_batch_or_is_left_out) {
    const char *path = make_photo_folder("damaged", CLASSES, PER_CLASS);
    scratch_file("damaged/class1/003.jpg", px_bytes_of_text("\xff\xd8\xff"));
    fixture f;
    const px_batch *batch;
    assert_ok(start(&f, path, augment, (px_loader_options){.batch_size = 20}, err));
    assert_fails(px_loader_next(f.loader, &batch, err), PX_ECORRUPT, "damaged/class1/003.jpg: ");
    assert_ok(px_loader_next(f.loader, &batch, err));
    assert_int_equal(batch->indices[0], 20);
    stop(&f);

    int reports = 0;
    px_loader_options options = {.on_error = PX_ON_ERROR_SKIP, .batch_size = 20};
    options.observer = (px_observer){.user = &reports, .bad_record = count_bad};
    delivery got = load(path, options, err), sound = load(packed(err), options, err);
    assert_int_equal(reports, 1);
    assert_int_equal(got.count, EPOCHS * (COUNT - 1));
    for (size_t i = 0; i < COUNT - 1; i++)
        assert_int_equal(got.hashes[i], sound.hashes[i + (i >= 18)]);
}

TEST(what_cannot_make_a_batch_is_refused_at_the_start) {
    fixture f;
    assert_fails(start(&f, packed(err), "resize(20)", (px_loader_options){0}, err), PX_EINVAL,
                 "one size");
    stop(&f);
    assert_fails(start(&f, packed(err), augment, (px_loader_options){.drop_last = true}, err),
                 PX_EINVAL, "do not fill a batch of 64");
    stop(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batches_depend_on_the_seed_alone),
        cmocka_unit_test(each_epoch_is_a_new_permutation_with_new_crops),
        cmocka_unit_test(without_shuffling_the_order_is_the_stored_one),
        cmocka_unit_test(a_batch_holds_the_decoded_pixels_as_planes),
        cmocka_unit_test(held_batches_are_never_overwritten),
        cmocka_unit_test(a_bad_record_stops_the_batch_or_is_left_out),
        cmocka_unit_test(what_cannot_make_a_batch_is_refused_at_the_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
