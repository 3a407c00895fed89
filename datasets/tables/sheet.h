/* A table with what is known of its columns: where every source that reads one starts. */
#ifndef PX_DATASETS_TABLES_SHEET_H
#define PX_DATASETS_TABLES_SHEET_H

#include "datasets/tables/labels.h"

/* Starts as {0}, and must not move. */
typedef struct px_sheet {
    px_table table;
    px_column *columns;
    size_t path_column; /* of paths or ids, or PX_NO_COLUMN */
    px_labels labels;   /* not yet settled */
} px_sheet;

/* PX_ENOTFOUND if it has no rows. Whatever the outcome, call px_sheet_close(). */
px_status px_sheet_open(px_sheet *sheet, const char *path, const px_dataset_options *options,
                        px_error *err);
void px_sheet_close(px_sheet *sheet);

#endif
