/* The pipeline to evaluate with, given the one that was trained with. */
#ifndef PX_TRANSFORMS_EVALUATION_H
#define PX_TRANSFORMS_EVALUATION_H

#include <pixmill/pipeline.h>

/* A pipeline without randomness whose output has the size and type of `training`'s:
 * random_resized_crop(224) becomes resize(256), center_crop(224), hflip goes, and so on. */
px_status px_pipeline_for_evaluation(const px_pipeline *training, px_pipeline **out, px_error *err);

#endif
