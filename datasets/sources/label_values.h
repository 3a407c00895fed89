/* Giving the numbers that a format holds as a label the type that the user asked for. */
#ifndef PX_DATASETS_SOURCES_LABEL_VALUES_H
#define PX_DATASETS_SOURCES_LABEL_VALUES_H

#include "datasets/tables/labels.h"

/* Adds a float if `type` says so, and else a class id. */
px_status px_add_label_value(double value, px_label_type type, px_sample_memory *memory,
                             px_record *out, px_error *err);

/* Converts a label that has been read; PX_LABELS_CLASS keeps the first of several classes. Several
 * floats could be ids or marks, so they are refused as classes. */
px_status px_convert_label(px_label_type type, px_sample_memory *memory, px_record *record,
                           px_error *err);

#endif
