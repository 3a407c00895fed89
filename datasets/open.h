/* Opening with options that Pixmill has added to, of which the user must hear nothing. */
#ifndef PX_DATASETS_OPEN_H
#define PX_DATASETS_OPEN_H

#include "datasets/dataset.h"

/* px_dataset_open_all() is these two in turn. */
px_status px_open_sources(const char *const *paths, size_t count, const px_dataset_options *given,
                          px_dataset **out, px_error *err);
void px_warn_of_idle_options(const px_dataset *dataset, const px_dataset_options *given);

#endif
