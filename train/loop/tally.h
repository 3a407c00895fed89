/* The metrics of an evaluation. Until the end they are sums, so that parts can be added up. */
#ifndef PX_TRAIN_LOOP_TALLY_H
#define PX_TRAIN_LOOP_TALLY_H

#include "train/loop/description.h"

/* Starts as {0}. */
typedef struct px_tally {
    const px_description *model;
    /* All that is added up lies in these two blocks. */
    uint64_t *counts;
    double *sums;
    size_t count_size, sum_size;
    double *figures; /* what an evaluation points to */
} px_tally;

/* Starts from nothing. */
px_status px_tally_begin(px_tally *self, const px_description *model, px_error *err);
void px_tally_free(px_tally *self);

/* One sample's finite scores, with its class or else with its row of targets. */
void px_tally_add_class(px_tally *self, const float *scores, int64_t label);
void px_tally_add_row(px_tally *self, const float *scores, const float *targets);
/* Valid until the tally begins again. */
px_evaluation px_tally_finish(px_tally *self);

/* The first of the highest. */
int64_t px_likeliest(const float *scores, size_t count);
/* Turns scores into probabilities, where the model has any. */
void px_scores_to_values(px_target_kind kind, float *scores, size_t count);

#endif
