#include "datasets/tables/numbers.h"

#include <math.h>

#include "datasets/tables/label_columns.h"
#include "lib/core/api.h"
#include "lib/core/base.h"

/* Ids differ from row to row, and class names do not. */
static bool first_cell_recurs(const px_table *table) {
    for (size_t i = 1; i < table->count; i++)
        if (strcmp(table->rows[i].cells, table->rows[0].cells) == 0) return true;
    return false;
}

bool px_sheet_holds_numbers(const px_sheet *sheet) {
    const px_table *table = &sheet->table;
    const px_column *columns = sheet->columns;
    const size_t path = sheet->path_column;
    if (table->is_listing || table->width < 2) return false;
    if (path != PX_NO_COLUMN && (columns[path].images || columns[path].role == PX_ROLE_PATH))
        return false;
    size_t features = 0;
    bool has_label = false;
    for (const px_column *column = columns; column < columns + table->width; column++) {
        bool is_label = column->is_label || column->role >= PX_ROLE_LABEL;
        has_label |= is_label;
        features += !is_label && px_holds_numbers(column) && !px_identifies_rows(column);
    }
    if (has_label) return features > 0;
    if (path != PX_NO_COLUMN) return features > 1;
    return features > 0 && (!columns[0].filled || px_holds_numbers(&columns[0]) ||
                            columns[0].role == PX_ROLE_INDEX || first_cell_recurs(table));
}

px_status px_numbers_open(px_numbers *numbers, px_sheet *sheet, const px_dataset_options *options,
                          px_source_facts *facts, px_error *err) {
    const px_table *table = &sheet->table;
    *numbers = (px_numbers){sheet, .is_feature = calloc(table->width, sizeof(bool))};
    if (!numbers->is_feature) return px_fail_memory(err);
    PX_TRY(px_choose_number_labels(&sheet->labels, sheet->columns, &options->observer, err));
    for (size_t c = 0; c < table->width; c++) {
        const px_column *column = &sheet->columns[c];
        bool unnamed = !table->names || !*table->names[c];
        if (column->is_label || column->role || (unnamed && column->filled == 0)) continue;
        if (column->text && !column->numbers &&
            !strpbrk(px_cell_at(column->text, c), "0123456789")) {
            px_report_warning(&options->observer, "%s: column %s holds text, and is left out",
                              table->path, px_title_of(table, c).text);
            continue;
        }
        if (column->text && !px_holds_numbers(column))
            return px_fail(err, PX_EINVAL,
                           "%s: line %u: '%.80s' in column %s is not a plain number; correct or "
                           "remove the column, "
                           "or name it with --label-column or --path-column",
                           table->path, column->text->line, px_cell_at(column->text, c),
                           px_title_of(table, c).text);
        numbers->is_feature[c] = true;
        numbers->features++;
        if (table->names)
            PX_TRY(px_classes_add(&numbers->titles, px_bytes_of_text(table->names[c]), err));
    }
    if (numbers->features == 0)
        return px_fail(err, PX_EINVAL, "%s has no column of numbers besides its labels",
                       table->path);
    facts->format = "numeric table";
    facts->value_titles = &numbers->titles;
    return px_labels_settle(&sheet->labels, NULL, &options->observer, err);
}

static px_status read_features(const px_numbers *numbers, const px_row *row, float *values,
                               px_error *err) {
    const px_table *table = &numbers->sheet->table;
    px_cells cells = px_cells_of(row);
    for (size_t c = 0; c < table->width; c++) {
        const char *cell = px_next_cell(&cells);
        double number;
        if (!numbers->is_feature[c]) continue;
        if (!*cell)
            return px_fail(err, PX_ECORRUPT, "column %s is empty", px_title_of(table, c).text);
        if (!px_table_number(table, px_bytes_of_text(cell), &number) || !isfinite((float)number))
            return px_fail(err, PX_ECORRUPT, "'%.80s' in column %s is not a plain number", cell,
                           px_title_of(table, c).text);
        *values++ = (float)number;
    }
    return PX_OK;
}

px_status px_numbers_get(const px_numbers *numbers, uint64_t index, px_sample_memory *memory,
                         px_record *out, px_error *err) {
    const px_sheet *sheet = numbers->sheet;
    const px_row *row = &sheet->table.rows[index];
    float *values = (float *)px_buffer_reset(&memory->payload, numbers->features * sizeof *values);
    if (!values) return px_fail_memory(err);
    out->name = px_bytes_of_text(px_cell_at(row, sheet->path_column));
    out->payload = (px_payload){PX_ENCODING_FLOATS, px_buffer_bytes(&memory->payload), 1, 1,
                                .channels = (int)numbers->features};
    px_status status = px_check_row_width(&sheet->table, row, err);
    if (!status) status = px_labels_get(&sheet->labels, row, memory, out, err);
    if (!status) status = read_features(numbers, row, values, err);
    return status ? px_fail_in_row(err, status, &sheet->table, row) : PX_OK;
}

void px_numbers_close(px_numbers *numbers) {
    free(numbers->is_feature);
    px_classes_free(&numbers->titles);
}
