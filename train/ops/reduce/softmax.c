/* Softmax(x) and SoftmaxGrad(dy, y). */
#include "train/ops/axis.h"

#define AXIS_SPEC PX_SPEC_INT("axis", -1, -PX_MAX_RANK, PX_MAX_RANK)

static px_status find_axis(const px_call *call, px_axis *out, px_error *err) {
    int axis;
    PX_TRY(px_attr_axis(call, call->in[0].shape.rank, &axis, err));
    *out = px_axis_of(call->in, axis);
    return PX_OK;
}

static px_status infer(const px_call *call, px_error *err) {
    px_axis axis;
    PX_TRY(find_axis(call, &axis, err));
    return px_infer_all_alike(call, err);
}

static px_status reference(const px_call *call, px_error *err) {
    px_axis axis;
    PX_TRY(find_axis(call, &axis, err));
    const float *x = px_tensor_data(call->in);
    float *y = px_tensor_data(call->out);
    for (size_t line = 0; line < axis.outer * axis.inner; line++) {
        double log_total = px_axis_log_sum_exp(axis, x, line);
        for (size_t i = 0, at = px_axis_index(axis, line, 0); i < axis.extent;
             i++, at += axis.inner)
            y[at] = (float)exp(x[at] - log_total);
    }
    return PX_OK;
}

static void gradient(const px_backprop *pass) {
    pass->d_in[0] = PX_OP(pass->graph, "SoftmaxGrad", pass->call->attrs, pass->d_out, pass->out[0]);
}

static const px_op_case cases[] = {
    {NULL, {PX_DATA(3, 7)}},
    {PX_ATTRS(PX_INTS("axis", 1)), {PX_DATA(2, 4, 3)}},
};

const px_op px_op_softmax = {
    .name = "Softmax",
    .inputs = "f",
    .attrs = PX_SPECS(AXIS_SPEC),
    .overwrites = PX_OVERWRITES(0, 0),
    .infer = infer,
    .reference = reference,
    .gradient = gradient,
    PX_CASES(cases),
};

static px_status reference_grad(const px_call *call, px_error *err) {
    px_axis axis;
    PX_TRY(find_axis(call, &axis, err));
    const float *dy = px_tensor_data(&call->in[0]), *y = px_tensor_data(&call->in[1]);
    float *dx = px_tensor_data(call->out);
    for (size_t line = 0; line < axis.outer * axis.inner; line++) {
        size_t first = px_axis_index(axis, line, 0), end = first + axis.extent * axis.inner;
        double dot = 0;
        for (size_t at = first; at < end; at += axis.inner) dot += (double)dy[at] * y[at];
        for (size_t at = first; at < end; at += axis.inner)
            dx[at] = (float)(y[at] * (dy[at] - dot));
    }
    return PX_OK;
}

const px_op px_op_softmax_grad = {
    .name = "SoftmaxGrad",
    .inputs = "ff",
    .attrs = PX_SPECS(AXIS_SPEC),
    .flags = PX_OP_GRADIENT,
    .overwrites = PX_OVERWRITES(0, 0),
    .infer = infer,
    .reference = reference_grad,
};
