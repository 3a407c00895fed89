#include "tools/cli/model.h"

#include "train/loop/model.h"

px_status cli_open_model(cli *run, const cli_model_arguments *arguments, px_model **out,
                         px_error *err) {
    px_model_options options = arguments->options;
    options.size = sizeof options;
    options.threads = run->threads;
    options.on_error = run->on_error;
    options.observer = run->observer;
    return px_model_open(run->operands[0], &options, out, err);
}

px_status cli_open_for_model(cli *run, const px_model *model, const char *path, px_dataset **out,
                             px_error *err) {
    const px_description *about = &model->description;
    px_dataset_options options = cli_source_options(run);
    if (!options.label_type && about->kind != PX_TARGET_CLASS)
        options.label_type = px_target_kind_name(about->kind);
    if (options.label_columns || !about->label_columns.count)
        return px_dataset_open(path, &options, out, err);

    px_buffer columns = {0};
    for (size_t i = 0; i < about->label_columns.count; i++)
        px_buffer_printf(&columns, "%s%s", i ? "," : "", about->label_columns.names[i]);
    px_dataset_options hinted = options;
    hinted.label_columns = px_buffer_text(&columns);
    px_status status = px_dataset_open(path, &hinted, out, err);
    px_buffer_free(&columns);
    return status == PX_EINVAL ? px_dataset_open(path, &options, out, err) : status;
}
