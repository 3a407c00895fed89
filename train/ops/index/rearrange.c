/* Ops that repeat or shuffle elements, made of reshapes around one copy or gather. */
#include <inttypes.h>

#include "train/graph/element.h"
#include "train/ops/parts.h"

/* Repeats what lies in the axes from `axis` on, so that the result has the shape `y`. */
static px_value repeat_blocks(px_graph *graph, px_value x, int axis, int64_t times,
                              const px_shape *y) {
    const px_shape *shape = px_shape_of(graph, x);
    px_shape blocks = {3,
                       {(int64_t)px_shape_product(shape, 0, axis), 1,
                        (int64_t)px_shape_product(shape, axis, shape->rank)}};
    x = px_reshape(graph, x, &blocks);
    blocks.dims[1] = times;
    return px_reshape(graph, PX_OP(graph, "Expand", NULL, x, px_integers(graph, 3, blocks.dims)),
                      y);
}

static px_status check_times(int64_t times, px_error *err) {
    if (times >= 0 && times <= PX_MAX_ELEMENTS) return PX_OK;
    return px_fail(err, PX_EINVAL, "it cannot repeat anything %" PRId64 " times", times);
}

static px_status multiply_extent(px_shape *shape, int axis, int64_t times, px_error *err) {
    PX_TRY(check_times(times, err));
    if (__builtin_mul_overflow(shape->dims[axis], times, &shape->dims[axis]))
        shape->dims[axis] = INT64_MAX;
    return px_shape_make((size_t)shape->rank, shape->dims, shape, err);
}

static px_status expand_tile(const px_expansion *parts, px_error *err) {
    px_shape y = parts->call->in[0].shape;
    px_list times;
    PX_TRY(px_known_list(&parts->call->in[1], "the repeats", &times, err));
    if (times.count != y.rank)
        return px_fail(err, PX_EMISMATCH, "there must be %d repeats", y.rank);
    parts->out[0] = parts->in[0];
    for (int axis = y.rank; axis-- > 0;) {
        if (times.at[axis] == 1) continue;
        PX_TRY(multiply_extent(&y, axis, times.at[axis], err));
        parts->out[0] = repeat_blocks(parts->graph, parts->out[0], axis, times.at[axis], &y);
    }
    return PX_OK;
}

const px_op px_op_tile = {
    .name = "Tile",
    .input_names = "x, repeats",
    .summary = "Repeats the whole of `x`, so many times along each axis.",
    .inputs = "tk",
    .expand = expand_tile,
    PX_THESE_CASES({NULL, {PX_DATA(2, 3, 2), PX_GIVEN(PX_I64, 2, 1, 3)}}),
};

static px_status repeat_unevenly(const px_expansion *parts, int axis, px_error *err) {
    const px_tensor *repeats = &parts->call->in[1];
    px_shape all = {1, {parts->call->in[0].shape.dims[axis]}};
    PX_TRY(px_expect_shape(repeats, &all, "the repeats", err));
    size_t count = px_tensor_count(repeats);
    all.dims[0] = 0;
    for (size_t i = 0; i < count; i++) {
        PX_TRY(check_times(px_known_integer(repeats, i), err));
        all.dims[0] += px_known_integer(repeats, i);
        PX_TRY(px_shape_make(1, all.dims, &all, err));
    }
    px_value indices;
    int64_t *next = px_new_constant(parts->graph, PX_I64, &all, &indices);
    for (size_t i = 0; next && i < count; i++)
        for (int64_t left = px_known_integer(repeats, i); left > 0; left--) *next++ = (int64_t)i;
    parts->out[0] = PX_OP(parts->graph, "Gather", parts->call->attrs, parts->in[0], indices);
    return PX_OK;
}

static px_status expand_repeat(const px_expansion *parts, px_error *err) {
    const px_tensor *repeats = &parts->call->in[1];
    px_shape y = parts->call->in[0].shape;
    int axis;
    PX_TRY(px_attr_axis(parts->call, y.rank, &axis, err));
    if (px_is_real(repeats->dtype))
        return px_fail(err, PX_EMISMATCH, "the repeats must be integers");
    if (px_tensor_count(repeats) != 1) return repeat_unevenly(parts, axis, err);
    int64_t times = px_known_integer(repeats, 0);
    PX_TRY(multiply_extent(&y, axis, times, err));
    parts->out[0] = repeat_blocks(parts->graph, parts->in[0], axis + 1, times, &y);
    return PX_OK;
}

const px_op px_op_repeat = {
    .name = "Repeat",
    .input_names = "x, repeats",
    .summary =
        "NumPy's `repeat`: each slice along `axis` in turn, all equally often or each as listed.",
    .inputs = "tk",
    .attrs = PX_SPECS(PX_SPEC_AXIS("axis", 0)),
    .flags = PX_OP_NOT_ONNX,
    .expand = expand_repeat,
    PX_THESE_CASES({NULL, {PX_DATA(2, 3), PX_GIVEN_SCALAR(PX_I64, 3)}},
                   {PX_ATTRS(PX_INTS("axis", -1)), {PX_DATA(2, 3), PX_GIVEN(PX_I64, 2, 0, 3)}}),
};

static px_status find_block(const px_call *call, int64_t *block, px_error *err) {
    *block = px_attr_int(call, "blocksize");
    if (call->in[0].shape.rank == 4) return PX_OK;
    return px_fail(err, PX_EMISMATCH, "it takes a batch of images: N, C, H, W");
}

static void shuffle(const px_expansion *parts, px_shape split, const int64_t *order, px_shape y) {
    px_value x = px_reshape(parts->graph, parts->in[0], &split);
    parts->out[0] = px_reshape(parts->graph, px_transpose(parts->graph, x, order), &y);
}

static px_status expand_depth_to_space(const px_expansion *parts, px_error *err) {
    int64_t b;
    PX_TRY(find_block(parts->call, &b, err));
    const int64_t *x = parts->call->in[0].shape.dims, c = x[1] / (b * b);
    if (x[1] % (b * b))
        return px_fail(err, PX_EMISMATCH, "the channels must be a multiple of %" PRId64, b * b);
    px_shape y = {4, {x[0], c, x[2] * b, x[3] * b}};
    if (px_attr_is(parts->call, "mode", "DCR"))
        shuffle(parts, (px_shape){6, {x[0], b, b, c, x[2], x[3]}}, (int64_t[]){0, 3, 4, 1, 5, 2},
                y);
    else
        shuffle(parts, (px_shape){6, {x[0], c, b, b, x[2], x[3]}}, (int64_t[]){0, 1, 4, 2, 5, 3},
                y);
    return PX_OK;
}

#define BLOCK_SPEC PX_SPEC_REQUIRED_INT("blocksize", 1, 1, 1 << 10)

const px_op px_op_depth_to_space = {
    .name = "DepthToSpace",
    .input_names = "images",
    .summary =
        "Spreads channels over square blocks of pixels. The mode CRD is PyTorch's `pixel_shuffle`.",
    .inputs = "t",
    .attrs = PX_SPECS(BLOCK_SPEC, PX_SPEC_TEXT("mode", "DCR", "CRD")),
    .expand = expand_depth_to_space,
    PX_THESE_CASES({PX_ATTRS(PX_INTS("blocksize", 2)), {PX_DATA(2, 8, 2, 3)}}),
};

static px_status expand_space_to_depth(const px_expansion *parts, px_error *err) {
    int64_t b;
    PX_TRY(find_block(parts->call, &b, err));
    const int64_t *x = parts->call->in[0].shape.dims, h = x[2] / b, w = x[3] / b;
    if (x[2] % b || x[3] % b)
        return px_fail(err, PX_EMISMATCH, "the height and width must be multiples of %" PRId64, b);
    shuffle(parts, (px_shape){6, {x[0], x[1], h, b, w, b}}, (int64_t[]){0, 3, 5, 1, 2, 4},
            (px_shape){4, {x[0], x[1] * b * b, h, w}});
    return PX_OK;
}

const px_op px_op_space_to_depth = {
    .name = "SpaceToDepth",
    .input_names = "images",
    .summary = "Undoes DepthToSpace in the mode DCR.",
    .inputs = "t",
    .attrs = PX_SPECS(BLOCK_SPEC),
    .expand = expand_space_to_depth,
    PX_THESE_CASES({PX_ATTRS(PX_INTS("blocksize", 2)), {PX_DATA(2, 3, 4, 6)}}),
};
