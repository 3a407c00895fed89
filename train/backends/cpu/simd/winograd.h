/* The transforms of Winograd's F(4 x 4, 3 x 3), a vector of channels at a time. */
#ifndef PX_CPU_SIMD_WINOGRAD_H
#define PX_CPU_SIMD_WINOGRAD_H

#include "train/backends/cpu/simd/vector.h"

/* Lavin and Gray's matrices for the points 0, 1, -1, 2, -2 and infinity, applied to one line. */

INLINE void input_line(const vec *d, vec *out) { /* B' */
    vec even4 = d[4] - 4 * d[2], odd4 = d[3] - 4 * d[1], even = d[4] - d[2], odd = d[3] - d[1];
    out[0] = 4 * (d[0] - d[2]) + even;
    out[1] = even4 + odd4;
    out[2] = even4 - odd4;
    out[3] = even + 2 * odd;
    out[4] = even - 2 * odd;
    out[5] = d[5] - d[3] - 4 * odd;
}

INLINE void filter_line(const vec *g, vec *out) { /* G */
    vec ends = g[0] + g[2], weighted = g[0] + 4 * g[2];
    out[0] = g[0] * (1.f / 4);
    out[1] = (ends + g[1]) * (-1.f / 6);
    out[2] = (ends - g[1]) * (-1.f / 6);
    out[3] = (weighted + 2 * g[1]) * (1.f / 24);
    out[4] = (weighted - 2 * g[1]) * (1.f / 24);
    out[5] = g[2];
}

INLINE void output_line(const vec *m, vec *out) { /* A' */
    vec sum1 = m[1] + m[2], gap1 = m[1] - m[2], sum2 = m[3] + m[4], gap2 = m[3] - m[4];
    out[0] = m[0] + sum1 + sum2;
    out[1] = gap1 + 2 * gap2;
    out[2] = sum1 + 4 * sum2;
    out[3] = gap1 + 8 * gap2 + m[5];
}

INLINE void output_grad_line(const vec *y, vec *out) { /* A */
    vec even = y[0] + y[2], odd = y[1] + y[3], even4 = y[0] + 4 * y[2], odd4 = y[1] + 4 * y[3];
    out[0] = y[0];
    out[1] = even + odd;
    out[2] = even - odd;
    out[3] = even4 + 2 * odd4;
    out[4] = even4 - 2 * odd4;
    out[5] = y[3];
}

INLINE void filter_grad_line(const vec *u, vec *out) { /* G' */
    vec sum1 = u[1] + u[2], sum2 = u[3] + u[4];
    out[0] = u[0] * (1.f / 4) - sum1 * (1.f / 6) + sum2 * (1.f / 24);
    out[1] = (u[2] - u[1]) * (1.f / 6) + (u[3] - u[4]) * (1.f / 12);
    out[2] = (sum2 - sum1) * (1.f / 6) + u[5];
}

enum { SPAN = 6 };

typedef void line_transform(const vec *from, vec *to);

INLINE float *first_point(px_points points, size_t channel) {
    return points.data + channel / PANEL * points.panel_stride + channel % PANEL;
}

/* Each of these two applies `line` down the columns, then along the rows. */

INLINE void to_points(line_transform *line, size_t side, void *const *pixels, bool half,
                      px_points points, size_t channels) {
    for (size_t c = 0; c < channels; c += LANES) {
        vec columns[SPAN][SPAN], in[SPAN], out[SPAN];
        UNROLLED for (size_t x = 0; x < side; x++) {
            UNROLLED for (size_t y = 0; y < side; y++) {
                in[y] = load((px_reals){pixels[y * side + x], half}, c, LANES);
            }
            line(in, columns[x]);
        }
        float *point = first_point(points, c);
        UNROLLED for (size_t y = 0; y < SPAN; y++) {
            UNROLLED for (size_t x = 0; x < side; x++) in[x] = columns[x][y];
            line(in, out);
            UNROLLED for (size_t x = 0; x < SPAN; x++) {
                VEC(point + (y * SPAN + x) * points.stride) = out[x];
            }
        }
    }
}

INLINE void to_pixels(line_transform *line, size_t side, void *const *pixels, bool half,
                      px_points points, size_t channels) {
    for (size_t c = 0; c < channels; c += LANES) {
        vec columns[SPAN][SPAN], in[SPAN], out[SPAN];
        const float *point = first_point(points, c);
        UNROLLED for (size_t x = 0; x < SPAN; x++) {
            UNROLLED for (size_t y = 0; y < SPAN; y++) {
                in[y] = VEC(point + (y * SPAN + x) * points.stride);
            }
            line(in, columns[x]);
        }
        UNROLLED for (size_t y = 0; y < side; y++) {
            UNROLLED for (size_t x = 0; x < SPAN; x++) in[x] = columns[x][y];
            line(in, out);
            UNROLLED for (size_t x = 0; x < side; x++) {
                store((px_reals){pixels[y * side + x], half}, c, LANES, out[x]);
            }
        }
    }
}

#define TILE_TRANSFORM(name, direction, line, side, may_be_half)                                   \
    static void name(void *const *pixels, bool half, px_points points, size_t channels) {          \
        if ((may_be_half) && half)                                                                 \
            direction(line, side, pixels, true, points, channels);                                 \
        else                                                                                       \
            direction(line, side, pixels, false, points, channels);                                \
    }

TILE_TRANSFORM(input_tile, to_points, input_line, 6, true)
TILE_TRANSFORM(filter_tile, to_points, filter_line, 3, false)
TILE_TRANSFORM(output_tile, to_pixels, output_line, 4, true)
TILE_TRANSFORM(output_grad_tile, to_points, output_grad_line, 4, true)
TILE_TRANSFORM(filter_grad_tile, to_pixels, filter_grad_line, 3, false)

#endif
