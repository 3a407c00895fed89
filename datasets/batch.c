#include "datasets/batch.h"

#include <sys/mman.h>

#include "lib/core/base.h"

/* Stands in when there is no memory even to describe a failure. */
static const px_batch_failure no_memory = {.cause = {PX_ENOMEM, "out of memory"}};

/* A batch of photos spans thousands of ordinary pages, more than the TLB holds. */
static void *alloc_images(size_t count, size_t image_size) {
    enum { HUGE_PAGE = 2 << 20 };
    size_t size;
    if (!px_multiply(count, image_size, &size) || size > SIZE_MAX / 2) return NULL;
    if (size < HUGE_PAGE) return px_alloc_aligned(size, 1);
    size = px_round_up(size, HUGE_PAGE);
    void *memory = aligned_alloc(HUGE_PAGE, size);
    if (memory) madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

px_status px_batch_spec_of_numbers(const px_dataset *dataset, const px_summary *summary,
                                   const px_pipeline *pipeline, px_output_spec *out,
                                   px_error *err) {
    if (summary->formats != 1u << PX_FORMAT_FLOATS)
        return px_fail(err, PX_EMISMATCH, "%s holds both images and numbers, and a batch cannot",
                       dataset->path);
    if (!px_summary_has_one_size(summary) || summary->min_channels != summary->max_channels)
        return px_fail(
            err, PX_EMISMATCH,
            "%s: its samples are %dx%dx%d to %dx%dx%d numbers, and a batch needs one shape",
            dataset->path, summary->min_channels, summary->min_height, summary->min_width,
            summary->max_channels, summary->max_height, summary->max_width);
    if (*px_pipeline_text(pipeline))
        return px_fail(err, PX_EINVAL,
                       "%s holds numbers, not images, so its pipeline must be empty, not '%s'",
                       dataset->path, px_pipeline_text(pipeline));
    *out = (px_output_spec){summary->max_channels, summary->max_height, summary->max_width, PX_F32};
    return PX_OK;
}

px_status px_batch_slot_new(const px_output_spec *spec, int capacity, px_batch_slot **out,
                            px_error *err) {
    px_batch_slot *slot = calloc(1, sizeof *slot);
    if (!slot) return px_fail_memory(err);
    slot->capacity = capacity;
    slot->image_size = (size_t)spec->channels * (size_t)spec->height * (size_t)spec->width *
                       px_dtype_size(spec->dtype);
    slot->labels = calloc((size_t)capacity, sizeof *slot->labels);
    slot->indices = calloc((size_t)capacity, sizeof *slot->indices);
    slot->failures = calloc((size_t)capacity, sizeof(px_batch_failure *));
    slot->batch = (px_batch){
        .images = alloc_images((size_t)capacity, slot->image_size),
        .dtype = spec->dtype,
        .channels = spec->channels,
        .height = spec->height,
        .width = spec->width,
        .labels = slot->labels,
        .indices = slot->indices,
    };
    if (!slot->labels || !slot->indices || !slot->failures || !slot->batch.images) {
        px_batch_slot_free(slot);
        return px_fail(err, PX_ENOMEM, "no memory for a batch of %d images of %d x %d", capacity,
                       spec->width, spec->height);
    }
    *out = slot;
    return PX_OK;
}

static void forget_failure(px_batch_slot *slot, int place) {
    if (slot->failures[place] != &no_memory) free((void *)slot->failures[place]);
    slot->failures[place] = NULL;
}

void px_batch_slot_free(px_batch_slot *slot) {
    for (int place = 0; slot->failures && place < slot->capacity; place++)
        forget_failure(slot, place);
    free(slot->batch.images);
    free(slot->labels);
    free(slot->indices);
    free(slot->failures);
    free(slot);
}

void px_batch_note_failure(px_batch_slot *slot, int place, const char *name,
                           const px_error *cause) {
    size_t name_size = strlen(name) + 1;
    px_batch_failure *failure = malloc(sizeof *failure + name_size);
    if (failure) {
        failure->cause = *cause;
        memcpy(failure->name, name, name_size);
    }
    slot->failures[place] = failure ? failure : &no_memory;
}

void px_batch_drop_failures(px_batch_slot *slot) {
    int kept = 0;
    for (int place = 0; place < slot->batch.count; place++) {
        if (slot->failures[place]) {
            forget_failure(slot, place);
            continue;
        }
        if (kept < place) {
            memcpy(px_batch_image(slot, kept), px_batch_image(slot, place), slot->image_size);
            slot->labels[kept] = slot->labels[place];
            slot->indices[kept] = slot->indices[place];
        }
        kept++;
    }
    slot->batch.count = kept;
}
