/* Walking a tensor as if it were repeated to fill a larger shape. */
#ifndef PX_TRAIN_OPS_BROADCAST_H
#define PX_TRAIN_OPS_BROADCAST_H

#include "train/graph/op.h"

typedef struct px_broadcast {
    const px_shape *whole;
    size_t steps[PX_MAX_RANK];
    int64_t at[PX_MAX_RANK];
    size_t index;
} px_broadcast;

static inline bool px_broadcasts_to(const px_shape *part, const px_shape *whole) {
    px_shape both;
    return px_shape_broadcast(part, whole, &both) && px_shape_equal(&both, whole);
}

static inline px_broadcast px_broadcast_start(const px_shape *part, const px_shape *whole) {
    px_broadcast walk = {.whole = whole};
    for (int i = 0; i < part->rank; i++)
        if (part->dims[i] != 1)
            walk.steps[whole->rank - part->rank + i] = px_shape_product(part, i + 1, part->rank);
    return walk;
}

/* The index in the part for each element of the whole in turn. */
static inline size_t px_broadcast_next(px_broadcast *walk) {
    size_t index = walk->index;
    for (int axis = walk->whole->rank; axis-- > 0;) {
        walk->index += walk->steps[axis];
        if (++walk->at[axis] < walk->whole->dims[axis]) break;
        walk->index -= walk->steps[axis] * (size_t)walk->at[axis];
        walk->at[axis] = 0;
    }
    return index;
}

#endif
