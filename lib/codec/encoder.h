/* Encoding pixels as image files. Each function appends one file to `out`. */
#ifndef PX_CODEC_ENCODER_H
#define PX_CODEC_ENCODER_H

#include "lib/core/image.h"

px_status px_encode_png(const px_image *image, px_buffer *out, px_error *err);

#endif
