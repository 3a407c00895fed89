/* The part of a pipeline whose result can be looked at. */
#ifndef PX_TRANSFORMS_VIEWING_H
#define PX_TRANSFORMS_VIEWING_H

#include <pixmill/pipeline.h>

/* `whole` without the steps that need floats or batches, except normalize, which gives the values
 * of later steps their meaning. The others make the same draws. */
px_status px_pipeline_for_viewing(const px_pipeline *whole, px_pipeline **out, px_error *err);

#endif
