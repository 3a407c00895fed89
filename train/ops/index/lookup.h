/* PX_FAMILY_LOOKUP: gathers and scatters, whose inputs are the data, the indices (i32 or i64) and,
 * for a scatter, the updates. Both pair each item, which is an element of a gather's result or of
 * a scatter's updates, with a place in the data. A scatter's result starts as a copy of the data,
 * with which it may share its memory. */
#ifndef PX_TRAIN_OPS_INDEX_LOOKUP_H
#define PX_TRAIN_OPS_INDEX_LOOKUP_H

#include "train/ops/elementwise/map.h"

enum { PX_LOOKUP_ITEM, PX_LOOKUP_DATA, PX_LOOKUP_INDEX }; /* the tracks */

typedef struct px_lookup {
    /* There is an item for each turn of `lanes` with each turn of `picks`; their places on a track
     * add up. Lanes never meet in the data, so a scatter may run them in parallel, and take each
     * one's picks in order. */
    px_walk lanes, picks;
    /* So many indices in a row move the place in the data further, each by its step. A negative
     * one counts from its extent, and one that is then out of range is PX_EINVAL. */
    int depth;
    int64_t extents[PX_MAX_RANK], steps[PX_MAX_RANK];
    bool scatters;
    const px_formula *combine; /* of the data as `a` and the update as `b`; NULL assigns */
} px_lookup;

/* For tensors in the plain layout. */
px_lookup px_lookup_of(const px_call *call);

/* The `detail` of these ops. */
typedef struct px_lookup_rule {
    /* Checks the data's and the indices' shapes, and gives that of the items. */
    px_status (*plan)(const px_call *call, px_lookup *plan, px_shape *items, px_error *err);
    const char *gather, *scatter; /* the ops that share this plan, for gradients */
} px_lookup_rule;

px_status px_run_lookup(const px_call *call, px_error *err);

#endif
