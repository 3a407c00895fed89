#include <inttypes.h>
#include <limits.h>

#include <pixmill/loader.h>

#include "lib/core/api.h"
#include "lib/core/cpu.h"
#include "tools/cli/cli.h"

/* Without --epochs, a small dataset is repeated for this long, to get a steady figure. */
#define LEAST_SECONDS 2.0

typedef struct bench_arguments {
    const char *transform;
    int batch, epochs;
} bench_arguments;

static const cli_option options[] = {
    {"transform", "PIPELINE", CLI_TEXT, offsetof(bench_arguments, transform),
     .help = "inline or @file; see `pixmill transforms`", .letter = 't'},
    {"batch", "N", CLI_INT, offsetof(bench_arguments, batch), .help = "default 64", .min = 1,
     .max = 1 << 20},
    {"epochs", "N", CLI_INT, offsetof(bench_arguments, epochs),
     .help = "to time; default: as many as take 2 seconds", .min = 1, .max = INT_MAX},
    {0},
};

typedef struct tally {
    uint64_t images, epochs;
    double seconds;
    px_batch last; /* for its shape */
} tally;

static px_status run_epoch(cli *run, px_loader *loader, const char *stage, uint64_t expected,
                           tally *total, px_error *err) {
    double start = px_now();
    do {
        PX_TRY(px_report_progress(&run->observer, stage, total->images, expected, err));
        const px_batch *batch;
        PX_TRY(px_loader_next(loader, &batch, err));
        total->images += (uint64_t)batch->count;
        total->last = *batch;
        px_loader_release(loader, batch);
    } while (!total->last.ends_epoch);
    total->seconds += px_now() - start;
    total->epochs++;
    return PX_OK;
}

static px_status measure(cli *run, px_loader *loader, uint64_t records, int epochs, tally *timed,
                         px_error *err) {
    tally warm_up = {0};
    PX_TRY(run_epoch(run, loader, "warming up", records, &warm_up, err));
    if (warm_up.images == 0)
        return px_fail(err, PX_ECORRUPT, "%s: no image can be read", run->operands[0]);
    while (epochs ? timed->epochs < (uint64_t)epochs : timed->seconds < LEAST_SECONDS) {
        const tally *guide = timed->epochs ? timed : &warm_up;
        double planned =
            epochs ? epochs : 1 + LEAST_SECONDS / guide->seconds * (double)guide->epochs;
        PX_TRY(run_epoch(run, loader, "timing", (uint64_t)planned * warm_up.images, timed, err));
    }
    return PX_OK;
}

static px_status report(cli *run, const px_loader_options *loading, const tally *timed,
                        px_error *err) {
    const px_batch *shape = &timed->last;
    const char *dtype = shape->dtype == PX_F32 ? "float32" : "uint8";
    double rate = (double)timed->images / timed->seconds;
    if (run->json)
        return cli_print_json(
            run,
            json_pack("{sf sI sI sf si s[iiii] ss}", "images_per_second", rate, "images",
                      (json_int_t)timed->images, "epochs", (json_int_t)timed->epochs, "seconds",
                      timed->seconds, "threads", loading->threads, "shape", loading->batch_size,
                      shape->channels, shape->height, shape->width, "dtype", dtype),
            err);
    cli_print("%.0f images/s on %d thread%s", rate, loading->threads,
              loading->threads > 1 ? "s" : "");
    cli_print("%" PRIu64 " images in %.2f s, in batches of %d x %d x %d x %d %s", timed->images,
              timed->seconds, loading->batch_size, shape->channels, shape->height, shape->width,
              dtype);
    return PX_OK;
}

static px_status run_bench(cli *run, const void *arguments, px_error *err) {
    const bench_arguments *bench = arguments;
    px_loader_options loading = PX_INIT(px_loader_options);
    loading.batch_size = bench->batch ? bench->batch : 64;
    loading.threads = run->threads ? run->threads : px_cpu_count();
    loading.channels = run->channels;
    loading.on_error = run->on_error;
    loading.shuffle = true;
    loading.seed = run->seed;
    loading.observer = run->observer;

    px_pipeline *pipeline;
    px_dataset *dataset = NULL;
    px_loader *loader = NULL;
    tally timed = {0};
    PX_TRY(px_pipeline_parse(bench->transform ? bench->transform : "", &pipeline, err));
    px_status status = cli_open_dataset(run, run->operands[0], &dataset, err);
    if (!status) status = px_loader_open(dataset, pipeline, &loading, &loader, err);
    if (!status)
        status = measure(run, loader, px_dataset_count(dataset), bench->epochs, &timed, err);
    px_loader_close(loader);
    px_dataset_close(dataset);
    px_pipeline_free(pipeline);
    return status ? status : report(run, &loading, &timed, err);
}

const cli_command cli_bench = {
    .name = "bench",
    .operands = "SRC",
    .summary = "Measure how fast a source loads as shuffled batches",
    .details = "One epoch warms up the caches, and is not timed.",
    .example =
        "pixmill bench train.lmdb -t 'random_resized_crop(224), hflip(0.5), normalize(imagenet)'",
    .min_operands = 1,
    .max_operands = 1,
    .shared = CLI_SOURCE | CLI_THREADS | CLI_SEED | CLI_CHANNELS | CLI_ON_ERROR | CLI_JSON,
    .options = options,
    .arguments_size = sizeof(bench_arguments),
    .run = run_bench,
};
