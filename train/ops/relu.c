/* Relu(x), and ReluGrad(dy, y), which takes the result so that the input may be overwritten. */
#include "train/graph/op.h"

static px_status reference(const px_call *call, px_error *err) {
    (void)err;
    const float *x = px_tensor_data(call->in);
    float *y = px_tensor_data(call->out);
    for (size_t i = px_tensor_count(call->out); i-- > 0;)
        y[i] = x[i] <= 0 ? 0 : x[i]; /* keeps NaN */
    return PX_OK;
}

static void gradient(const px_backprop *pass) {
    pass->d_in[0] = PX_OP(pass->graph, "ReluGrad", NULL, pass->d_out, pass->out[0]);
}

static const px_op_case cases[] = {{NULL, {PX_DISTINCT(3, 37)}}, {NULL, {PX_DISTINCT(40003)}}};

const px_op px_op_relu = {
    .name = "Relu",
    .inputs = "f",
    .overwrites = PX_OVERWRITES(0, 0),
    .infer = px_infer_all_alike,
    .reference = reference,
    .gradient = gradient,
    PX_CASES(cases),
};

static px_status reference_grad(const px_call *call, px_error *err) {
    (void)err;
    const float *dy = px_tensor_data(&call->in[0]), *y = px_tensor_data(&call->in[1]);
    float *dx = px_tensor_data(call->out);
    for (size_t i = px_tensor_count(call->out); i-- > 0;) dx[i] = y[i] <= 0 ? 0 : dy[i];
    return PX_OK;
}

const px_op px_op_relu_grad = {
    .name = "ReluGrad",
    .inputs = "ff",
    .flags = PX_OP_GRADIENT,
    .overwrites = PX_OVERWRITES(0, 0) | PX_OVERWRITES(0, 1),
    .infer = px_infer_all_alike,
    .reference = reference_grad,
};
