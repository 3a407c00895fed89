/* A sample in the form that we store, passed from the thread that made it to the one that writes.
 */
#ifndef PX_DATASETS_SAMPLE_H
#define PX_DATASETS_SAMPLE_H

#include "datasets/dataset.h"

typedef struct px_stored_sample {
    px_record record; /* its payload is a file or planes, and has its sizes */
    px_summary summary;
    px_digest digest;
} px_stored_sample;

/* Appends the reader's sample to `out` at a multiple of 8 bytes: with its name and payload if
 * `whole`, else only what is known about it. Image files keep their bytes. */
px_status px_stored_sample_append(px_buffer *out, px_reader *reader, bool whole, px_error *err);

/* Reads a whole one back, pointing into `bytes`. */
px_stored_sample px_stored_sample_at(px_bytes bytes);

/* Counts it as the next record. */
void px_manifest_add(px_manifest *manifest, const px_stored_sample *sample);

#endif
