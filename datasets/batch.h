/* A batch's memory, and the samples in it that failed. */
#ifndef PX_DATASETS_BATCH_H
#define PX_DATASETS_BATCH_H

#include <pixmill/loader.h>

#include "datasets/dataset.h"
#include "transforms/runner.h"

typedef struct px_batch_failure {
    px_error cause;
    char name[];
} px_batch_failure;

typedef struct px_batch_slot {
    px_batch batch; /* first, so that the caller's pointer leads back here */
    size_t image_size;
    int capacity;
    int64_t *labels;
    uint64_t *indices;
    const px_batch_failure **failures; /* NULL at each place whose sample is good */

    /* The loader's bookkeeping. */
    uint64_t first_position; /* in the epoch's order */
    int claimed, finished;
    struct px_batch_slot *next_allocated, *next_spare;
} px_batch_slot;

/* What a batch of samples that are numbers holds. PX_EMISMATCH if they differ in shape or lie
 * among images; PX_EINVAL unless `pipeline` is empty. */
px_status px_batch_spec_of_numbers(const px_dataset *dataset, const px_summary *summary,
                                   const px_pipeline *pipeline, px_output_spec *out, px_error *err);

px_status px_batch_slot_new(const px_output_spec *spec, int capacity, px_batch_slot **out,
                            px_error *err);
void px_batch_slot_free(px_batch_slot *slot);

static inline void *px_batch_image(const px_batch_slot *slot, int place) {
    return (char *)slot->batch.images + (size_t)place * slot->image_size;
}

/* Threads may call this at once for different places. */
void px_batch_note_failure(px_batch_slot *slot, int place, const char *name, const px_error *cause);
/* Closes the gaps that failures left, and forgets them. */
void px_batch_drop_failures(px_batch_slot *slot);

#endif
