#include "train/loop/classes.h"

#include <inttypes.h>
#include <jansson.h>

#include "lib/core/base.h"
#include "lib/core/file.h"

static px_status count_classes(const px_dataset *dataset, const px_summary *summary, size_t *out,
                               px_error *err) {
    const char *path = px_dataset_path(dataset);
    if (summary->multi_labelled)
        return px_fail(
            err, PX_EUNSUPPORTED,
            "%s: %" PRIu64
            " of its samples have several classes, and a model learns one class for each",
            path, summary->multi_labelled);
    if (summary->max_targets && summary->labelled < summary->count)
        return px_fail(err, PX_EUNSUPPORTED,
                       "%s: its labels are floats, and a model learns one class for each sample",
                       path);
    if (summary->labelled == 0 && px_dataset_holds_numbers(dataset))
        return px_fail(err, PX_EMISMATCH, "%s has no labels; name their column with --label-column",
                       path);
    if (summary->labelled == 0)
        return px_fail(err, PX_EMISMATCH, "%s has no labels; put each class in a folder of its own",
                       path);
    if (summary->labelled < summary->count)
        return px_fail(err, PX_EMISMATCH,
                       "%s: %" PRIu64 " of its %" PRIu64 " samples have no label", path,
                       summary->count - summary->labelled, summary->count);
    size_t named = px_dataset_class_count(dataset);
    if (named > PX_MAX_MODEL_CLASSES)
        return px_fail(err, PX_ELIMIT, "%s has %zu classes, and a model may have %d", path, named,
                       PX_MAX_MODEL_CLASSES);
    int64_t end = named ? (int64_t)named : PX_MAX_MODEL_CLASSES;
    if (summary->min_label < 0 || summary->max_label >= end)
        return px_fail(err, PX_EMISMATCH,
                       "%s has the label %" PRId64 ", but labels must be 0 to %" PRId64, path,
                       summary->min_label < 0 ? summary->min_label : summary->max_label, end - 1);
    *out = named ? named : (size_t)summary->max_label + 1;
    return PX_OK;
}

px_status px_model_classes_of(const px_dataset *dataset, const px_summary *summary,
                              px_model_classes *out, px_error *err) {
    size_t count;
    *out = (px_model_classes){0};
    PX_TRY(count_classes(dataset, summary, &count, err));
    if (!(out->names = calloc(count, sizeof *out->names))) return px_fail_memory(err);
    for (; out->count < count; out->count++) {
        const char *name = px_dataset_class_name(dataset, (int64_t)out->count);
        out->names[out->count] = name ? strdup(name) : px_format("%zu", out->count);
        if (!out->names[out->count]) return px_fail_memory(err);
    }
    return PX_OK;
}

void px_model_classes_free(px_model_classes *classes) {
    for (size_t i = 0; i < classes->count; i++) free(classes->names[i]);
    free(classes->names);
    *classes = (px_model_classes){0};
}

static px_status match(const px_model_classes *model, const px_model_classes *own,
                       px_label_map *map, px_error *err) {
    json_t *labels = json_object(); /* as a hash table */
    bool failed = !(map->targets = calloc(own->count + 1, sizeof *map->targets));
    for (size_t i = 0; !failed && i < model->count; i++)
        failed = json_object_set_new_nocheck(labels, model->names[i], json_integer((json_int_t)i));
    for (; !failed && map->count < own->count; map->count++) {
        const json_t *label = json_object_get(labels, own->names[map->count]);
        map->targets[map->count] = label ? json_integer_value(label) : -1;
    }
    json_decref(labels);
    return failed ? px_fail_memory(err) : PX_OK;
}

px_status px_label_map_new(const px_model_classes *model, const px_dataset *dataset,
                           const px_summary *summary, px_label_map *out, px_error *err) {
    *out = (px_label_map){.dataset = dataset};
    px_model_classes own;
    px_status status = px_model_classes_of(dataset, summary, &own, err);
    if (!status) status = match(model, &own, out, err);
    /* Of plain integers, only the lowest and the highest are known to occur. */
    bool named = px_dataset_class_count(dataset) > 0;
    for (int64_t label = summary->min_label; !status && label <= summary->max_label; label++) {
        if (out->targets[label] >= 0) continue;
        if (named || label == summary->min_label || label == summary->max_label)
            status =
                px_fail(err, PX_EMISMATCH,
                        "%s has the %s '%s', which is not one of the model's %zu classes ('%s' "
                        "to '%s'); classes are matched by name",
                        px_dataset_path(dataset), named ? "class" : "plain label", own.names[label],
                        model->count, model->names[0], model->names[model->count - 1]);
    }
    px_model_classes_free(&own);
    return status;
}

px_status px_label_map_get(const px_label_map *map, const px_batch *batch, int sample, int64_t *out,
                           px_error *err) {
    int64_t label = batch->labels[sample];
    *out = (uint64_t)label < map->count ? map->targets[label] : -1;
    if (*out >= 0) return PX_OK;
    return px_fail(err, PX_EMISMATCH,
                   "%s: record %" PRIu64 " has the label %" PRId64
                   ", which is not one of the model's classes",
                   px_dataset_path(map->dataset), batch->indices[sample], label);
}
