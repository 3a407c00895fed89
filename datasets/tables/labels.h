/* The labels in a table's cells. They are checked once, and read anew for each sample. */
#ifndef PX_DATASETS_TABLES_LABELS_H
#define PX_DATASETS_TABLES_LABELS_H

#include "datasets/source.h"
#include "datasets/tables/columns.h"
#include "lib/core/name_table.h"

typedef enum px_label_type {
    PX_LABELS_AUTO,
    PX_LABELS_CLASS,
    PX_LABELS_CLASSES,
    PX_LABELS_FLOATS,
    PX_LABELS_NONE,
    PX_LABELS_ONE_HOT, /* a column for each class; users ask for it as "classes" */
} px_label_type;

/* `text` may be NULL. */
px_status px_parse_label_type(const char *text, px_label_type *out, px_error *err);

/* For formats that keep labels as floats. */
bool px_is_class_id(double value);
/* Refuses int32s that are rather a mark for each class: three or more, and all 0 or 1. */
px_status px_check_class_ids(px_bytes ids, px_error *err);

/* Starts as {0}; then set the first four members. */
typedef struct px_labels {
    const px_table *table;
    const px_column *columns; /* those that are `is_label` hold the labels */
    size_t id_column;         /* integers that go with the names, or PX_NO_COLUMN */
    px_label_type type;

    size_t first, end, count; /* of the label columns */
    char separator;           /* between the values in a cell, or 0 */
    px_classes classes;       /* empty if the labels are integers */
    px_classes titles;        /* of the label columns, if there is a header */
    px_name_table ids;
} px_labels;

/* Settles the type and the classes. `ignored` is NULL, or says for each row that it has no say.
 * PX_EINVAL if the cells could mean two things. Whatever the outcome, call px_labels_free(). */
px_status px_labels_settle(px_labels *labels, const bool *ignored, const px_observer *observer,
                           px_error *err);
/* Replaces the labels of `out`. A failure's message lacks file and line. */
px_status px_labels_get(const px_labels *labels, const px_row *row, px_sample_memory *memory,
                        px_record *out, px_error *err);
void px_labels_free(px_labels *labels);

/* --- for the code that settles what labels.c reads --- */

/* Walks the values in a row's label cells, leaving out empty ones. */
typedef struct px_label_values {
    const px_labels *labels;
    px_cells cells;
    size_t columns_taken;
    px_bytes rest;
} px_label_values;

px_label_values px_label_values_of(const px_labels *labels, const px_row *row);
bool px_next_label_value(px_label_values *values, px_bytes *out);
/* 3.000000 is 3. */
bool px_label_integer(const px_labels *labels, px_bytes value, int64_t *out);
/* A cell of a one-hot column: 1 for yes, 0 or -1 for no, or else 2. */
int px_label_mark(const px_labels *labels, px_bytes value);

#endif
