#include "train/models/model.h"

static px_value build(px_net *net, px_value x, int64_t classes) {
    x = PX_OP(net->graph, "Relu", NULL, px_layer_dense(net, "fc1", x, 256));
    x = px_layer_dropout(net, x, 0.1);
    x = PX_OP(net->graph, "Relu", NULL, px_layer_dense(net, "fc2", x, 128));
    return px_layer_dense(net, "fc3", x, classes);
}

const px_architecture px_mlp = {
    .name = "mlp",
    .summary = "dense layers of 256 and 128 units, with ReLU and dropout",
    .photo_size = 32,
    .learning_rate = 0.05,
    .build = build,
};
