/* Choosing the columns that hold a table's labels. */
#ifndef PX_DATASETS_TABLES_LABEL_COLUMNS_H
#define PX_DATASETS_TABLES_LABEL_COLUMNS_H

#include "datasets/tables/labels.h"

/* Both set `is_label` in `columns`, unless the user has, and may set the type and the id column
 * of `labels`. PX_EINVAL if nothing tells which they are. */
px_status px_choose_image_labels(px_labels *labels, px_column *columns, size_t path_column,
                                 const px_observer *observer, px_error *err);
px_status px_choose_number_labels(px_labels *labels, px_column *columns,
                                  const px_observer *observer, px_error *err);

/* Whether a column only tells rows apart. */
static inline bool px_identifies_rows(const px_column *column) {
    return column->role >= PX_ROLE_INDEX && column->role <= PX_ROLE_PATH;
}

#endif
