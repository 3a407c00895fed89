#include <pixmill/pack.h>

#include "tools/cli/writing.h"

typedef struct augment_arguments {
    const char *transform, *format, *encode;
    int copies, shards;
    bool keep_originals, balance, append, resume, no_index;
} augment_arguments;

static const cli_option options[] = {
    {"transform", "PIPELINE", CLI_TEXT, offsetof(augment_arguments, transform),
     .help = "required: " CLI_PIPELINE_HELP, .letter = 't'},
    {"copies", "N", CLI_INT, offsetof(augment_arguments, copies),
     .help = "of each image; default 1", .min = 1, .max = 1000000},
    {"encode", "MODE", CLI_TEXT, offsetof(augment_arguments, encode),
     .help = "jpeg[:Q] (default, at 95), png, raw or zlib"},
    {"keep-originals", NULL, CLI_FLAG, offsetof(augment_arguments, keep_originals),
     .help = "write each image too, unchanged"},
    {"balance", NULL, CLI_FLAG, offsetof(augment_arguments, balance),
     .help = "give smaller classes more copies, to match the largest"},
    CLI_OUTPUT_OPTIONS(augment_arguments),
    {0},
};

typedef struct request {
    const px_pipeline *pipeline;
    px_augment_options options;
} request;

static px_status augment(const px_dataset *source, const char *destination, const void *user,
                         px_error *err) {
    const request *wanted = user;
    return px_augment(source, wanted->pipeline, destination, &wanted->options, err);
}

static px_status run_augment(cli *run, const void *given, px_error *err) {
    const augment_arguments *arguments = given;
    if (!arguments->transform)
        return px_fail(err, PX_EINVAL,
                       "give a pipeline with -t; `pixmill transforms` lists the steps");
    cli_sharding sharding;
    PX_TRY(cli_parse_sharding(run, arguments->shards, &sharding, err));
    px_pipeline *pipeline;
    PX_TRY(px_pipeline_parse(arguments->transform, &pipeline, err));
    const request wanted = {pipeline,
                            {
                                CLI_OUTPUT_MEMBERS(run, arguments, sharding),
                                .size = sizeof(px_augment_options),
                                .copies = arguments->copies,
                                .keep_originals = arguments->keep_originals,
                                .balance = arguments->balance,
                            }};
    px_status status = cli_convert(run, augment, &wanted, err);
    px_pipeline_free(pipeline);
    return status;
}

const cli_command cli_augment = {
    .name = "augment",
    .operands = "SRC... DST",
    .summary = "Write augmented copies of every image as a dataset",
    .details =
        "Copy k has the pixels that the loader gives in epoch k with the same seed. DST ends in "
        ".lmdb, .bin, .tar, .rec or .tfrecord; any other name becomes class folders.",
    .example = "pixmill augment photos more.lmdb -t 'random_resized_crop(224), hflip' --copies 5",
    .min_operands = 2,
    .max_operands = -1,
    .shared = CLI_SOURCE | CLI_THREADS | CLI_SEED | CLI_CHANNELS | CLI_ON_ERROR | CLI_FORCE |
              CLI_JSON | CLI_DISTRIBUTED | CLI_SHARD,
    .options = options,
    .arguments_size = sizeof(augment_arguments),
    .run = run_augment,
};
