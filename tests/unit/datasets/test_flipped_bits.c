/* One bit of a store is flipped at a time. No reader may then deliver a record that differs, and
 * `verify` must report whatever the loader loses. With PIXMILL_FAULTS=all, each bit takes its turn.
 */
#include "tests/support/check.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include <xxhash.h>

#include <pixmill/loader.h>
#include <pixmill/pack.h>

#include "datasets/audit/verify.h"
#include "lib/core/file.h"
#include "tests/support/images.h"

enum { COUNT = 8, SAMPLED_FLIPS = 150 };

typedef enum outcome { HARMLESS, REPORTED, REFUSED, OUTCOMES } outcome;

/* A hash of each sample, or 0 if it did not arrive. */
typedef struct delivery {
    uint64_t loaded[COUNT], read[COUNT];
} delivery;

/* In an LMDB, these make a branch, two leaves and a page for one large value. */
static const char *make_store(const char *name, size_t padding, px_error *err) {
    const char *path = scratch_path("%s", name);
    px_buffer memory = {0}, jpeg = {0};
    px_rng rng = {1};
    px_packer *packer;
    assert_ok(px_packer_open(path, (const char *[]){"a", "b"}, 2, NULL, &packer, err));
    for (int32_t i = 0; i < COUNT; i++) {
        px_packer_sample sample = {sizeof sample, .labels = &(int32_t){i % 2}, .label_count = 1};
        const px_image image = noise_image(&rng, i < 2 ? 16 : 12, i < 2 ? 8 : 14, 3, &memory);
        if (i < 2) make_jpeg(&image, (jpeg_style){0}, &jpeg);
        for (size_t more = 0; i == 1 && more < padding; more++) px_buffer_append(&jpeg, "", 1);
        if (i < 2)
            sample.file = px_buffer_bytes(&jpeg);
        else
            sample.image = image;
        assert_ok(px_packer_add(packer, &sample, err));
    }
    assert_ok(px_packer_finish(packer, err));
    px_packer_close(packer);
    px_buffer_free(&memory);
    px_buffer_free(&jpeg);
    return path;
}

static void load(const px_dataset *dataset, uint64_t *hashes, px_error *err) {
    const px_loader_options options = {sizeof options, .batch_size = COUNT, .threads = 1,
                                       .channels = 3, .on_error = PX_ON_ERROR_SKIP};
    px_pipeline *pipeline;
    px_loader *loader;
    const px_batch *batch;
    assert_ok(px_pipeline_parse("center_crop(16)", &pipeline, err));
    assert_ok(px_loader_open(dataset, pipeline, &options, &loader, err));
    assert_ok(px_loader_next(loader, &batch, err));
    for (size_t i = 0, size = (size_t)3 * 16 * 16; i < (size_t)batch->count; i++)
        hashes[batch->indices[i]] = XXH3_64bits_withSeed((uint8_t *)batch->images + i * size, size,
                                                         (uint64_t)batch->labels[i]);
    px_loader_close(loader);
    px_pipeline_free(pipeline);
}

static void read_all(const px_dataset *dataset, uint64_t *hashes, px_error *err) {
    px_reader *reader;
    assert_ok(px_reader_open(dataset, &reader, err));
    for (uint64_t i = 0; i < px_dataset_count(dataset); i++) {
        if (px_reader_seek(reader, i, NULL, err)) continue;
        require(i < COUNT);
        hashes[i] = px_digest_of(&reader->record).lanes[0];
    }
    px_reader_close(reader);
}

static void count_fault(void *faults, const char *name, const px_error *cause) {
    (void)name, (void)cause;
    ++*(int *)faults;
}

static outcome try_store(const char *path, delivery *got, px_error *err) {
    px_dataset *dataset;
    *got = (delivery){0};
    const bool opens = px_dataset_open(path, NULL, &dataset, err) == PX_OK;
    if (opens) {
        assert_int_equal(px_dataset_count(dataset), COUNT);
        assert_string_equal(px_dataset_class_name(dataset, 1), "b");
        load(dataset, got->loaded, err);
        px_dataset_close(dataset);
    }
    int faults = 0;
    const px_dataset_options rescue = {sizeof rescue, .rescue = true};
    if (px_dataset_open(path, &rescue, &dataset, err)) return REFUSED;
    assert_ok(px_verify(dataset, 1, &(px_observer){&faults, .bad_record = count_fault}, err));
    read_all(dataset, got->read, err);
    px_dataset_close(dataset);
    return faults ? REPORTED : HARMLESS;
}

/* Away from the free space of a page, which nothing reads. */
static bool is_near_data(px_bytes file, size_t at) {
    for (size_t i = at - PX_MIN(at, 8); i < PX_MIN(at + 32, file.size); i++)
        if (file.data[i]) return true;
    return false;
}

static void flip_bits(const char *path, const char *data_file, px_error *err) {
    const char *wanted = getenv("PIXMILL_FAULTS");
    const bool all = wanted && strcmp(wanted, "all") == 0;
    px_buffer file = {0};
    delivery sound, got;
    size_t counts[OUTCOMES] = {0};
    px_rng rng = {2};
    assert_ok(px_read_file(data_file, SIZE_MAX / 2, &file, err));
    assert_int_equal(try_store(path, &sound, err), HARMLESS);
    const int fd = open(data_file, O_WRONLY);
    for (size_t turn = 0; turn < (all ? 8 * file.size : SAMPLED_FLIPS); turn++) {
        const size_t bit = all ? turn : px_rng_below(&rng, 8 * file.size), at = bit / 8;
        if (!is_near_data(px_buffer_bytes(&file), at)) continue;
        require(pwrite(fd, &(uint8_t){file.data[at] ^ 1 << bit % 8}, 1, (off_t)at) == 1);
        const outcome result = try_store(path, &got, err);
        require(pwrite(fd, file.data + at, 1, (off_t)at) == 1);
        counts[result]++;
        for (size_t i = 0; i < COUNT; i++) {
            const bool may_be_lost = result != HARMLESS;
            if ((got.loaded[i] != sound.loaded[i] && (got.loaded[i] || !may_be_lost)) ||
                (got.read[i] != sound.read[i] && (got.read[i] || !may_be_lost)))
                fail_msg("bit %zu of byte %zu spoils record %zu unnoticed", bit % 8, at, i);
        }
    }
    print_message("Of %zu flipped bits in %s, %zu were harmless, %zu reported and %zu refused.\n",
                  counts[HARMLESS] + counts[REPORTED] + counts[REFUSED], px_base_name(path),
                  counts[HARMLESS], counts[REPORTED], counts[REFUSED]);
    require(counts[REPORTED] > 0);
    close(fd);
    px_buffer_free(&file);
}

TEST(in_a_binfile) {
    const char *path = make_store("d.bin", 0, err);
    flip_bits(path, path, err);
}

TEST(in_an_lmdb) {
    flip_bits(make_store("d.lmdb", 2000, err), scratch_path("d.lmdb/data.mdb"), err);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(in_a_binfile),
                                       cmocka_unit_test(in_an_lmdb)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
