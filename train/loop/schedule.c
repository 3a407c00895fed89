/* These follow PyTorch's OneCycleLR and CosineAnnealingLR, with their defaults. */
#include "train/loop/schedule.h"

#include <math.h>

#include "lib/core/base.h"

static double anneal(double from, double to, double progress) {
    return to + (from - to) * (1 + cos(M_PI * progress)) / 2;
}

static px_pace one_cycle(double step, double steps) {
    const px_pace first = {1 / 25., 0.95}, peak = {1, 0.85}, last = {first.rate / 1e4, 0.95};
    double top = fmax(0, 0.3 * steps - 1);
    if (step == top) return peak;
    const px_pace *from = step < top ? &first : &peak, *to = step < top ? &peak : &last;
    double progress = step < top ? step / top : (step - top) / (steps - 1 - top);
    return (px_pace){anneal(from->rate, to->rate, progress),
                     anneal(from->momentum, to->momentum, progress)};
}

static px_pace cosine(double step, double steps) {
    return (px_pace){anneal(1, 0, step / steps), 0.9};
}

static px_pace constant(double step, double steps) {
    (void)step, (void)steps;
    return (px_pace){1, 0.9};
}

static const px_schedule schedules[] = {
    {"one-cycle", one_cycle},
    {"cosine", cosine},
    {"constant", constant},
};

px_status px_schedule_find(const char *name, const px_schedule **out, px_error *err) {
    for (*out = schedules; *out < schedules + PX_COUNT(schedules); ++*out)
        if (!name || strcmp((*out)->name, name) == 0) return PX_OK;
    return px_fail(err, PX_EINVAL, "there is no schedule '%s'; use one-cycle, cosine or constant",
                   name);
}
