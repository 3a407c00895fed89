#include "train/backends/cuda/cudnn/descriptors.h"

px_status px_descriptor_add(px_descriptors *set, cudnnBackendDescriptorType_t type,
                            const px_setting *settings, px_descriptor *out, px_error *err) {
    const px_cuda *cuda = set->cuda;
    if (!px_grow(&set->items, &set->capacity, set->count + 1, sizeof *set->items))
        return px_fail_memory(err);
    PX_TRY(PX_CUDNN(cudnnBackendCreateDescriptor, type, out));
    set->items[set->count++] = *out;
    if (!settings) return PX_OK;
    for (const px_setting *s = settings; s->values; s++) {
        px_status status =
            PX_CUDNN(cudnnBackendSetAttribute, *out, s->name, s->type, s->count, s->values);
        if (status) return px_fail_within(err, status, "attribute %d", (int)s->name);
    }
    px_status status = PX_CUDNN(cudnnBackendFinalize, *out);
    return status ? px_fail_within(err, status, "descriptor type %d", (int)type) : PX_OK;
}

void px_descriptors_keep(px_descriptors *set, size_t count) {
    while (set->count > count)
        set->cuda->api.cudnnBackendDestroyDescriptor(set->items[--set->count]);
}

void px_descriptors_free(px_descriptors *set) {
    px_descriptors_keep(set, 0);
    free(set->items);
}
