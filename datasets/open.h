/* Opening a source that is made of several. */
#ifndef PX_DATASETS_OPEN_H
#define PX_DATASETS_OPEN_H

#include "datasets/dataset.h"

/* Opens each of `parts`, and joins them. `path` is for messages, and may be NULL. */
px_status px_dataset_open_parts(const char *path, const char *const *parts, size_t count,
                                const px_dataset_options *given, px_dataset **out, px_error *err);

#endif
