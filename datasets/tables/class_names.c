#include "datasets/tables/class_names.h"

#include "datasets/tables/accents.h"
#include "lib/core/api.h"
#include "lib/core/base.h"
#include "lib/core/text.h"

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

px_status px_name_classes_by_header(px_labels *labels, px_error *err) {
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

static px_status add_cells(px_labels *labels, px_label_walk start, px_error *err) {
    /* Once there is a class, a walk takes NA for a name; so those before it need a second. */
    for (int pass = 0; pass < 2; pass++) {
        for (px_label_walk w = start; px_label_walk_next(&w);) {
            if (!labels->table->is_listing && memchr(w.value.data, '\n', w.value.size))
                return px_fail_unclear_label(&w, "spans several lines; look for a stray quote",
                                             err);
            PX_TRY(add_class(labels, w.value, err));
            if (pass == 0) break;
        }
    }
    return sort_classes(labels, err);
}

/* Fills `given` with the integer that stands beside each class. */
static px_status collect_ids(const px_labels *labels, px_label_walk w, int64_t *given,
                             px_error *err) {
    px_bytes rest = {0};
    for (size_t row = 0; px_label_walk_next(&w); row = w.rows_taken) {
        if (row != w.rows_taken) rest = px_bytes_of_text(px_cell_at(w.row, labels->id_column));
        int64_t id, *known = &given[px_name_table_find(&labels->ids, w.value)];
        if (!px_label_integer(labels, px_take_until(&rest, labels->separator), &id) ||
            (*known != PX_NO_LABEL && *known != id))
            return px_fail_unclear_label(
                &w,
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

px_status px_name_numbered_classes(px_labels *labels, px_label_walk start,
                                   const px_observer *observer, px_error *err) {
    labels->type = PX_LABELS_CLASSES;
    for (size_t i = 0; i < labels->table->count; i++)
        if (strchr(px_cell_at(&labels->table->rows[i], labels->id_column), '|'))
            labels->separator = '|';
    PX_TRY(add_cells(labels, start, err));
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

px_status px_name_classes_by_cells(px_labels *labels, px_label_walk start,
                                   const px_observer *observer, px_error *err) {
    PX_TRY(add_cells(labels, start, err));
    return warn_of_lookalikes(labels, observer, err);
}
