#include "train/runtime/state.h"

#include "lib/core/buffer.h"
#include "train/graph/fill.h"

px_status px_state_new(px_device *device, uint64_t seed, px_state **out, px_error *err) {
    *out = NULL;
    px_state *state = calloc(1, sizeof *state);
    if (!state) return px_fail_memory(err);
    *state = (px_state){.device = device, .seed = seed};
    *out = state;
    return PX_OK;
}

static void discard(px_device *device, px_stored *entry) {
    px_device_release(device, entry->tensor.block);
    free(entry->name);
}

void px_state_free(px_state *state) {
    if (!state) return;
    for (size_t i = 0; i < state->count; i++) discard(state->device, &state->entries[i]);
    free(state->entries);
    free(state);
}

static px_status find(const px_state *state, const char *name, const px_tensor **out,
                      px_error *err) {
    for (size_t i = 0; i < state->count; i++) {
        *out = &state->entries[i].tensor;
        if (strcmp(state->entries[i].name, name) == 0) return PX_OK;
    }
    return px_fail(err, PX_ENOTFOUND, "there is no stored tensor '%s'", name);
}

static px_status fill(const px_state *state, const px_stored *entry, px_fill start, px_error *err) {
    size_t count = px_tensor_count(&entry->tensor);
    float *values = px_alloc_aligned(count, sizeof *values);
    if (!values) return px_fail_memory(err);
    px_status status =
        px_fill_draw(&start, &entry->tensor.shape, state->seed, entry->name, values, err);
    if (!status)
        status = px_device_upload(state->device, &entry->tensor, entry->name, values,
                                  count * sizeof *values, err);
    free(values);
    return status;
}

/* `data` is NULL for the value's own way of starting. */
static px_status add(px_state *state, const px_value_info *info, const void *data, px_tensor *out,
                     px_error *err) {
    px_device *device = state->device;
    if (!px_grow(&state->entries, &state->capacity, state->count + 1, sizeof *state->entries))
        return px_fail_memory(err);
    px_stored entry = {strdup(info->name), info->role, info->type};
    if (!entry.name) return px_fail_memory(err);
    px_status status =
        px_device_alloc(device, px_tensor_size(&entry.tensor), &entry.tensor.block, err);
    if (!status)
        status = data ? px_device_upload(device, &entry.tensor, entry.name, data,
                                         px_tensor_size(&entry.tensor), err)
                      : fill(state, &entry, info->fill, err);
    if (status) {
        discard(device, &entry);
        return px_fail_within(err, status, "'%s'", info->name);
    }
    state->entries[state->count++] = entry;
    *out = entry.tensor;
    return PX_OK;
}

px_status px_state_bind(px_state *state, const px_value_info *info, px_tensor *out, px_error *err) {
    const px_tensor *known;
    if (find(state, info->name, &known, NULL)) return add(state, info, NULL, out, err);
    *out = *known;
    if (px_shape_equal(&known->shape, &info->type.shape)) return PX_OK;
    return px_fail(err, PX_EMISMATCH, "'%s' is stored as %s, but the graph needs %s", info->name,
                   PX_SHAPE_TEXT(&known->shape), PX_SHAPE_TEXT(&info->type.shape));
}

px_status px_state_put(px_state *state, const char *name, px_role role, const px_shape *shape,
                       const float *data, px_error *err) {
    px_value_info info = {.type = {.dtype = PX_F32, .shape = *shape}, .role = role, .name = name};
    px_tensor tensor;
    const px_tensor *known;
    if (find(state, name, &known, NULL)) return add(state, &info, data, &tensor, err);
    PX_TRY(px_state_bind(state, &info, &tensor, err));
    return px_device_upload(state->device, &tensor, name, data, px_tensor_size(&tensor), err);
}

px_status px_state_write(px_state *state, const char *name, const void *data, size_t size,
                         px_error *err) {
    const px_tensor *tensor;
    PX_TRY(find(state, name, &tensor, err));
    return px_device_upload(state->device, tensor, name, data, size, err);
}

px_status px_state_read(const px_state *state, const char *name, void *data, size_t size,
                        px_error *err) {
    const px_tensor *tensor;
    PX_TRY(find(state, name, &tensor, err));
    return px_device_download(state->device, tensor, name, data, size, err);
}
