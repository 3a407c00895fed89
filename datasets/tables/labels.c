/* Reading a row's labels. */
#include "datasets/tables/labels.h"

#include <math.h>

#include "lib/core/base.h"
#include "lib/core/text.h"

bool px_is_class_id(double value) {
    return value >= INT32_MIN && value <= INT32_MAX && value == trunc(value);
}

px_status px_check_class_ids(px_bytes ids, px_error *err) {
    if (ids.size < 3 * sizeof(int32_t)) return PX_OK;
    for (size_t at = 0; at < ids.size; at += sizeof(int32_t))
        if (px_load_le32(ids.data + at) > 1) return PX_OK;
    return px_fail(
        err, PX_EUNSUPPORTED,
        "its label is a row of 0 and 1, not a list of class ids; as floats it can be read");
}

px_label_values px_label_values_of(const px_labels *labels, const px_row *row) {
    return (px_label_values){labels, .cells = px_cells_of(row)};
}

/* Python prints a list as ['a', 'b'] or [1 2]. */
static px_bytes without_ends(px_bytes text, uint8_t open, uint8_t close) {
    if (text.size < 2 || text.data[0] != open || text.data[text.size - 1] != close) return text;
    return px_trim(px_bytes_of(text.data + 1, text.size - 2));
}

bool px_next_label_value(px_label_values *values, px_bytes *out) {
    const px_labels *labels = values->labels;
    for (;;) {
        while (values->rest.size) {
            *out = px_trim(px_take_until(&values->rest, labels->separator));
            if (labels->separator) *out = without_ends(*out, '\'', '\'');
            if (out->size) return true;
        }
        if (values->columns_taken >= labels->end || values->cells.left == 0) return false;
        const char *cell = px_next_cell(&values->cells);
        if (!labels->columns[values->columns_taken++].is_label) continue;
        /* Among names, NA or None may be one more. */
        if (labels->classes.count ? strcmp(cell, "#N/A") == 0 : px_is_missing_value(cell)) continue;
        values->rest = px_bytes_of_text(cell);
        if (labels->separator) values->rest = without_ends(values->rest, '[', ']');
    }
}

bool px_label_integer(const px_labels *labels, px_bytes value, int64_t *out) {
    double number;
    if (px_parse_int(value, out)) return true;
    if (!px_table_number(labels->table, value, &number) || number != floor(number) ||
        fabs(number) > 0x1p53)
        return false;
    *out = (int64_t)number;
    return true;
}

int px_label_mark(const px_labels *labels, px_bytes value) {
    int64_t mark;
    if (px_label_integer(labels, value, &mark)) return mark >= -1 && mark <= 1 ? (int)mark : 2;
    if (px_same_words(value, px_bytes_of_text("true"))) return 1;
    return px_same_words(value, px_bytes_of_text("false")) ? 0 : 2;
}

static px_status fail_value(px_bytes value, const char *wanted, px_error *err) {
    return px_fail(err, PX_ECORRUPT, "the label '%.*s' is not %s", (int)PX_MIN(value.size, 80),
                   value.data, wanted);
}

static px_status find_class(const px_labels *labels, const px_label_values *values, px_bytes value,
                            int64_t *out, px_error *err) {
    if (labels->type == PX_LABELS_ONE_HOT) {
        size_t column = values->columns_taken - 1;
        if (labels->classes.count) {
            value = px_bytes_of_text(labels->table->names[column]);
        } else {
            *out = 0;
            while (column-- > labels->first) *out += labels->columns[column].is_label;
            return PX_OK;
        }
    }
    if (labels->classes.count) {
        size_t id = px_name_table_find(&labels->ids, value);
        *out = (int64_t)id;
        return id == PX_NO_NAME ? fail_value(value, "a class", err) : PX_OK;
    }
    if (px_label_integer(labels, value, out) && *out >= INT32_MIN && *out <= INT32_MAX)
        return PX_OK;
    return fail_value(value, "an integer of 32 bits", err);
}

static int by_value(const void *a, const void *b) {
    int32_t left = *(const int32_t *)a, right = *(const int32_t *)b;
    return (left > right) - (left < right);
}

/* Gives a set in rising order, however the row spells it. */
static px_status get_classes(const px_labels *labels, const px_row *row, px_buffer *memory,
                             px_record *out, px_error *err) {
    px_label_values values = px_label_values_of(labels, row);
    for (px_bytes value; px_next_label_value(&values, &value);) {
        int mark = labels->type == PX_LABELS_ONE_HOT ? px_label_mark(labels, value) : 1;
        if (mark > 1) return fail_value(value, "0 or 1", err);
        if (mark < 1) continue;
        int64_t id;
        PX_TRY(find_class(labels, &values, value, &id, err));
        px_buffer_append(memory, &(int32_t){(int32_t)id}, sizeof(int32_t));
    }
    PX_TRY(px_buffer_check(memory, err));
    if (labels->classes.count == 0) PX_TRY(px_check_class_ids(px_buffer_bytes(memory), err));
    int32_t *ids = (int32_t *)memory->data;
    size_t count = memory->size / sizeof *ids, kept = 1;
    if (count == 0) return PX_OK;
    qsort(ids, count, sizeof *ids, by_value);
    for (size_t i = 1; i < count; i++)
        if (ids[i] != ids[kept - 1]) ids[kept++] = ids[i];
    out->has_label = true;
    out->label = ids[0];
    if (kept > 1) out->labels = px_bytes_of(ids, kept * sizeof *ids);
    return PX_OK;
}

static px_status get_floats(const px_labels *labels, const px_row *row, px_buffer *memory,
                            px_record *out, px_error *err) {
    px_label_values values = px_label_values_of(labels, row);
    for (px_bytes value; px_next_label_value(&values, &value);) {
        double number;
        if (!px_table_number(labels->table, value, &number) || !isfinite((float)number))
            return fail_value(value, "a number that fits a float", err);
        px_buffer_append(memory, &(float){(float)number}, sizeof(float));
    }
    PX_TRY(px_buffer_check(memory, err));
    size_t count = memory->size / sizeof(float);
    if (count && count < labels->count)
        return px_fail(err, PX_ECORRUPT, "only %zu of its %zu label cells hold a number", count,
                       labels->count);
    out->targets = px_buffer_bytes(memory);
    return PX_OK;
}

px_status px_labels_get(const px_labels *labels, const px_row *row, px_sample_memory *memory,
                        px_record *out, px_error *err) {
    out->has_label = false;
    out->label = 0;
    out->labels = out->targets = (px_bytes){0};
    px_buffer_clear(&memory->labels);
    px_buffer_clear(&memory->targets);
    if (labels->type == PX_LABELS_NONE) return PX_OK;
    if (labels->type == PX_LABELS_FLOATS)
        return get_floats(labels, row, &memory->targets, out, err);
    return get_classes(labels, row, &memory->labels, out, err);
}

void px_labels_free(px_labels *labels) {
    px_classes_free(&labels->classes);
    px_classes_free(&labels->titles);
    px_name_table_free(&labels->ids);
}
