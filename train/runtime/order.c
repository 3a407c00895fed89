/* Nodes run in the order in which they were appended, with two exceptions. Those that nothing
 * needs are dropped. Those that only update stored tensors run as soon as their inputs are ready
 * and the old contents have been read, so that each gradient dies young. */
#include "train/runtime/program.h"

typedef struct use {
    bool needed, read, overwritten;
    px_value root;      /* the value that this is a view of, or itself */
    size_t last_reader; /* of a root: the index of a node that does not update it */
} use;

typedef struct turn {
    const px_node *node;
    size_t after; /* the index of the node that it runs with */
} turn;

static bool updates(const px_graph *graph, const px_node *node, px_value value) {
    px_value next = graph->values[value]->next;
    return next && graph->values[next]->node == node;
}

static void find_roots(const px_graph *graph, use *uses) {
    for (px_value value = 1; value < graph->value_count; value++) {
        const px_value_info *info = graph->values[value];
        bool view = info->node && info->node->call.op->flags & PX_OP_VIEW;
        uses[value].root = view ? uses[info->node->in[0]].root : value;
        uses[value].needed |= info->is_output;
        if (info->next) uses[info->next].needed = true;
    }
}

/* Lists the needed nodes, last first. */
static size_t find_needed(const px_graph *graph, use *uses, turn *turns) {
    size_t count = 0;
    for (size_t index = graph->node_count; index-- > 0;) {
        const px_node *node = graph->nodes[index];
        bool needed = false;
        for (size_t i = 0; i < node->call.out_count; i++) needed |= uses[node->out[i]].needed;
        if (!needed) continue;
        turns[count++] = (turn){node, index};
        for (size_t i = 0; i < node->call.in_count; i++) {
            use *input = &uses[node->in[i]], *root = &uses[input->root];
            input->needed = input->read = true;
            if (!updates(graph, node, input->root))
                root->last_reader = PX_MAX(root->last_reader, index);
        }
    }
    return count;
}

static void move_if_only_update(const px_graph *graph, const use *uses, turn *own) {
    const px_node *node = own->node;
    for (size_t i = 0; i < node->call.out_count; i++)
        if (uses[node->out[i]].read) return;
    bool is_update = false;
    size_t after = 0;
    for (size_t i = 0; i < node->call.in_count; i++) {
        const px_node *maker = graph->values[node->in[i]]->node;
        if (maker) after = PX_MAX(after, maker->index);
        if (!updates(graph, node, node->in[i])) continue;
        is_update = true;
        after = PX_MAX(after, uses[node->in[i]].last_reader);
    }
    if (is_update) own->after = after;
}

static int earlier_first(const void *left, const void *right) {
    const turn *a = left, *b = right;
    if (a->after != b->after) return a->after < b->after ? -1 : 1;
    bool a_moved = a->after != a->node->index, b_moved = b->after != b->node->index;
    if (a_moved != b_moved) return a_moved - b_moved;
    return (a->node->index > b->node->index) - (a->node->index < b->node->index);
}

static px_status check_no_stale_read(const px_program *program, use *uses, px_error *err) {
    const px_graph *graph = program->graph;
    for (size_t s = 0; s < program->step_count; s++) {
        const px_node *node = program->steps[s].node;
        for (size_t i = 0; i < node->call.in_count; i++) {
            px_value root = uses[node->in[i]].root;
            if (uses[root].overwritten)
                return px_fail(err, PX_EINVAL, "%s needs '%s' as it was before its update",
                               node->call.op->name, graph->values[root]->name);
        }
        for (size_t i = 0; i < node->call.in_count; i++)
            if (updates(graph, node, node->in[i])) uses[node->in[i]].overwritten = true;
    }
    return PX_OK;
}

px_status px_program_order(px_program *program, px_error *err) {
    const px_graph *graph = program->graph;
    use *uses = calloc(graph->value_count, sizeof *uses);
    turn *turns = calloc(graph->node_count + 1, sizeof *turns);
    px_status status = uses && turns ? PX_OK : px_fail_memory(err);
    if (!status) {
        find_roots(graph, uses);
        size_t count = program->step_count = find_needed(graph, uses, turns);
        for (size_t i = 0; i < count; i++) move_if_only_update(graph, uses, &turns[i]);
        qsort(turns, count, sizeof *turns, earlier_first);
        for (size_t i = 0; i < count; i++) program->steps[i].node = turns[i].node;
        status = check_no_stale_read(program, uses, err);
    }
    free(turns);
    free(uses);
    return status;
}
