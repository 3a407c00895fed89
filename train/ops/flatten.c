/* Flatten(x), and ReshapeTo(x), which undoes it. Both are views. */
#include "train/graph/op.h"

static px_status infer(const px_call *call, px_error *err) {
    const px_shape *x = &call->in[0].shape;
    int axis;
    PX_TRY(px_attr_axis(call, x->rank + 1, &axis, err));
    int64_t rows = (int64_t)px_shape_product(x, 0, axis);
    call->out[0].dtype = call->in[0].dtype;
    call->out[0].shape = (px_shape){2, {rows, (int64_t)px_shape_product(x, axis, x->rank)}};
    return PX_OK;
}

static void gradient(const px_backprop *pass) {
    const px_attr *attrs = PX_ATTRS(px_shape_attr(&pass->call->in[0].shape));
    pass->d_in[0] = PX_OP(pass->graph, "ReshapeTo", attrs, pass->d_out);
}

static const px_op_case cases[] = {
    {NULL, {PX_DATA(2, 3, 4)}},
    {PX_ATTRS(PX_INTS("axis", -1)), {PX_DATA(2, 3, 2, 1, 2)}},
};

const px_op px_op_flatten = {
    .name = "Flatten",
    .inputs = "*",
    .attrs = PX_SPECS(PX_SPEC_INT("axis", 1, -PX_MAX_RANK, PX_MAX_RANK)),
    .flags = PX_OP_VIEW,
    .infer = infer,
    .gradient = gradient,
    PX_CASES(cases),
};

static px_status infer_reshape(const px_call *call, px_error *err) {
    PX_TRY(px_infer_from_attr(call, err));
    call->out[0].dtype = call->in[0].dtype;
    if (px_tensor_count(call->out) == px_tensor_count(call->in)) return PX_OK;
    return px_fail(err, PX_EMISMATCH, "%s has another number of elements",
                   PX_SHAPE_TEXT(&call->out[0].shape));
}

const px_op px_op_reshape_to = {
    .name = "ReshapeTo",
    .inputs = "*",
    .attrs = PX_SPECS(PX_SPEC_SHAPE),
    .flags = PX_OP_VIEW | PX_OP_GRADIENT,
    .infer = infer_reshape,
    .gradient = gradient,
};
