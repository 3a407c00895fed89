/* From what the user typed to an open dataset. */
#include "datasets/sources/parts.h"
#include "datasets/sources/shards.h"
#include "datasets/sources/store.h"
#include "datasets/tables/labels.h"
#include "datasets/views.h"
#include "lib/core/api.h"
#include "lib/core/base.h"

extern const px_source_def px_source_labelled;

/* Opens each of `parts`, and joins them. `path` is for messages, and may be NULL. */
static px_status open_parts(const char *path, const char *const *parts, size_t count,
                            const px_dataset_options *given, px_dataset **out, px_error *err) {
    px_dataset_options options;
    *out = NULL;
    PX_TRY(px_take_options(&options, sizeof options, given, err));
    px_dataset **opened = calloc(count + 1, sizeof(px_dataset *));
    char *name = path ? strdup(path) : NULL;
    px_status status = opened && (name || !path) ? PX_OK : px_fail_memory(err);
    for (size_t i = 0; i < count && !status; i++)
        status = px_dataset_open(parts[i], &options, &opened[i], err);
    if (!status)
        status = px_dataset_join((const px_dataset *const *)opened, count, NULL, &options.observer,
                                 out, err);
    for (size_t i = 0; status && opened && i < count; i++) px_dataset_close(opened[i]);
    free(opened);
    if (!status) px_dataset_own_parts(*out);
    if (!status && name) {
        free((*out)->path);
        (*out)->path = name;
    } else {
        free(name);
    }
    return status;
}

/* A store's labels keep their type, which one who asks for another must hear. */
static void warn_if_other_type(const px_dataset *store, px_label_type type,
                               const px_observer *observer) {
    const px_summary held =
        store->facts.manifest ? store->facts.manifest->summary : (px_summary){0};
    const char *holds = NULL;
    if (type == PX_LABELS_FLOATS && !held.max_targets) holds = "no float labels";
    if (type == PX_LABELS_CLASS && held.multi_labelled) holds = "several classes for an image";
    if ((type == PX_LABELS_CLASS || type == PX_LABELS_CLASSES) && held.max_targets)
        holds = "float labels";
    if (holds)
        px_report_warning(observer,
                          "%s holds %s, and --label-type does not convert the labels of a packed "
                          "dataset; give --labels, or pack its source with that option",
                          store->path, holds);
}

static px_status open_found(const char *path, const px_classes *parts,
                            const px_dataset_options *options, px_dataset **out, px_error *err) {
    if (parts->count && !options->labels)
        return open_parts(path, (const char *const *)parts->names, parts->count, options, out, err);
    px_label_type type;
    PX_TRY(px_parse_label_type(options->label_type, &type, err));
    const px_source_def *source = &px_source_labelled;
    if (parts->count == 0) PX_TRY(px_source_for(path, &source, err));
    if (options->labels && !source->reads_labels) source = &px_source_labelled;
    PX_TRY(source == &px_source_store ? px_open_store(path, options, out, err)
                                      : px_dataset_open_as(source, path, options, out, err));
    if (source != &px_source_store && source != &px_source_shards) return PX_OK;
    if (type == PX_LABELS_NONE) return px_dataset_drop_labels(out, err);
    warn_if_other_type(*out, type, &options->observer);
    return PX_OK;
}

px_status px_dataset_open(const char *path, const px_dataset_options *given, px_dataset **out,
                          px_error *err) {
    px_dataset_options options;
    px_classes parts = {0};
    *out = NULL;
    PX_TRY(px_take_options(&options, sizeof options, given, err));
    px_status status = px_find_parts(path, &parts, err);
    if (!status) status = open_found(path, &parts, &options, out, err);
    px_classes_free(&parts);
    return status;
}

px_status px_dataset_open_all(const char *const *paths, size_t count,
                              const px_dataset_options *options, px_dataset **out, px_error *err) {
    if (count == 1) return px_dataset_open(paths[0], options, out, err);
    return open_parts(NULL, paths, count, options, out, err);
}
