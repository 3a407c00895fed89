/* Settling what a table's label cells mean. */
#include "datasets/tables/class_names.h"
#include "lib/core/base.h"
#include "lib/core/text.h"

px_status px_parse_label_type(const char *text, px_label_type *out, px_error *err) {
    static const char *const names[] = {"", "class", "classes", "floats", "none"};
    for (size_t i = 0; i < PX_COUNT(names); i++) {
        *out = (px_label_type)i;
        if (strcmp(text ? text : "", names[i]) == 0) return PX_OK;
    }
    return px_fail(err, PX_EINVAL,
                   "the label type must be class, classes, floats or none, not '%s'", text);
}

typedef struct census {
    size_t values, integers, numbers;
    size_t marks[4];              /* of -1, 0, 1 and anything else */
    px_label_walk text, fraction; /* at the first of each */
} census;

static census take_census(px_label_walk w) {
    census total = {0};
    while (px_label_walk_next(&w)) {
        int64_t integer;
        double number;
        bool is_integer = px_label_integer(w.labels, w.value, &integer);
        bool is_number = is_integer || px_table_number(w.labels->table, w.value, &number);
        total.values++;
        total.integers += is_integer;
        total.numbers += is_number;
        total.marks[px_label_mark(w.labels, w.value) + 1]++;
        if (!is_number && !total.text.row) total.text = w;
        if (is_number && !is_integer && !total.fraction.row) total.fraction = w;
    }
    return total;
}

/* The first of `candidates` that a value holds, or 0. */
static char find_separator(px_label_walk start, const char *candidates) {
    for (; *candidates; candidates++)
        for (px_label_walk w = start; px_label_walk_next(&w);)
            if (memchr(w.value.data, *candidates, w.value.size)) return *candidates;
    return 0;
}

/* "haze primary" is suspect if "primary" is a label too, and "sea lion" must not be: so many of
 * the different values must have such a part, unless the header is in the plural. */
static px_status refuse_possible_lists(px_label_walk start, char separator, px_error *err) {
    px_name_table seen = {0};
    px_status status = PX_OK;
    size_t position = 0, suspects = 0, lists = 0;
    for (px_label_walk w = start; !status && px_label_walk_next(&w);)
        status = px_name_table_add(&seen, w.value, position++, err);
    const bool plural = start.labels->columns[start.labels->first].role == PX_ROLE_LABELS;
    px_label_walk example = {0};
    position = 0;
    for (px_label_walk w = start; !status && px_label_walk_next(&w);) {
        if (px_name_table_find(&seen, w.value) != position++) continue;
        if (!memchr(w.value.data, separator, w.value.size)) continue;
        bool suspect = plural || w.value.data[0] == '[';
        for (px_bytes rest = w.value; rest.size && !suspect;)
            suspect =
                px_name_table_find(&seen, px_trim(px_take_until(&rest, separator))) != PX_NO_NAME;
        lists++;
        if (suspect && suspects++ == 0) example = w;
    }
    px_name_table_free(&seen);
    if (status || !example.row || 3 * suspects < lists) return status;
    return px_fail_unclear_label(
        &example, "could be one class or several; give --label-type class or classes", err);
}

static px_status tell_type_of_text(px_labels *labels, px_label_walk start, const census *whole,
                                   px_error *err) {
    const char separator = labels->separator = find_separator(start, "|;, ");
    const census parts = separator ? take_census(start) : *whole;
    if (parts.numbers == parts.values) {
        bool decimal = labels->table->is_listing && separator == ' ';
        labels->type = parts.fraction.row || decimal ? PX_LABELS_FLOATS : PX_LABELS_CLASSES;
        if (separator != ',' || whole->text.value.data[0] == '[') return PX_OK;
        return px_fail_unclear_label(
            &whole->text,
            "could be several classes or numbers, or one with a comma in it; give "
            "--label-type classes, floats or class",
            err);
    }
    labels->type = PX_LABELS_CLASSES;
    if (separator == '|' || separator == ';') return PX_OK;
    labels->type = PX_LABELS_CLASS;
    labels->separator = 0;
    if (2 * whole->numbers >= whole->values)
        return px_fail_unclear_label(
            &whole->text,
            "is not a number as others are; correct it, or give --label-type class "
            "to take all as names",
            err);
    return separator ? refuse_possible_lists(start, separator, err) : PX_OK;
}

static px_status tell_type_of_column(px_labels *labels, px_label_walk start, px_error *err) {
    const census found = take_census(start);
    if (found.text.row) return tell_type_of_text(labels, start, &found, err);
    labels->type = found.fraction.row ? PX_LABELS_FLOATS : PX_LABELS_CLASS;
    if (!found.fraction.row) return PX_OK;
    if (labels->table->decimal_comma)
        return px_fail_unclear_label(
            &found.fraction,
            "could be a number or two classes; give --label-type floats or classes", err);
    if (10 * found.integers < 9 * found.values) return PX_OK;
    return px_fail_unclear_label(
        &found.fraction, "is not an integer as others are; correct it, or give --label-type floats",
        err);
}

static px_status tell_type_of_columns(px_labels *labels, px_label_walk start, px_error *err) {
    const census found = take_census(start);
    if (found.marks[3] == 0 && !(found.marks[0] && found.marks[1])) {
        labels->type = PX_LABELS_ONE_HOT;
        return PX_OK;
    }
    if (labels->type == PX_LABELS_CLASSES) return PX_OK;
    bool numeric = true;
    for (const px_column *column = labels->columns + labels->first;
         column < labels->columns + labels->end; column++)
        numeric &= !column->is_label || px_holds_numbers(column);
    if (labels->type == PX_LABELS_AUTO && found.fraction.row && numeric) {
        labels->type = PX_LABELS_FLOATS;
        return PX_OK;
    }
    if (!px_label_walk_next(&start)) return PX_OK;
    return px_fail_unclear_label(&start,
                                 "is one of several columns that could be labels; choose with "
                                 "--label-column, or give --label-type classes or floats",
                                 err);
}

static px_status tell_type(px_labels *labels, px_label_walk start, px_error *err) {
    if (labels->count > 1)
        return labels->type == PX_LABELS_FLOATS ? PX_OK : tell_type_of_columns(labels, start, err);
    if (labels->type == PX_LABELS_AUTO) return tell_type_of_column(labels, start, err);
    if (labels->type == PX_LABELS_CLASSES) labels->separator = find_separator(start, "|;, ");
    if (labels->type == PX_LABELS_FLOATS && take_census(start).text.row)
        labels->separator = find_separator(start, labels->table->decimal_comma ? "|; " : "|;, ");
    return PX_OK;
}

px_status px_labels_settle(px_labels *labels, const bool *ignored, const px_observer *observer,
                           px_error *err) {
    for (size_t c = 0; c < labels->table->width; c++) {
        if (!labels->columns[c].is_label) continue;
        if (labels->count++ == 0) labels->first = c;
        labels->end = c + 1;
        if (labels->table->names)
            PX_TRY(px_classes_add(&labels->titles, px_bytes_of_text(labels->table->names[c]), err));
    }
    if (labels->count == 0 && labels->type != PX_LABELS_AUTO && labels->type != PX_LABELS_NONE)
        return px_fail(err, PX_EINVAL, "%s has no column of labels; name one with --label-column",
                       labels->table->path);
    if (labels->count == 0) labels->type = PX_LABELS_NONE;
    if (labels->type == PX_LABELS_NONE) return PX_OK;
    const px_label_walk start = {labels, ignored, .values = {.labels = labels}};
    if (labels->id_column != PX_NO_COLUMN)
        return px_name_numbered_classes(labels, start, observer, err);
    PX_TRY(tell_type(labels, start, err));
    if (labels->type == PX_LABELS_FLOATS) return PX_OK;
    if (labels->type == PX_LABELS_ONE_HOT) return px_name_classes_by_header(labels, err);
    const census found = take_census(start);
    if (found.integers == found.values) return PX_OK;
    return px_name_classes_by_cells(labels, start, observer, err);
}
