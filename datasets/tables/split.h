/* Cutting a table's text into rows and cells. */
#ifndef PX_DATASETS_TABLES_SPLIT_H
#define PX_DATASETS_TABLES_SPLIT_H

#include "datasets/tables/table.h"

/* Finds the delimiter, and fills `rows` with all that are not blank. Rewrites the text. */
px_status px_table_split(px_table *table, px_error *err);

/* The number of cells that most rows have; of those with at least `least`, if there are any. */
size_t px_usual_width(const px_row *rows, size_t count, size_t least);
/* Whether any cell ends like the name of an image file. */
bool px_row_names_image(const px_row *row);

#endif
