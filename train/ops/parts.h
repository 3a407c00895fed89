/* What shape rules, gradient rules and composite ops are made of. Like all building calls, those
 * that take a graph do nothing once it has failed. */
#ifndef PX_TRAIN_OPS_PARTS_H
#define PX_TRAIN_OPS_PARTS_H

#include <float.h>

#include "train/graph/graph.h"

#define PX_SPEC_AXIS(name, initial) PX_SPEC_INT(name, initial, -PX_MAX_RANK, PX_MAX_RANK)
#define PX_SPEC_AXES(name) PX_SPEC_INTS(name, -PX_MAX_RANK, PX_MAX_RANK)
#define PX_SPEC_FACTOR(name, initial) PX_SPEC_REAL(name, initial, -FLT_MAX, FLT_MAX)
/* A type, by its number in ONNX. */
#define PX_SPEC_TYPE(name, initial) PX_SPEC_INT(name, initial, 0, 255)

/* The type that an attribute names; 0 there means `otherwise`. */
px_status px_attr_dtype(const px_call *call, const char *name, px_dtype otherwise, px_dtype *out,
                        px_error *err);

/* Integers, one for each axis at most, or two for padding. */
typedef struct px_list {
    int count;
    int64_t at[2 * PX_MAX_RANK];
} px_list;

/* The contents of a 'k' input, which is empty if that is absent. */
px_status px_known_list(const px_tensor *tensor, const char *what, px_list *out, px_error *err);
px_status px_known_shape(const px_tensor *tensor, px_shape *out, px_error *err);
px_status px_attr_list(const px_call *call, const char *name, px_list *out, px_error *err);
/* Makes negative axes count from the end, and refuses those that are missing or repeated.
 * `mask` gets a bit for each, and may be NULL. */
px_status px_settle_axes(px_list *axes, int rank, unsigned *mask, px_error *err);
px_status px_expect_one(const px_tensor *tensor, const char *what, px_error *err);

static inline const px_shape *px_shape_of(const px_graph *graph, px_value value) {
    return &graph->values[value]->type.shape;
}

px_value px_integers(px_graph *graph, int count, const int64_t *values);
/* A scalar of the type of `like`. */
px_value px_number(px_graph *graph, px_value like, double value);
px_value px_filled(px_graph *graph, px_dtype dtype, const px_shape *shape, double value);
/* 0, 1, ... `count` - 1 as i64, along an axis that `trailing` axes of extent 1 follow. */
px_value px_counting(px_graph *graph, int64_t count, int trailing);
/* Room for the contents of a new constant; NULL if the graph fails, as it does for a huge one. */
void *px_new_constant(px_graph *graph, px_dtype dtype, const px_shape *shape, px_value *out);

/* These append nothing if there is nothing to do. */
px_value px_cast(px_graph *graph, px_value value, px_dtype dtype);
px_value px_reshape(px_graph *graph, px_value value, const px_shape *shape);
px_value px_expand(px_graph *graph, px_value value, const px_shape *shape);
px_value px_transpose(px_graph *graph, px_value value, const int64_t *order);
/* Undoes a broadcast from `shape`, for a gradient. */
px_value px_sum_to(px_graph *graph, px_value value, const px_shape *shape);

#endif
