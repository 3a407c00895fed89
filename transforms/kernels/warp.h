/* Kernels that fetch each pixel from a place of its own: rotation, perspective, mirroring. */
#ifndef PX_TRANSFORMS_KERNELS_WARP_H
#define PX_TRANSFORMS_KERNELS_WARP_H

#include "transforms/kernels/kernels.h"

/* Places in the input are fixed-point numbers, which is what limits its sides. */
enum { PX_WARP_BITS = 14, PX_WARP_ONE = 1 << PX_WARP_BITS, PX_MAX_WARP_SIDE = 100000 };

/* One row of the output. Its pixel at column c shows the place (x[0] * c + x[1], y[0] * c + y[1]),
 * divided by w[0] * c + w[1] if `projective`. Places are in units of 1 / PX_WARP_ONE, and are one
 * pixel too large, so that truncating them rounds down wherever it matters. */
typedef struct px_warp_row {
    double x[2], y[2], w[2];
    bool projective, bilinear;
    px_span columns;
    int width, height; /* of the whole input; beyond it lies `fill` */
    px_image part;     /* what exists of it, which spans under 2 GiB and has PX_IMAGE_SLACK */
    int left, top;     /* where that lies */
    uint8_t fill[PX_MAX_CHANNELS];
} px_warp_row;

/* May write up to PX_BLOCK bytes past the row's end. */
void px_warp_portable(uint8_t *out, const px_warp_row *row);
void px_pick_portable(uint8_t *out, const uint8_t *in, const int *offsets, int count, int channels);
void px_reverse_portable(uint8_t *out, const uint8_t *in, int count, int channels);

#endif
