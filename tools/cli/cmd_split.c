#include <inttypes.h>

#include "datasets/audit/split.h"
#include "lib/core/text.h"
#include "tools/cli/audit.h"
#include "tools/cli/json.h"

typedef struct split_arguments {
    bool near;
    const char *format;
} split_arguments;

static const cli_option options[] = {
    CLI_NEAR_OPTION(split_arguments),
    {"format", "NAME", CLI_TEXT, offsetof(split_arguments, format), .help = CLI_FORMAT_HELP},
    {0},
};

/* Cuts the operand at its last colon. */
static px_status parse_part(char *operand, px_split_part *out, px_error *err) {
    char *colon = strrchr(operand, ':');
    if (!colon || colon == operand || !px_parse_real(px_bytes_of_text(colon + 1), &out->fraction))
        return px_fail(err, PX_EINVAL, "'%s' is not DST:FRACTION, such as val.lmdb:0.2", operand);
    *colon = '\0';
    out->destination = operand;
    return PX_OK;
}

static px_status report(cli *run, const px_split_part *parts, size_t count, uint64_t groups,
                        px_error *err) {
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) total += parts[i].records;
    if (run->json) {
        json_t *list = json_array();
        for (size_t i = 0; i < count; i++)
            px_json_append(&list, json_pack("{so sI}", "path", cli_json_text(parts[i].destination),
                                            "records", (json_int_t)parts[i].records));
        return cli_print_json(run,
                              json_pack("{sI so sI}", "records", (json_int_t)total, "parts", list,
                                        "group_count", (json_int_t)groups),
                              err);
    }
    if (run->quiet) return PX_OK;
    for (size_t i = 0; i < count; i++)
        cli_print("%s: %" PRIu64 " record%s (%.1f%%)", parts[i].destination, parts[i].records,
                  cli_plural(parts[i].records), 100.0 * (double)parts[i].records / (double)total);
    if (groups) cli_print("groups of copies kept together: %" PRIu64, groups);
    return PX_OK;
}

static px_status run_split(cli *run, const void *arguments, px_error *err) {
    const split_arguments *given = arguments;
    const px_audit_options audit = cli_audit_options(run, given->near, given->format);
    const size_t count = (size_t)run->operand_count - 1;
    px_split_part *parts = calloc(count, sizeof *parts);
    px_status status = parts ? PX_OK : px_fail_memory(err);
    for (size_t i = 0; i < count && !status; i++)
        status = parse_part(run->operands[i + 1], &parts[i], err);
    px_dataset *source = NULL;
    uint64_t groups;
    if (!status) status = cli_open_dataset(run, run->operands[0], &source, err);
    if (!status) status = px_split(source, parts, count, run->seed, &audit, &groups, err);
    if (!status) status = report(run, parts, count, groups, err);
    px_dataset_close(source);
    free(parts);
    return status;
}

const cli_command cli_split = {
    .name = "split",
    .operands = "SRC DST:FRACTION DST:FRACTION...",
    .summary = "Divide a dataset class by class, with copies kept on one side",
    .details = "The fractions add up to 1. Duplicates and augmented copies stay together, and "
               "every part keeps all class names and ids.",
    .example = "pixmill split photos train.lmdb:0.8 val.lmdb:0.2 --near",
    .min_operands = 3,
    .max_operands = -1,
    .shared = CLI_SOURCE | CLI_THREADS | CLI_SEED | CLI_ON_ERROR | CLI_FORCE | CLI_JSON,
    .options = options,
    .arguments_size = sizeof(split_arguments),
    .run = run_split,
};
