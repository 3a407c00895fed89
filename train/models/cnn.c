#include "lib/core/base.h"
#include "train/models/model.h"

static px_value block(px_net *net, const char *conv, const char *norm, px_value x,
                      int64_t filters) {
    x = px_layer_conv(net, conv, x, filters, 3);
    return PX_OP(net->graph, "Relu", NULL, px_layer_batch_norm(net, norm, x));
}

/* A side of one pixel stays as it is. */
static px_value halve(px_net *net, px_value x) {
    int64_t down = PX_MIN(2, px_net_extent(net, x, 2)),
            across = PX_MIN(2, px_net_extent(net, x, 3));
    const px_attr *attrs =
        PX_ATTRS(PX_INTS("kernel_shape", down, across), PX_INTS("strides", down, across));
    return PX_OP(net->graph, "MaxPool", attrs, x);
}

static px_value build(px_net *net, px_value x, int64_t classes) {
    enum { MOST_POSITIONS = 16 };
    x = halve(net, block(net, "conv1", "bn1", x, 32));
    x = block(net, "conv2", "bn2", x, 64);
    x = halve(net, block(net, "conv3", "bn3", x, 64));
    x = halve(net, block(net, "conv4", "bn4", x, 128));
    /* On larger images, weights for every position would outnumber the rest and overfit. */
    if (px_net_extent(net, x, 2) * px_net_extent(net, x, 3) > MOST_POSITIONS)
        x = PX_OP(net->graph, "GlobalAveragePool", NULL, x);
    return px_layer_dense(net, "fc", x, classes);
}

const px_architecture px_cnn = {
    .name = "cnn",
    .summary = "3x3 convolutions of 32, 64, 64 and 128 filters, with batch norm, ReLU and pooling",
    .photo_size = 64,
    .learning_rate = 0.05,
    .build = build,
};
