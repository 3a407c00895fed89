#include "lib/codec/orientation.h"

#include "lib/core/base.h"

int px_exif_orientation(px_bytes exif) {
    enum { ENTRY_SIZE = 12, TAG_ORIENTATION = 0x0112, TYPE_LONG = 4 };
    if (px_bytes_start_with(exif, "Exif\0\0", 6)) exif = px_bytes_from(exif, 6);
    bool big = px_bytes_start_with(exif, "MM", 2);
    if (exif.size < 8 || !(big || px_bytes_start_with(exif, "II", 2))) return 0;
    uint16_t (*load16)(const uint8_t *) = big ? px_load_be16 : px_load_le16;
    uint32_t (*load32)(const uint8_t *) = big ? px_load_be32 : px_load_le32;
    size_t at = load32(exif.data + 4);
    if (at + 2 > exif.size) return 0;
    size_t entries = load16(exif.data + at);
    for (at += 2; entries && at + ENTRY_SIZE <= exif.size; entries--, at += ENTRY_SIZE) {
        const uint8_t *entry = exif.data + at;
        if (load16(entry) != TAG_ORIENTATION) continue;
        uint32_t value = load16(entry + 2) == TYPE_LONG ? load32(entry + 8) : load16(entry + 8);
        return value <= 8 ? (int)value : 0;
    }
    return 0;
}

/* Each orientation mirrors the stored image along these axes, and then perhaps transposes it. */
static bool mirrors_x(int orientation) {
    return orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
}

static bool mirrors_y(int orientation) {
    return orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
}

px_rect px_stored_window(px_rect window, int orientation, int stored_width, int stored_height) {
    if (px_orientation_transposes(orientation))
        window = (px_rect){window.y, window.x, window.height, window.width};
    if (mirrors_x(orientation)) window.x = stored_width - window.x - window.width;
    if (mirrors_y(orientation)) window.y = stored_height - window.y - window.height;
    return window;
}

px_status px_turn_upright(px_image *image, int orientation, px_buffer *memory, px_error *err) {
    enum { STRIP = 64 }; /* columns at a time, so that a transpose stays in the cache */
    const px_image stored = *image;
    const int channels = stored.channels;
    const uint8_t *origin = stored.pixels;
    ptrdiff_t along_x = channels, along_y = (ptrdiff_t)stored.stride;
    if (mirrors_x(orientation)) origin += along_x * (stored.width - 1), along_x = -along_x;
    if (mirrors_y(orientation)) origin += along_y * (stored.height - 1), along_y = -along_y;

    bool transposed = px_orientation_transposes(orientation);
    ptrdiff_t step_x = transposed ? along_y : along_x, step_y = transposed ? along_x : along_y;
    uint8_t *pixels = px_image_alloc(memory, transposed ? stored.height : stored.width,
                                     transposed ? stored.width : stored.height, channels, image);
    if (!pixels) return px_fail_memory(err);
    for (int left = 0; left < image->width; left += STRIP) {
        int count = PX_MIN(STRIP, image->width - left);
        for (int y = 0; y < image->height; y++) {
            const uint8_t *from = origin + y * step_y + left * step_x;
            uint8_t *to = pixels + (size_t)y * image->stride + (size_t)left * (size_t)channels;
            for (int x = 0; x < count; x++)
                for (int c = 0; c < channels; c++) *to++ = from[x * step_x + c];
        }
    }
    return PX_OK;
}
