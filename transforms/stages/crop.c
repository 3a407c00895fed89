/* Cropping and padding. A crop that lies within the image only narrows the window, and is free. */
#include "lib/core/base.h"
#include "transforms/stages/stage.h"

/* The window, in the input's coordinates. */
static px_rect wanted(const px_stage *stage) {
    px_rect rect = stage->window;
    return (px_rect){rect.x + stage->crop.x, rect.y + stage->crop.y, rect.width, rect.height};
}

static int clamp(int position, int size) {
    return PX_MAX(0, PX_MIN(position, size - 1));
}

/* A window that is all padding asks for the nearest edge, since no request may be empty. */
static px_rect crop_needs(const px_stage *stage) {
    px_rect rect = wanted(stage);
    int left = clamp(rect.x, stage->input.width), top = clamp(rect.y, stage->input.height);
    return (px_rect){left, top, clamp(rect.x + rect.width - 1, stage->input.width) - left + 1,
                     clamp(rect.y + rect.height - 1, stage->input.height) - top + 1};
}

static void fill_canvas(const px_canvas *canvas, const uint8_t *fill) {
    const px_image *image = &canvas->image;
    size_t channels = (size_t)image->channels, size = px_image_row_size(image);
    if (memcmp(fill, fill + 1, channels - 1) == 0) {
        memset(canvas->pixels, fill[0], image->stride * (size_t)image->height);
        return;
    }
    for (size_t i = 0; i < size; i += channels) memcpy(canvas->pixels + i, fill, channels);
    for (int y = 1; y < image->height; y++) memcpy(px_canvas_row(canvas, y), canvas->pixels, size);
}

static px_status crop_run(const px_stage *stage, px_workspace *workspace, px_image *image,
                          px_error *err) {
    px_rect rect = wanted(stage), source = stage->source;
    if (px_rect_contains(source, rect)) return PX_OK;
    px_canvas canvas;
    PX_TRY(px_workspace_image(workspace, rect, image->channels, &canvas, err));
    fill_canvas(&canvas, stage->crop.fill);
    if (px_rect_contains(rect, source)) {
        size_t indent = (size_t)(source.x - rect.x) * (size_t)image->channels;
        for (int y = 0; y < source.height; y++)
            memcpy(px_canvas_row(&canvas, source.y - rect.y + y) + indent, px_image_row(image, y),
                   px_image_row_size(image));
    }
    *image = canvas.image;
    return PX_OK;
}

const px_stage_kind px_stage_crop = {crop_needs, crop_run};
