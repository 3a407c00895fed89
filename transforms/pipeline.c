/* From text to steps, and back. */
#include <strings.h>

#include "lib/core/base.h"
#include "lib/core/file.h"
#include "lib/core/text.h"
#include "transforms/parsed.h"

enum { MAX_FILE_SIZE = 1 << 20 };

/* For torchvision's classes that need no counterpart. */
static const struct {
    const char *name, *advice;
} needless[] = {
    {"Compose", "just list the steps, with commas between them"},
    {"RandomApply", "give the step p=0.5, or write one_of([step, step], [])"},
    {"resize_by_hw", "write resize([height, width], bicubic)"},
    {"ToDtype", "normalize gives floats from 0 to 1 before it subtracts the mean"},
    {"ToTensor", "normalize includes it, and normalize(0, 1) does nothing more"},
};

/* `Resize` of `transforms.Resize`. */
static px_bytes without_module(px_bytes name) {
    const uint8_t *dot = memrchr(name.data, '.', name.size);
    return dot ? px_bytes_from(name, (size_t)(dot - name.data) + 1) : name;
}

/* RandomHorizontalFlip, or random_horizontal_flip. */
static bool spells(px_bytes typed, const char *name) {
    uint8_t bare[64];
    size_t size = 0;
    for (size_t i = 0; i < typed.size && size < sizeof bare; i++)
        if (typed.data[i] != '_') bare[size++] = typed.data[i];
    return px_word_is(typed, name) ||
           (size == strlen(name) && strncasecmp((const char *)bare, name, size) == 0);
}

static void advise(px_buffer *out, px_bytes name) {
    px_nearest nearest = {.typed = without_module(name)};
    for (size_t i = 0; i < PX_COUNT(needless); i++) {
        if (!spells(nearest.typed, needless[i].name)) continue;
        px_buffer_printf(out, "%s", needless[i].advice);
        return;
    }
    const px_transform *transform;
    for (size_t i = 0; (transform = px_transform_at(i)); i++) {
        if (transform->torchvision && spells(nearest.typed, transform->torchvision)) {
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

/* The transform's parameters, and then `p` unless it has its own. Returns where that is, or -1. */
static int schema_of(const px_transform *transform, px_param schema[PX_MAX_PARAMS + 2]) {
    int count = 0;
    bool has_chance = false;
    for (; transform->params[count].name; count++) {
        schema[count] = transform->params[count];
        has_chance |= strcmp(schema[count].name, "p") == 0;
    }
    schema[count] = schema[count + 1] = (px_param){0};
    if (has_chance) return -1;
    schema[count] = (px_param){"p", "", PX_PARAM_REAL, 0, 1, .fallback = "1", .by_name = true};
    return count;
}

static px_status count_variants(px_steps steps, int *out, px_error *err) {
    *out = 1;
    for (const px_step *step = steps.first; step != steps.end; step = px_step_after(step))
        if ((*out *= step->variants) > PX_MAX_VARIANTS)
            return px_fail(err, PX_EINVAL, "the steps would make over %d images of each",
                           PX_MAX_VARIANTS);
    return PX_OK;
}

static px_status check_branches(px_step *one_of, px_error *err) {
    const px_arg *weights = &one_of->args[0];
    px_steps branches = px_steps_within(one_of);
    int count = 0;
    for (const px_step *step = branches.first; step != branches.end; step = px_step_after(step)) {
        if (count++ == 0) one_of->variants = step->variants;
        if (step->variants != one_of->variants)
            return px_fail(err, PX_EINVAL, "its branches make %d and %d images, and must agree",
                           one_of->variants, step->variants);
    }
    if (count == 0) return px_fail(err, PX_EINVAL, "it needs steps to choose from");
    /* torchvision and Albumentations would choose among these; here all would run. */
    if (count == 1 && branches.first->transform == &px_transform_sequence &&
        branches.first->nested > 1)
        return px_fail(err, PX_EINVAL,
                       "to choose one step, leave out the brackets: one_of(a, b); for both or "
                       "neither, add an empty branch: one_of([a, b], [])");
    if (weights->count && weights->count != count)
        return px_fail(err, PX_EINVAL, "%d weights do not suit %d branches", weights->count, count);
    for (int i = 0; i < count; i++)
        if (px_branch_weight(one_of, i) > 0) return PX_OK;
    return px_fail(err, PX_EINVAL, "some weight must be above 0");
}

static px_status load_file(px_step *step, const px_bundle *bundle, px_error *err) {
    const char *path = step->args->path;
    px_mapping file = {0};
    PX_TRY(bundle ? px_bundle_find(bundle, path, &file.bytes, err) : px_map_file(path, &file, err));
    px_status status = step->transform->load(step->args, file.bytes, err);
    if (!bundle) px_unmap(&file);
    return status == PX_OK ? PX_OK : px_fail_within(err, status, "%s", path);
}

static px_status check_step(px_step *step, const px_bundle *bundle, px_error *err) {
    const px_transform *transform = step->transform;
    if (transform == &px_transform_one_of) return check_branches(step, err);
    if (transform->check) PX_TRY(transform->check(step->args, err));
    if (transform->load) PX_TRY(load_file(step, bundle, err));
    if (transform->variants) step->variants = transform->variants(step->args);
    return PX_OK;
}

/* Adding a step may move the others, so they go by index while they are read. */
static px_status add_step(const px_scanner *at, const px_transform *transform,
                          px_pipeline *pipeline, px_error *err) {
    if (pipeline->count == PX_MAX_STEPS)
        return px_scan_fail(at, err, "a pipeline has at most %d steps", PX_MAX_STEPS);
    if (!px_grow(&pipeline->steps, &pipeline->capacity, pipeline->count + 1, sizeof(px_step)))
        return px_fail_memory(err);
    pipeline->steps[pipeline->count++] = (px_step){transform, .chance = 1, .variants = 1};
    return PX_OK;
}

static px_status read_step(px_scanner *scanner, int depth, px_pipeline *pipeline, px_error *err);

/* Up to `closing`, which may be the end of the text. */
static px_status read_list(px_scanner *scanner, char closing, int depth, px_pipeline *pipeline,
                           px_error *err) {
    while (*scanner->at != closing) {
        PX_TRY(read_step(scanner, depth, pipeline, err));
        if (!px_scan_symbol(scanner, ',') && !scanner->after_line && *scanner->at != closing)
            return px_scan_expected(scanner, err,
                                    closing ? "',' or ']'" : "',' before the next step");
    }
    return PX_OK;
}

static px_status read_branch(px_scanner *scanner, int depth, px_pipeline *pipeline, px_error *err) {
    if (!px_scan_symbol(scanner, '[')) return read_step(scanner, depth, pipeline, err);
    size_t index = pipeline->count;
    PX_TRY(add_step(scanner, &px_transform_sequence, pipeline, err));
    PX_TRY(read_list(scanner, ']', depth, pipeline, err));
    px_scan_symbol(scanner, ']');
    px_step *step = &pipeline->steps[index];
    step->nested = pipeline->count - index - 1;
    return count_variants(px_steps_within(step), &step->variants, err);
}

/* Up to the first name=value, or the closing bracket. */
static px_status read_branches(px_scanner *scanner, int depth, px_pipeline *pipeline,
                               px_error *err) {
    if (depth > PX_MAX_NESTING)
        return px_scan_fail(scanner, err, "one_of nests at most %d deep", PX_MAX_NESTING);
    while (*scanner->at != ')') {
        px_scanner ahead = *scanner;
        if (px_scan_word(&ahead).size && px_scan_symbol(&ahead, '=')) break;
        PX_TRY(read_branch(scanner, depth, pipeline, err));
        if (!px_scan_symbol(scanner, ',') && !scanner->after_line && *scanner->at != ')')
            return px_scan_expected(scanner, err, "',' or ')'");
    }
    return PX_OK;
}

static px_status read_step(px_scanner *scanner, int depth, px_pipeline *pipeline, px_error *err) {
    px_scanner start = *scanner;
    size_t index = pipeline->count;
    const px_transform *transform;
    PX_TRY(read_name(scanner, &transform, err));
    PX_TRY(add_step(&start, transform, pipeline, err));
    bool opened = transform == &px_transform_one_of && px_scan_symbol(scanner, '(');
    if (opened) PX_TRY(read_branches(scanner, depth + 1, pipeline, err));

    px_step *step = &pipeline->steps[index];
    px_param schema[PX_MAX_PARAMS + 2];
    int chance = schema_of(transform, schema);
    step->nested = pipeline->count - index - 1;
    PX_TRY((opened ? px_args_parse_rest : px_args_parse)(scanner, transform->name, schema,
                                                         step->args, err));
    if (chance >= 0) step->chance = step->args[chance].at[0];
    px_status status = check_step(step, pipeline->bundle, err);
    if (status == PX_OK && step->chance < 1 && step->variants > 1)
        status = px_fail(err, PX_EINVAL, "it makes %d images, so it cannot be left to chance",
                         step->variants);
    if (status == PX_OK) return PX_OK;
    px_error_prefix(err, "%s", transform->name);
    px_scan_locate(&start, err);
    return status;
}

void px_steps_print(px_buffer *out, px_steps steps) {
    for (const px_step *step = steps.first; step != steps.end; step = px_step_after(step)) {
        if (step != steps.first) px_buffer_printf(out, ", ");
        px_step_print(out, step);
    }
}

void px_step_print(px_buffer *out, const px_step *step) {
    px_param schema[PX_MAX_PARAMS + 2];
    schema_of(step->transform, schema);
    if (step->transform == &px_transform_sequence) {
        px_buffer_printf(out, "[");
        px_steps_print(out, px_steps_within(step));
        px_buffer_printf(out, "]");
    } else if (step->nested) {
        px_buffer_printf(out, "%s(", step->transform->name);
        px_steps_print(out, px_steps_within(step));
        px_args_print_rest(out, schema, step->args);
    } else {
        px_buffer_printf(out, "%s", step->transform->name);
        px_args_print(out, schema, step->args);
    }
}

static px_status read_steps(const char *text, px_pipeline *pipeline, px_error *err) {
    px_scanner scanner = px_scanner_at(text);
    PX_TRY(read_list(&scanner, '\0', 0, pipeline, err));
    PX_TRY(count_variants(px_steps_of(pipeline), &pipeline->variants, err));
    PX_TRY(px_check_batch_steps(pipeline, err));
    px_steps_print(&pipeline->text, px_steps_of(pipeline));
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

static px_status parse(const char *text, const px_bundle *bundle, px_pipeline **out,
                       px_error *err) {
    *out = NULL;
    if (!text) return px_fail(err, PX_EINVAL, "the pipeline's text is NULL");
    px_pipeline *pipeline = calloc(1, sizeof *pipeline);
    if (!pipeline) return px_fail_memory(err);
    pipeline->bundle = bundle;
    px_status status = text[0] == '@' && !bundle ? read_file(text + 1, pipeline, err)
                                                 : read_named("pipeline", text, pipeline, err);
    if (status == PX_OK)
        *out = pipeline;
    else
        px_pipeline_free(pipeline);
    return status;
}

px_status px_pipeline_parse(const char *text, px_pipeline **out, px_error *err) {
    return parse(text, NULL, out, err);
}

px_status px_bundle_parse(const px_bundle *bundle, px_pipeline **out, px_error *err) {
    return parse(bundle->text, bundle, out, err);
}

void px_pipeline_free(px_pipeline *pipeline) {
    if (!pipeline) return;
    for (size_t i = 0; i < pipeline->count; i++)
        px_args_free(pipeline->steps[i].transform->params, pipeline->steps[i].args);
    free(pipeline->steps);
    px_buffer_free(&pipeline->text);
    free(pipeline);
}

const char *px_pipeline_text(const px_pipeline *pipeline) {
    return pipeline->count ? (const char *)pipeline->text.data : "";
}
