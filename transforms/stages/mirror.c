/* Mirroring left to right, for when it cannot be left to the last pass. */
#include "lib/core/base.h"
#include "transforms/stages/stage.h"

static px_rect mirror_needs(const px_stage *stage) {
    px_rect rect = stage->window;
    rect.x = stage->input.width - rect.x - rect.width;
    return rect;
}

static inline void mirror_row(uint8_t *out, const uint8_t *in, size_t size, size_t channels) {
    for (size_t i = 0; i < size; i += channels) memcpy(out + i, in + size - channels - i, channels);
}

static px_status mirror_run(const px_stage *stage, px_workspace *workspace, px_image *image,
                            px_error *err) {
    px_canvas canvas;
    PX_TRY(px_workspace_image(workspace, stage->window, image->channels, &canvas, err));
    size_t size = px_image_row_size(image);
    for (int y = 0; y < image->height; y++) {
        uint8_t *out = px_canvas_row(&canvas, y);
        switch (image->channels) { /* constants, so that each pixel is a plain move */
        case 1: mirror_row(out, px_image_row(image, y), size, 1); break;
        case 3: mirror_row(out, px_image_row(image, y), size, 3); break;
        default: mirror_row(out, px_image_row(image, y), size, 4);
        }
    }
    *image = canvas.image;
    return PX_OK;
}

const px_stage_kind px_stage_mirror = {mirror_needs, mirror_run};
