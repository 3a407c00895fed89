/* The inside of a px_pipeline. */
#ifndef PX_TRANSFORMS_PARSED_H
#define PX_TRANSFORMS_PARSED_H

#include <pixmill/pipeline.h>

#include "transforms/transform.h"

typedef struct px_step {
    const px_transform *transform;
    px_arg args[PX_MAX_PARAMS];
} px_step;

struct px_pipeline {
    px_step *steps;
    size_t count, capacity;
    px_buffer text; /* terminated */
};

/* Appends the step as text that parses to the same step. */
void px_step_print(px_buffer *out, const px_step *step);

#endif
