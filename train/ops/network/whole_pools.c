/* Pools whose windows follow from the input's shape. */
#include "train/ops/network/resample.h"
#include "train/ops/network/window.h"

static px_status count_axes(const px_call *call, size_t *axes, px_error *err) {
    const px_shape *x = &call->in[0].shape;
    *axes = (size_t)x->rank - 2;
    if (x->rank >= 3 && x->rank <= 5 && px_shape_count(x)) return PX_OK;
    return px_fail(err, PX_EMISMATCH, "the input must be batch x channels x 1 to 3 more axes");
}

static px_status expand_global_max(const px_expansion *parts, px_error *err) {
    size_t axes;
    PX_TRY(count_axes(parts->call, &axes, err));
    const px_attr *attrs =
        PX_ATTRS({"kernel_shape", PX_ATTR_INTS, axes, parts->call->in[0].shape.dims + 2});
    parts->out[0] = PX_OP(parts->graph, "MaxPool", attrs, parts->in[0]);
    return PX_OK;
}

const px_op px_op_global_max_pool = {
    .name = "GlobalMaxPool",
    .input_names = "x",
    .summary = "The maximum of each channel of each sample.",
    .inputs = "f",
    .expand = expand_global_max,
    PX_THESE_CASES({NULL, {PX_DISTINCT(2, 3, 4, 5)}}, {NULL, {PX_DISTINCT(1, 2, 17, 16)}}),
};

typedef struct bins {
    int64_t in, out, widest;
    bool regular; /* all of one width, and evenly spaced */
} bins;

static int64_t bin_start(const bins *self, int64_t bin) {
    return bin * self->in / self->out;
}

static int64_t bin_width(const bins *self, int64_t bin) {
    return ((bin + 1) * self->in + self->out - 1) / self->out - bin_start(self, bin);
}

static bins bins_of(int64_t in, int64_t out) {
    bins self = {in, out, 0, in >= out};
    for (int64_t bin = 0; bin < out; bin++) {
        self.widest = PX_MAX(self.widest, bin_width(&self, bin));
        self.regular &= bin_width(&self, bin) == bin_width(&self, 0) &&
                        bin_start(&self, bin) == bin * bin_start(&self, 1);
    }
    self.regular &= self.widest <= PX_WINDOW_LIMIT;
    return self;
}

static void average_bin(const void *context, int64_t bin, int64_t *sources, double *weights) {
    const bins *self = context;
    int64_t width = bin_width(self, bin);
    for (int64_t tap = 0; tap < self->widest; tap++) {
        sources[tap] = bin_start(self, bin) + PX_MIN(tap, width - 1);
        weights[tap] = tap < width ? 1 / (double)width : 0;
    }
}

/* One AveragePool takes the axes whose bins are regular. */
static px_status expand_adaptive(const px_expansion *parts, px_error *err) {
    px_graph *graph = parts->graph;
    size_t axes;
    PX_TRY(count_axes(parts->call, &axes, err));
    int64_t sizes[3] = {1, 1, 1}, kernel[3] = {1, 1, 1}, strides[3] = {1, 1, 1};
    PX_TRY(px_read_axis_list(parts->call, "output_size", (int)axes, sizes, err));
    px_value y = parts->in[0];
    if (sizes[0] * sizes[1] * sizes[2] == 1) {
        parts->out[0] = PX_OP(graph, "GlobalAveragePool", NULL, y);
        return PX_OK;
    }
    for (size_t i = 0; i < PX_MIN(axes, PX_COUNT(sizes)); i++) {
        bins own = bins_of(parts->call->in[0].shape.dims[2 + i], sizes[i]);
        if (own.regular) {
            kernel[i] = own.widest;
            strides[i] = bin_start(&own, 1);
        } else {
            y = px_resample(graph, y, 2 + (int)i, own.out, own.widest, average_bin, &own);
        }
    }
    const px_attr *attrs = PX_ATTRS({"kernel_shape", PX_ATTR_INTS, axes, kernel},
                                    {"strides", PX_ATTR_INTS, axes, strides});
    parts->out[0] =
        kernel[0] * kernel[1] * kernel[2] > 1 ? PX_OP(graph, "AveragePool", attrs, y) : y;
    return PX_OK;
}

const px_op px_op_adaptive_average_pool = {
    .name = "AdaptiveAveragePool",
    .input_names = "x",
    .summary = "Averages over PyTorch's bins, to make the last 1 to 3 axes `output_size`.",
    .inputs = "f",
    .attrs = PX_SPECS(PX_SPEC_INTS("output_size", 1, PX_WINDOW_LIMIT)),
    .flags = PX_OP_NOT_ONNX,
    .expand = expand_adaptive,
    PX_THESE_CASES({PX_ATTRS(PX_INTS("output_size", 3, 4)), {PX_DATA(2, 3, 7, 6)}},
                   {PX_ATTRS(PX_INTS("output_size", 3, 5)), {PX_DATA(2, 2, 1, 2)}}),
};
