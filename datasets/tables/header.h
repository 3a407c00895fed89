/* Telling titles, the header and the data apart, and what headers call their columns. */
#ifndef PX_DATASETS_TABLES_HEADER_H
#define PX_DATASETS_TABLES_HEADER_H

#include "datasets/tables/table.h"

typedef enum px_role {
    PX_ROLE_UNKNOWN,
    PX_ROLE_INDEX, /* counts the rows */
    PX_ROLE_ID,
    PX_ROLE_NAME,
    PX_ROLE_PATH,
    PX_ROLE_LABEL,
    PX_ROLE_LABELS, /* in the plural */
} px_role;

px_role px_role_of(const char *column_name);
/* Whether two names are the same but for case, spaces and punctuation. */
bool px_same_words(px_bytes a, px_bytes b);

/* Takes titles and the header out of the rows, and sets `width`, `names` and `is_listing`. */
px_status px_table_take_header(px_table *table, const px_dataset_options *options, px_error *err);

#endif
