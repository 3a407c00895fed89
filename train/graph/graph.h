/* The inside of a graph, for the passes that extend and compile it. */
#ifndef PX_TRAIN_GRAPH_GRAPH_H
#define PX_TRAIN_GRAPH_GRAPH_H

#include "train/graph/op.h"

typedef enum px_role {
    PX_ROLE_RESULT,
    PX_ROLE_INPUT,
    PX_ROLE_PARAMETER, /* this one and those below are stored in a px_state */
    PX_ROLE_BUFFER,
    PX_ROLE_OPTIMIZER, /* such as momentum: not a part of the model */
} px_role;

typedef struct px_node {
    px_call call;
    const px_value *in, *out;
    const char *layer;
    size_t index;
} px_node;

typedef struct px_value_info {
    px_tensor type;
    px_role role;
    const char *name;    /* unless it is a result */
    const px_node *node; /* if it is a result */
    px_fill fill;        /* if it is stored */
    px_value next;       /* if it is stored: what a run leaves in it */
    px_value gradient;
    bool is_output;
} px_value_info;

/* A node's inputs come before it, and nothing is ever removed or moved. */
struct px_graph {
    px_value_info **values; /* values[PX_NO_VALUE] describes an absent input */
    size_t value_count, value_capacity;
    px_node **nodes;
    size_t node_count, node_capacity;
    void **allocations;
    size_t allocation_count, allocation_capacity;
    const char *layer;
    bool differentiated;
    px_error error;
};

#define px_graph_fail(graph, code, ...)                                                            \
    ((graph)->error.status ? (void)0 : px_error_set(&(graph)->error, code, __VA_ARGS__))

/* Zeroed memory that lives as long as the graph. NULL once the graph has failed. */
void *px_graph_alloc(px_graph *graph, size_t count, size_t item_size);
/* NULL once the graph has failed, as it does if `value` is not one of its own. */
px_value_info *px_graph_value(px_graph *graph, px_value value);
/* Adds a value, or finds the stored one of that name. */
px_value px_graph_declare(px_graph *graph, px_value_info info);

static inline bool px_is_stored(const px_value_info *info) {
    return info->role >= PX_ROLE_PARAMETER;
}

#endif
