/* The source that is a single image file. */
#ifndef PX_DATASETS_SOURCES_IMAGE_H
#define PX_DATASETS_SOURCES_IMAGE_H

#include "datasets/dataset.h"

extern const px_source_def px_source_image;

static inline bool px_is_lone_image(const px_dataset *dataset) {
    return dataset->source == &px_source_image;
}

#endif
