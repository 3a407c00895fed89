/* PX_FAMILY_REDUCE: each element of the result sums up some elements of the first input. */
#ifndef PX_TRAIN_OPS_REDUCE_REDUCTION_H
#define PX_TRAIN_OPS_REDUCE_REDUCTION_H

#include "train/ops/walk.h"

/* Integers wrap around. NaN is both the largest and the smallest. Of no elements, the largest is
 * the least value of the type, or minus infinity, and the smallest likewise. */
typedef enum px_reduction_kind {
    PX_REDUCE_SUM,
    PX_REDUCE_MEAN, /* of integers: the sum in 64 bits, divided, or 0 */
    PX_REDUCE_PRODUCT,
    PX_REDUCE_NORM, /* the root of the sum of squares; only of reals */
    PX_REDUCE_MAX,
    PX_REDUCE_MIN,
    PX_REDUCE_ARG_MAX, /* these two give the turn of `reduced`, as i64 */
    PX_REDUCE_ARG_MIN,
} px_reduction_kind;

/* Result i takes the input at px_walk_at(&kept, 0, i) + px_walk_at(&reduced, 0, j), for all j. */
typedef struct px_reduction {
    px_reduction_kind kind;
    px_walk kept, reduced;
    double scale;   /* a factor for the result of PX_REDUCE_SUM; 1 for integers */
    bool last_wins; /* among equals, for the two that give a turn */
} px_reduction;

/* For tensors in the plain layout. */
px_reduction px_reduction_of(const px_call *call);

/* The `detail` of these ops. */
typedef struct px_reduction_rule {
    px_reduction_kind kind;
    /* Sets a bit for each axis that is reduced. */
    px_status (*find_axes)(const px_call *call, unsigned *axes, px_error *err);
} px_reduction_rule;

px_status px_run_reduction(const px_call *call, px_error *err);

#endif
