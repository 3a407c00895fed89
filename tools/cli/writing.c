#include "tools/cli/writing.h"

#include <inttypes.h>

#include "datasets/dataset.h"
#include "datasets/describe.h"
#include "tools/cli/classes.h"

static px_status print_report(cli *run, const px_dataset *written, uint64_t ignored, double seconds,
                              px_error *err) {
    px_description about;
    PX_TRY(px_describe(written, run->threads, run->on_error, &run->observer, &about, err));
    if (run->json)
        return cli_print_json(
            run,
            json_pack("{sI so ss sI sf}", "records", (json_int_t)about.summary.count, "classes",
                      cli_json_classes(written, &about.summary), "fingerprint", about.fingerprint,
                      "ignored", (json_int_t)ignored, "seconds", seconds),
            err);
    cli_print("%s: %" PRIu64 " records, %zu classes, %.1f MB, in %.1f s", written->path,
              about.summary.count, cli_class_count(written, &about.summary),
              (double)about.summary.total_bytes / 1e6, seconds);
    if (ignored) cli_print("ignored %" PRIu64 " files or folders that are no images", ignored);
    return PX_OK;
}

/* It is read back, so the report is of what a reader finds. */
static px_status report_written(cli *run, const char *destination, uint64_t ignored, double start,
                                px_error *err) {
    if (run->quiet && !run->json) return PX_OK;
    double seconds = px_now() - start;
    px_dataset_options options = PX_INIT(px_dataset_options);
    options.limits = run->source.limits;
    px_dataset *written;
    PX_TRY(px_dataset_open(destination, &options, &written, err));
    px_status status = print_report(run, written, ignored, seconds, err);
    px_dataset_close(written);
    return status;
}

px_status cli_convert(cli *run, cli_converter *convert, const void *user, px_error *err) {
    const size_t count = (size_t)run->operand_count - 1;
    const char *destination = run->operands[count];
    const double start = px_now();
    run->source.rescue = run->on_error == PX_ON_ERROR_SKIP;
    px_dataset *source;
    PX_TRY(cli_open_datasets(run, count, &source, err));
    uint64_t ignored = source->facts.ignored;
    px_status status = convert(source, destination, user, err);
    px_dataset_close(source);
    return status ? status : report_written(run, destination, ignored, start, err);
}
