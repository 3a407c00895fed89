/* Reverse-mode differentiation: walks the nodes backwards and lets each op append its gradient. */
#include "train/graph/graph.h"

/* For each value, whether it depends on a parameter. */
static bool *find_trainable(px_graph *graph) {
    bool *trainable = px_graph_alloc(graph, graph->value_count, sizeof *trainable);
    for (px_value value = 1; trainable && value < graph->value_count; value++) {
        const px_value_info *info = graph->values[value];
        trainable[value] = info->role == PX_ROLE_PARAMETER;
        for (size_t i = 0; info->node && i < info->node->call.in_count; i++)
            trainable[value] |= trainable[info->node->in[i]];
    }
    return trainable;
}

static void accumulate(px_graph *graph, px_value value, px_value gradient) {
    px_value_info *info = graph->values[value];
    info->gradient =
        info->gradient ? PX_OP(graph, "Add", NULL, info->gradient, gradient) : gradient;
}

static void fail_without_rule(px_graph *graph, const px_node *node, const char *side,
                              size_t index) {
    px_graph_fail(graph, PX_EUNSUPPORTED, "layer '%s': %s has no gradient for %s %zu",
                  node->layer ? node->layer : "", node->call.op->name, side, index + 1);
}

static void propagate(px_graph *graph, const px_node *node, const bool *trainable) {
    const px_call *call = &node->call;
    for (size_t i = 1; i < call->out_count; i++)
        if (graph->values[node->out[i]]->gradient) fail_without_rule(graph, node, "result", i);
    px_value d_out = graph->values[node->out[0]]->gradient;
    if (!d_out) return;
    bool *wanted = px_graph_alloc(graph, call->in_count, sizeof *wanted);
    px_value *d_in = px_graph_alloc(graph, call->in_count, sizeof *d_in);
    if (!wanted || !d_in) return;
    for (size_t i = 0; i < call->in_count; i++) wanted[i] = trainable[node->in[i]];

    graph->layer = node->layer;
    if (call->op->gradient)
        call->op->gradient(&(px_backprop){graph, call, node->in, node->out, d_out, wanted, d_in});
    for (size_t i = 0; i < call->in_count; i++) {
        if (wanted[i] && d_in[i]) accumulate(graph, node->in[i], d_in[i]);
        if (wanted[i] && !d_in[i]) fail_without_rule(graph, node, "input", i);
    }
}

void px_graph_backward(px_graph *graph, px_value value, px_value upstream) {
    if (graph->differentiated) px_graph_fail(graph, PX_EINVAL, "the graph has gradients already");
    graph->differentiated = true;
    if (!upstream)
        upstream = px_graph_op(graph, "Constant", PX_ATTRS(PX_REAL("value_float", 1)), NULL, 0);
    px_value_info *loss = px_graph_value(graph, value), *seed = px_graph_value(graph, upstream);
    const bool *trainable = find_trainable(graph);
    if (!loss || !seed || !trainable) return;
    if (!trainable[value]) px_graph_fail(graph, PX_EINVAL, "the loss depends on no parameter");
    if (!px_shape_equal(&loss->type.shape, &seed->type.shape))
        px_graph_fail(graph, PX_EMISMATCH, "the loss is %s, but the gradient to start from is %s",
                      PX_SHAPE_TEXT(&loss->type.shape), PX_SHAPE_TEXT(&seed->type.shape));
    loss->gradient = upstream;
    const char *layer = graph->layer;
    for (size_t i = graph->node_count; i-- > 0 && !graph->error.status;)
        propagate(graph, graph->nodes[i], trainable);
    graph->layer = layer;
}

px_value px_graph_gradient(px_graph *graph, px_value parameter) {
    const px_value_info *info = px_graph_value(graph, parameter);
    return info ? info->gradient : PX_NO_VALUE;
}
