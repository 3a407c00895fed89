/* Stopping px_dataset_open() through its observer. */
#include <pixmill/pack.h>

#include "tests/support/check.h"

enum { SAMPLES = 6 };

static bool count_down(void *user, const char *stage, uint64_t done, uint64_t total) {
    (void)stage, (void)done, (void)total;
    int *calls_left = user;
    return (*calls_left)-- != 0;
}

static const char *write_source(const char *name, px_error *err) {
    static const char *const names[SAMPLES] = {"a/0.png", "a/1.png",   "b/0.png",
                                               "b/1.png", "b/c/0.png", "b/c/1.png"};
    const char *path = scratch_path("%s", name);
    uint8_t pixels[3] = {0};
    px_packer *packer;
    assert_ok(px_packer_open(path, (const char *[]){"a", "b"}, 2, NULL, &packer, err));
    for (int i = 0; i < SAMPLES; i++) {
        px_packer_sample sample = PX_INIT(px_packer_sample);
        sample.name = names[i];
        sample.image =
            (px_image){.pixels = pixels, .width = 1, .height = 1, .channels = 3, .stride = 3};
        sample.labels = &(int32_t){names[i][0] - 'a'};
        sample.label_count = 1;
        assert_ok(px_packer_add(packer, &sample, err));
    }
    assert_ok(px_packer_finish(packer, err));
    px_packer_close(packer);
    return path;
}

/* The observer says no only once, so a stop that is taken for a bad entry would go unnoticed. */
static void stop_at_each_step(const char *path, px_error *err) {
    for (int step = 0;; step++) {
        int calls_left = step;
        const px_dataset_options options = {sizeof options,
                                            .observer = {&calls_left, .progress = count_down}};
        px_dataset *dataset;
        const px_status status = px_dataset_open(path, &options, &dataset, err);
        if (calls_left < 0) {
            assert_fails(status, PX_ECANCELED, "interrupted");
            continue;
        }
        assert_ok(status);
        assert_int_equal(px_dataset_count(dataset), SAMPLES);
        assert_true(step >= SAMPLES);
        px_dataset_close(dataset);
        return;
    }
}

TEST(a_folder_and_its_lists_can_be_stopped) {
    stop_at_each_step(write_source("tree/", err), err);
    const char *paths = "a/0.png 0\na/1.png 0\nb/0.png 1\nb/1.png 1\nb/c/0.png 1\nb/c/1.png 1\n";
    stop_at_each_step(scratch_file("tree/paths.txt", px_bytes_of_text(paths)), err);
    const char *ids = "id,label\na/0,0\na/1,0\nb/0,1\nb/1,1\nb/c/0,1\nb/c/1,1\n";
    stop_at_each_step(scratch_file("tree/ids.csv", px_bytes_of_text(ids)), err);
}

TEST(other_formats_can_be_stopped) {
    stop_at_each_step(write_source("d.tar", err), err);
    stop_at_each_step(write_source("d.rec", err), err);
    stop_at_each_step(write_source("d.tfrecord", err), err);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_folder_and_its_lists_can_be_stopped),
        cmocka_unit_test(other_formats_can_be_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
