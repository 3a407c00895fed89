/* Giving several datasets one list of classes. */
#ifndef PX_DATASETS_CLASS_MATCH_H
#define PX_DATASETS_CLASS_MATCH_H

#include "datasets/dataset.h"

typedef struct px_class_match {
    const px_dataset *const *parts;
    size_t count;
    const px_dataset *base; /* whose ids are kept; may be NULL */
    bool extend;            /* classes that `base` lacks take the next ids, and are no error */
    const px_observer *observer;
} px_class_match;

/* Fills `classes`, which stays empty if labels are plain integers, and sets `maps[i]` to the new id
 * of each class of part i, for free(), or to NULL if it has no named classes. */
px_status px_match_classes(const px_class_match *match, px_classes *classes, int32_t **maps,
                           px_error *err);

#endif
