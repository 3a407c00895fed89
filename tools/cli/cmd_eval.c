#include <inttypes.h>

#include "tools/cli/model.h"

static const cli_option options[] = {CLI_MODEL_OPTIONS("default 64"), {0}};

static px_status run_eval(cli *run, const void *arguments, px_error *err) {
    px_model *model;
    px_dataset *dataset = NULL;
    px_evaluation result = PX_INIT(px_evaluation);
    PX_TRY(cli_open_model(run, arguments, &model, err));
    px_status status = cli_open_dataset(run, run->operands[1], &dataset, err);
    if (!status) status = px_model_evaluate(model, dataset, &result, err);
    px_dataset_close(dataset);
    px_model_close(model);
    PX_TRY(status);
    if (run->json)
        return cli_print_json(run,
                              json_pack("{sf sf sI sI}", "accuracy", result.accuracy, "loss",
                                        result.loss, "correct", (json_int_t)result.correct,
                                        "images", (json_int_t)result.count),
                              err);
    cli_print("Accuracy %.2f%% (%" PRIu64 " of %" PRIu64 "), loss %.4f", 100 * result.accuracy,
              result.correct, result.count, result.loss);
    return PX_OK;
}

const cli_command cli_eval = {
    .name = "eval",
    .operands = "RUN_DIR SRC",
    .summary = "Measure a trained model's accuracy on labelled images",
    .details = "The run has its own pipeline. The source's classes are matched to its by name.",
    .example = "pixmill eval run test.lmdb",
    .min_operands = 2,
    .max_operands = 2,
    .shared = CLI_SOURCE | CLI_THREADS | CLI_ON_ERROR | CLI_JSON,
    .options = options,
    .arguments_size = sizeof(cli_model_arguments),
    .run = run_eval,
};
