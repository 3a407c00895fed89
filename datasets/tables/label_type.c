/* Settling what a table's label cells mean, and naming the classes. */
#include "datasets/tables/accents.h"
#include "datasets/tables/labels.h"
#include "lib/core/api.h"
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

/* Walks the values of all rows that have a say. */
typedef struct walk {
    const px_labels *labels;
    const bool *ignored;
    size_t rows_taken;
    px_label_values values;
    const px_row *row;
    px_bytes value;
} walk;

static bool advance(walk *w) {
    const px_table *table = w->labels->table;
    while (!px_next_label_value(&w->values, &w->value)) {
        while (w->rows_taken < table->count && ((w->ignored && w->ignored[w->rows_taken]) ||
                                                table->rows[w->rows_taken].count > table->width))
            w->rows_taken++;
        if (w->rows_taken == table->count) return false;
        w->row = &table->rows[w->rows_taken++];
        w->values = px_label_values_of(w->labels, w->row);
    }
    return true;
}

typedef struct census {
    size_t values, integers, numbers;
    size_t marks[4];     /* of -1, 0, 1 and anything else */
    walk text, fraction; /* at the first of each */
} census;

static census take_census(walk w) {
    census total = {0};
    while (advance(&w)) {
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

static px_status fail_unclear(const walk *at, const char *doubt, px_error *err) {
    return px_fail(err, PX_EINVAL, "%s: line %u: the label '%.*s' %s", at->labels->table->path,
                   at->row->line, (int)PX_MIN(at->value.size, 80), at->value.data, doubt);
}

/* The first of `candidates` that a value holds, or 0. */
static char find_separator(walk start, const char *candidates) {
    for (; *candidates; candidates++)
        for (walk w = start; advance(&w);)
            if (memchr(w.value.data, *candidates, w.value.size)) return *candidates;
    return 0;
}

/* "haze primary" is suspect if "primary" is a label too, and "sea lion" must not be: so many of
 * the different values must have such a part, unless the header is in the plural. */
static px_status refuse_possible_lists(walk start, char separator, px_error *err) {
    px_name_table seen = {0};
    px_status status = PX_OK;
    size_t position = 0, suspects = 0, lists = 0;
    for (walk w = start; !status && advance(&w);)
        status = px_name_table_add(&seen, w.value, position++, err);
    const bool plural = start.labels->columns[start.labels->first].role == PX_ROLE_LABELS;
    walk example = {0};
    position = 0;
    for (walk w = start; !status && advance(&w);) {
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
    return fail_unclear(&example,
                        "could be one class or several; give --label-type class or classes", err);
}

static px_status tell_type_of_text(px_labels *labels, walk start, const census *whole,
                                   px_error *err) {
    const char separator = labels->separator = find_separator(start, "|;, ");
    const census parts = separator ? take_census(start) : *whole;
    if (parts.numbers == parts.values) {
        bool decimal = labels->table->is_listing && separator == ' ';
        labels->type = parts.fraction.row || decimal ? PX_LABELS_FLOATS : PX_LABELS_CLASSES;
        if (separator != ',' || whole->text.value.data[0] == '[') return PX_OK;
        return fail_unclear(&whole->text,
                            "could be several classes or numbers, or one with a comma in it; give "
                            "--label-type classes, floats or class",
                            err);
    }
    labels->type = PX_LABELS_CLASSES;
    if (separator == '|' || separator == ';') return PX_OK;
    labels->type = PX_LABELS_CLASS;
    labels->separator = 0;
    if (2 * whole->numbers >= whole->values)
        return fail_unclear(&whole->text,
                            "is not a number as others are; correct it, or give --label-type class "
                            "to take all as names",
                            err);
    return separator ? refuse_possible_lists(start, separator, err) : PX_OK;
}

static px_status tell_type_of_column(px_labels *labels, walk start, px_error *err) {
    const census found = take_census(start);
    if (found.text.row) return tell_type_of_text(labels, start, &found, err);
    labels->type = found.fraction.row ? PX_LABELS_FLOATS : PX_LABELS_CLASS;
    if (!found.fraction.row) return PX_OK;
    if (labels->table->decimal_comma)
        return fail_unclear(&found.fraction,
                            "could be a number or two classes; give --label-type floats or classes",
                            err);
    if (10 * found.integers < 9 * found.values) return PX_OK;
    return fail_unclear(&found.fraction,
                        "is not an integer as others are; correct it, or give --label-type floats",
                        err);
}

static px_status tell_type_of_columns(px_labels *labels, walk start, px_error *err) {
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
    if (!advance(&start)) return PX_OK;
    return fail_unclear(&start,
                        "is one of several columns that could be labels; choose with "
                        "--label-column, or give --label-type classes or floats",
                        err);
}

static px_status tell_type(px_labels *labels, walk start, px_error *err) {
    if (labels->count > 1)
        return labels->type == PX_LABELS_FLOATS ? PX_OK : tell_type_of_columns(labels, start, err);
    if (labels->type == PX_LABELS_AUTO) return tell_type_of_column(labels, start, err);
    if (labels->type == PX_LABELS_CLASSES) labels->separator = find_separator(start, "|;, ");
    if (labels->type == PX_LABELS_FLOATS && take_census(start).text.row)
        labels->separator = find_separator(start, labels->table->decimal_comma ? "|; " : "|;, ");
    return PX_OK;
}

static px_status add_class(px_labels *labels, px_bytes name, px_error *err) {
    if (px_name_table_find(&labels->ids, name) != PX_NO_NAME) return PX_OK;
    PX_TRY(px_classes_add(&labels->classes, name, err));
    size_t id = labels->classes.count - 1;
    return px_name_table_add(&labels->ids, px_bytes_of_text(labels->classes.names[id]), id, err);
}

static px_status index_classes(px_labels *labels, px_error *err) {
    px_name_table_free(&labels->ids);
    for (size_t id = 0; id < labels->classes.count; id++)
        PX_TRY(
            px_name_table_add(&labels->ids, px_bytes_of_text(labels->classes.names[id]), id, err));
    return PX_OK;
}

static int by_bytes(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static px_status sort_classes(px_labels *labels, px_error *err) {
    if (labels->classes.count == 0) return PX_OK;
    qsort(labels->classes.names, labels->classes.count, sizeof(char *), by_bytes);
    return index_classes(labels, err);
}

static px_status name_classes_by_header(px_labels *labels, px_error *err) {
    const px_table *table = labels->table;
    for (size_t c = labels->first; table->names && c < labels->end; c++) {
        if (!labels->columns[c].is_label) continue;
        size_t before = labels->classes.count;
        PX_TRY(add_class(labels, px_bytes_of_text(table->names[c]), err));
        if (labels->classes.count == before || !*table->names[c])
            return px_fail(err, PX_EINVAL,
                           "%s: column %zu needs a name of its own to be a class; choose the "
                           "columns with --label-column",
                           table->path, c + 1);
    }
    return sort_classes(labels, err);
}

static px_status name_classes_by_cells(px_labels *labels, walk start, px_error *err) {
    /* Once there is a class, a walk takes NA for a name; so those before it need a second. */
    for (int pass = 0; pass < 2; pass++) {
        for (walk w = start; advance(&w);) {
            if (!labels->table->is_listing && memchr(w.value.data, '\n', w.value.size))
                return fail_unclear(&w, "spans several lines; look for a stray quote", err);
            PX_TRY(add_class(labels, w.value, err));
            if (pass == 0) break;
        }
    }
    return sort_classes(labels, err);
}

/* Fills `given` with the integer that stands beside each class. */
static px_status collect_ids(const px_labels *labels, walk w, int64_t *given, px_error *err) {
    px_bytes rest = {0};
    for (size_t row = 0; advance(&w); row = w.rows_taken) {
        if (row != w.rows_taken) rest = px_bytes_of_text(px_cell_at(w.row, labels->id_column));
        int64_t id, *known = &given[px_name_table_find(&labels->ids, w.value)];
        if (!px_label_integer(labels, px_take_until(&rest, labels->separator), &id) ||
            (*known != PX_NO_LABEL && *known != id))
            return fail_unclear(&w,
                                "does not always have the same integer beside it; choose the names "
                                "or the integers with --label-column",
                                err);
        *known = id;
    }
    return PX_OK;
}

static px_status adopt_ids(px_labels *labels, const int64_t *given, char **ordered,
                           const px_observer *observer, px_error *err) {
    px_classes *classes = &labels->classes;
    size_t placed = 0, plain = 0;
    for (size_t i = 0; i < classes->count; i++) {
        int64_t id;
        plain += px_parse_int(px_bytes_of_text(classes->names[i]), &id) && id == given[i];
        if ((uint64_t)given[i] >= classes->count || ordered[given[i]]) continue;
        ordered[given[i]] = classes->names[i];
        placed++;
    }
    if (plain == classes->count)
        px_classes_free(classes);
    else if (placed == classes->count)
        memcpy(classes->names, ordered, placed * sizeof *ordered);
    else
        px_report_warning(observer,
                          "%s: column %s does not number the %zu classes from 0, so they are "
                          "numbered by name; give it as --label-column to keep its integers",
                          labels->table->path, px_title_of(labels->table, labels->id_column).text,
                          classes->count);
    return index_classes(labels, err);
}

static px_status name_numbered_classes(px_labels *labels, walk start, const px_observer *observer,
                                       px_error *err) {
    labels->type = PX_LABELS_CLASSES;
    for (size_t i = 0; i < labels->table->count; i++)
        if (strchr(px_cell_at(&labels->table->rows[i], labels->id_column), '|'))
            labels->separator = '|';
    PX_TRY(name_classes_by_cells(labels, start, err));
    const size_t count = labels->classes.count;
    int64_t *given = calloc(count + 1, sizeof *given);
    char **ordered = calloc(count + 1, sizeof *ordered);
    px_status status = given && ordered ? PX_OK : px_fail_memory(err);
    for (size_t i = 0; !status && i < count; i++) given[i] = PX_NO_LABEL;
    if (!status) status = collect_ids(labels, start, given, err);
    if (!status) status = adopt_ids(labels, given, ordered, observer, err);
    free(given);
    free(ordered);
    return status;
}

/* Drops in place what slips of typing change: case, spaces, stops and the width of letters. */
static px_bytes fold(char *name) {
    px_compose_accents(name);
    size_t size = 0;
    for (const uint8_t *at = (uint8_t *)name; *at; at++) {
        int c = *at;
        if (c == 0xef && (at[1] == 0xbc || at[1] == 0xbd) && at[2]) { /* U+FF01 is a wide ! */
            c = ' ' + (at[1] - 0xbc) * 64 + (at[2] & 0x3f);
            at += 2;
        }
        if (!strchr(" ._-", c)) name[size++] = (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
    }
    return px_bytes_of(name, size);
}

static px_status warn_of_lookalikes(const px_labels *labels, const px_observer *observer,
                                    px_error *err) {
    enum { MOST_WARNINGS = 5 };
    px_classes folded = {0};
    px_name_table seen = {0};
    px_status status = px_classes_copy(&folded, &labels->classes, err);
    for (size_t id = 0, warnings = 0; !status && id < folded.count && warnings < MOST_WARNINGS;
         id++) {
        const px_bytes key = fold(folded.names[id]);
        const size_t twin = px_name_table_find(&seen, key);
        status = px_name_table_add(&seen, key, id, err);
        if (twin == PX_NO_NAME) continue;
        px_report_warning(observer, "%s: '%s' and '%s' look alike, but are two classes",
                          labels->table->path, labels->classes.names[twin],
                          labels->classes.names[id]);
        warnings++;
    }
    px_name_table_free(&seen);
    px_classes_free(&folded);
    return status;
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
    const walk start = {labels, ignored, .values = {.labels = labels}};
    if (labels->id_column != PX_NO_COLUMN)
        return name_numbered_classes(labels, start, observer, err);
    PX_TRY(tell_type(labels, start, err));
    if (labels->type == PX_LABELS_FLOATS) return PX_OK;
    if (labels->type == PX_LABELS_ONE_HOT) return name_classes_by_header(labels, err);
    const census found = take_census(start);
    if (found.integers == found.values) return PX_OK;
    PX_TRY(name_classes_by_cells(labels, start, err));
    return warn_of_lookalikes(labels, observer, err);
}
