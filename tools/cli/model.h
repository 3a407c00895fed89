/* What the commands that run a model share. */
#ifndef PX_CLI_MODEL_H
#define PX_CLI_MODEL_H

#include <pixmill/train.h>

#include "tools/cli/cli.h"

/* The first member of those commands' arguments. */
typedef struct cli_model_arguments {
    const char *device;
    int precision, batch;
} cli_model_arguments;

/* clang-format off */
#define CLI_MODEL_OPTIONS(batch_help)                                                              \
    {"batch", "N", CLI_INT, offsetof(cli_model_arguments, batch), .help = (batch_help), .min = 1,  \
     .max = 1 << 20},                                                                              \
    {"device", "NAME", CLI_TEXT, offsetof(cli_model_arguments, device),                            \
     .help = "default cpu; see `pixmill devices`"},                                                \
    {"precision", "f32|bf16|f16", CLI_CHOICE, offsetof(cli_model_arguments, precision),            \
     .help = "this build has only f32"}
/* clang-format on */

px_dtype cli_precision(const cli_model_arguments *arguments);
/* Opens the run that the first operand names. */
px_status cli_open_model(cli *run, const cli_model_arguments *arguments, px_model **out,
                         px_error *err);

#endif
