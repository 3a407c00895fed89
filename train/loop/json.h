/* JSON for what a run keeps. Without memory a value becomes NULL, and so does whatever it is put
 * into, so a whole document needs one check. */
#ifndef PX_TRAIN_LOOP_JSON_H
#define PX_TRAIN_LOOP_JSON_H

#include <jansson.h>

#include "lib/core/buffer.h"
#include "lib/record/classes.h"

/* A string, or an array of the bytes if they are not UTF-8. NULL gives null. */
json_t *px_json_text(const char *text);
/* Appends what that was given. False if `value` is neither form. */
bool px_json_read_text(const json_t *value, px_buffer *out);
json_t *px_json_names(const px_classes *names);
/* `key` is for messages. NULL is an empty list. */
px_status px_json_read_names(const json_t *list, const char *key, px_classes *out, px_error *err);

/* null unless it is finite. */
json_t *px_json_real(double value);
/* 16 hexadecimal digits. */
json_t *px_json_hash(uint64_t hash);
uint64_t px_json_read_hash(const json_t *value);

/* These two take `value`. */
void px_json_set(json_t **object, const char *key, json_t *value);
void px_json_append(json_t **array, json_t *value);

/* Replaces the contents of `out` with terminated text, and frees `value`. */
px_status px_json_write(json_t *value, size_t flags, px_buffer *out, px_error *err);
px_status px_json_parse(const char *text, json_t **out, px_error *err);

#endif
