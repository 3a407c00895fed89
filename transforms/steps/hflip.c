#include "transforms/transform.h"

enum { CHANCE };

static const px_param params[] = {
    [CHANCE] = {"p", "the chance of mirroring", PX_PARAM_REAL, 0, 1, .fallback = "0.5"},
    {0},
};

static px_status plan_hflip(const px_arg *args, px_plan *plan, px_rng *rng, px_error *err) {
    (void)err;
    if (px_rng_uniform(rng) < args[CHANCE].at[0]) px_plan_mirror(plan);
    return PX_OK;
}

/* A network that saw only mirrored images must go on seeing them. */
static void hflip_for_evaluation(const px_arg *args, px_buffer *text) {
    if (args[CHANCE].at[0] == 1) px_buffer_printf(text, "hflip(1)");
}

const px_transform px_transform_hflip = {
    .name = "hflip",
    .doc = "Mirrors the image left to right, at random.",
    .torchvision = "RandomHorizontalFlip",
    .params = params,
    .plan = plan_hflip,
    .for_evaluation = hflip_for_evaluation,
};
