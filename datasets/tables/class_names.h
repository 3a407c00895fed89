/* Naming and numbering a table's classes. Each of these fills `classes` and `ids` of `labels`. */
#ifndef PX_DATASETS_TABLES_CLASS_NAMES_H
#define PX_DATASETS_TABLES_CLASS_NAMES_H

#include "datasets/tables/label_walk.h"

/* For one-hot columns. Without a header, they get no names. */
px_status px_name_classes_by_header(px_labels *labels, px_error *err);
px_status px_name_classes_by_cells(px_labels *labels, px_label_walk start,
                                   const px_observer *observer, px_error *err);
/* For names that have a column of integers beside them. */
px_status px_name_numbered_classes(px_labels *labels, px_label_walk start,
                                   const px_observer *observer, px_error *err);

#endif
