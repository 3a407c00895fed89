/* Telling from a name that it stands for training, validation or test data. */
#ifndef PX_DATASETS_SOURCES_SPLIT_NAMES_H
#define PX_DATASETS_SOURCES_SPLIT_NAMES_H

#include <stdbool.h>

typedef enum px_split_kind {
    PX_NO_SPLIT = 0,
    PX_TRAINING_SPLIT = 1,
    PX_VALIDATION_SPLIT = 2,
    PX_TEST_SPLIT = 4,
} px_split_kind;

/* By a word of the name, as in seg_train, val2017 or TestImages. `*alone`: it is the only word. */
px_split_kind px_split_named(const char *name, bool *alone);

#endif
