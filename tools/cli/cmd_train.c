#include <math.h>

#include "lib/core/text.h"
#include "tools/cli/model.h"

typedef struct train_arguments {
    cli_model_arguments common;
    const char *val, *model, *out, *transform, *val_transform, *schedule;
    int epochs;
    double lr;
    const char *weight_decay; /* text, to tell 0 from absent */
} train_arguments;

#define AT(member) offsetof(train_arguments, member)

static const cli_option options[] = {
    {"model", "NAME", CLI_TEXT, AT(model), .help = "required; see `pixmill models`"},
    {"out", "RUN_DIR", CLI_TEXT, AT(out), .help = "required; the folder to create"},
    {"val", "SRC", CLI_TEXT, AT(val), .help = "to evaluate on after each epoch"},
    {"epochs", "N", CLI_INT, AT(epochs), .help = "default 10", .min = 1, .max = 1000000},
    {"lr", "X", CLI_REAL, AT(lr), .help = "the peak learning rate; default 0.05 x batch / 128",
     .min = 1e-12, .max = 1e12},
    {"schedule", "NAME", CLI_TEXT, AT(schedule), .help = "one-cycle (default), cosine or constant"},
    {"weight-decay", "X", CLI_TEXT, AT(weight_decay), .help = "default 0.0005"},
    {"transform", "PIPELINE", CLI_TEXT, AT(transform),
     .help = "inline or @file; default: chosen from the data", .letter = 't'},
    {"val-transform", "PIPELINE", CLI_TEXT, AT(val_transform),
     .help = "also for eval and predict; default: derived from -t"},
    CLI_MODEL_OPTIONS("default 128, or down to 16 for a small dataset"),
    {0},
};

static void report_epoch(void *user, const px_train_result *so_far) {
    if (((const cli *)user)->quiet) return;
    if (isnan(so_far->val_accuracy))
        cli_say("epoch %d/%d: loss %.4f, %.0f images/s, %.0f%% waiting for data", so_far->epoch,
                so_far->epochs, so_far->train_loss, so_far->images_per_second,
                100 * so_far->data_wait);
    else
        cli_say("epoch %d/%d: loss %.4f, validation loss %.4f, accuracy %.2f%%, %.0f images/s, "
                "%.0f%% waiting for data",
                so_far->epoch, so_far->epochs, so_far->train_loss, so_far->val_loss,
                100 * so_far->val_accuracy, so_far->images_per_second, 100 * so_far->data_wait);
}

static px_status make_options(cli *run, const train_arguments *given, px_train_options *out,
                              px_error *err) {
    if (!given->model) return px_fail(err, PX_EINVAL, "--model is required; try --model cnn");
    if (!given->out) return px_fail(err, PX_EINVAL, "--out is required; try --out run");
    *out = (px_train_options){
        .size = sizeof *out,
        .model = given->model,
        .transform = given->transform,
        .val_transform = given->val_transform,
        .schedule = given->schedule,
        .device = given->common.device,
        .learning_rate = given->lr,
        .seed = run->seed,
        .epochs = given->epochs,
        .batch_size = given->common.batch,
        .threads = run->threads,
        .channels = run->channels,
        .precision = cli_precision(&given->common),
        .on_error = run->on_error,
        .force = run->force,
        .observer = run->observer,
        .epoch_done = report_epoch,
    };
    if (!given->weight_decay) return PX_OK;
    double decay;
    if (!px_parse_real(px_bytes_of_text(given->weight_decay), &decay) || decay < 0 || decay > 1)
        return px_fail(err, PX_EINVAL, "--weight-decay takes a number from 0 to 1, not '%s'",
                       given->weight_decay);
    out->weight_decay = decay > 0 ? decay : -1;
    return PX_OK;
}

static px_status report(cli *run, const train_arguments *given, const px_train_result *result,
                        px_error *err) {
    if (run->json)
        return cli_print_json(
            run,
            json_pack("{so si sf so so sf sf sf}", "run", cli_json_text(given->out), "epochs",
                      result->epochs, "train_loss", result->train_loss, "val_loss",
                      given->val ? json_real(result->val_loss) : json_null(), "val_accuracy",
                      given->val ? json_real(result->val_accuracy) : json_null(),
                      "images_per_second", result->images_per_second, "seconds", result->seconds,
                      "data_wait", result->data_wait),
            err);
    cli_print("Trained %s for %d epoch%s in %.1f s, to a loss of %.4f; saved in %s", given->model,
              result->epochs, result->epochs == 1 ? "" : "s", result->seconds, result->train_loss,
              given->out);
    if (given->val) cli_print("Accuracy on %s: %.2f%%", given->val, 100 * result->val_accuracy);
    return PX_OK;
}

static px_status run_train(cli *run, const void *arguments, px_error *err) {
    const train_arguments *given = arguments;
    px_train_options training;
    px_train_result result = PX_INIT(px_train_result);
    px_dataset *dataset, *validation = NULL;
    PX_TRY(make_options(run, given, &training, err));
    PX_TRY(cli_open_dataset(run, run->operands[0], &dataset, err));
    px_status status = given->val ? cli_open_dataset(run, given->val, &validation, err) : PX_OK;
    if (!status) status = px_train(dataset, validation, given->out, &training, &result, err);
    px_dataset_close(validation);
    px_dataset_close(dataset);
    return status ? status : report(run, given, &result, err);
}

const cli_command cli_train = {
    .name = "train",
    .operands = "SRC",
    .summary = "Train a classifier",
    .details = "Without -t, small images of one size are used as they are, and others are cropped\n"
               "and flipped at random. A pipeline without a normalize gets one that is measured\n"
               "on the data. The run folder appears only when training has finished.",
    .example = "pixmill train train.lmdb --val test.lmdb --model cnn --epochs 2 --out run",
    .min_operands = 1,
    .max_operands = 1,
    .shared =
        CLI_SOURCE | CLI_THREADS | CLI_SEED | CLI_CHANNELS | CLI_ON_ERROR | CLI_FORCE | CLI_JSON,
    .options = options,
    .arguments_size = sizeof(train_arguments),
    .run = run_train,
};
