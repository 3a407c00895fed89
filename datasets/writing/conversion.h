/* Making a dataset from a source, sample by sample, in a way that can be resumed.
 *
 * Nothing is taken on trust: a resumed run reads the source again up to where the first one
 * stopped, though it decodes none of it, and starts afresh if anything there has changed. */
#ifndef PX_DATASETS_WRITING_CONVERSION_H
#define PX_DATASETS_WRITING_CONVERSION_H

#include "datasets/scan.h"
#include "datasets/writing/writer.h"

typedef struct px_conversion {
    const px_dataset *source;
    const char *destination;
    px_writer_options output;
    bool resume;
    int threads;
    px_on_error on_error;
    const px_observer *observer;
    const char *stage;

    /* Says all, apart from the source, that the output depends on. */
    px_bytes recipe;
    const void *user;
    /* On any thread: appends the samples, if any, that the worker's one becomes, with
     * px_append_stored_sample(). Their labels are the reader's. */
    px_status (*produce)(const void *user, px_scan_worker *worker, px_error *err);
    /* Optional, and as in a scan. */
    void (*end_worker)(void *state);
    bool (*leaves_out)(const void *user, const char *name);
} px_conversion;

/* Checks the destination first. */
px_status px_convert(const px_conversion *conversion, px_error *err);

#endif
