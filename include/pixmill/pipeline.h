/* Pipelines of image transforms, written as text with torchvision's meanings:
 *     random_resized_crop(224), hflip(0.5), normalize(imagenet) */
#ifndef PIXMILL_PIPELINE_H
#define PIXMILL_PIPELINE_H

#include <pixmill/core.h>

PX_BEGIN_DECLS

/* A parsed pipeline. It never changes, so any number of threads may share it. */
typedef struct px_pipeline px_pipeline;

/* Parses `text`, or the file that it names if it starts with '@'. Empty text changes nothing.
 * PX_EINVAL: a mistake, given with its position and the allowed range or the nearest name. */
PX_API px_status px_pipeline_parse(const char *text, px_pipeline **out, px_error *err);
PX_API void px_pipeline_free(px_pipeline *pipeline);

/* The pipeline as one line that parses to the same steps. Valid until the pipeline is freed. */
PX_API const char *px_pipeline_text(const px_pipeline *pipeline);

PX_END_DECLS
#endif
