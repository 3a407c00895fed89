#include "tools/cli/cli.h"
#include "train/models/model.h"

static px_status run_models(cli *run, const void *arguments, px_error *err) {
    (void)arguments;
    json_t *list = json_array();
    bool failed = false;
    for (const px_architecture *const *each = px_architectures; *each; each++) {
        const px_architecture *model = *each;
        failed |=
            json_array_append_new(list, json_pack("{ss ss si sf}", "name", model->name, "summary",
                                                  model->summary, "photo_size", model->photo_size,
                                                  "learning_rate", model->learning_rate)) != 0;
        if (!run->json) cli_print("%-6s %s", model->name, model->summary);
    }
    px_status status =
        run->json ? cli_print_json(run, failed ? NULL : json_pack("{sO}", "models", list), err)
                  : PX_OK;
    json_decref(list);
    return status;
}

const cli_command cli_models = {
    .name = "models",
    .operands = "",
    .summary = "List the models that train offers",
    .example = "pixmill models",
    .shared = CLI_JSON,
    .run = run_models,
};
