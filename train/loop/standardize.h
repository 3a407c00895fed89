/* For samples that are numbers, not images: bringing each feature to mean 0 and deviation 1. */
#ifndef PX_TRAIN_LOOP_STANDARDIZE_H
#define PX_TRAIN_LOOP_STANDARDIZE_H

#include <jansson.h>

#include <pixmill/loader.h>

#include "lib/core/error.h"

/* {0} stands for a model of images, and changes nothing. */
typedef struct px_standardizer {
    size_t count;
    struct px_feature_scale *features;
} px_standardizer;

/* Measures every sample. `pipeline` is the empty one. Whatever the outcome, free `features`. */
px_status px_standardizer_fit(px_standardizer *self, const px_dataset *dataset,
                              const px_pipeline *pipeline, const px_loader_options *options,
                              px_error *err);
/* Changes the batch's values in place. */
void px_standardizer_apply(const px_standardizer *self, const px_batch *batch);

/* {"mean": [...], "std": [...]}, or NULL if there is no memory. */
json_t *px_standardizer_json(const px_standardizer *self);
/* The reverse, for `count` features. Whatever the outcome, free `features`. */
px_status px_standardizer_read(px_standardizer *self, const json_t *json, size_t count,
                               px_error *err);

#endif
