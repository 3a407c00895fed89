/* The threaded batch loader.
 *
 * Workers decode and transform ahead of the caller, across the ends of epochs. A sample's pixels
 * are a function of (seed, epoch, sample), so batches are the same at any thread count.
 * Samples that are numbers arrive as they are, in PX_F32; their pipeline must be empty. */
#ifndef PIXMILL_LOADER_H
#define PIXMILL_LOADER_H

#include <pixmill/dataset.h>
#include <pixmill/pipeline.h>

PX_BEGIN_DECLS

typedef struct px_loader px_loader;

typedef struct px_loader_options {
    size_t size;
    int batch_size;       /* default 64 */
    int threads;          /* default: the CPUs that affinity and the cgroup quota allow */
    int channels;         /* 1, 3 or 4; default: 1 if every image is grey, else 3 */
    px_on_error on_error; /* with PX_ON_ERROR_SKIP a batch lacks its bad samples */
    bool shuffle;         /* a new permutation in each epoch; default: the stored order */
    bool drop_last;       /* leave out an epoch's last batch if it is not full */
    uint64_t seed;
    uint64_t first_epoch;
    px_observer observer; /* hears of each bad record once, during px_loader_next() */
} px_loader_options;

/* The library owns batches, and later releases may add members. */
typedef struct px_batch {
    void *images;   /* count x channels x height x width, aligned to 64 bytes */
    px_dtype dtype; /* PX_F32 for numbers, or if the pipeline normalises; else PX_U8 */
    int count;      /* 0 only if every sample was bad and skipped */
    int channels, height, width;
    const int64_t *labels;
    const uint64_t *indices; /* each sample's position in the dataset */
    uint64_t epoch;
    bool ends_epoch;
} px_batch;

/* Starts the workers. `dataset` and `pipeline` must outlive the loader; `options` may be NULL.
 * PX_EINVAL: the pipeline does not bring all images to one size, or is not empty for numbers.
 * PX_EMISMATCH: images and numbers are mixed, or numbers differ in shape. */
PX_API px_status px_loader_open(const px_dataset *dataset, const px_pipeline *pipeline,
                                const px_loader_options *options, px_loader **out, px_error *err);
/* Stops the workers and frees all batches, including those not yet released. */
PX_API void px_loader_close(px_loader *loader);

PX_API uint64_t px_loader_batches_per_epoch(const px_loader *loader);

/* Waits for the next batch; one epoch follows another without end. The batch stays untouched
 * until it is released. After a failure the loader goes on with the following batch. Only one
 * thread at a time may call this and px_loader_release(). */
PX_API px_status px_loader_next(px_loader *loader, const px_batch **out, px_error *err);
/* Gives a batch's memory back for reuse. Holding several batches makes the loader allocate more. */
PX_API void px_loader_release(px_loader *loader, const px_batch *batch);

PX_END_DECLS
#endif
