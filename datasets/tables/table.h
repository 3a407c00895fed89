/* A list, CSV or TSV as people and spreadsheets save them. It stays in memory as its own text, cut
 * into terminated cells, and 16 bytes a row. */
#ifndef PX_DATASETS_TABLES_TABLE_H
#define PX_DATASETS_TABLES_TABLE_H

#include <pixmill/dataset.h>

#include "lib/core/buffer.h"

#define PX_NO_COLUMN SIZE_MAX

typedef struct px_row {
    char *cells;         /* one after another, without quotes or padding */
    uint32_t line;       /* in the file, from 1 */
    uint32_t count : 31; /* up to the last cell that is not empty */
    uint32_t padded : 1; /* empty cells followed that */
} px_row;

/* Starts as {0}. */
typedef struct px_table {
    char *path;
    px_buffer text;
    px_row *rows; /* the data: no blank row, title or header */
    size_t count, capacity;
    size_t width;
    const char **names; /* of each column, or NULL without a header */
    char delimiter;     /* a space for a list */
    bool decimal_comma;
    bool is_listing; /* the output of `pixmill ls` */
} px_table;

/* Of `options`, the observer hears what was passed over, and the columns help to find the header.
 * Whatever the outcome, call px_table_free(). */
px_status px_table_read(px_table *table, const char *path, const px_dataset_options *options,
                        px_error *err);
void px_table_free(px_table *table);

/* Walks a row: start with px_cells_of(). Past the row's end, cells are empty. */
typedef struct px_cells {
    char *next;
    size_t left;
} px_cells;

static inline px_cells px_cells_of(const px_row *row) {
    return (px_cells){row->cells, row->count};
}

const char *px_next_cell(px_cells *cells);
const char *px_cell_at(const px_row *row, size_t column);

/* True if all of `text` is one finite number, written with the table's decimal mark. */
bool px_table_number(const px_table *table, px_bytes text, double *out);
/* Whether a cell is empty, or holds what programs write for a missing number, such as NA. */
bool px_is_missing_value(const char *cell);

/* Puts "PATH: line N: " before the message of a failure, and returns `status`. */
px_status px_fail_in_row(px_error *err, px_status status, const px_table *table, const px_row *row);
/* PX_ECORRUPT if the row has more cells than the table has columns. */
px_status px_check_row_width(const px_table *table, const px_row *row, px_error *err);

#endif
