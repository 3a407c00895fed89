/* Layers append nodes to a graph, with PyTorch's parameter names, layouts and first values. */
#ifndef PX_TRAIN_MODELS_LAYERS_H
#define PX_TRAIN_MODELS_LAYERS_H

#include <pixmill/graph.h>

/* A network under construction. */
typedef struct px_net {
    px_graph *graph;
    bool training;
    px_value dropout_key; /* in training: a seed and a step, as i64 */
    int64_t dropouts;     /* how many there are so far */
} px_net;

/* A square window that keeps the image's size, and no bias. */
px_value px_layer_conv(px_net *net, const char *name, px_value x, int64_t filters, int64_t side);
px_value px_layer_batch_norm(px_net *net, const char *name, px_value x);
/* Flattens all axes but the first. */
px_value px_layer_dense(px_net *net, const char *name, px_value x, int64_t outputs);
px_value px_layer_dropout(px_net *net, px_value x, double ratio);

/* The extent of an axis of `x`; 1 if it has no such axis, or after an error. */
int64_t px_net_extent(const px_net *net, px_value x, int axis);

#endif
