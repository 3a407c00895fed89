/* GlobalAveragePool(x) and GlobalAveragePoolGrad(dy). */
#include "train/graph/op.h"

static px_status pooled_shape(const px_shape *input, px_shape *out, px_error *err) {
    if (input->rank < 3 || px_shape_count(input) == 0)
        return px_fail(err, PX_EMISMATCH, "the input must be batch x channels x more axes");
    *out = *input;
    for (int i = 2; i < out->rank; i++) out->dims[i] = 1;
    return PX_OK;
}

static size_t plane_size(const px_tensor *tensor) {
    return px_shape_product(&tensor->shape, 2, tensor->shape.rank);
}

static px_status infer(const px_call *call, px_error *err) {
    return pooled_shape(&call->in[0].shape, &call->out[0].shape, err);
}

static px_status reference(const px_call *call, px_error *err) {
    (void)err;
    const float *x = px_tensor_data(call->in);
    float *y = px_tensor_data(call->out);
    size_t size = plane_size(call->in), planes = px_tensor_count(call->out);
    for (size_t plane = 0; plane < planes; plane++) {
        double sum = 0;
        for (size_t i = 0; i < size; i++) sum += *x++;
        y[plane] = (float)(sum / (double)size);
    }
    return PX_OK;
}

static void gradient(const px_backprop *pass) {
    const px_attr *attrs = PX_ATTRS(px_shape_attr(&pass->call->in[0].shape));
    pass->d_in[0] = PX_OP(pass->graph, "GlobalAveragePoolGrad", attrs, pass->d_out);
}

static const px_op_case cases[] = {{NULL, {PX_DATA(3, 4, 5, 3)}}, {NULL, {PX_DATA(1, 2, 7)}}};

const px_op px_op_global_average_pool = {
    .name = "GlobalAveragePool",
    .input_names = "x",
    .summary = "The mean of each channel of each sample.",
    .inputs = "f",
    .flags = PX_OP_PER_SAMPLE,
    .infer = infer,
    .reference = reference,
    .gradient = gradient,
    PX_CASES(cases),
};

static px_status infer_grad(const px_call *call, px_error *err) {
    px_shape pooled;
    PX_TRY(px_infer_from_attr(call, err));
    PX_TRY(pooled_shape(&call->out[0].shape, &pooled, err));
    return px_expect_shape(call->in, &pooled, "the gradient", err);
}

static px_status reference_grad(const px_call *call, px_error *err) {
    (void)err;
    const float *dy = px_tensor_data(call->in);
    float *dx = px_tensor_data(call->out);
    size_t size = plane_size(call->out), planes = px_tensor_count(call->in);
    for (size_t plane = 0; plane < planes; plane++) {
        float share = dy[plane] / (float)size;
        for (size_t i = 0; i < size; i++) *dx++ = share;
    }
    return PX_OK;
}

const px_op px_op_global_average_pool_grad = {
    .name = "GlobalAveragePoolGrad",
    .inputs = "f",
    .attrs = PX_SPECS(PX_SPEC_SHAPE),
    .flags = PX_OP_GRADIENT | PX_OP_PER_SAMPLE,
    .infer = infer_grad,
    .reference = reference_grad,
};
