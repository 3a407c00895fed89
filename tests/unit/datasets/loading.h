/* What the loader's tests share. */
#ifndef PX_TESTS_LOADING_H
#define PX_TESTS_LOADING_H

#include "tests/support/check.h"

#include <stdio.h>

#include <xxhash.h>

#include <pixmill/loader.h>
#include <pixmill/pack.h>

#include "tests/support/images.h"

enum { CLASSES = 3, PER_CLASS = 15, COUNT = CLASSES * PER_CLASS, EPOCHS = 3 };

#define AUGMENT "random_resized_crop(16), hflip(0.5), normalize(imagenet)"

typedef struct fixture {
    px_dataset *dataset;
    px_pipeline *pipeline;
    px_loader *loader;
} fixture;

/* What was delivered, in order. */
typedef struct delivery {
    uint64_t count, indices[EPOCHS * COUNT], hashes[EPOCHS * COUNT];
} delivery;

static inline const char *pack_folder(const char *folder, const char *name, px_error *err) {
    px_dataset *dataset;
    const char *path = scratch_path("%s", name);
    assert_ok(px_dataset_open(folder, NULL, &dataset, err));
    assert_ok(px_pack(dataset, path, NULL, err));
    px_dataset_close(dataset);
    return path;
}

/* The folder that it is made of is scratch_path("photos"). */
static inline const char *packed(px_error *err) {
    static const char *path;
    if (!path)
        path = pack_folder(make_photo_folder("photos", CLASSES, PER_CLASS), "photos.lmdb", err);
    return path;
}

static inline px_status start(fixture *f, const char *path, const char *pipeline,
                              px_loader_options options, px_error *err) {
    options.size = sizeof options;
    assert_ok(px_dataset_open(path, NULL, &f->dataset, err));
    assert_ok(px_pipeline_parse(pipeline, &f->pipeline, err));
    return px_loader_open(f->dataset, f->pipeline, &options, &f->loader, err);
}

static inline void stop(fixture *f) {
    px_loader_close(f->loader);
    px_pipeline_free(f->pipeline);
    px_dataset_close(f->dataset);
}

static inline size_t values_in_image(const px_batch *batch) {
    return (size_t)batch->channels * (size_t)batch->height * (size_t)batch->width;
}

static inline uint64_t hash_image(const px_batch *batch, int place) {
    size_t size = px_dtype_size(batch->dtype) * values_in_image(batch);
    return XXH3_64bits((const char *)batch->images + size * (size_t)place, size);
}

/* Adds the next batch, and returns a copy whose arrays are no longer valid. */
static inline px_batch take(px_loader *loader, delivery *got, px_error *err) {
    const px_batch *batch;
    assert_ok(px_loader_next(loader, &batch, err));
    for (int i = 0; i < batch->count; i++, got->count++) {
        require(got->count < PX_COUNT(got->indices));
        assert_int_equal(batch->labels[i], batch->indices[i] / PER_CLASS);
        got->indices[got->count] = batch->indices[i];
        got->hashes[got->count] = hash_image(batch, i);
    }
    const px_batch copy = *batch;
    px_loader_release(loader, batch);
    return copy;
}

static inline delivery load_through(const char *path, const char *pipeline,
                                    px_loader_options options, px_error *err) {
    fixture f;
    delivery got = {0};
    assert_ok(start(&f, path, pipeline, options, err));
    uint64_t per_epoch = px_loader_batches_per_epoch(f.loader);
    for (uint64_t n = 0; n < EPOCHS * per_epoch; n++) {
        const px_batch batch = take(f.loader, &got, err);
        assert_int_equal(batch.epoch, options.first_epoch + n / per_epoch);
        assert_int_equal(batch.ends_epoch, (n + 1) % per_epoch == 0);
    }
    stop(&f);
    return got;
}

static inline delivery load(const char *path, px_loader_options options, px_error *err) {
    return load_through(path, AUGMENT, options, err);
}

static inline void assert_refused(const char *pipeline, px_loader_options options, px_status status,
                                  const char *text, px_error *err) {
    fixture f;
    assert_fails(start(&f, packed(err), pipeline, options, err), status, text);
    stop(&f);
}

#endif
