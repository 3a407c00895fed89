/* The first contents of stored tensors. */
#ifndef PX_TRAIN_GRAPH_FILL_H
#define PX_TRAIN_GRAPH_FILL_H

#include <pixmill/graph.h>

#include "lib/core/shape.h"

px_status px_fill_check(const px_fill *fill, const px_shape *shape, px_error *err);
/* For a fill that has passed its check. The values are a function of the seed and the name, so they
 * are the same on every device, and whatever else a model has. */
px_status px_fill_draw(const px_fill *fill, const px_shape *shape, uint64_t seed, const char *name,
                       float *values, px_error *err);

#endif
