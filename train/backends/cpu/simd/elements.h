/* Loops over single elements. A result may be one of the inputs. */
#ifndef PX_CPU_SIMD_ELEMENTS_H
#define PX_CPU_SIMD_ELEMENTS_H

#include "train/backends/cpu/simd/vector.h"

INLINE void sum_vector(px_reals a, px_reals b, px_reals out, size_t at, size_t lanes) {
    store(out, at, lanes, load(a, at, lanes) + load(b, at, lanes));
}

static void add(px_reals a, px_reals b, px_reals out, size_t count) {
    ACROSS(count, sum_vector, a, b, out);
}

INLINE void gate_vector(px_reals x, px_reals gates, px_reals out, size_t at, size_t lanes) {
    store(out, at, lanes, unless(load(gates, at, lanes) <= 0, load(x, at, lanes)));
}

static void gate(px_reals x, px_reals gates, px_reals out, size_t count) {
    ACROSS(count, gate_vector, x, gates, out);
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

#endif
