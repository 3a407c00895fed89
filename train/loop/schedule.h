/* How the learning rate and the momentum change over a run. */
#ifndef PX_TRAIN_LOOP_SCHEDULE_H
#define PX_TRAIN_LOOP_SCHEDULE_H

#include "lib/core/error.h"

typedef struct px_pace {
    double rate; /* as a share of the peak */
    double momentum;
} px_pace;

typedef struct px_schedule {
    const char *name;
    px_pace (*at)(double step, double steps); /* `step` counts from 0 */
} px_schedule;

/* NULL finds the default. */
px_status px_schedule_find(const char *name, const px_schedule **out, px_error *err);

#endif
