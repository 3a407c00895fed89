#include "datasets/tables/image_rows.h"

#include "datasets/tables/label_columns.h"
#include "lib/codec/formats.h"
#include "lib/core/api.h"
#include "lib/core/base.h"

const char *px_image_rows_path(const px_image_rows *rows, size_t row) {
    return px_cell_at(&rows->sheet->table.rows[row], rows->sheet->path_column);
}

/* The cells after it close the gap that this may leave. */
static void tidy_cell(const px_row *row, size_t column) {
    if (column >= row->count) return;
    char *cell = (char *)px_cell_at(row, column);
    const char *last = px_cell_at(row, row->count - 1u), *end = last + strlen(last) + 1;
    const char *next = cell + strlen(cell) + 1;
    memmove(cell + px_tidy_path(cell) + 1, next, (size_t)(end - next));
}

px_status px_image_rows_open(px_image_rows *rows, px_sheet *sheet, const char *source,
                             px_error *err) {
    const px_table *table = &sheet->table;
    *rows = (px_image_rows){sheet, source, calloc(table->count, sizeof *rows->images),
                            calloc(table->count, sizeof *rows->disputed)};
    if (!rows->images || !rows->disputed) return px_fail_memory(err);
    for (size_t c = 0; c < table->width && sheet->path_column == PX_NO_COLUMN; c++) {
        const px_column *column = &sheet->columns[c];
        if (column->filled && !column->is_label && column->role < PX_ROLE_LABEL)
            sheet->path_column = c;
    }
    if (sheet->path_column == PX_NO_COLUMN)
        return px_fail(err, PX_EINVAL, "%s has no column of images; name one with --path-column",
                       table->path);
    for (size_t i = 0; i < table->count; i++) tidy_cell(&table->rows[i], sheet->path_column);
    return PX_OK;
}

/* A row that is not about an image, such as a total, must not become a class. One whose image is
 * merely missing does, so that class ids do not depend on what has been downloaded. */
static px_status settle_labels(px_image_rows *rows, const px_observer *observer, px_error *err) {
    px_sheet *sheet = rows->sheet;
    PX_TRY(
        px_choose_image_labels(&sheet->labels, sheet->columns, sheet->path_column, observer, err));
    bool *ignored = calloc(sheet->table.count, sizeof *ignored);
    if (!ignored) return px_fail_memory(err);
    for (size_t i = 0; i < sheet->table.count; i++)
        ignored[i] =
            rows->images[i] == PX_NO_IMAGE && !px_has_image_extension(px_image_rows_path(rows, i));
    px_status status = px_labels_settle(&sheet->labels, ignored, observer, err);
    free(ignored);
    return status;
}

static bool same_labels(const px_labels *labels, const px_row *one, const px_row *other,
                        px_sample_memory memory[2]) {
    px_record a, b;
    return !px_labels_get(labels, one, &memory[0], &a, NULL) &&
           !px_labels_get(labels, other, &memory[1], &b, NULL) && a.has_label == b.has_label &&
           a.label == b.label && px_bytes_equal(a.labels, b.labels) &&
           px_bytes_equal(a.targets, b.targets);
}

typedef struct tally {
    size_t count;
    uint32_t first_line;
} tally;

static void count_row(tally *total, const px_row *row) {
    if (total->count++ == 0) total->first_line = row->line;
}

/* `first_rows` has, for each image, its first row counted from 1. */
static uint64_t drop_repeats(px_image_rows *rows, uint32_t *first_rows,
                             const px_observer *observer) {
    px_table *table = &rows->sheet->table;
    const px_labels *labels = &rows->sheet->labels;
    px_sample_memory memory[2] = {0};
    tally repeats = {0}, unlabelled = {0};
    size_t kept = 0, named = 0;
    for (size_t i = 0; i < table->count; i++) {
        const px_row *row = &table->rows[i];
        const uint64_t image = rows->images[i];
        px_label_values values = px_label_values_of(labels, row);
        if (image != PX_NO_IMAGE && first_rows[image]) {
            const px_row *first = &table->rows[first_rows[image] - 1];
            if (same_labels(labels, first, row, memory)) {
                count_row(&repeats, row);
                continue;
            }
            rows->disputed[kept] = first->line;
        } else if (image != PX_NO_IMAGE) {
            first_rows[image] = (uint32_t)kept + 1;
            named++;
            if (labels->type != PX_LABELS_NONE && !px_next_label_value(&values, &(px_bytes){0}))
                count_row(&unlabelled, row);
        }
        table->rows[kept] = *row;
        rows->images[kept++] = image;
    }
    table->count = kept;
    for (size_t i = 0; i < PX_COUNT(memory); i++) {
        px_buffer_free(&memory[i].labels);
        px_buffer_free(&memory[i].targets);
    }
    if (repeats.count)
        px_report_warning(observer, "%s: rows left out as repeats: %zu, the first on line %u",
                          table->path, repeats.count, repeats.first_line);
    if (unlabelled.count)
        px_report_warning(observer, "%s: rows without a label: %zu, the first on line %u",
                          table->path, unlabelled.count, unlabelled.first_line);
    return named;
}

px_status px_image_rows_settle(px_image_rows *rows, uint64_t image_count,
                               const px_observer *observer, uint64_t *named, px_error *err) {
    const px_table *table = &rows->sheet->table;
    size_t missing = 0;
    while (missing < table->count && rows->images[missing] == PX_NO_IMAGE) missing++;
    if (missing == table->count)
        return px_fail(err, PX_ENOTFOUND,
                       "%s: no row names an image in %s (line %u has '%.200s'); --root says where "
                       "a list's images are, and --path-column which column names them",
                       table->path, rows->source, table->rows[0].line, px_image_rows_path(rows, 0));
    PX_TRY(settle_labels(rows, observer, err));
    uint32_t *first_rows = calloc(image_count, sizeof *first_rows);
    if (!first_rows) return px_fail_memory(err);
    *named = drop_repeats(rows, first_rows, observer);
    free(first_rows);
    return PX_OK;
}

px_status px_image_rows_fail_ambiguous(const px_image_rows *rows, size_t row, const char *one,
                                       const char *other, const char *advice, px_error *err) {
    const px_table *table = &rows->sheet->table;
    return px_fail(err, PX_EINVAL, "%s: line %u: '%s' could be %s or %s; write it in full, or %s",
                   table->path, table->rows[row].line, px_image_rows_path(rows, row), one, other,
                   advice);
}

static px_status check_row(const px_image_rows *rows, size_t row, px_error *err) {
    const px_table *table = &rows->sheet->table;
    const char *path = px_image_rows_path(rows, row);
    PX_TRY(px_check_row_width(table, &table->rows[row], err));
    if (!*path) return px_fail(err, PX_ENOTFOUND, "it names no image");
    if (rows->images[row] == PX_NO_IMAGE)
        return px_fail(err, PX_ENOTFOUND, "no image '%s' in %s", path, rows->source);
    if (rows->disputed[row])
        return px_fail(err, PX_ECORRUPT, "'%s' has another label on line %u", path,
                       rows->disputed[row]);
    return PX_OK;
}

px_status px_image_rows_label(const px_image_rows *rows, size_t row, px_sample_memory *memory,
                              px_record *out, px_error *err) {
    const px_table *table = &rows->sheet->table;
    px_status status = check_row(rows, row, err);
    if (!status) status = px_labels_get(&rows->sheet->labels, &table->rows[row], memory, out, err);
    if (!status) return PX_OK;
    if (out->name.size == 0) out->name = px_bytes_of_text(px_image_rows_path(rows, row));
    return px_fail_in_row(err, status, table, &table->rows[row]);
}

void px_image_rows_close(px_image_rows *rows) {
    free(rows->images);
    free(rows->disputed);
}
