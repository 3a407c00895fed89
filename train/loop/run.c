#include "train/loop/run.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "lib/core/base.h"
#include "lib/core/file.h"
#include "lib/core/text.h"
#include "train/formats/safetensors.h"

#define FORMAT "pixmill-run"
#define DESCRIPTION_FILE "run.json"
#define WEIGHTS_FILE "weights.safetensors"

enum { VERSION = 1, MAX_DESCRIPTION_SIZE = 64 << 20, MAX_SIDE = 65535 };

typedef struct checksum {
    char hex[17];
} checksum;

static checksum checksum_of(px_bytes bytes) {
    checksum sum;
    snprintf(sum.hex, sizeof sum.hex, "%016" PRIx64, (uint64_t)XXH3_64bits(bytes.data, bytes.size));
    return sum;
}

/* Takes `item`. On failure frees `array` too, and gives NULL. */
static json_t *append(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0) return array;
    json_decref(array);
    return NULL;
}

json_t *px_run_text(const char *text) {
    json_t *value = text ? json_string(text) : json_null();
    if (value || !text) return value;
    for (value = json_array(); *text; text++) value = append(value, json_integer((uint8_t)*text));
    return value;
}

static px_status write_file(const char *folder, const char *name, px_bytes bytes, px_error *err) {
    char *path = px_format("%s/%s", folder, name);
    px_status status = path ? px_replace_file(path, bytes, err) : px_fail_memory(err);
    free(path);
    return status;
}

static px_status write_description(const char *folder, const px_model *model, checksum sum,
                                   json_t *record, px_error *err) {
    const px_classifier_spec *spec = &model->classifier.spec;
    json_t *classes = json_array();
    for (size_t i = 0; i < model->classes.count; i++)
        classes = append(classes, px_run_text(model->classes.names[i]));
    json_t *root =
        json_pack("{ss si ss ss s{si si si} ss so ss}", "format", FORMAT, "version", VERSION,
                  "written_by", PX_VERSION, "model", spec->architecture->name, "input", "channels",
                  spec->channels, "height", spec->height, "width", spec->width, "transform",
                  px_pipeline_text(model->pipeline), "classes", classes, "weights_xxh3", sum.hex);
    bool failed =
        model->standardizer.count &&
        json_object_set_new(root, "standardize", px_standardizer_json(&model->standardizer));
    char *json = failed || json_object_update(root, record)
                     ? NULL
                     : json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    char *text = json ? px_format("%s\n", json) : NULL;
    px_status status = text ? write_file(folder, DESCRIPTION_FILE, px_bytes_of_text(text), err)
                            : px_fail_memory(err);
    free(text);
    free(json);
    json_decref(root);
    return status;
}

px_status px_run_write(const char *folder, const px_model *model, json_t *record, px_error *err) {
    if (mkdir(folder, 0777) != 0) return px_fail_errno(err, "%s", folder);
    px_buffer weights = {0};
    px_status status = px_safetensors_encode(model->classifier.state,
                                             &(px_save_options){.model_only = true}, &weights, err);
    if (!status) status = write_file(folder, WEIGHTS_FILE, px_buffer_bytes(&weights), err);
    if (!status)
        status =
            write_description(folder, model, checksum_of(px_buffer_bytes(&weights)), record, err);
    px_buffer_free(&weights);
    return status;
}

static px_status parse_description(const char *path, json_t **out, px_error *err) {
    px_buffer text = {0};
    json_error_t cause;
    px_status status = px_read_text_file(path, MAX_DESCRIPTION_SIZE, &text, err);
    if (!status && !(*out = json_loads(px_buffer_text(&text), JSON_REJECT_DUPLICATES, &cause)))
        status = px_fail(err, PX_ECORRUPT, "%s: line %d: %s", path, cause.line, cause.text);
    px_buffer_free(&text);
    PX_TRY(status);
    const char *format = json_string_value(json_object_get(*out, "format"));
    if (format && strcmp(format, FORMAT) == 0) return PX_OK;
    return px_fail(err, PX_ECORRUPT, "%s does not describe a run of Pixmill", path);
}

/* Whatever the outcome, free `*out`. */
static px_status read_description(const char *folder, json_t **out, px_error *err) {
    *out = NULL;
    struct stat info;
    if (stat(folder, &info) != 0) return px_fail_errno(err, "%s", folder);
    char *path = px_format("%s/" DESCRIPTION_FILE, folder);
    if (!path) return px_fail_memory(err);
    px_status status = stat(path, &info) != 0 && (errno == ENOENT || errno == ENOTDIR)
                           ? px_fail(err, PX_ENOTFOUND,
                                     "%s is not a run folder: it has no " DESCRIPTION_FILE, folder)
                           : parse_description(path, out, err);
    free(path);
    return status;
}

px_status px_run_check_replaceable(const char *path, px_error *err) {
    struct stat info;
    if (lstat(path, &info) != 0 || px_is_empty_folder(path)) return PX_OK;
    json_t *root;
    px_status status = read_description(path, &root, NULL);
    json_decref(root);
    if (!status) return PX_OK;
    return px_fail(err, PX_EEXIST, "%s exists and is not a run, so even --force leaves it alone",
                   path);
}

/* The reverse of px_run_text(). */
static px_status read_class(const json_t *value, char **out, px_error *err) {
    size_t size = json_array_size(value);
    *out = json_is_string(value) ? strdup(json_string_value(value)) : calloc(size + 1, 1);
    if (!*out) return px_fail_memory(err);
    bool valid = json_is_string(value) || size > 0;
    for (size_t i = 0; i < size; i++) {
        json_int_t byte = json_integer_value(json_array_get(value, i));
        valid &= byte > 0 && byte <= UINT8_MAX;
        (*out)[i] = (char)byte;
    }
    return valid ? PX_OK : px_fail(err, PX_ECORRUPT, "a class is not a name");
}

static px_status read_classes(const json_t *list, px_model_classes *out, px_error *err) {
    size_t count = json_array_size(list);
    if (count < 1 || count > PX_MAX_MODEL_CLASSES)
        return px_fail(err, PX_ECORRUPT, "classes must be a list of 1 to %d names",
                       PX_MAX_MODEL_CLASSES);
    if (!(out->names = calloc(count, sizeof *out->names))) return px_fail_memory(err);
    out->count = count;
    for (size_t i = 0; i < count; i++)
        PX_TRY(read_class(json_array_get(list, i), &out->names[i], err));
    return PX_OK;
}

static bool is_possible_input(json_int_t channels, json_int_t height, json_int_t width,
                              bool numbers) {
    if (PX_MIN(channels, PX_MIN(height, width)) < 1) return false;
    if (numbers) return (double)channels * (double)height * (double)width <= INT32_MAX;
    return channels != 2 && channels <= 4 && PX_MAX(height, width) <= MAX_SIDE;
}

static px_status build_model(json_t *root, px_model *model, const char **sum, px_error *err) {
    json_int_t version = json_integer_value(json_object_get(root, "version")), channels, height,
               width;
    if (version > VERSION)
        return px_fail(err, PX_EUNSUPPORTED, "version %lld needs a later Pixmill than %s",
                       (long long)version, PX_VERSION);
    const char *name, *transform;
    json_t *classes;
    json_error_t cause;
    if (json_unpack_ex(root, &cause, 0, "{sI ss s{sI sI sI} ss so ss}", "version", &version,
                       "model", &name, "input", "channels", &channels, "height", &height, "width",
                       &width, "transform", &transform, "classes", &classes, "weights_xxh3", sum))
        return px_fail(err, PX_ECORRUPT, "%s", cause.text);
    const json_t *scales = json_object_get(root, "standardize");
    if (!is_possible_input(channels, height, width, scales != NULL))
        return px_fail(err, PX_ECORRUPT, "the input size is impossible");
    if (scales)
        PX_TRY(px_standardizer_read(&model->standardizer, scales,
                                    (size_t)(channels * height * width), err));
    /* A run may come from anyone, so it does not get to name files to read. */
    if (*transform == '@') return px_fail(err, PX_ECORRUPT, "the transform must be written out");
    PX_TRY(read_classes(classes, &model->classes, err));
    PX_TRY(px_pipeline_parse(transform, &model->pipeline, err));
    px_classifier_spec spec = {NULL, (int)channels, (int)height, (int)width,
                               .classes = model->classes.count};
    PX_TRY(px_architecture_find(name, &spec.architecture, err));
    return px_classifier_open(&model->classifier, &spec, model->device, err);
}

static px_status load_weights(const char *path, const char *sum, px_model *model, px_error *err) {
    px_mapping file;
    PX_TRY(px_map_file(path, &file, err));
    bool sound = strcmp(checksum_of(file.bytes).hex, sum) == 0;
    px_unmap(&file);
    if (sound) return px_state_load(model->classifier.state, path, NULL, err);
    return px_fail(err, PX_ECORRUPT,
                   "%s: it is damaged, cut off or from another run: its checksum is "
                   "not the one in " DESCRIPTION_FILE,
                   path);
}

static px_status load(const char *folder, json_t *root, px_model *model, px_error *err) {
    const char *sum;
    px_status status = build_model(root, model, &sum, err);
    if (status == PX_EINVAL) { /* not the caller's mistake: a model or a transform that we lack */
        status = PX_EUNSUPPORTED;
        if (err) err->status = status;
    }
    if (status) return px_fail_within(err, status, "%s/" DESCRIPTION_FILE, folder);
    char *path = px_format("%s/" WEIGHTS_FILE, folder);
    status = path ? load_weights(path, sum, model, err) : px_fail_memory(err);
    free(path);
    return status;
}

px_status px_model_open(const char *run, const px_model_options *options, px_model **out,
                        px_error *err) {
    px_model *model;
    json_t *root;
    *out = NULL;
    PX_TRY(px_model_new(options, &model, err));
    px_status status = read_description(run, &root, err);
    if (!status) status = load(run, root, model, err);
    json_decref(root);
    if (status)
        px_model_close(model);
    else
        *out = model;
    return status;
}
