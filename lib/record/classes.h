/* The names of a dataset's classes. A class's id is its place in the list. */
#ifndef PX_RECORD_CLASSES_H
#define PX_RECORD_CLASSES_H

#include "lib/core/error.h"

/* Starts as {0}. */
typedef struct px_classes {
    char **names;
    size_t count, capacity;
} px_classes;

px_status px_classes_add(px_classes *classes, px_bytes name, px_error *err);
/* Adds all of `from`. */
px_status px_classes_copy(px_classes *classes, const px_classes *from, px_error *err);
void px_classes_free(px_classes *classes);

#endif
