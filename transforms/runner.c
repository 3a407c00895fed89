#include "transforms/runner.h"

#include "lib/core/base.h"
#include "lib/core/cpu.h"
#include "transforms/draft.h"
#include "transforms/planner.h"

struct px_runner {
    const px_pipeline *pipeline;
    px_output_spec spec;
    px_plan plan;
    px_workspace workspace;
    px_stopwatch *watch;
    bool reread;
};

px_status px_pipeline_output(const px_pipeline *pipeline, int width, int height, int channels,
                             px_output_spec *out, px_error *err) {
    if (channels != 1 && channels != 3 && channels != 4)
        return px_fail(err, PX_EINVAL, "channels must be 1, 3 or 4, not %d", channels);
    px_plan plan = {0};
    px_plan_start(&plan, width > 0 && height > 0 ? (px_size){width, height} : (px_size){0},
                  channels);
    px_status status = px_rehearse_pipeline(pipeline, &plan, err);
    *out = (px_output_spec){channels, plan.size.height, plan.size.width, plan.finish.dtype};
    px_plan_free(&plan);
    return status;
}

int px_pipeline_variants(const px_pipeline *pipeline) {
    return pipeline->variants;
}

static const char *first_with(const px_pipeline *pipeline, unsigned flags) {
    for (size_t i = 0; i < pipeline->count; i++)
        if (pipeline->steps[i].transform->flags & flags) return pipeline->steps[i].transform->name;
    return NULL;
}

const char *px_pipeline_needs_floats(const px_pipeline *pipeline) {
    return first_with(pipeline, PX_NEEDS_FLOATS);
}

const char *px_pipeline_needs_batches(const px_pipeline *pipeline) {
    return first_with(pipeline, PX_NEEDS_BATCHES);
}

px_status px_runner_new(const px_pipeline *pipeline, const px_output_spec *spec, px_runner **out,
                        px_error *err) {
    *out = malloc(sizeof **out);
    if (!*out) return px_fail_memory(err);
    **out = (px_runner){pipeline, *spec, .workspace.kernels = px_kernels_for(px_cpu_features())};
    return PX_OK;
}

void px_runner_free(px_runner *runner) {
    if (!runner) return;
    px_plan_free(&runner->plan);
    px_workspace_free(&runner->workspace);
    free(runner);
}

void px_runner_expect_rereading(px_runner *runner) {
    runner->reread = true;
}

void px_runner_time(px_runner *runner, px_stopwatch *watch) {
    runner->watch = watch;
}

static px_status plan_sample(px_runner *runner, px_size size, px_rng rng, int variant,
                             px_error *err) {
    px_plan_start(&runner->plan, size, runner->spec.channels);
    return px_plan_pipeline(runner->pipeline, rng, variant, &runner->plan, err);
}

static px_status run_stages(px_runner *runner, px_image *image, px_error *err) {
    const px_plan *plan = &runner->plan;
    for (size_t i = 0; i < plan->count; i++)
        PX_TRY(plan->stages[i].kind->run(&plan->stages[i], &runner->workspace, image, err));
    return PX_OK;
}

static px_status write_result(px_runner *runner, const px_image *image, void *slot, px_error *err) {
    const px_plan *plan = &runner->plan;
    px_finish finish = plan->finish;
    finish.reread |= runner->reread || plan->float_count;
    if (plan->float_count) finish.mirror = plan->floats[0].mirrored;
    px_write_output(&runner->workspace.kernels, image, &finish, slot);
    px_planes planes = {slot, image->channels, image->height, image->width};
    return px_run_floats(plan->floats, plan->float_count, plan->finish.mirror, &runner->workspace,
                         &planes, err);
}

px_status px_runner_run(px_runner *runner, px_decoder *decoder, const px_image_header *header,
                        px_rng rng, int variant, void *slot, px_error *err) {
    const px_output_spec *spec = &runner->spec;
    px_plan *plan = &runner->plan;
    PX_TRY(plan_sample(runner, (px_size){header->width, header->height}, rng, variant, err));
    if (plan->size.width != spec->width || plan->size.height != spec->height)
        return px_fail(
            err, PX_EMISMATCH,
            "the image comes out %dx%d, but the batch holds %dx%d; end the pipeline with "
            "a crop or resize([height, width])",
            plan->size.width, plan->size.height, spec->width, spec->height);

    px_image image;
    px_lap(runner->watch, PX_LAP_TRANSFORM);
    PX_TRY(px_plan_decode(plan, decoder, &image, err));
    px_lap(runner->watch, PX_LAP_DECODE);
    PX_TRY(run_stages(runner, &image, err));
    px_lap(runner->watch, PX_LAP_TRANSFORM);
    return write_result(runner, &image, slot, err);
}

px_status px_runner_image(px_runner *runner, const px_image *whole, px_rng rng, int variant,
                          px_image *out, px_error *err) {
    const char *unfit = first_with(runner->pipeline, PX_NEEDS_FLOATS | PX_NEEDS_BATCHES);
    if (unfit) return px_fail(err, PX_EINVAL, "%s does not give an 8-bit image", unfit);
    PX_TRY(plan_sample(runner, (px_size){whole->width, whole->height}, rng, variant, err));
    PX_TRY(px_plan_settle(&runner->plan, err));
    *out = px_image_view(whole, px_plan_windows(&runner->plan));
    return run_stages(runner, out, err);
}
