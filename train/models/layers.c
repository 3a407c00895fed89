#include "train/models/layers.h"

#include <math.h>

#include "lib/core/file.h"
#include "train/graph/graph.h"

int64_t px_net_extent(const px_net *net, px_value x, int axis) {
    const int64_t *dims;
    return axis < px_graph_shape(net->graph, x, &dims) ? dims[axis] : 1;
}

/* The stored tensor "LAYER.member". */
static px_value member(const px_net *net, px_role role, const char *layer, const char *name,
                       px_shape shape, px_fill fill) {
    char *path = px_format("%s.%s", layer, name);
    if (!path) px_graph_fail(net->graph, PX_ENOMEM, "out of memory");
    px_value value = (role == PX_ROLE_BUFFER ? px_graph_buffer : px_graph_parameter)(
        net->graph, path, shape.rank, shape.dims, fill);
    free(path);
    return value;
}

static px_fill for_fan_in(int64_t inputs) {
    double bound = 1 / sqrt((double)inputs);
    return (px_fill){.low = -bound, .high = bound};
}

px_value px_layer_conv(px_net *net, const char *name, px_value x, int64_t filters, int64_t side) {
    px_graph_layer(net->graph, name);
    int64_t channels = px_net_extent(net, x, 1), pad = side / 2;
    px_value weight =
        member(net, PX_ROLE_PARAMETER, name, "weight",
               (px_shape){4, {filters, channels, side, side}}, for_fan_in(channels * side * side));
    return PX_OP(net->graph, "Conv", PX_ATTRS(PX_INTS("pads", pad, pad, pad, pad)), x, weight);
}

px_value px_layer_batch_norm(px_net *net, const char *name, px_value x) {
    px_graph *graph = net->graph;
    px_graph_layer(graph, name);
    const px_shape shape = {1, {px_net_extent(net, x, 1)}};
    const px_fill zero = {0}, one = {.low = 1, .high = 1};
    px_value scale = member(net, PX_ROLE_PARAMETER, name, "weight", shape, one);
    px_value bias = member(net, PX_ROLE_PARAMETER, name, "bias", shape, zero);
    px_value mean = member(net, PX_ROLE_BUFFER, name, "running_mean", shape, zero);
    px_value variance = member(net, PX_ROLE_BUFFER, name, "running_var", shape, one);
    const px_attr *attrs =
        PX_ATTRS(PX_INTS("training_mode", net->training), PX_INTS("unbiased", 1));
    px_value y = PX_OP(graph, "BatchNormalization", attrs, x, scale, bias, mean, variance);
    if (net->training) {
        px_graph_update(graph, mean, px_graph_result(graph, y, 1));
        px_graph_update(graph, variance, px_graph_result(graph, y, 2));
    }
    return y;
}

px_value px_layer_dense(px_net *net, const char *name, px_value x, int64_t outputs) {
    px_graph_layer(net->graph, name);
    if (px_graph_shape(net->graph, x, NULL) != 2) x = PX_OP(net->graph, "Flatten", NULL, x);
    int64_t inputs = px_net_extent(net, x, 1);
    px_fill fill = for_fan_in(inputs);
    px_value weight =
        member(net, PX_ROLE_PARAMETER, name, "weight", (px_shape){2, {outputs, inputs}}, fill);
    px_value bias = member(net, PX_ROLE_PARAMETER, name, "bias", (px_shape){1, {outputs}}, fill);
    return PX_OP(net->graph, "Gemm", PX_ATTRS(PX_INTS("transB", 1)), x, weight, bias);
}

px_value px_layer_dropout(px_net *net, px_value x, double ratio) {
    if (!net->training) return x;
    const px_attr *attrs = PX_ATTRS(PX_REAL("ratio", ratio), PX_INTS("seed", net->dropouts));
    net->dropouts++;
    return PX_OP(net->graph, "Dropout", attrs, x, net->dropout_key);
}
