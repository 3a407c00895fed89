#include "transforms/transform.h"

enum { SIZE, PADDING, PAD_IF_NEEDED, FILL };

static const px_param params[] = {
    [SIZE] = PX_SIZE_PARAM("the side of a square, or [height, width]"),
    [PADDING] = {"padding",
                 "added first: all round, [sides, top and bottom] or [left, top, right, bottom]",
                 PX_PARAM_INT, 0, PX_MAX_OUTPUT_SIDE, PX_LENGTH(1) | PX_LENGTH(2) | PX_LENGTH(4),
                 .fallback = "0"},
    [PAD_IF_NEEDED] = {"pad_if_needed", "pad an image that is still too small, rather than fail",
                       PX_PARAM_BOOL, .fallback = "false"},
    [FILL] = {"fill", "the padding's value, for all channels or for each", PX_PARAM_REAL, 0, 255,
              PX_PER_CHANNEL, .fallback = "0"},
    {0},
};

/* Draws where the crop starts on axis 0 (x) or 1 (y). False if it does not fit. */
static bool draw_offset(const px_arg *args, int axis, int image, int crop, px_rng *rng, int *out) {
    int before = px_arg_int(&args[PADDING], axis), after = px_arg_int(&args[PADDING], axis + 2);
    int spare = before + image + after - crop;
    if (spare < 0) {
        if (!px_arg_int(&args[PAD_IF_NEEDED], 0)) return false;
        spare = -spare; /* torchvision adds what is missing at both ends */
        before += spare;
    }
    *out = (int)px_rng_below(rng, (uint64_t)spare + 1) - before;
    return true;
}

static px_status plan_random_crop(const px_arg *args, px_plan *plan, px_rng *rng, px_error *err) {
    px_size image = plan->size;
    px_rect rect = px_rect_of(px_size_arg(args));
    if (!draw_offset(args, 0, image.width, rect.width, rng, &rect.x) ||
        !draw_offset(args, 1, image.height, rect.height, rng, &rect.y))
        return px_fail(err, PX_EMISMATCH,
                       "a %dx%d image is too small for a %dx%d crop; resize it first, or add "
                       "pad_if_needed=true",
                       image.width, image.height, rect.width, rect.height);
    double fill[PX_MAX_CHANNELS];
    for (int c = 0; c < plan->channels; c++) fill[c] = px_arg_real(&args[FILL], c);
    return px_plan_crop(plan, rect, fill, err);
}

static void random_crop_for_evaluation(const px_arg *args, px_buffer *text) {
    px_buffer_printf(text, "center_crop");
    px_args_print(text, (px_param[]){params[SIZE], {0}}, args);
}

const px_transform px_transform_random_crop = {
    .name = "random_crop",
    .doc = "Keeps a part of a fixed size, at a random place.",
    .torchvision = "RandomCrop",
    .params = params,
    .fixed_size = px_size_arg,
    .plan = plan_random_crop,
    .for_evaluation = random_crop_for_evaluation,
};
