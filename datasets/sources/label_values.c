#include "datasets/sources/label_values.h"

#include <math.h>

#include "lib/core/base.h"

px_status px_add_label_value(double value, px_label_type type, px_sample_memory *memory,
                             px_record *out, px_error *err) {
    if (type == PX_LABELS_FLOATS) {
        if (!isfinite((float)value))
            return px_fail(err, PX_EUNSUPPORTED, "its label %g is no finite float", value);
        if (out->targets.size == 0) px_buffer_clear(&memory->targets);
        px_buffer_append(&memory->targets, &(float){(float)value}, sizeof(float));
        out->targets = px_buffer_bytes(&memory->targets);
        return px_buffer_check(&memory->targets, err);
    }
    if (!px_is_class_id(value))
        return px_fail(err, PX_EUNSUPPORTED,
                       "its label %g is no class id; --label-type floats reads it", value);
    if (!out->has_label) {
        px_buffer_clear(&memory->labels);
        out->label = (int64_t)value;
    }
    px_buffer_append(&memory->labels, &(int32_t){(int32_t)value}, sizeof(int32_t));
    if (out->has_label) out->labels = px_buffer_bytes(&memory->labels);
    out->has_label = true;
    return px_buffer_check(&memory->labels, err);
}

static px_status classes_to_floats(px_sample_memory *memory, px_record *record, px_error *err) {
    const px_bytes ids = record->labels;
    const int64_t first = record->label;
    record->has_label = false;
    record->labels = (px_bytes){0};
    PX_TRY(px_add_label_value((double)first, PX_LABELS_FLOATS, memory, record, err));
    for (size_t at = sizeof(int32_t); at < ids.size; at += sizeof(int32_t))
        PX_TRY(px_add_label_value((int32_t)px_load_le32(ids.data + at), PX_LABELS_FLOATS, memory,
                                  record, err));
    return PX_OK;
}

static px_status float_to_class(px_sample_memory *memory, px_record *record, px_error *err) {
    float value;
    if (record->targets.size != sizeof value)
        return px_fail(err, PX_EUNSUPPORTED, "its label is %zu floats, not classes",
                       record->targets.size / sizeof value);
    memcpy(&value, record->targets.data, sizeof value);
    record->targets = (px_bytes){0};
    return px_add_label_value(value, PX_LABELS_CLASS, memory, record, err);
}

px_status px_convert_label(px_label_type type, px_sample_memory *memory, px_record *record,
                           px_error *err) {
    if (type != PX_LABELS_FLOATS) PX_TRY(px_check_class_ids(record->labels, err));
    if (type == PX_LABELS_CLASS) record->labels = (px_bytes){0};
    if (type == PX_LABELS_FLOATS && record->has_label && !record->targets.size)
        return classes_to_floats(memory, record, err);
    if ((type == PX_LABELS_CLASS || type == PX_LABELS_CLASSES) && !record->has_label &&
        record->targets.size)
        return float_to_class(memory, record, err);
    return PX_OK;
}
