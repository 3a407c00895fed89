#include "train/loop/json.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "lib/core/base.h"
#include "lib/core/json.h"

json_t *px_json_text(const char *text) {
    errno = 0;
    json_t *value = text ? json_string(text) : json_null();
    if (value || !text || errno == ENOMEM) return value;
    for (value = json_array(); *text; text++) px_json_append(&value, json_integer((uint8_t)*text));
    return value;
}

bool px_json_read_text(const json_t *value, px_buffer *out) {
    if (json_is_string(value)) px_buffer_printf(out, "%s", json_string_value(value));
    for (size_t i = 0; i < json_array_size(value); i++) {
        const json_int_t byte = json_integer_value(json_array_get(value, i));
        if (byte < 1 || byte > UINT8_MAX) return false;
        px_buffer_append(out, &(uint8_t){(uint8_t)byte}, 1);
    }
    return json_is_string(value) || json_array_size(value) > 0;
}

json_t *px_json_names(const px_classes *names) {
    json_t *list = json_array();
    for (size_t i = 0; i < names->count; i++) px_json_append(&list, px_json_text(names->names[i]));
    return list;
}

px_status px_json_read_names(const json_t *list, const char *key, px_classes *out, px_error *err) {
    px_buffer name = {0};
    px_status status = PX_OK;
    for (size_t i = 0; !status && i < json_array_size(list); i++) {
        px_buffer_clear(&name);
        status = px_json_read_text(json_array_get(list, i), &name)
                     ? px_buffer_check(&name, err)
                     : px_fail(err, PX_ECORRUPT, "%s: number %zu is not a name", key, i);
        if (!status) status = px_classes_add(out, px_bytes_of_text(px_buffer_text(&name)), err);
    }
    px_buffer_free(&name);
    return status;
}

json_t *px_json_real(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *px_json_hash(uint64_t hash) {
    return json_sprintf("%016" PRIx64, hash);
}

uint64_t px_json_read_hash(const json_t *value) {
    return json_is_string(value) ? strtoull(json_string_value(value), NULL, 16) : 0;
}

void px_json_set(json_t **object, const char *key, json_t *value) {
    if (json_object_set_new(*object, key, value) == 0) return;
    json_decref(*object);
    *object = NULL;
}

void px_json_append(json_t **array, json_t *value) {
    if (json_array_append_new(*array, value) == 0) return;
    json_decref(*array);
    *array = NULL;
}

px_status px_json_write(json_t *value, size_t flags, px_buffer *out, px_error *err) {
    px_buffer_clear(out);
    px_json_dump(value, flags | JSON_ENCODE_ANY, out);
    json_decref(value);
    px_buffer_text(out);
    return px_buffer_check(out, err);
}

px_status px_json_parse(const char *text, json_t **out, px_error *err) {
    json_error_t cause;
    PX_TRY(px_json_load(px_bytes_of_text(text), JSON_REJECT_DUPLICATES, out, &cause, err));
    return *out ? PX_OK : px_fail(err, PX_ECORRUPT, "line %d: %s", cause.line, cause.text);
}
