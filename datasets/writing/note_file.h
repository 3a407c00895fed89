/* A small file that one run leaves for another. It is checksummed, and only the release that wrote
 * it reads it, so what it holds may change freely. */
#ifndef PX_DATASETS_WRITING_NOTE_FILE_H
#define PX_DATASETS_WRITING_NOTE_FILE_H

#include "lib/core/buffer.h"

/* Waits for the disk. `contents` ends as it was, but may have moved. */
px_status px_save_note_file(const char *path, px_buffer *contents, px_error *err);
/* False if it is missing, damaged or from another release. */
bool px_load_note_file(const char *path, px_buffer *contents);

#endif
