/* The inner loops, which simd_loops.h writes once and each instruction set compiles for itself.
 * Where a result has the size of an input, it may be that input. */
#ifndef PX_OPENBLAS_SIMD_H
#define PX_OPENBLAS_SIMD_H

#include "train/ops/network/batch_norm.h"

enum { PX_LANES = 8 };

/* Maps a square of points to another, for `count` channels, a multiple of PX_LANES. Each point is
 * a run of channels with a pointer of its own; the pointers go row by row. */
typedef void px_tile_transform(float *const *from, float *const *to, size_t count);

/* One channel of a batch: `count` planes of `size` floats that begin `stride` floats apart. */
typedef struct px_planes {
    size_t count, size, stride;
} px_planes;

typedef struct px_sgd_step {
    float rate, momentum, decay;
    bool nesterov;
} px_sgd_step;

typedef struct px_simd {
    const char *name;
    void (*transpose)(const float *from, size_t from_stride, float *to, size_t to_stride,
                      size_t rows, size_t columns);
    /* Winograd's F(4 x 4, 3 x 3), with the sides of the squares. */
    px_tile_transform *input_tile;       /* 6 to 6 */
    px_tile_transform *filter_tile;      /* 3 to 6 */
    px_tile_transform *output_tile;      /* 6 to 4 */
    px_tile_transform *output_grad_tile; /* 4 to 6 */
    px_tile_transform *filter_grad_tile; /* 6 to 3 */

    /* The sums of a - a0 and of (a - a0) (b - b0). */
    void (*moments)(const float *a, float a0, const float *b, float b0, px_planes planes,
                    double sums[2]);
    /* `dy` may be NULL. */
    void (*apply_line)(const float *x, const float *dy, px_channel_line line, px_planes planes,
                       float *out);

    void (*add)(const float *a, const float *b, float *out, size_t count);
    /* 0 where `gate` is 0 or less, else `x`. */
    void (*gate)(const float *x, const float *gate, float *out, size_t count);
    void (*sgd)(const float *parameter, const float *gradient, const float *velocity,
                px_sgd_step step, float *next, float *next_velocity, size_t count);

    /* 2 x 2 max pooling of one plane. */
    void (*halve)(const float *x, size_t height, size_t width, float *y);
    void (*halve_grad)(const float *dy, const float *x, size_t height, size_t width, float *dx);
} px_simd;

extern const px_simd px_simd_portable, px_simd_avx2;

#endif
