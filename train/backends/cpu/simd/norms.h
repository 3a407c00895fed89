/* Batch normalisation's passes over the data. They wait for memory, so options are tested in the
 * loops. Pixels go a few at a time, for which a channel's constants stay in registers. */
#ifndef PX_CPU_SIMD_NORMS_H
#define PX_CPU_SIMD_NORMS_H

#include "train/backends/cpu/simd/vector.h"

typedef struct channel_line {
    vec mean, slope, offset;
} channel_line;

INLINE channel_line load_line(px_lines lines, size_t c, size_t lanes) {
    return (channel_line){load_floats(lines.mean, c, lanes), load_floats(lines.slope, c, lanes),
                          load_floats(lines.offset, c, lanes)};
}

INLINE vec follow(channel_line way, vec x) {
    return (x - way.mean) * way.slope + way.offset;
}

/* In these, `span` counts numbers, not pixels. */

INLINE void moments_vector(const px_norm *job, px_range span, float *sums, size_t c, size_t lanes) {
    vec mean = load_floats(job->forward.mean, c, lanes), sum = {0}, squares = {0};
    for (size_t at = span.first + c; at < span.end; at += job->channels) {
        vec centred = load(job->x, at, lanes) - mean;
        sum += centred;
        squares += centred * centred;
    }
    add_to_floats(sums, c, lanes, sum);
    add_to_floats(sums, job->channels + c, lanes, squares);
}

INLINE void normalise_vector(const px_norm *job, px_range span, const float *unused, size_t c,
                             size_t lanes) {
    (void)unused;
    channel_line forward = load_line(job->forward, c, lanes);
    for (size_t at = span.first + c; at < span.end; at += job->channels) {
        vec y = follow(forward, load(job->x, at, lanes));
        if (job->residual.data) y += load(job->residual, at, lanes);
        store(job->y, at, lanes, job->relu ? unless(y <= 0, y) : y);
    }
}

INLINE vec passing(const px_norm *job, channel_line forward, vec x, size_t at, size_t lanes) {
    vec g = load(job->dy, at, lanes);
    if (!job->relu) return g;
    if (job->more_dy.data) g += load(job->more_dy, at, lanes);
    return unless((job->y.data ? load(job->y, at, lanes) : follow(forward, x)) <= 0, g);
}

INLINE void grad_moments_vector(const px_norm *job, px_range span, float *sums, size_t c,
                                size_t lanes) {
    channel_line forward = load_line(job->forward, c, lanes);
    vec sum = {0}, products = {0};
    for (size_t at = span.first + c; at < span.end; at += job->channels) {
        vec x = load(job->x, at, lanes), g = passing(job, forward, x, at, lanes);
        if (job->d_residual.data) store(job->d_residual, at, lanes, g);
        sum += g;
        products += g * (x - forward.mean);
    }
    add_to_floats(sums, c, lanes, sum);
    add_to_floats(sums, job->channels + c, lanes, products);
}

INLINE void normalise_grad_vector(const px_norm *job, px_range span, const float *unused, size_t c,
                                  size_t lanes) {
    (void)unused;
    channel_line forward = load_line(job->forward, c, lanes),
                 backward = load_line(job->backward, c, lanes);
    vec gain = load_floats(job->gain, c, lanes);
    for (size_t at = span.first + c; at < span.end; at += job->channels) {
        vec x = load(job->x, at, lanes);
        vec g = job->d_residual.data ? load(job->d_residual, at, lanes)
                                     : passing(job, forward, x, at, lanes);
        store(job->dx, at, lanes, follow(backward, x) + g * gain);
    }
}

#define NORM_LOOP(loop, shared, pixels, sums)                                                      \
    const px_norm own = *(shared); /* which no store can change */                                 \
    for (size_t first = (pixels).first; first < (pixels).end; first += 4) {                        \
        px_range span = {first * own.channels, PX_MIN(first + 4, (pixels).end) * own.channels};    \
        ACROSS(own.channels, loop, &own, span, sums);                                              \
    }

static void norm_moments(const px_norm *job, px_range pixels, float *sums) {
    NORM_LOOP(moments_vector, job, pixels, sums)
}

static void norm_grad_moments(const px_norm *job, px_range pixels, float *sums) {
    NORM_LOOP(grad_moments_vector, job, pixels, sums)
}

static void normalise(const px_norm *job, px_range pixels) {
    NORM_LOOP(normalise_vector, job, pixels, NULL)
}

static void normalise_grad(const px_norm *job, px_range pixels) {
    NORM_LOOP(normalise_grad_vector, job, pixels, NULL)
}

#endif
