/* EXIF orientation: finding the tag, and undoing what it describes. */
#ifndef PX_CODEC_ORIENTATION_H
#define PX_CODEC_ORIENTATION_H

#include "lib/core/image.h"

/* 1 to 8, or 0 if `exif` (a TIFF structure, perhaps after "Exif\0\0") has no valid tag. */
int px_exif_orientation(px_bytes exif);

static inline bool px_orientation_transposes(int orientation) {
    return orientation >= 5;
}

/* The part of a stored image of this size that shows as `window` of the upright image. */
px_rect px_stored_window(px_rect window, int orientation, int stored_width, int stored_height);

/* Copies `image` upright into `memory`, and makes `image` the copy. */
px_status px_turn_upright(px_image *image, int orientation, px_buffer *memory, px_error *err);

#endif
