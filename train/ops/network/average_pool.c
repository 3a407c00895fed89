/* AveragePool(x) and AveragePoolGrad(dy). */
#include "train/ops/network/window.h"

#define AVERAGE_SPECS PX_POOL_SPECS, PX_SPEC_FLAG("count_include_pad")

/* Gathers x into y or, backwards, scatters y into x. */
static px_status average(const px_call *call, const px_tensor *x_tensor, const px_tensor *y_tensor,
                         bool backwards, px_error *err) {
    px_window window;
    PX_TRY(px_pool_window_of(call, &x_tensor->shape, &window, err));
    bool padding_counts = px_attr_int(call, "count_include_pad");
    float *xs = px_tensor_data(x_tensor), *ys = px_tensor_data(y_tensor);
    memset(px_tensor_data(call->out), 0, px_tensor_size(call->out));
    for (size_t position = 0; position < window.out_size; position++) {
        size_t count = px_window_divisor(&window, position, padding_counts);
        for (size_t tap = 0; tap < window.taps; tap++) {
            int64_t source = px_window_source(&window, position, tap);
            for (size_t plane = 0; source >= 0 && plane < window.batch * window.channels; plane++) {
                float *x = &xs[plane * window.in_size + (size_t)source];
                float *y = &ys[plane * window.out_size + position];
                *(backwards ? x : y) += *(backwards ? y : x) / (float)count;
            }
        }
    }
    return PX_OK;
}

static px_status reference(const px_call *call, px_error *err) {
    return average(call, call->in, call->out, false, err);
}

static void gradient(const px_backprop *pass) {
    const px_call *call = pass->call;
    const px_attr *attrs = PX_ATTRS(PX_POOL_ATTRS(call), *px_attr_of(call, "count_include_pad"),
                                    px_shape_attr(&call->in[0].shape));
    pass->d_in[0] = PX_OP(pass->graph, "AveragePoolGrad", attrs, pass->d_out);
}

static const px_op_case cases[] = {
    {PX_ATTRS(PX_INTS("kernel_shape", 3, 2), PX_INTS("strides", 2, 1), PX_INTS("pads", 1, 1, 1, 0)),
     {PX_DATA(3, 2, 7, 5)}},
    {PX_ATTRS(PX_INTS("kernel_shape", 3), PX_INTS("pads", 1, 1), PX_INTS("count_include_pad", 1)),
     {PX_DATA(2, 2, 6)}},
    {PX_ATTRS(PX_INTS("kernel_shape", 3, 3), PX_INTS("strides", 2, 2), PX_INTS("pads", 1, 1, 1, 1),
              PX_INTS("ceil_mode", 1), PX_INTS("count_include_pad", 1)),
     {PX_DATA(2, 3, 6, 7)}},
    {PX_ATTRS(PX_INTS("kernel_shape", 2, 3), PX_TEXT("auto_pad", "SAME_LOWER")),
     {PX_DATA(1, 2, 4, 5)}},
};

const px_op px_op_average_pool = {
    .name = "AveragePool",
    .input_names = "x",
    .summary = "The mean of each window, over 1 to 3 axes.",
    .inputs = "f",
    .attrs = PX_SPECS(AVERAGE_SPECS),
    .flags = PX_OP_PER_SAMPLE,
    .infer = px_infer_pool,
    .reference = reference,
    .gradient = gradient,
    PX_CASES(cases),
};

static px_status infer_grad(const px_call *call, px_error *err) {
    px_window window;
    PX_TRY(px_infer_from_attr(call, err));
    PX_TRY(px_pool_window_of(call, &call->out[0].shape, &window, err));
    return px_expect_shape(call->in, &window.output, "the gradient", err);
}

static px_status reference_grad(const px_call *call, px_error *err) {
    return average(call, call->out, call->in, true, err);
}

const px_op px_op_average_pool_grad = {
    .name = "AveragePoolGrad",
    .inputs = "f",
    .attrs = PX_SPECS(AVERAGE_SPECS, PX_SPEC_SHAPE),
    .flags = PX_OP_GRADIENT | PX_OP_PER_SAMPLE,
    .infer = infer_grad,
    .reference = reference_grad,
};
