#include "train/models/net.h"

#include <stdarg.h>
#include <stdio.h>

#include "lib/core/base.h"

px_name px_name_format(const char *format, ...) {
    px_name name;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name.text, sizeof name.text, format, arguments);
    va_end(arguments);
    return name;
}

px_value px_net(px_graph *graph, px_value x, const char *name, const char *format, ...) {
    char layer[160];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(layer, sizeof layer, format, arguments);
    va_end(arguments);
    return PX_LAYER(graph, name, layer, x);
}

px_value px_net_dense(px_graph *graph, px_value x, const char *name, int64_t outputs,
                      const char *init) {
    return px_net(graph, x, name, "dense(%lld, init=%s)", (long long)outputs, init);
}

px_value px_net_relu(px_graph *graph, px_value x) {
    return PX_OP(graph, "Relu", NULL, x);
}

px_value px_net_halve(px_graph *graph, px_value x) {
    int64_t down = PX_MIN(2, px_net_extent(graph, x, 2));
    int64_t across = PX_MIN(2, px_net_extent(graph, x, 3));
    return PX_OP(graph, "MaxPool",
                 PX_ATTRS(PX_INTS("kernel_shape", down, across), PX_INTS("strides", down, across)),
                 x);
}

int64_t px_net_extent(px_graph *graph, px_value x, int axis) {
    const int64_t *dims;
    return axis < px_graph_shape(graph, x, &dims) ? dims[axis] : 1;
}
