/* Reading and writing JSON. Short of memory, Jansson may drop characters and report success. */
#ifndef PX_CORE_JSON_H
#define PX_CORE_JSON_H

#include <jansson.h>

#include "lib/core/buffer.h"

/* Fails only for a lack of memory. If the text is no JSON, `*out` is NULL and `cause`, which may be
 * NULL, says why. */
px_status px_json_load(px_bytes text, size_t flags, json_t **out, json_error_t *cause,
                       px_error *err);
/* Appends it. If it is NULL, or memory runs out, the buffer fails. */
void px_json_dump(const json_t *value, size_t flags, px_buffer *out);

/* Replaces the contents of `out` with terminated text, and frees `value`. */
px_status px_json_write(json_t *value, size_t flags, px_buffer *out, px_error *err);
/* For text of our own: PX_ECORRUPT if it is no JSON, or repeats a key. */
px_status px_json_parse(const char *text, json_t **out, px_error *err);

/* These two take `value`. Without memory a value becomes NULL, and so does whatever it is put into,
 * so a whole document needs one check. */
void px_json_set(json_t **object, const char *key, json_t *value);
void px_json_append(json_t **array, json_t *value);
/* null unless it is finite. */
json_t *px_json_real(double value);

#endif
