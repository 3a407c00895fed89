/* Writing samples to a new dataset, which gets its name only when it is finished. */
#ifndef PX_DATASETS_WRITER_H
#define PX_DATASETS_WRITER_H

#include "datasets/sample.h"

typedef struct px_writer px_writer;

/* `format` is a store format's name, or NULL to go by the destination's ending. With `replace`, an
 * existing store may be replaced, but nothing else. */
px_status px_writer_open(const char *destination, const char *format, bool replace,
                         const px_classes *classes, px_writer **out, px_error *err);
px_status px_writer_add(px_writer *writer, const px_stored_sample *sample, px_error *err);
/* Adds the manifest, waits for the disk and publishes. PX_ENOTFOUND if nothing was added. */
px_status px_writer_finish(px_writer *writer, px_error *err);
/* Removes all that was written, unless it was finished. */
void px_writer_close(px_writer *writer);

#endif
