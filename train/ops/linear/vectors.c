/* Products of vectors, made of other ops. */
#include "train/ops/parts.h"

static px_status expand_dot(const px_expansion *parts, px_error *err) {
    const px_tensor *in = parts->call->in;
    if (in[0].shape.rank != 1 || in[1].shape.rank != 1)
        return px_fail(err, PX_EMISMATCH, "it takes two vectors");
    parts->out[0] = PX_OP(parts->graph, "MatMul", NULL, parts->in[0], parts->in[1]);
    return PX_OK;
}

const px_op px_op_dot = {
    .name = "Dot",
    .input_names = "a, b",
    .summary = "The inner product of two vectors.",
    .inputs = "nn",
    .flags = PX_OP_NOT_ONNX,
    .expand = expand_dot,
    PX_THESE_CASES({NULL, {PX_DATA(7), PX_DATA(7)}}),
};

static px_value as_column(px_graph *graph, px_value vector) {
    int64_t count = (int64_t)px_shape_count(px_shape_of(graph, vector));
    return vector ? px_reshape(graph, vector, &(px_shape){2, {count, 1}}) : PX_NO_VALUE;
}

static px_status expand_gemv(const px_expansion *parts, px_error *err) {
    px_graph *graph = parts->graph;
    const px_tensor *in = parts->call->in;
    if (in[0].shape.rank != 2 || in[1].shape.rank != 1 || in[2].shape.rank > 1)
        return px_fail(err, PX_EMISMATCH, "it takes a matrix and vectors");
    px_value column = PX_OP(graph, "Gemm", parts->call->attrs, parts->in[0],
                            as_column(graph, parts->in[1]), as_column(graph, parts->in[2]));
    parts->out[0] =
        px_reshape(graph, column, &(px_shape){1, {px_shape_of(graph, column)->dims[0]}});
    return PX_OK;
}

const px_op px_op_gemv = {
    .name = "Gemv",
    .input_names = "a, x, y",
    .summary = "`alpha a x + beta y`, for a matrix that may be transposed and two vectors.",
    .inputs = "nnn",
    .optional_inputs = 1,
    .attrs =
        PX_SPECS(PX_SPEC_FLAG("transA"), PX_SPEC_FACTOR("alpha", 1), PX_SPEC_FACTOR("beta", 1)),
    .flags = PX_OP_NOT_ONNX,
    .expand = expand_gemv,
    PX_THESE_CASES({PX_ATTRS(PX_INTS("transA", 1), PX_REAL("beta", 2)),
                    {PX_DATA(3, 5), PX_DATA(3), PX_DATA(5)}}),
};

static px_value unit_vectors(const px_expansion *parts, px_value x, const px_shape *shape,
                             px_value axes) {
    px_graph *graph = parts->graph;
    x = px_expand(graph, x, shape);
    px_value least = px_number(graph, x, px_attr_real(parts->call, "epsilon"));
    px_value length = PX_OP(graph, "Max", NULL, PX_OP(graph, "ReduceL2", NULL, x, axes), least);
    return PX_OP(graph, "Div", NULL, x, length);
}

static px_status expand_cosine(const px_expansion *parts, px_error *err) {
    px_graph *graph = parts->graph;
    const px_call *call = parts->call;
    px_shape shape;
    if (!px_shape_broadcast(&call->in[0].shape, &call->in[1].shape, &shape))
        return px_fail(err, PX_EMISMATCH, "the shapes do not broadcast");
    px_dtype dtype = call->in[0].dtype, wide = dtype == PX_F64 ? PX_F64 : PX_F32; /* for epsilon */
    px_value axes = PX_I64S(graph, px_attr_int(call, "axis"));
    px_value a = unit_vectors(parts, px_cast(graph, parts->in[0], wide), &shape, axes);
    px_value b = unit_vectors(parts, px_cast(graph, parts->in[1], wide), &shape, axes);
    px_value sum = PX_OP(graph, "ReduceSum", PX_ATTRS(PX_INTS("keepdims", 0)),
                         PX_OP(graph, "Mul", NULL, a, b), axes);
    parts->out[0] = px_cast(graph, sum, dtype);
    return PX_OK;
}

const px_op px_op_cosine_similarity = {
    .name = "CosineSimilarity",
    .input_names = "a, b",
    .summary =
        "The cosines between the vectors along `axis`, whose lengths count as `epsilon` at least.",
    .inputs = "rr",
    .attrs = PX_SPECS(PX_SPEC_AXIS("axis", -1), PX_SPEC_REAL("epsilon", 1e-8, 0, FLT_MAX)),
    .flags = PX_OP_NOT_ONNX,
    .expand = expand_cosine,
    PX_THESE_CASES({NULL, {PX_DATA(3, 5), PX_DATA(5)}}),
};
