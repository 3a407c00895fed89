#include "lib/core/json.h"

#include <errno.h>

px_status px_json_load(px_bytes text, size_t flags, json_t **out, json_error_t *cause,
                       px_error *err) {
    /* Twice, because malloc() may also set errno on its way to success. */
    for (int attempt = 0; attempt < 2; attempt++) {
        errno = 0;
        *out = json_loadb((const char *)text.data, text.size, flags, cause);
        if (errno != ENOMEM) return PX_OK;
        json_decref(*out);
    }
    *out = NULL;
    return px_fail_memory(err);
}

static int append_piece(const char *piece, size_t size, void *out) {
    px_buffer_append(out, piece, size);
    return 0;
}

void px_json_dump(const json_t *value, size_t flags, px_buffer *out) {
    if (!value || json_dump_callback(value, append_piece, out, flags) != 0) out->failed = true;
}
