/* Optimisers append one update node for each parameter. */
#include "lib/core/api.h"
#include "lib/core/file.h"
#include "train/graph/graph.h"

/* A tensor like `parameter` that starts at zero, and is stored as "PARAMETER.suffix". */
static px_value companion(px_graph *graph, const px_value_info *parameter, const char *suffix) {
    char *name = px_format("%s.%s", parameter->name, suffix);
    if (!name) px_graph_fail(graph, PX_ENOMEM, "out of memory");
    px_value_info info = {.type = parameter->type, .role = PX_ROLE_OPTIMIZER, .name = name};
    px_value value = px_graph_declare(graph, info);
    free(name);
    return value;
}

void px_graph_sgd(px_graph *graph, px_value rate, px_value momentum,
                  const px_sgd_options *options) {
    px_sgd_options sgd;
    if (graph->error.status || px_take_options(&sgd, sizeof sgd, options, &graph->error)) return;
    if (!graph->differentiated)
        px_graph_fail(graph, PX_EINVAL, "px_graph_backward() must come before the optimiser");
    const px_attr *attrs =
        PX_ATTRS(PX_REAL("weight_decay", sgd.weight_decay), PX_INTS("nesterov", sgd.nesterov));
    const char *layer = graph->layer;
    for (px_value value = 1; value < graph->value_count; value++) {
        const px_value_info *info = graph->values[value];
        if (info->role != PX_ROLE_PARAMETER || !info->gradient) continue;
        graph->layer = info->name;
        px_value velocity = companion(graph, info, "momentum_buffer");
        px_value next = PX_OP(graph, "SGD", attrs, value, info->gradient, velocity, rate, momentum);
        px_graph_update(graph, value, next);
        px_graph_update(graph, velocity, px_graph_result(graph, next, 1));
    }
    graph->layer = layer;
}
