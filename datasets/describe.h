/* What `pixmill info` says of a dataset. */
#ifndef PX_DATASETS_DESCRIBE_H
#define PX_DATASETS_DESCRIBE_H

#include "datasets/dataset.h"

typedef struct px_description {
    px_summary summary;
    char fingerprint[PX_FINGERPRINT_SIZE];
    const char *readers[4]; /* other tools that can read it, up to a NULL */
} px_description;

/* Takes the manifest's word if there is one. Any other source is read, though not decoded, and
 * gets the fingerprint that packing it would give if every image decodes. */
px_status px_describe(const px_dataset *dataset, int threads, px_on_error on_error,
                      const px_observer *observer, px_description *out, px_error *err);

#endif
