#include "tools/cli/model.h"

px_status cli_open_model(cli *run, const cli_model_arguments *arguments, px_model **out,
                         px_error *err) {
    px_model_options options = arguments->options;
    options.size = sizeof options;
    options.threads = run->threads;
    options.on_error = run->on_error;
    options.observer = run->observer;
    return px_model_open(run->operands[0], &options, out, err);
}
