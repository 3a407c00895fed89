#include <inttypes.h>

#include <pixmill/pack.h>

#include "datasets/describe.h"
#include "tools/cli/classes.h"

typedef struct pack_arguments {
    const char *format;
} pack_arguments;

static const cli_option options[] = {
    {"format", "lmdb|binfile", CLI_TEXT, offsetof(pack_arguments, format),
     .help = "default: by DST's ending, .lmdb or .bin"},
    {0},
};

/* Says what is in the destination as a reader finds it. */
static px_status report(cli *run, const px_dataset *packed, uint64_t ignored, double seconds,
                        px_error *err) {
    px_description about;
    PX_TRY(px_describe(packed, run->threads, run->on_error, &run->observer, &about, err));
    if (run->json)
        return cli_print_json(
            run,
            json_pack("{sI so ss sI sf}", "records", (json_int_t)about.summary.count, "classes",
                      cli_json_classes(packed, &about.summary), "fingerprint", about.fingerprint,
                      "ignored", (json_int_t)ignored, "seconds", seconds),
            err);
    if (run->quiet) return PX_OK;
    cli_print("%s: %" PRIu64 " records, %zu classes, %.1f MB, in %.1f s", packed->path,
              about.summary.count, cli_class_count(packed, &about.summary),
              (double)about.summary.total_bytes / 1e6, seconds);
    if (ignored) cli_print("ignored %" PRIu64 " files or folders that are no images", ignored);
    return PX_OK;
}

static px_status run_pack(cli *run, const void *arguments, px_error *err) {
    const char *destination = run->operands[1];
    px_pack_options pack = PX_INIT(px_pack_options);
    pack.format = ((const pack_arguments *)arguments)->format;
    pack.threads = run->threads;
    pack.on_error = run->on_error;
    pack.replace = run->force;
    pack.observer = run->observer;

    double start = px_now();
    px_dataset *source, *packed = NULL;
    PX_TRY(cli_open_dataset(run, run->operands[0], &source, err));
    px_status status = px_pack(source, destination, &pack, err);
    if (!status) status = cli_open_dataset(run, destination, &packed, err);
    if (!status) status = report(run, packed, source->facts.ignored, px_now() - start, err);
    px_dataset_close(packed);
    px_dataset_close(source);
    return status;
}

const cli_command cli_pack = {
    .name = "pack",
    .operands = "SRC DST",
    .summary = "Check every image of a source and write an LMDB or a binfile",
    .details = "SRC is a folder with a folder for each class, an IDX file or another dataset.\n"
               "Image files keep their bytes. DST appears only when it is complete.",
    .example = "pixmill pack photos/train train.lmdb",
    .min_operands = 2,
    .max_operands = 2,
    .shared = CLI_SOURCE | CLI_THREADS | CLI_ON_ERROR | CLI_FORCE | CLI_JSON,
    .options = options,
    .arguments_size = sizeof(pack_arguments),
    .run = run_pack,
};
