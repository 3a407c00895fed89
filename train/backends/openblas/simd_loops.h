/* The functions of px_simd, in the compilers' generic vectors. Only simd_*.c include this. */
#ifndef PX_OPENBLAS_SIMD_LOOPS_H
#define PX_OPENBLAS_SIMD_LOOPS_H

#include "train/backends/openblas/simd.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")
#ifdef __clang__
#define SHUFFLE(mask, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(mask, a, b, ...) __builtin_shuffle(a, b, (mask){__VA_ARGS__})
#endif

/* These need no more alignment than a float. */
typedef float vec __attribute__((vector_size(32), aligned(4), may_alias));
typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));
typedef int32_t vec_mask __attribute__((vector_size(32)));
typedef int32_t quad_mask __attribute__((vector_size(16)));

#define VEC(pointer) (*(vec *)(pointer))
#define QUAD(pointer) (*(quad *)(pointer))

/* The step after `at` through `count` items, `width` at a time. The last overlaps the one before
 * it, which spares a scalar tail wherever doing an item twice is harmless. */
INLINE size_t next_block(size_t at, size_t width, size_t count) {
    return at + width >= count ? count : PX_MIN(at + width, count - width);
}

INLINE void transpose_block(const float *from, size_t from_stride, float *to, size_t to_stride) {
    vec a[8], b[8];
    UNROLLED for (size_t i = 0; i < 8; i += 2) {
        vec upper = VEC(from + i * from_stride), lower = VEC(from + (i + 1) * from_stride);
        a[i] = SHUFFLE(vec_mask, upper, lower, 0, 8, 1, 9, 4, 12, 5, 13);
        a[i + 1] = SHUFFLE(vec_mask, upper, lower, 2, 10, 3, 11, 6, 14, 7, 15);
    }
    UNROLLED for (size_t i = 0; i < 4; i++) {
        size_t at = i / 2 * 4 + i % 2;
        b[2 * i] = SHUFFLE(vec_mask, a[at], a[at + 2], 0, 1, 8, 9, 4, 5, 12, 13);
        b[2 * i + 1] = SHUFFLE(vec_mask, a[at], a[at + 2], 2, 3, 10, 11, 6, 7, 14, 15);
    }
    UNROLLED for (size_t i = 0; i < 4; i++) {
        VEC(to + i * to_stride) = SHUFFLE(vec_mask, b[i], b[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
        VEC(to + (i + 4) * to_stride) =
            SHUFFLE(vec_mask, b[i], b[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
    }
}

static void transpose(const float *from, size_t from_stride, float *to, size_t to_stride,
                      size_t rows, size_t columns) {
    if (rows < 8 || columns < 8) {
        for (size_t i = 0; i < rows; i++)
            for (size_t j = 0; j < columns; j++) to[j * to_stride + i] = from[i * from_stride + j];
        return;
    }
    for (size_t i = 0; i < rows; i = next_block(i, 8, rows))
        for (size_t j = 0; j < columns; j = next_block(j, 8, columns))
            transpose_block(from + i * from_stride + j, from_stride, to + j * to_stride + i,
                            to_stride);
}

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

/* Applies `line` down the columns, then along the rows. */
#define TILE_TRANSFORM(name, line, from_side, to_side)                                             \
    static void name(float *const *from, float *const *to, size_t count) {                         \
        for (size_t c = 0; c < count; c += PX_LANES) {                                             \
            vec columns[from_side][to_side], in[from_side], out[to_side];                          \
            UNROLLED for (int x = 0; x < (from_side); x++) {                                       \
                UNROLLED for (int y = 0; y < (from_side); y++) {                                   \
                    in[y] = VEC(from[y * (from_side) + x] + c);                                    \
                }                                                                                  \
                line(in, columns[x]);                                                              \
            }                                                                                      \
            UNROLLED for (int y = 0; y < (to_side); y++) {                                         \
                UNROLLED for (int x = 0; x < (from_side); x++) in[x] = columns[x][y];              \
                line(in, out);                                                                     \
                UNROLLED for (int x = 0; x < (to_side); x++) {                                     \
                    VEC(to[y * (to_side) + x] + c) = out[x];                                       \
                }                                                                                  \
            }                                                                                      \
        }                                                                                          \
    }

TILE_TRANSFORM(input_tile, input_line, 6, 6)
TILE_TRANSFORM(filter_tile, filter_line, 3, 6)
TILE_TRANSFORM(output_tile, output_line, 6, 4)
TILE_TRANSFORM(output_grad_tile, output_grad_line, 4, 6)
TILE_TRANSFORM(filter_grad_tile, filter_grad_line, 6, 3)

INLINE float total(vec v) {
    return ((v[0] + v[4]) + (v[1] + v[5])) + ((v[2] + v[6]) + (v[3] + v[7]));
}

static void moments(const float *a, float a0, const float *b, float b0, px_planes planes,
                    double sums[2]) {
    enum { RUN = 2048 }; /* as many as floats can add up without much loss */
    double sum = 0, product = 0;
    for (size_t p = 0; p < planes.count; p++) {
        size_t i = p * planes.stride, end = i + planes.size;
        while (i + PX_LANES <= end) {
            vec run_sum = {0}, run_product = {0};
            for (size_t stop = PX_MIN(end, i + RUN); i + PX_LANES <= stop; i += PX_LANES) {
                vec centred = VEC(a + i) - a0;
                run_sum += centred;
                run_product += centred * (VEC(b + i) - b0);
            }
            sum += total(run_sum);
            product += total(run_product);
        }
        for (; i < end; i++) {
            sum += a[i] - a0;
            product += (a[i] - a0) * (b[i] - b0);
        }
    }
    sums[0] = sum;
    sums[1] = product;
}

static void apply_line(const float *x, const float *dy, px_channel_line line, px_planes planes,
                       float *out) {
    const float mean = line.mean, slope = line.slope, offset = line.offset, gain = line.gain;
    for (size_t p = 0; p < planes.count; p++) {
        size_t first = p * planes.stride, end = first + planes.size;
        if (dy) {
#pragma omp simd
            for (size_t i = first; i < end; i++)
                out[i] = (x[i] - mean) * slope + offset + dy[i] * gain;
        } else {
#pragma omp simd
            for (size_t i = first; i < end; i++) out[i] = (x[i] - mean) * slope + offset;
        }
    }
}

static void add(const float *a, const float *b, float *out, size_t count) {
#pragma omp simd
    for (size_t i = 0; i < count; i++) out[i] = a[i] + b[i];
}

static void gate(const float *x, const float *gates, float *out, size_t count) {
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        QUAD(out + i) = (quad)((quad_mask)QUAD(x + i) & ~(QUAD(gates + i) <= 0));
    for (; i < count; i++) out[i] = gates[i] <= 0 ? 0 : x[i];
}

static void sgd(const float *parameter, const float *gradient, const float *velocity,
                px_sgd_step step, float *next, float *next_velocity, size_t count) {
    const float decay = step.decay, momentum = step.momentum;
    const float by_pull = step.nesterov ? step.rate : 0;
    const float by_speed = step.nesterov ? step.rate * momentum : step.rate;
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        float pull = gradient[i] + decay * parameter[i], speed = momentum * velocity[i] + pull;
        next[i] = parameter[i] - (by_pull * pull + by_speed * speed);
        next_velocity[i] = speed;
    }
}

/* The corners of four neighbouring windows, in the order in which they win ties. */
INLINE quad load_windows(const float *x, size_t width, quad corners[4]) {
    UNROLLED for (size_t row = 0; row < 2; row++) {
        quad left = QUAD(x + row * width), right = QUAD(x + row * width + 4);
        corners[2 * row] = SHUFFLE(quad_mask, left, right, 0, 2, 4, 6);
        corners[2 * row + 1] = SHUFFLE(quad_mask, left, right, 1, 3, 5, 7);
    }
    quad best = corners[0];
    UNROLLED for (size_t i = 1; i < 4; i++) {
        quad_mask wins = corners[i] > best;
        best = (quad)(((quad_mask)corners[i] & wins) | ((quad_mask)best & ~wins));
    }
    return best;
}

/* Without branches, which would be taken at random. */
INLINE size_t find_maximum(const float *x, size_t width) {
    size_t upper = x[1] > x[0], lower = width + (x[width + 1] > x[width]);
    return upper + (lower - upper) * (x[lower] > x[upper]);
}

static void halve(const float *x, size_t height, size_t width, float *y) {
    size_t count = width / 2;
    for (size_t row = 0; row < height / 2; row++, x += 2 * width, y += count) {
        quad corners[4];
        if (count < 4)
            for (size_t i = 0; i < count; i++) y[i] = x[2 * i + find_maximum(x + 2 * i, width)];
        else
            for (size_t i = 0; i < count; i = next_block(i, 4, count))
                QUAD(y + i) = load_windows(x + 2 * i, width, corners);
    }
}

INLINE void route_gradients(const float *dy, const float *x, size_t width, float *dx) {
    quad corners[4], best = load_windows(x, width, corners);
    quad_mask left_over = (quad_mask)QUAD(dy);
    UNROLLED for (size_t i = 0; i < 4; i++) {
        quad_mask taken = left_over & ~(corners[i] < best);
        corners[i] = (quad)taken;
        left_over ^= taken;
    }
    UNROLLED for (size_t row = 0; row < 2; row++) {
        quad even = corners[2 * row], odd = corners[2 * row + 1];
        QUAD(dx + row * width) = SHUFFLE(quad_mask, even, odd, 0, 4, 1, 5);
        QUAD(dx + row * width + 4) = SHUFFLE(quad_mask, even, odd, 2, 6, 3, 7);
    }
}

static void halve_grad(const float *dy, const float *x, size_t height, size_t width, float *dx) {
    size_t count = width / 2;
    if (count < 4 || height % 2 || width % 2) memset(dx, 0, height * width * sizeof *dx);
    for (size_t row = 0; row < height / 2; row++, x += 2 * width, dx += 2 * width, dy += count) {
        if (count < 4)
            for (size_t i = 0; i < count; i++) dx[2 * i + find_maximum(x + 2 * i, width)] = dy[i];
        else
            for (size_t i = 0; i < count; i = next_block(i, 4, count))
                route_gradients(dy + i, x + 2 * i, width, dx + 2 * i);
    }
}

#define SIMD_TABLE(name)                                                                           \
    {                                                                                              \
        name, transpose, input_tile, filter_tile, output_tile, output_grad_tile, filter_grad_tile, \
            moments, apply_line, add, gate, sgd, halve, halve_grad                                 \
    }

#endif
