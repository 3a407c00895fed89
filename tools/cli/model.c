#include "tools/cli/model.h"

px_dtype cli_precision(const cli_model_arguments *arguments) {
    static const px_dtype choices[] = {PX_F32, PX_F32, PX_BF16, PX_F16};
    return choices[arguments->precision];
}

px_status cli_open_model(cli *run, const cli_model_arguments *arguments, px_model **out,
                         px_error *err) {
    px_model_options options = PX_INIT(px_model_options);
    options.device = arguments->device;
    options.threads = run->threads;
    options.batch_size = arguments->batch;
    options.precision = cli_precision(arguments);
    options.on_error = run->on_error;
    options.observer = run->observer;
    return px_model_open(run->operands[0], &options, out, err);
}
