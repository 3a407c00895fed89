/* torchvision has no Xception, so the names are those of timm's legacy_xception. */
#include "train/models/net.h"

static px_value separable(px_graph *graph, px_value x, const char *name, const char *norm,
                          int filters) {
    int channels = (int)px_net_extent(graph, x, 1);
    x = px_net(graph, x, PX_NAME("%s.conv1", name),
               "conv(%d, groups=%d, bias=false, init=he_normal_fan_out)", channels, channels);
    x = px_net(graph, x, PX_NAME("%s.pointwise", name),
               "conv(%d, 1, bias=false, init=he_normal_fan_out)", filters);
    return px_net(graph, x, norm, "batch_norm");
}

static px_value block(px_graph *graph, px_value x, int number, int first_filters, int filters) {
    bool halves = px_net_extent(graph, x, 1) != filters;
    px_value y = x;
    for (int i = 0, place = 0; i < (halves ? 2 : 3); i++, place += 2) {
        if (number > 1 || i) y = px_net_relu(graph, y), place++;
        y = separable(graph, y, PX_NAME("block%d.rep.%d", number, place),
                      PX_NAME("block%d.rep.%d", number, place + 1), i ? filters : first_filters);
    }
    if (halves) {
        y = px_net(graph, y, NULL, "max_pool(3, 2, padding=1)");
        x = px_net(graph, x, PX_NAME("block%d.skip", number),
                   "conv(%d, 1, 2, bias=false, init=he_normal_fan_out)", filters);
        x = px_net(graph, x, PX_NAME("block%d.skipbn", number), "batch_norm");
    }
    return PX_LAYER(graph, PX_NAME("block%d", number), "add", y, x);
}

static px_value build(const px_architecture *self, px_graph *graph, px_value x, int64_t outputs) {
    x = px_net(graph, x, "conv1", "conv(32, 3, 2, padding=0, bias=false, init=he_normal_fan_out)");
    x = px_net_relu(graph, px_net(graph, x, "bn1", "batch_norm"));
    x = px_net(graph, x, "conv2", "conv(64, 3, padding=0, bias=false, init=he_normal_fan_out)");
    x = px_net_relu(graph, px_net(graph, x, "bn2", "batch_norm"));
    x = block(graph, block(graph, x, 1, 128, 128), 2, 256, 256);
    for (int number = 3; number <= 12; number++)
        x = block(graph, x, number, 728, number < 12 ? 728 : 1024);
    x = px_net_relu(graph, separable(graph, x, "conv3", "bn3", 1536));
    x = px_net_relu(graph, separable(graph, x, "conv4", "bn4", 2048));
    return px_net_dense(graph, px_net(graph, x, NULL, "global_average_pool"), self->head, outputs,
                        "default");
}

const px_architecture px_xception = {
    .name = "xception",
    .summary = "Xception, as in timm; images of 7 pixels or more",
    .photo_size = 299,
    .learning_rate = 0.045,
    .head = "fc",
    .build = build,
    .normalize = "normalize(0.5, 0.5)",
};
