#include "datasets/tables/sheet.h"

#include "lib/core/base.h"

px_status px_sheet_open(px_sheet *sheet, const char *path, const px_dataset_options *options,
                        px_error *err) {
    px_table *table = &sheet->table;
    px_label_type type;
    PX_TRY(px_parse_label_type(options->label_type, &type, err));
    PX_TRY(px_table_read(table, path, options, err));
    if (table->count == 0) return px_fail(err, PX_ENOTFOUND, "%s has no rows of data", path);
    PX_TRY(px_survey_columns(table, &sheet->columns, err));
    sheet->labels = (px_labels){table, sheet->columns, PX_NO_COLUMN, .type = type};
    if (options->label_columns)
        PX_TRY(px_mark_label_columns(table, options->label_columns, sheet->columns, err));
    return px_find_path_column(table, sheet->columns, options->path_column, &sheet->path_column,
                               err);
}

void px_sheet_close(px_sheet *sheet) {
    px_labels_free(&sheet->labels);
    free(sheet->columns);
    px_table_free(&sheet->table);
}
