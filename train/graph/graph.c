/* A graph's memory and values. Nodes are in node.c. */
#include "train/graph/graph.h"

#include <math.h>

#include "lib/core/buffer.h"

static void run_out_of_memory(px_graph *graph) {
    px_graph_fail(graph, PX_ENOMEM, "out of memory");
}

void *px_graph_alloc(px_graph *graph, size_t count, size_t item_size) {
    if (graph->error.status) return NULL;
    void *memory = NULL;
    if (px_grow(&graph->allocations, &graph->allocation_capacity, graph->allocation_count + 1,
                sizeof memory))
        memory = calloc(PX_MAX(count, 1), item_size);
    if (memory)
        graph->allocations[graph->allocation_count++] = memory;
    else
        run_out_of_memory(graph);
    return memory;
}

static const char *keep_name(px_graph *graph, const char *name) {
    if (!name || !*name) {
        px_graph_fail(graph, PX_EINVAL, "a name is missing");
        return NULL;
    }
    char *copy = px_graph_alloc(graph, strlen(name) + 1, 1);
    return copy ? memcpy(copy, name, strlen(name) + 1) : NULL;
}

px_status px_graph_new(px_graph **out, px_error *err) {
    *out = NULL;
    px_graph *graph = calloc(1, sizeof *graph);
    if (!graph) return px_fail_memory(err);
    px_graph_declare(graph, (px_value_info){0});
    px_status status = px_graph_status(graph, err);
    if (status)
        px_graph_free(graph);
    else
        *out = graph;
    return status;
}

void px_graph_free(px_graph *graph) {
    if (!graph) return;
    for (size_t i = 0; i < graph->allocation_count; i++) free(graph->allocations[i]);
    free(graph->allocations);
    free(graph->values);
    free(graph->nodes);
    free(graph);
}

px_status px_graph_status(const px_graph *graph, px_error *err) {
    return graph->error.status ? px_error_copy(err, &graph->error) : PX_OK;
}

void px_graph_layer(px_graph *graph, const char *name) {
    graph->layer = name ? keep_name(graph, name) : NULL;
}

px_value_info *px_graph_value(px_graph *graph, px_value value) {
    if (value == PX_NO_VALUE || value >= graph->value_count)
        px_graph_fail(graph, PX_EINVAL, "%u is not a value of this graph", value);
    return graph->error.status ? NULL : graph->values[value];
}

static px_value find_named(const px_graph *graph, const char *name) {
    for (px_value value = 1; value < graph->value_count; value++)
        if (graph->values[value]->name && strcmp(graph->values[value]->name, name) == 0)
            return value;
    return PX_NO_VALUE;
}

px_value px_graph_declare(px_graph *graph, px_value_info info) {
    if (info.role != PX_ROLE_RESULT && !(info.name = keep_name(graph, info.name)))
        return PX_NO_VALUE;
    px_value known = info.name ? find_named(graph, info.name) : PX_NO_VALUE;
    if (known) {
        const px_value_info *first = graph->values[known];
        if (first->role != info.role || !px_is_stored(first))
            px_graph_fail(graph, PX_EINVAL, "the name '%s' is taken", info.name);
        else if (!px_shape_equal(&first->type.shape, &info.type.shape))
            px_graph_fail(graph, PX_EMISMATCH, "'%s' cannot be both %s and %s", info.name,
                          PX_SHAPE_TEXT(&first->type.shape), PX_SHAPE_TEXT(&info.type.shape));
        return graph->error.status ? PX_NO_VALUE : known;
    }
    if (!px_grow(&graph->values, &graph->value_capacity, graph->value_count + 1, sizeof(void *)))
        run_out_of_memory(graph);
    px_value_info *kept = px_graph_alloc(graph, 1, sizeof info);
    if (!kept) return PX_NO_VALUE;
    *kept = info;
    graph->values[graph->value_count] = kept;
    return (px_value)graph->value_count++;
}

static px_value declare_named(px_graph *graph, px_value_info info, int rank, const int64_t *dims) {
    px_error cause;
    const char *name = info.name ? info.name : "";
    if (px_shape_make((size_t)rank, dims, &info.type.shape, &cause))
        px_graph_fail(graph, cause.status, "'%s': %s", name, cause.message);
    if (!px_dtype_size(info.type.dtype))
        px_graph_fail(graph, PX_EINVAL, "'%s': %d is not a type", name, info.type.dtype);
    if (!isfinite(info.fill.high - info.fill.low))
        px_graph_fail(graph, PX_EINVAL, "'%s': its first values must be finite", name);
    return px_graph_declare(graph, info);
}

px_value px_graph_input(px_graph *graph, const char *name, px_dtype dtype, int rank,
                        const int64_t *dims) {
    px_value_info info = {.type.dtype = dtype, .role = PX_ROLE_INPUT, .name = name};
    return declare_named(graph, info, rank, dims);
}

px_value px_graph_parameter(px_graph *graph, const char *name, int rank, const int64_t *dims,
                            px_fill fill) {
    px_value_info info = {{.dtype = PX_F32}, PX_ROLE_PARAMETER, name, .fill = fill};
    return declare_named(graph, info, rank, dims);
}

px_value px_graph_buffer(px_graph *graph, const char *name, int rank, const int64_t *dims,
                         px_fill fill) {
    px_value_info info = {{.dtype = PX_F32}, PX_ROLE_BUFFER, name, .fill = fill};
    return declare_named(graph, info, rank, dims);
}

int px_graph_shape(px_graph *graph, px_value value, const int64_t **dims) {
    const px_value_info *info = px_graph_value(graph, value);
    if (dims) *dims = info ? info->type.shape.dims : NULL;
    return info ? info->type.shape.rank : -1;
}

px_value px_graph_result(px_graph *graph, px_value value, size_t index) {
    const px_value_info *info = px_graph_value(graph, value);
    if (!info) return PX_NO_VALUE;
    if (info->node && index < info->node->call.out_count) return info->node->out[index];
    px_graph_fail(graph, PX_EINVAL, "%s has no result %zu",
                  info->node ? info->node->call.op->name : info->name, index);
    return PX_NO_VALUE;
}

static bool updates(const px_node *node, px_value stored, px_value next) {
    for (size_t i = 0; node && i < node->call.in_count; i++)
        if (node->in[i] == stored && px_op_overwrites(node->call.op, next - node->out[0], i))
            return px_shape_equal(&node->call.in[i].shape,
                                  &node->call.out[next - node->out[0]].shape);
    return false;
}

void px_graph_update(px_graph *graph, px_value stored, px_value next) {
    px_value_info *target = px_graph_value(graph, stored), *source = px_graph_value(graph, next);
    if (!target || !source) return;
    if (!px_is_stored(target))
        px_graph_fail(graph, PX_EINVAL, "only parameters and buffers can be updated");
    else if (target->next)
        px_graph_fail(graph, PX_EINVAL, "'%s' is updated twice", target->name);
    else if (!updates(source->node, stored, next))
        px_graph_fail(graph, PX_EINVAL, "that value is not an update of '%s'", target->name);
    for (px_value other = 1; other < graph->value_count; other++)
        if (graph->values[other]->next == next)
            px_graph_fail(graph, PX_EINVAL, "that value updates '%s' already",
                          graph->values[other]->name);
    if (!graph->error.status) target->next = next;
}

void px_graph_output(px_graph *graph, px_value value) {
    px_value_info *info = px_graph_value(graph, value);
    if (info) info->is_output = true;
}
