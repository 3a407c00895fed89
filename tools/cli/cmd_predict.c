#include <inttypes.h>

#include "datasets/dataset.h"
#include "tools/cli/model.h"

static const cli_option options[] = {CLI_MODEL_OPTIONS("default 64"), {0}};

/* Rows are streamed, so that any number of them takes no memory. */
typedef struct listing {
    cli *run;
    px_model *model;
    const char *source;
    bool is_image; /* which is named as the user typed it */
    uint64_t rows;
    px_buffer row;
} listing;

static px_status print_prediction(void *user, const px_prediction *prediction, px_error *err) {
    listing *list = user;
    px_buffer *row = &list->row;
    const char *name = list->is_image ? list->source : prediction->name;
    const char *class = px_model_class_name(list->model, prediction->label);
    double probability = prediction->probabilities[prediction->label];
    px_buffer_clear(row);
    if (list->run->json) {
        px_buffer_printf(row, list->rows ? ",\n" : "{\"predictions\": [\n");
        PX_TRY(cli_append_json(row,
                               json_pack("{so so sI so sf}", "source", cli_json_text(list->source),
                                         "name", cli_json_text(name), "label",
                                         (json_int_t)prediction->label, "class",
                                         cli_json_text(class), "probability", probability),
                               err));
    } else {
        if (!list->rows) px_buffer_printf(row, "name\tlabel\tclass\tprobability\n");
        cli_append_cell(row, name);
        px_buffer_printf(row, "\t%" PRId64 "\t", prediction->label);
        cli_append_cell(row, class);
        px_buffer_printf(row, "\t%.4f\n", probability);
    }
    list->rows++;
    PX_TRY(px_buffer_check(row, err));
    return cli_write(px_buffer_bytes(row), err);
}

static px_status predict_source(listing *list, px_error *err) {
    cli *run = list->run;
    px_dataset *dataset;
    uint64_t bad_before = run->bad_count;
    px_status status = cli_open_dataset(run, list->source, &dataset, err);
    if (px_is_bad_record(status) && run->operand_count > 2 && run->on_error == PX_ON_ERROR_SKIP) {
        run->observer.bad_record(run, list->source, err);
        return PX_OK;
    }
    if (status) return status;
    list->is_image = strcmp(dataset->source->name, "image") == 0;
    status = px_model_predict(list->model, dataset, print_prediction, list, err);
    bool all_bad = run->bad_count - bad_before == px_dataset_count(dataset);
    px_dataset_close(dataset);
    return status == PX_ECORRUPT && all_bad ? PX_OK : status; /* other operands may be good */
}

static px_status end_json(listing *list, px_error *err) {
    px_buffer_clear(&list->row);
    px_buffer_printf(&list->row, "\n], \"bad\": ");
    PX_TRY(cli_append_json(&list->row, json_incref(list->run->bad), err));
    PX_TRY(cli_write(px_buffer_bytes(&list->row), err));
    return cli_write(px_bytes_of_text("}\n"), err);
}

static px_status predict_all(listing *list, px_error *err) {
    cli *run = list->run;
    for (int i = 1; i < run->operand_count; i++) {
        list->source = run->operands[i];
        PX_TRY(predict_source(list, err));
    }
    if (list->rows == 0) return px_fail(err, PX_ECORRUPT, "no image can be read");
    return run->json ? end_json(list, err) : PX_OK;
}

static px_status run_predict(cli *run, const void *arguments, px_error *err) {
    /* With several operands, a bar would start afresh for each. */
    run->no_progress = !cli_output_is_file() || run->operand_count > 2;
    run->source.label_type = "none";
    listing list = {.run = run};
    PX_TRY(cli_open_model(run, arguments, &list.model, err));
    px_status status = predict_all(&list, err);
    px_buffer_free(&list.row);
    px_model_close(list.model);
    return status;
}

const cli_command cli_predict = {
    .name = "predict",
    .operands = "RUN_DIR IMAGE...|SRC",
    .summary = "Classify images with a trained model",
    .details = "Prints tab-separated values: name, label, class and probability.",
    .example = "pixmill predict run new/*.jpg",
    .min_operands = 2,
    .max_operands = -1,
    .shared = CLI_SOURCE | CLI_THREADS | CLI_ON_ERROR | CLI_JSON,
    .options = options,
    .arguments_size = sizeof(cli_model_arguments),
    .run = run_predict,
};
