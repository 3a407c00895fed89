/* The operations that the automatic policies choose from, and the policies that were learnt. */
#ifndef PX_TRANSFORMS_COLOUR_OPERATIONS_H
#define PX_TRANSFORMS_COLOUR_OPERATIONS_H

#include "transforms/transform.h"

typedef enum px_operation {
    PX_DO_NOTHING,
    PX_DO_SHEAR_X, /* these take a sign */
    PX_DO_SHEAR_Y,
    PX_DO_TRANSLATE_X,
    PX_DO_TRANSLATE_Y,
    PX_DO_ROTATE,
    PX_DO_BRIGHTNESS,
    PX_DO_SATURATION,
    PX_DO_CONTRAST,
    PX_DO_SHARPNESS,
    PX_DO_POSTERIZE, /* and these do not */
    PX_DO_SOLARIZE,
    PX_DO_AUTOCONTRAST,
    PX_DO_EQUALIZE,
    PX_DO_INVERT, /* only in learnt policies */
} px_operation;

enum { PX_SUB_POLICIES = 25, PX_LEARNT_BINS = 10 };

typedef struct px_learnt_operation {
    px_operation operation;
    int chance; /* in tenths */
    int bin;
} px_learnt_operation;

typedef struct px_learnt_policy {
    const char *name;
    px_learnt_operation pairs[PX_SUB_POLICIES][2];
} px_learnt_policy;

/* NULL past the last. */
const px_learnt_policy *px_learnt_policy_at(int index);

#endif
