/* Making each position along an axis a weighted sum of a few old ones, with ordinary nodes. */
#ifndef PX_TRAIN_OPS_NETWORK_RESAMPLE_H
#define PX_TRAIN_OPS_NETWORK_RESAMPLE_H

#include "train/ops/parts.h"

/* Sets the sources and the weights of all taps for one position. The weights start at 0. A tap
 * that it does not need should repeat a source, lest an infinity spread further than it must. */
typedef void px_tap_rule(const void *context, int64_t position, int64_t *sources, double *weights);

/* With one tap there is nothing to weigh, and `x` may have any type. */
px_value px_resample(px_graph *graph, px_value x, int axis, int64_t extent, int64_t taps,
                     px_tap_rule *rule, const void *context);

#endif
