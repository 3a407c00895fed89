/* Settling the pipelines of a run, from what the user gave and from the data. */
#ifndef PX_TRAIN_LOOP_PREPROCESSING_H
#define PX_TRAIN_LOOP_PREPROCESSING_H

#include <pixmill/train.h>

#include "datasets/summary.h"
#include "transforms/runner.h"

typedef struct px_preprocessing {
    px_pipeline *training,
        *evaluation;      /* the user's, or NULL, until settled; the caller frees them */
    px_output_spec input; /* what the model gets from either */
} px_preprocessing;

/* `options` has its channels and threads set. Large images go to `photo_size` by default. */
px_status px_preprocessing_settle(px_preprocessing *self, const px_dataset *dataset,
                                  const px_summary *summary, const px_train_options *options,
                                  int photo_size, px_error *err);

/* PX_EMISMATCH unless `pipeline` gives `input` for all the samples of a dataset, and those are
 * numbers if and only if the model takes `numbers`. */
px_status px_preprocessing_check(const px_pipeline *pipeline, const px_output_spec *input,
                                 bool numbers, const px_dataset *dataset, int threads,
                                 const px_observer *observer, px_error *err);

#endif
