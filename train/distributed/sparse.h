/* Picking the largest of many values. */
#ifndef PX_TRAIN_DISTRIBUTED_SPARSE_H
#define PX_TRAIN_DISTRIBUTED_SPARSE_H

#include "lib/core/base.h"

typedef struct px_sparse_entry {
    uint32_t index;
    float value;
} px_sparse_entry;

/* Of the values that are not 0 and have a magnitude of `least` or more, moves the `most` largest to
 * `out`, in order of index, and leaves 0 in their places. Of equal ones the first win, and NaN
 * beats all. `scratch` has room for `count`. Returns how many it moved. */
size_t px_take_largest(float *values, uint32_t count, float least, size_t most, uint32_t *scratch,
                       px_sparse_entry *out);

#endif
