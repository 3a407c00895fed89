/* Element-wise ops that are made of others. */
#include "train/ops/parts.h"

static px_status expand_sum(const px_expansion *parts, px_error *err) {
    (void)err;
    parts->out[0] = parts->in[0];
    for (size_t i = 1; i < parts->call->in_count; i++)
        parts->out[0] = PX_OP(parts->graph, "Add", NULL, parts->out[0], parts->in[i]);
    return PX_OK;
}

static const px_op_case several[] = {{NULL, {PX_DATA(2, 3), PX_DATA(3), PX_DATA(2, 1)}}};

const px_op px_op_sum = {
    .name = "Sum",
    .input_names = "x",
    .summary = "The sum of the inputs.",
    .inputs = "n+",
    .expand = expand_sum,
    PX_CASES(several),
};

static px_status expand_mean(const px_expansion *parts, px_error *err) {
    PX_TRY(expand_sum(parts, err));
    px_value count = px_number(parts->graph, parts->in[0], (double)parts->call->in_count);
    parts->out[0] = PX_OP(parts->graph, "Div", NULL, parts->out[0], count);
    return PX_OK;
}

const px_op px_op_mean = {
    .name = "Mean",
    .input_names = "x",
    .summary = "The mean of the inputs.",
    .inputs = "r+",
    .expand = expand_mean,
    PX_CASES(several),
};

static px_status expand_cast_like(const px_expansion *parts, px_error *err) {
    (void)err;
    parts->out[0] = px_cast(parts->graph, parts->in[0], parts->call->in[1].dtype);
    return PX_OK;
}

const px_op px_op_cast_like = {
    .name = "CastLike",
    .input_names = "x, like",
    .summary = "`x` in the type of `like`.",
    .inputs = "**",
    .attrs = PX_SPECS(PX_SPEC_INT("saturate", 1, 0, 1)),
    .expand = expand_cast_like,
    PX_THESE_CASES({NULL, {PX_DATA(5), PX_GIVEN(PX_F64, 0)}}),
};

static px_status expand_axpy(const px_expansion *parts, px_error *err) {
    (void)err;
    px_value alpha = px_number(parts->graph, parts->in[0], px_attr_real(parts->call, "alpha"));
    parts->out[0] = PX_OP(parts->graph, "Mul", NULL, parts->in[0], alpha);
    if (parts->call->in_count > 1)
        parts->out[0] = PX_OP(parts->graph, "Add", NULL, parts->out[0], parts->in[1]);
    return PX_OK;
}

const px_op px_op_scale = {
    .name = "Scale",
    .input_names = "x",
    .summary = "`alpha * x`.",
    .inputs = "r",
    .attrs = PX_SPECS(PX_SPEC_FACTOR("alpha", 1)),
    .flags = PX_OP_NOT_ONNX,
    .expand = expand_axpy,
    PX_THESE_CASES({PX_ATTRS(PX_REAL("alpha", -2.5)), {PX_DATA(2, 3)}}),
};

const px_op px_op_axpy = {
    .name = "Axpy",
    .input_names = "x, y",
    .summary = "`alpha * x + y`.",
    .inputs = "rr",
    .attrs = PX_SPECS(PX_SPEC_FACTOR("alpha", 1)),
    .flags = PX_OP_NOT_ONNX,
    .expand = expand_axpy,
    PX_THESE_CASES({PX_ATTRS(PX_REAL("alpha", -2.5)), {PX_DATA(2, 3), PX_DATA(2, 3)}}),
};
