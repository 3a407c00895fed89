/* What the compiler makes of a MaxPool that has a gradient. MaxPoolTaps(x) also gives, as u8, the
 * tap of each window that held its maximum, so that MaxPoolTapsGrad(dy, taps) does not need x. */
#include <math.h>

#include "train/ops/network/window.h"

static px_status infer(const px_call *call, px_error *err) {
    px_window window;
    PX_TRY(px_pool_window_of(call, &call->in[0].shape, &window, err));
    if (window.taps > UINT8_MAX + 1) return px_fail(err, PX_ELIMIT, "the window has over 256 taps");
    call->out[0].shape = call->out[1].shape = window.output;
    call->out[1].dtype = PX_U8;
    return PX_OK;
}

static px_status reference(const px_call *call, px_error *err) {
    px_window window;
    PX_TRY(px_pool_window_of(call, &call->in[0].shape, &window, err));
    const float *x = px_tensor_data(call->in);
    float *y = px_tensor_data(&call->out[0]);
    uint8_t *taps = px_tensor_data(&call->out[1]);
    for (size_t plane = 0; plane < window.batch * window.channels; plane++, x += window.in_size) {
        for (size_t i = 0; i < window.out_size; i++, y++, taps++) {
            bool found = false;
            for (size_t tap = 0; tap < window.taps; tap++) { /* of equal values the first wins */
                int64_t source = px_window_source(&window, i, tap);
                if (source < 0 || (found && !(x[source] > *y || isnan(x[source])))) continue;
                found = true;
                *y = x[source];
                *taps = (uint8_t)tap;
            }
        }
    }
    return PX_OK;
}

static void gradient(const px_backprop *pass) {
    const px_attr *attrs =
        PX_ATTRS(PX_POOL_ATTRS(pass->call), px_shape_attr(&pass->call->in[0].shape));
    pass->d_in[0] = PX_OP(pass->graph, "MaxPoolTapsGrad", attrs, pass->d_out, pass->out[1]);
}

static const px_op_case cases[] = {
    {PX_ATTRS(PX_INTS("kernel_shape", 2, 2), PX_INTS("strides", 2, 2)), {PX_DISTINCT(3, 16, 7, 7)}},
    {PX_ATTRS(PX_INTS("kernel_shape", 3, 3), PX_INTS("strides", 2, 2), PX_INTS("pads", 1, 1, 1, 1)),
     {PX_DISTINCT(2, 11, 8, 7)}},
    {PX_ATTRS(PX_INTS("kernel_shape", 2), PX_INTS("dilations", 3)), {PX_DISTINCT(2, 2, 9)}},
    {PX_ATTRS(PX_INTS("kernel_shape", 2, 1, 2)), {PX_DISTINCT(2, 3, 3, 2, 4)}},
};

const px_op px_op_max_pool_taps = {
    .name = "MaxPoolTaps",
    .inputs = "f",
    .attrs = PX_SPECS(PX_POOL_SPECS),
    .flags = PX_OP_PER_SAMPLE | PX_OP_INTERNAL,
    .count_results = px_two_results,
    .infer = infer,
    .reference = reference,
    .gradient = gradient,
    PX_CASES(cases),
};

static px_status infer_grad(const px_call *call, px_error *err) {
    px_window window;
    PX_TRY(px_infer_from_attr(call, err));
    PX_TRY(px_pool_window_of(call, &call->out[0].shape, &window, err));
    if (call->in[1].dtype != PX_U8) return px_fail(err, PX_EMISMATCH, "the taps must be u8");
    PX_TRY(px_expect_shape(&call->in[1], &window.output, "the taps", err));
    return px_expect_shape(&call->in[0], &window.output, "the gradient", err);
}

static px_status reference_grad(const px_call *call, px_error *err) {
    px_window window;
    PX_TRY(px_pool_window_of(call, &call->out[0].shape, &window, err));
    const float *dy = px_tensor_data(&call->in[0]);
    const uint8_t *taps = px_tensor_data(&call->in[1]);
    float *dx = memset(px_tensor_data(call->out), 0, px_tensor_size(call->out));
    for (size_t plane = 0; plane < window.batch * window.channels; plane++, dx += window.in_size) {
        for (size_t i = 0; i < window.out_size; i++, dy++, taps++) {
            int64_t source = *taps < window.taps ? px_window_source(&window, i, *taps) : -1;
            if (source >= 0) dx[source] += *dy;
        }
    }
    return PX_OK;
}

const px_op px_op_max_pool_taps_grad = {
    .name = "MaxPoolTapsGrad",
    .inputs = "f*",
    .attrs = PX_SPECS(PX_POOL_SPECS, PX_SPEC_SHAPE),
    .flags = PX_OP_GRADIENT | PX_OP_PER_SAMPLE,
    .infer = infer_grad,
    .reference = reference_grad,
};
