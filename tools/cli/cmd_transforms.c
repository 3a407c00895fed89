#include "tools/cli/cli.h"
#include "tools/cli/schema.h"
#include "transforms/evaluation.h"
#include "transforms/runner.h"
#include "transforms/transform.h"

static json_t *json_transforms(void) {
    json_t *all = json_array();
    const px_transform *transform;
    for (size_t i = 0; (transform = px_transform_at(i)); i++) {
        const char *needs = transform->flags & PX_NEEDS_FLOATS ? "floats" : NULL;
        if (transform->flags & PX_NEEDS_BATCHES) needs = "batches";
        /* clang-format off */
        json_array_append_new(all, json_pack("{ss ss ss? ss? ss? so}",
            "name", transform->name,
            "doc", transform->doc,
            "torchvision", transform->torchvision,
            "example", transform->example,
            "needs", needs,
            "parameters", cli_schema_json(transform->params)));
        /* clang-format on */
    }
    return json_pack("{so}", "transforms", all);
}

static void describe(px_buffer *out, const px_transform *transform) {
    cli_schema_heading(out, transform->name, transform->doc, transform->params);
    if (transform->torchvision)
        px_buffer_printf(out, "  In torchvision: %s\n", transform->torchvision);
    cli_schema_details(out, transform->params);
    if (transform->example) px_buffer_printf(out, "  Example: %s\n", transform->example);
}

static px_status report_pipeline(cli *run, const px_pipeline *pipeline,
                                 const px_pipeline *evaluation, px_error *err) {
    px_output_spec spec;
    PX_TRY(px_pipeline_output(pipeline, 0, 0, run->channels ? run->channels : 3, &spec, err));
    const char *text = px_pipeline_text(pipeline),
               *type = spec.dtype == PX_U8 ? "uint8" : "float32";
    const int outputs = px_pipeline_variants(pipeline);
    if (run->json) {
        json_t *size = spec.width ? json_pack("[ii]", spec.height, spec.width) : json_null();
        /* clang-format off */
        return cli_print_json(run, json_pack("{so si so ss so}",
            "pipeline", cli_json_text(text),
            "outputs_per_input", outputs,
            "size", size,
            "dtype", type,
            "evaluation", cli_json_text(px_pipeline_text(evaluation))), err);
        /* clang-format on */
    }
    cli_print("pipeline           %s", text);
    cli_print("outputs per input  %d", outputs);
    if (spec.width)
        cli_print("output             %dx%d, %s", spec.width, spec.height, type);
    else
        cli_print("output             no fixed size, %s", type);
    cli_print("in evaluation      %s", px_pipeline_text(evaluation));
    return PX_OK;
}

static px_status explain_pipeline(cli *run, px_error *err) {
    px_pipeline *pipeline, *evaluation = NULL;
    px_status status = px_pipeline_parse(run->operands[0], &pipeline, err);
    if (!status) status = px_pipeline_for_evaluation(pipeline, &evaluation, err);
    if (!status) status = report_pipeline(run, pipeline, evaluation, err);
    px_pipeline_free(evaluation);
    px_pipeline_free(pipeline);
    return status;
}

static px_status run_transforms(cli *run, const void *arguments, px_error *err) {
    (void)arguments;
    if (run->operand_count) return explain_pipeline(run, err);
    if (run->json) return cli_print_json(run, json_transforms(), err);
    px_buffer text = {0};
    for (size_t i = 0; px_transform_at(i); i++) {
        if (i) px_buffer_printf(&text, "\n");
        describe(&text, px_transform_at(i));
    }
    px_status status = px_buffer_check(&text, err);
    if (status == PX_OK) status = cli_write(px_buffer_bytes(&text), err);
    px_buffer_free(&text);
    return status;
}

const cli_command cli_transforms = {
    .name = "transforms",
    .operands = "[PIPELINE]",
    .summary = "List the steps that a pipeline can have, with their parameters",
    .details = "A pipeline is steps with commas between them, or @FILE:\n"
               "  -t 'random_resized_crop(224, scale=[0.08, 1]), hflip(0.5), normalize(imagenet)'\n"
               "Given one, this checks it and says what it makes of each image.",
    .example = "pixmill transforms --json",
    .max_operands = 1,
    .shared = CLI_CHANNELS | CLI_JSON,
    .run = run_transforms,
};
