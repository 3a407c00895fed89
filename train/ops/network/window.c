#include "train/ops/network/window.h"

#include <inttypes.h>

/* Leaves `items` as they are if the attribute is absent. */
static px_status read_list(const px_call *call, const char *name, int count, int64_t *items,
                           px_error *err) {
    const px_attr *attr = px_attr_of(call, name);
    if (attr->count && attr->count != (size_t)count)
        return px_fail(err, PX_EMISMATCH, "%s needs %d numbers, not %zu", name, count, attr->count);
    memcpy(items, attr->data, attr->count * sizeof *items);
    return PX_OK;
}

px_status px_window_of(const px_call *call, const px_shape *input, const int64_t *kernel,
                       px_window *out, px_error *err) {
    int axes = input->rank - 2;
    if (axes < 1 || axes > 3 || px_shape_count(input) == 0)
        return px_fail(err, PX_EMISMATCH, "the input must be batch x channels x 1 to 3 more axes");
    int64_t sizes[3] = {0}, strides[3] = {1, 1, 1}, dilations[3] = {1, 1, 1}, pads[6] = {0};
    PX_TRY(read_list(call, "kernel_shape", axes, sizes, err));
    PX_TRY(read_list(call, "strides", axes, strides, err));
    PX_TRY(read_list(call, "dilations", axes, dilations, err));
    PX_TRY(read_list(call, "pads", 2 * axes, pads, err));

    const px_window_axis unit = {1, 1, 1, 1, 1, 0};
    *out = (px_window){
        unit, unit, unit, (size_t)input->dims[0], (size_t)input->dims[1], .output = *input};
    px_window_axis *slots[] = {&out->z, &out->y, &out->x};
    for (int i = 0; i < axes; i++) {
        if (kernel && sizes[i] && sizes[i] != kernel[i])
            return px_fail(err, PX_EMISMATCH, "kernel_shape differs from the weights");
        int64_t size = kernel ? kernel[i] : sizes[i];
        if (size < 1) return px_fail(err, PX_EINVAL, "kernel_shape is missing");
        int64_t span = (size - 1) * dilations[i] + 1;
        int64_t padded = input->dims[2 + i] + pads[i] + pads[axes + i];
        if (span > padded)
            return px_fail(err, PX_EMISMATCH, "a window of %" PRId64 " does not fit in %" PRId64,
                           span, padded);
        out->output.dims[2 + i] = (padded - span) / strides[i] + 1;
        *slots[3 - axes + i] = (px_window_axis){
            input->dims[2 + i], out->output.dims[2 + i], size, strides[i], dilations[i], pads[i]};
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
    PX_TRY(px_window_of(call, input, NULL, out, err));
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

px_status px_conv_of(const px_call *call, const px_shape *input, const px_shape *weights,
                     px_conv *out, px_error *err) {
    if (weights->rank != input->rank || px_shape_count(weights) == 0)
        return px_fail(err, PX_EMISMATCH, "the weights must be filters x channels x the window");
    PX_TRY(px_window_of(call, input, weights->dims + 2, &out->window, err));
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
