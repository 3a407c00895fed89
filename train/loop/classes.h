/* A model's classes, and how a dataset's labels map to them. */
#ifndef PX_TRAIN_LOOP_CLASSES_H
#define PX_TRAIN_LOOP_CLASSES_H

#include <pixmill/loader.h>

#include "datasets/summary.h"
#include "lib/core/error.h"

enum { PX_MAX_MODEL_CLASSES = 100000 };

/* Plain integer labels are named by their digits, so that all matching goes by name. */
typedef struct px_model_classes {
    char **names;
    size_t count;
} px_model_classes;

/* Checks that every sample has a possible label. Whatever the outcome, free the classes. */
px_status px_model_classes_of(const px_dataset *dataset, const px_summary *summary,
                              px_model_classes *out, px_error *err);
void px_model_classes_free(px_model_classes *classes);

typedef struct px_label_map {
    const px_dataset *dataset;
    int64_t *targets; /* for each of the dataset's labels: the model's, or -1 */
    size_t count;
} px_label_map;

/* PX_EMISMATCH if the dataset has a class that the model lacks. Whatever the outcome, free
 * `targets`. */
px_status px_label_map_new(const px_model_classes *model, const px_dataset *dataset,
                           const px_summary *summary, px_label_map *out, px_error *err);
/* The model's label for a sample of a batch. */
px_status px_label_map_get(const px_label_map *map, const px_batch *batch, int sample, int64_t *out,
                           px_error *err);

#endif
