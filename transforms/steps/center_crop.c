#include "transforms/transform.h"

static const px_param params[] = {PX_SIZE_PARAM("the side of a square, or [height, width]"), {0}};

/* torchvision rounds a half to even when it crops, and down when it pads. */
static int offset(int image, int crop) {
    int spare = image - crop, half = spare / 2;
    return spare < 0 ? half : half + (spare & half & 1);
}

static px_status plan_center_crop(const px_arg *args, px_plan *plan, px_rng *rng, px_error *err) {
    (void)rng;
    px_size size = px_size_arg(args);
    px_rect rect = {offset(plan->size.width, size.width), offset(plan->size.height, size.height),
                    size.width, size.height};
    return px_plan_crop(plan, rect, NULL, err);
}

const px_transform px_transform_center_crop = {
    .name = "center_crop",
    .doc = "Keeps the middle of the image. A smaller image is padded with zeros.",
    .torchvision = "CenterCrop",
    .params = params,
    .fixed_size = px_size_arg,
    .plan = plan_center_crop,
};
