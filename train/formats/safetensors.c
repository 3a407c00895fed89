#include "train/formats/safetensors.h"

#include <jansson.h>
#include <math.h>

#include "train/runtime/state.h"

#define METADATA "__metadata__"

enum { PREFIX_SIZE = sizeof(uint64_t) };

static json_t *shape_json(const px_shape *shape) {
    json_t *dims = json_array();
    for (int i = 0; dims && i < shape->rank; i++) {
        if (json_array_append_new(dims, json_integer(shape->dims[i])) == 0) continue;
        json_decref(dims);
        dims = NULL;
    }
    return dims;
}

static px_status encode_header(const px_state *state, px_buffer *out, px_error *err) {
    json_t *header = json_pack("{s{ss}}", METADATA, "format", "pt");
    json_int_t offset = 0;
    bool failed = false;
    for (const px_stored *entry = state->entries; entry < state->entries + state->count; entry++) {
        if (entry->role == PX_ROLE_OPTIMIZER) continue;
        json_int_t end = offset + (json_int_t)px_tensor_size(&entry->tensor);
        json_t *item = json_pack("{ss so s[II]}", "dtype", "F32", "shape",
                                 shape_json(&entry->tensor.shape), "data_offsets", offset, end);
        failed |= json_object_set_new(header, entry->name, item) != 0;
        offset = end;
    }
    char *text = failed ? NULL : json_dumps(header, JSON_COMPACT);
    json_decref(header);
    if (!text) return px_fail_memory(err);
    uint64_t size = px_round_up(strlen(text), PREFIX_SIZE); /* spaces align the tensors */
    px_buffer_append(out, &size, sizeof size);
    px_buffer_printf(out, "%-*s", (int)size, text);
    free(text);
    return px_buffer_check(out, err);
}

px_status px_safetensors_encode(const px_state *state, px_buffer *out, px_error *err) {
    px_buffer_clear(out);
    PX_TRY(encode_header(state, out, err));
    for (const px_stored *entry = state->entries; entry < state->entries + state->count; entry++) {
        if (entry->role == PX_ROLE_OPTIMIZER) continue;
        size_t size = px_tensor_size(&entry->tensor);
        float *values = (float *)px_buffer_extend(out, size);
        if (!values) return px_fail_memory(err);
        PX_TRY(px_device_download(state->device, &entry->tensor, entry->name, values, size, err));
        for (size_t i = 0; i < size / sizeof *values; i++)
            if (!isfinite(values[i]))
                return px_fail(err, PX_ENUMERIC, "'%s' is no longer finite", entry->name);
    }
    return PX_OK;
}

static px_status decode_tensor(json_t *header, px_bytes data, const px_state *state,
                               const px_stored *entry, px_error *err) {
    json_t *item = json_object_get(header, entry->name), *shape;
    if (!item) return px_fail(err, PX_EMISMATCH, "it lacks '%s'", entry->name);
    const char *dtype;
    json_int_t first, end;
    if (json_unpack(item, "{ss so s[II!]}", "dtype", &dtype, "shape", &shape, "data_offsets",
                    &first, &end) ||
        first < 0 || end < first || (uint64_t)end > data.size)
        return px_fail(err, PX_ECORRUPT, "'%s' is damaged or cut off", entry->name);
    if (strcmp(dtype, "F32") != 0)
        return px_fail(err, PX_EUNSUPPORTED, "'%s' is %s, not F32", entry->name, dtype);
    json_t *expected = shape_json(&entry->tensor.shape);
    if (!expected) return px_fail_memory(err);
    bool fits = json_equal(shape, expected);
    json_decref(expected);
    if (!fits)
        return px_fail(err, PX_EMISMATCH, "'%s' does not have the model's shape, %s", entry->name,
                       PX_SHAPE_TEXT(&entry->tensor.shape));
    PX_TRY(px_device_upload(state->device, &entry->tensor, entry->name, data.data + first,
                            (size_t)(end - first), err));
    json_object_del(header, entry->name);
    return PX_OK;
}

px_status px_safetensors_decode(px_bytes file, px_state *state, px_error *err) {
    if (file.size < PREFIX_SIZE || px_load_le64(file.data) > file.size - PREFIX_SIZE)
        return px_fail(err, PX_ECORRUPT, "it is not a safetensors file, or is cut off");
    size_t size = px_load_le64(file.data);
    json_t *header =
        json_loadb((const char *)file.data + PREFIX_SIZE, size, JSON_REJECT_DUPLICATES, NULL);
    px_status status =
        json_is_object(header) ? PX_OK : px_fail(err, PX_ECORRUPT, "its header is damaged");
    for (size_t i = 0; !status && i < state->count; i++)
        if (state->entries[i].role != PX_ROLE_OPTIMIZER)
            status = decode_tensor(header, px_bytes_from(file, PREFIX_SIZE + size), state,
                                   &state->entries[i], err);
    json_object_del(header, METADATA);
    if (!status && json_object_size(header) > 0)
        status = px_fail(err, PX_EMISMATCH, "the model has no '%s'",
                         json_object_iter_key(json_object_iter(header)));
    json_decref(header);
    return status;
}
