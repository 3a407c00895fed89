/* Batches wait in a queue in the order of delivery. Workers claim runs of samples from the earliest
 * batch that has any left, so all threads work on one batch and the queue can be short. */
#include <pixmill/loader.h>

#include <inttypes.h>
#include <stdatomic.h>

#include "datasets/batch.h"
#include "datasets/summary.h"
#include "lib/core/api.h"
#include "lib/core/base.h"
#include "lib/core/cpu.h"
#include "lib/core/thread.h"

enum { DEFAULT_BATCH_SIZE = 64, MAX_BATCH_SIZE = 1 << 20 };

/* A claim should take long enough to outweigh the lock, but not hold up its batch. */
#define CLAIM_SECONDS 100e-6

typedef struct loader_worker {
    px_loader *loader;
    px_reader *reader;
    px_runner *runner;
} loader_worker;

struct px_loader {
    const px_dataset *dataset;
    px_loader_options options;
    px_output_spec spec;
    bool numbers; /* the samples are not images, and are copied as they are */
    uint64_t batches_per_epoch;
    loader_worker *workers;
    px_team team;

    /* The caller's side. */
    px_batch_slot *allocated, *spare; /* two lists */
    uint8_t *reported;                /* a bit for each sample, once any is bad */

    pthread_mutex_t lock;
    pthread_cond_t has_work, batch_ready;
    /* Batch n of the whole stream is at queue[n % depth]; delivered <= working <= queued. */
    px_batch_slot **queue;
    uint64_t depth, delivered, working, queued;
    atomic_bool stop;
};

static px_status copy_numbers(const px_reader *reader, px_batch_slot *slot, int place,
                              px_error *err) {
    if (!reader->info.values || reader->record.payload.bytes.size != slot->image_size)
        return px_fail(err, PX_EMISMATCH, "it is not %zu numbers, as the other samples are",
                       slot->image_size / sizeof(float));
    memcpy(px_batch_image(slot, place), reader->info.values, slot->image_size);
    return PX_OK;
}

static px_status load_sample(loader_worker *worker, px_batch_slot *slot, int place, px_error *err) {
    const px_loader *loader = worker->loader;
    const uint64_t seed = loader->options.seed, epoch = slot->batch.epoch;
    uint64_t index = slot->first_position + (uint64_t)place;
    if (loader->options.shuffle)
        index = px_permute(px_rng_at(PX_RNG_SHUFFLE, seed, epoch, 0), loader->dataset->facts.count,
                           index);
    slot->indices[place] = index;

    px_reader *reader = worker->reader;
    PX_TRY(px_reader_seek(reader, index, NULL, err));
    slot->labels[place] = reader->info.label;
    px_status status = loader->numbers
                           ? copy_numbers(reader, slot, place, err)
                           : px_runner_run(worker->runner, reader->decoder, &reader->header,
                                           px_rng_at(PX_RNG_TRANSFORM, seed, epoch, index), 0,
                                           px_batch_image(slot, place), err);
    return status ? px_reader_blame(reader, status, err) : PX_OK;
}

static void load_samples(loader_worker *worker, px_batch_slot *slot, int first, int count) {
    for (int place = first; place < first + count && !worker->loader->stop; place++) {
        px_error cause;
        if (load_sample(worker, slot, place, &cause))
            px_batch_note_failure(slot, place, worker->reader->info.name, &cause);
    }
}

static void *run_worker(void *item) {
    loader_worker *worker = item;
    px_loader *loader = worker->loader;
    const int most = PX_MAX(1, loader->options.batch_size / loader->options.threads);
    int wanted = 1;
    pthread_mutex_lock(&loader->lock);
    while (!loader->stop) {
        if (loader->working == loader->queued) {
            pthread_cond_wait(&loader->has_work, &loader->lock);
            continue;
        }
        px_batch_slot *slot = loader->queue[loader->working % loader->depth];
        int first = slot->claimed, count = PX_MIN(wanted, slot->batch.count - first);
        slot->claimed += count;
        if (slot->claimed == slot->batch.count) loader->working++;
        pthread_mutex_unlock(&loader->lock);

        double start = px_now();
        load_samples(worker, slot, first, count);
        bool quick = px_now() - start < CLAIM_SECONDS;
        wanted = quick ? PX_MIN(2 * wanted, most) : (wanted + 1) / 2;

        pthread_mutex_lock(&loader->lock);
        slot->finished += count;
        if (slot->finished == slot->batch.count) pthread_cond_signal(&loader->batch_ready);
    }
    pthread_mutex_unlock(&loader->lock);
    return NULL;
}

/* Queues spare batches while there is room. */
static void fill_queue(px_loader *loader) {
    const uint64_t size = (uint64_t)loader->options.batch_size;
    pthread_mutex_lock(&loader->lock);
    while (loader->spare && loader->queued - loader->delivered < loader->depth) {
        px_batch_slot *slot = loader->spare;
        loader->spare = slot->next_spare;
        uint64_t in_epoch = loader->queued % loader->batches_per_epoch;
        slot->first_position = in_epoch * size;
        slot->claimed = slot->finished = 0;
        slot->batch.count = (int)PX_MIN(size, loader->dataset->facts.count - slot->first_position);
        slot->batch.epoch =
            loader->options.first_epoch + loader->queued / loader->batches_per_epoch;
        slot->batch.ends_epoch = in_epoch + 1 == loader->batches_per_epoch;
        loader->queue[loader->queued++ % loader->depth] = slot;
    }
    pthread_mutex_unlock(&loader->lock);
    pthread_cond_broadcast(&loader->has_work);
}

/* Allocates until `wanted` batches are queued; there are too few if the caller holds many. */
static px_status keep_queued(px_loader *loader, uint64_t wanted, px_error *err) {
    int capacity = (int)PX_MIN((uint64_t)loader->options.batch_size, loader->dataset->facts.count);
    while (loader->queued - loader->delivered < wanted) {
        if (!loader->spare) {
            px_batch_slot *slot;
            PX_TRY(px_batch_slot_new(&loader->spec, capacity, &slot, err));
            slot->next_allocated = loader->allocated;
            loader->allocated = loader->spare = slot;
        }
        fill_queue(loader);
    }
    return PX_OK;
}

static px_status report_once(px_loader *loader, uint64_t index, const px_batch_failure *failure,
                             px_error *err) {
    if (!loader->reported) loader->reported = calloc(loader->dataset->facts.count / 8 + 1, 1);
    if (!loader->reported) return px_fail_memory(err);
    if (!(loader->reported[index / 8] >> index % 8 & 1))
        px_report_bad_record(&loader->options.observer, failure->name, &failure->cause);
    loader->reported[index / 8] |= (uint8_t)(1 << index % 8);
    return PX_OK;
}

static px_status settle_failures(px_loader *loader, px_batch_slot *slot, px_error *err) {
    px_status status = PX_OK;
    for (int place = 0; place < slot->batch.count && !status; place++) {
        const px_batch_failure *failure = slot->failures[place];
        if (!failure) continue;
        bool skip =
            loader->options.on_error == PX_ON_ERROR_SKIP && px_is_bad_record(failure->cause.status);
        status = skip ? report_once(loader, slot->indices[place], failure, err)
                      : px_error_copy(err, &failure->cause);
    }
    px_batch_drop_failures(slot);
    return status;
}

px_status px_loader_next(px_loader *loader, const px_batch **out, px_error *err) {
    *out = NULL;
    PX_TRY(keep_queued(loader, loader->depth - 1, err));
    pthread_mutex_lock(&loader->lock);
    px_batch_slot *slot = loader->queue[loader->delivered % loader->depth];
    while (slot->finished < slot->batch.count)
        pthread_cond_wait(&loader->batch_ready, &loader->lock);
    loader->delivered++;
    pthread_mutex_unlock(&loader->lock);
    if (loader->spare) fill_queue(loader);

    px_status status = settle_failures(loader, slot, err);
    if (status)
        px_loader_release(loader, &slot->batch);
    else
        *out = &slot->batch;
    return status;
}

void px_loader_release(px_loader *loader, const px_batch *batch) {
    if (!batch) return;
    px_batch_slot *slot = (px_batch_slot *)batch;
    slot->next_spare = loader->spare;
    loader->spare = slot;
    fill_queue(loader);
}

uint64_t px_loader_batches_per_epoch(const px_loader *loader) {
    return loader->batches_per_epoch;
}

static px_status settle_options(px_loader *loader, px_error *err) {
    px_loader_options *options = &loader->options;
    PX_TRY(px_resolve_threads(&options->threads, err));
    if (options->batch_size == 0) options->batch_size = DEFAULT_BATCH_SIZE;
    if (options->batch_size < 0 || options->batch_size > MAX_BATCH_SIZE)
        return px_fail(err, PX_EINVAL, "the batch size must be 1 to %d, not %d", MAX_BATCH_SIZE,
                       options->batch_size);

    uint64_t count = loader->dataset->facts.count, size = (uint64_t)options->batch_size;
    loader->batches_per_epoch = options->drop_last ? count / size : (count + size - 1) / size;
    if (loader->batches_per_epoch == 0)
        return px_fail(err, PX_EINVAL, "%s: its %" PRIu64 " records do not fill a batch of %d",
                       loader->dataset->path, count, options->batch_size);
    /* One for the caller, and enough ahead of it to give every thread two samples. */
    loader->depth = 2 + (2 * (uint64_t)options->threads + size - 1) / size;
    return PX_OK;
}

static px_status settle_output(px_loader *loader, const px_pipeline *pipeline, px_error *err) {
    px_loader_options *options = &loader->options;
    loader->numbers = px_dataset_holds_numbers(loader->dataset);
    if (!loader->numbers) {
        if (options->channels == 0) options->channels = px_dataset_channels(loader->dataset);
        PX_TRY(px_check_channels(options->channels, err));
        PX_TRY(px_pipeline_output(pipeline, 0, 0, options->channels, &loader->spec, err));
        if (loader->spec.width) return PX_OK;
    }
    px_summary sizes;
    PX_TRY(px_dataset_summary(loader->dataset, options->threads, &options->observer, &sizes, err));
    if (sizes.formats & 1u << PX_FORMAT_FLOATS)
        return px_batch_spec_of_numbers(loader->dataset, &sizes, pipeline, &loader->spec, err);
    if (!px_summary_has_one_size(&sizes))
        return px_fail(
            err, PX_EINVAL,
            "%s: images are %d to %d wide and %d to %d high, and a batch needs one size; "
            "add a step such as center_crop(224) or resize([224, 224])",
            loader->dataset->path, sizes.min_width, sizes.max_width, sizes.min_height,
            sizes.max_height);
    return px_pipeline_output(pipeline, sizes.max_width, sizes.max_height, options->channels,
                              &loader->spec, err);
}

static px_status start(px_loader *loader, const px_pipeline *pipeline, px_error *err) {
    PX_TRY(settle_options(loader, err));
    PX_TRY(settle_output(loader, pipeline, err));
    const int threads = loader->options.threads;
    loader->queue = calloc(loader->depth, sizeof(px_batch_slot *));
    loader->workers = calloc((size_t)threads, sizeof *loader->workers);
    if (!loader->queue || !loader->workers) return px_fail_memory(err);
    for (loader_worker *worker = loader->workers; worker < loader->workers + threads; worker++) {
        worker->loader = loader;
        PX_TRY(px_reader_open(loader->dataset, &worker->reader, err));
        if (!loader->numbers) PX_TRY(px_runner_new(pipeline, &loader->spec, &worker->runner, err));
    }
    PX_TRY(keep_queued(loader, loader->depth, err));
    return px_team_start(&loader->team, threads, run_worker, loader->workers,
                         sizeof *loader->workers, err);
}

px_status px_loader_open(const px_dataset *dataset, const px_pipeline *pipeline,
                         const px_loader_options *options, px_loader **out, px_error *err) {
    *out = NULL;
    px_loader *loader = malloc(sizeof *loader);
    if (!loader) return px_fail_memory(err);
    *loader = (px_loader){
        .dataset = dataset,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_work = PTHREAD_COND_INITIALIZER,
        .batch_ready = PTHREAD_COND_INITIALIZER,
    };
    px_status status = px_take_options(&loader->options, sizeof loader->options, options, err);
    if (!status) status = start(loader, pipeline, err);
    if (status)
        px_loader_close(loader);
    else
        *out = loader;
    return status;
}

void px_loader_close(px_loader *loader) {
    if (!loader) return;
    pthread_mutex_lock(&loader->lock);
    loader->stop = true;
    pthread_cond_broadcast(&loader->has_work);
    pthread_mutex_unlock(&loader->lock);
    px_team_join(&loader->team);
    for (int i = 0; loader->workers && i < loader->options.threads; i++) {
        px_reader_close(loader->workers[i].reader);
        px_runner_free(loader->workers[i].runner);
    }
    for (px_batch_slot *slot; (slot = loader->allocated);) {
        loader->allocated = slot->next_allocated;
        px_batch_slot_free(slot);
    }
    free(loader->workers);
    free(loader->queue);
    free(loader->reported);
    free(loader);
}
