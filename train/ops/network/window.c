#include "train/ops/network/window.h"

#include <inttypes.h>

px_status px_read_axis_list(const px_call *call, const char *name, int count, int64_t *items,
                            px_error *err) {
    const px_attr *attr = px_attr_of(call, name);
    if (attr->count && attr->count != (size_t)count)
        return px_fail(err, PX_EMISMATCH, "%s needs %d numbers, not %zu", name, count, attr->count);
    memcpy(items, attr->data, attr->count * sizeof *items);
    return PX_OK;
}

px_status px_window_attrs_of(const px_call *call, const px_shape *input, const int64_t *kernel,
                             px_window_attrs *out, px_error *err) {
    int axes = input->rank - 2;
    if (axes < 1 || axes > 3 || px_shape_count(input) == 0)
        return px_fail(err, PX_EMISMATCH, "the input must be batch x channels x 1 to 3 more axes");
    *out = (px_window_attrs){.axes = axes, .strides = {1, 1, 1}, .dilations = {1, 1, 1}};
    PX_TRY(px_read_axis_list(call, "kernel_shape", axes, out->kernel, err));
    PX_TRY(px_read_axis_list(call, "strides", axes, out->strides, err));
    PX_TRY(px_read_axis_list(call, "dilations", axes, out->dilations, err));
    PX_TRY(px_read_axis_list(call, "pads", 2 * axes, out->pads, err));
    for (int i = 0; i < axes; i++) {
        if (kernel && out->kernel[i] && out->kernel[i] != kernel[i])
            return px_fail(err, PX_EMISMATCH, "kernel_shape differs from the weights");
        if (kernel) out->kernel[i] = kernel[i];
        if (out->kernel[i] < 1) return px_fail(err, PX_EINVAL, "kernel_shape is missing");
        if ((out->pads[i] || out->pads[axes + i]) && !px_attr_is(call, "auto_pad", "NOTSET"))
            return px_fail(err, PX_EINVAL, "pads and auto_pad cannot both be given");
    }
    return PX_OK;
}

/* Sets `out`, and the padding if that is automatic. */
static px_status slide(const px_call *call, bool round_up, px_window_axis *axis, px_error *err) {
    int64_t span = (axis->kernel - 1) * axis->dilation + 1;
    bool lower = px_attr_is(call, "auto_pad", "SAME_LOWER");
    if (lower || px_attr_is(call, "auto_pad", "SAME_UPPER")) {
        axis->out = (axis->in + axis->stride - 1) / axis->stride;
        int64_t total = PX_MAX(0, (axis->out - 1) * axis->stride + span - axis->in);
        axis->pad = (total + lower) / 2;
        axis->end_pad = total - axis->pad;
        return PX_OK;
    }
    int64_t padded = axis->in + axis->pad + axis->end_pad;
    int64_t room = padded - span + (round_up ? axis->stride - 1 : 0);
    if (room < 0)
        return px_fail(err, PX_EMISMATCH, "a window of %" PRId64 " does not fit in %" PRId64, span,
                       padded);
    axis->out = room / axis->stride + 1;
    if (round_up && (axis->out - 1) * axis->stride >= axis->in + axis->pad) axis->out--;
    return PX_OK;
}

static px_status window_of(const px_call *call, const px_shape *input, const int64_t *kernel,
                           px_window *out, px_error *err) {
    px_window_attrs given;
    PX_TRY(px_window_attrs_of(call, input, kernel, &given, err));
    const px_window_axis unit = {1, 1, 1, 1, 1, 0, 0};
    *out = (px_window){
        unit, unit, unit, (size_t)input->dims[0], (size_t)input->dims[1], .output = *input};
    px_window_axis *slots[] = {&out->z, &out->y, &out->x};
    for (int i = 0; i < given.axes; i++) {
        px_window_axis *axis = slots[3 - given.axes + i];
        *axis = (px_window_axis){.in = input->dims[2 + i],
                                 .kernel = given.kernel[i],
                                 .stride = given.strides[i],
                                 .dilation = given.dilations[i],
                                 .pad = given.pads[i],
                                 .end_pad = given.pads[given.axes + i]};
        PX_TRY(slide(call, !kernel && px_attr_int(call, "ceil_mode"), axis, err));
        out->output.dims[2 + i] = axis->out;
    }
    PX_TRY(px_shape_make((size_t)input->rank, out->output.dims, &out->output, err));
    out->in_size = px_shape_product(input, 2, input->rank);
    out->out_size = px_shape_product(&out->output, 2, input->rank);
    out->taps = (size_t)(out->z.kernel * out->y.kernel * out->x.kernel);
    return PX_OK;
}

static bool always_meets_input(const px_window_axis *axis) {
    return axis->pad <= (axis->kernel - 1) * axis->dilation &&
           (axis->out - 1) * axis->stride - axis->pad < axis->in &&
           (axis->pad == 0 || axis->dilation <= axis->in);
}

px_status px_pool_window_of(const px_call *call, const px_shape *input, px_window *out,
                            px_error *err) {
    PX_TRY(window_of(call, input, NULL, out, err));
    if (always_meets_input(&out->z) && always_meets_input(&out->y) && always_meets_input(&out->x))
        return PX_OK;
    return px_fail(err, PX_EINVAL, "the padding is so wide that a window may hold nothing else");
}

px_status px_infer_pool(const px_call *call, px_error *err) {
    px_window window;
    PX_TRY(px_pool_window_of(call, &call->in[0].shape, &window, err));
    call->out[0].shape = window.output;
    return PX_OK;
}

int64_t px_window_source(const px_window *window, size_t position, size_t tap) {
    const px_window_axis *axes[] = {&window->x, &window->y, &window->z};
    int64_t source = 0, step = 1, outer = (int64_t)position, inner = (int64_t)tap;
    for (size_t i = 0; i < PX_COUNT(axes); i++) {
        const px_window_axis *axis = axes[i];
        int64_t at =
            outer % axis->out * axis->stride + inner % axis->kernel * axis->dilation - axis->pad;
        if (at < 0 || at >= axis->in) return -1;
        source += at * step;
        step *= axis->in;
        outer /= axis->out;
        inner /= axis->kernel;
    }
    return source;
}

size_t px_window_divisor(const px_window *window, size_t position, bool padding_counts) {
    const px_window_axis *axes[] = {&window->x, &window->y, &window->z};
    size_t product = 1;
    for (size_t i = 0; i < PX_COUNT(axes); i++) {
        const px_window_axis *axis = axes[i];
        int64_t at = (int64_t)position % axis->out * axis->stride - axis->pad;
        size_t count = 0;
        for (int64_t tap = 0; tap < axis->kernel; tap++, at += axis->dilation)
            count += padding_counts ? at < axis->in + axis->end_pad : at >= 0 && at < axis->in;
        product *= count;
        position /= (size_t)axis->out;
    }
    return product;
}

px_status px_conv_of(const px_call *call, const px_shape *input, const px_shape *weights,
                     px_conv *out, px_error *err) {
    if (weights->rank != input->rank || px_shape_count(weights) == 0)
        return px_fail(err, PX_EMISMATCH, "the weights must be filters x channels x the window");
    PX_TRY(window_of(call, input, weights->dims + 2, &out->window, err));
    out->groups = (size_t)px_attr_int(call, "group");
    out->filters = (size_t)weights->dims[0];
    out->group_channels = (size_t)weights->dims[1];
    out->group_filters = out->filters / out->groups;
    out->window.output.dims[1] = weights->dims[0];
    if (out->filters % out->groups)
        return px_fail(err, PX_EMISMATCH, "%zu filters do not make %zu groups", out->filters,
                       out->groups);
    if (out->group_channels * out->groups != out->window.channels)
        return px_fail(err, PX_EMISMATCH, "the input has %zu channels, but the weights take %zu",
                       out->window.channels, out->group_channels * out->groups);
    return PX_OK;
}
