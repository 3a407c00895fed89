/* From text to steps, and back. */
#include "lib/core/base.h"
#include "lib/core/text.h"
#include "transforms/parsed.h"

enum { MAX_FILE_SIZE = 1 << 20 };

/* For torchvision's classes that need no counterpart. */
static const struct {
    const char *name, *advice;
} needless[] = {
    {"Compose", "just list the steps, with commas between them"},
    {"ToTensor", "normalize includes it, and normalize(0, 1) does nothing more"},
};

/* `Resize` of `transforms.Resize`. */
static px_bytes without_module(px_bytes name) {
    const uint8_t *dot = memrchr(name.data, '.', name.size);
    return dot ? px_bytes_from(name, (size_t)(dot - name.data) + 1) : name;
}

static void advise(px_buffer *out, px_bytes name) {
    px_nearest nearest = {.typed = without_module(name)};
    for (size_t i = 0; i < PX_COUNT(needless); i++) {
        if (!px_word_is(nearest.typed, needless[i].name)) continue;
        px_buffer_printf(out, "%s", needless[i].advice);
        return;
    }
    const px_transform *transform;
    for (size_t i = 0; (transform = px_transform_at(i)); i++) {
        if (transform->torchvision && px_word_is(nearest.typed, transform->torchvision)) {
            nearest.name = transform->name;
            break;
        }
        px_nearest_offer(&nearest, transform->name);
    }
    if (nearest.name) {
        px_buffer_printf(out, "did you mean %s?", nearest.name);
        return;
    }
    for (size_t i = 0; (transform = px_transform_at(i)); i++)
        px_buffer_printf(out, "%s%s", i ? ", " : "there are ", transform->name);
}

static px_status read_name(px_scanner *scanner, const px_transform **out, px_error *err) {
    px_scanner start = *scanner;
    px_bytes name = px_scan_word(scanner);
    if (name.size == 0) return px_scan_expected(scanner, err, "the name of a transform");
    for (size_t i = 0; (*out = px_transform_at(i)); i++)
        if (px_word_is(name, (*out)->name)) return PX_OK;
    px_buffer advice = {0};
    advise(&advice, name);
    px_status status = px_scan_fail(&start, err, "no transform is called '%.*s'; %s", PX_WORD(name),
                                    px_buffer_text(&advice));
    px_buffer_free(&advice);
    return status;
}

static px_status read_step(px_scanner *scanner, px_step *step, px_error *err) {
    px_scanner start = *scanner;
    PX_TRY(read_name(scanner, &step->transform, err));
    const px_transform *transform = step->transform;
    PX_TRY(px_args_parse(scanner, transform->name, transform->params, step->args, err));
    if (!transform->check || transform->check(step->args, err) == PX_OK) return PX_OK;
    px_error_prefix(err, "%s", transform->name);
    px_scan_locate(&start, err);
    return PX_EINVAL;
}

static px_status read_steps(const char *text, px_pipeline *pipeline, px_error *err) {
    for (px_scanner scanner = px_scan(text); *scanner.at;) {
        if (!px_grow(&pipeline->steps, &pipeline->capacity, pipeline->count + 1, sizeof(px_step)))
            return px_fail_memory(err);
        px_step *step = &pipeline->steps[pipeline->count];
        PX_TRY(read_step(&scanner, step, err));
        if (pipeline->count++) px_buffer_printf(&pipeline->text, ", ");
        px_step_print(&pipeline->text, step);
        if (!px_scan_symbol(&scanner, ',') && !scanner.after_line && *scanner.at)
            return px_scan_expected(&scanner, err, "',' before the next step");
    }
    px_buffer_text(&pipeline->text);
    return px_buffer_check(&pipeline->text, err);
}

static px_status read_named(const char *name, const char *text, px_pipeline *pipeline,
                            px_error *err) {
    px_status status = read_steps(text, pipeline, err);
    return status == PX_OK ? PX_OK : px_fail_within(err, status, "%s", name);
}

static px_status read_file(const char *path, px_pipeline *pipeline, px_error *err) {
    px_buffer text = {0};
    px_status status = px_read_text_file(path, MAX_FILE_SIZE, &text, err);
    if (status == PX_OK && text.size == 0) /* more likely a failed save than a wish for no steps */
        status = px_fail(err, PX_EINVAL, "%s: the pipeline's file is empty", path);
    if (status == PX_OK) status = read_named(path, px_buffer_text(&text), pipeline, err);
    px_buffer_free(&text);
    return status;
}

px_status px_pipeline_parse(const char *text, px_pipeline **out, px_error *err) {
    *out = NULL;
    if (!text) return px_fail(err, PX_EINVAL, "the pipeline's text is NULL");
    px_pipeline *pipeline = calloc(1, sizeof *pipeline);
    if (!pipeline) return px_fail_memory(err);
    px_status status = text[0] == '@' ? read_file(text + 1, pipeline, err)
                                      : read_named("pipeline", text, pipeline, err);
    if (status == PX_OK)
        *out = pipeline;
    else
        px_pipeline_free(pipeline);
    return status;
}

void px_pipeline_free(px_pipeline *pipeline) {
    if (!pipeline) return;
    free(pipeline->steps);
    px_buffer_free(&pipeline->text);
    free(pipeline);
}

const char *px_pipeline_text(const px_pipeline *pipeline) {
    return pipeline->count ? (const char *)pipeline->text.data : "";
}

void px_step_print(px_buffer *out, const px_step *step) {
    px_buffer_printf(out, "%s", step->transform->name);
    px_args_print(out, step->transform->params, step->args);
}
