#include "datasets/writing/note_file.h"

#include <xxhash.h>

#include "lib/core/base.h"
#include "lib/core/file.h"

/* The ending is a hash of all before it, seeded by the release. */
static uint64_t ending_for(const px_buffer *contents) {
    return XXH3_64bits_withSeed(contents->data, contents->size,
                                XXH3_64bits(PX_VERSION, sizeof PX_VERSION));
}

px_status px_save_note_file(const char *path, px_buffer *contents, px_error *err) {
    const uint64_t ending = ending_for(contents);
    px_buffer_append(contents, &ending, sizeof ending);
    PX_TRY(px_buffer_check(contents, err));
    px_status status = px_replace_file(path, px_buffer_bytes(contents), err);
    contents->size -= sizeof ending;
    return status;
}

bool px_load_note_file(const char *path, px_buffer *contents) {
    if (px_read_file(path, SIZE_MAX / 2, contents, NULL) || contents->size < sizeof(uint64_t))
        return false;
    contents->size -= sizeof(uint64_t);
    return ending_for(contents) == px_load_le64(contents->data + contents->size);
}
