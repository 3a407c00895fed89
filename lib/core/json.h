/* Reading and writing JSON. Short of memory, Jansson may drop characters and report success. */
#ifndef PX_CORE_JSON_H
#define PX_CORE_JSON_H

#include <jansson.h>

#include "lib/core/buffer.h"

/* Fails only for a lack of memory. `*out` is NULL if it is no JSON, and `cause`, if any, says why.
 */
px_status px_json_load(px_bytes text, size_t flags, json_t **out, json_error_t *cause,
                       px_error *err);
/* Appends it. If it is NULL, or memory runs out, the buffer fails. */
void px_json_dump(const json_t *value, size_t flags, px_buffer *out);

#endif
