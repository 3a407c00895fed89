/* From what the user typed to an open dataset. */
#include "datasets/sources/parts.h"
#include "datasets/sources/store.h"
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

/* A store's labels are as they were written, which one who asks for a regression must hear. */
static void warn_if_not_floats(const px_dataset *dataset, const px_dataset_options *options) {
    const px_source_facts *facts = &dataset->facts;
    if (facts->records && options->label_type && strcmp(options->label_type, "floats") == 0 &&
        !(facts->manifest && facts->manifest->summary.max_targets))
        px_report_warning(&options->observer,
                          "%s holds no float labels, and --label-type does not change those of a "
                          "packed dataset; give --labels, or pack its source with that option",
                          dataset->path);
}

static px_status open_found(const char *path, const px_classes *parts,
                            const px_dataset_options *options, px_dataset **out, px_error *err) {
    if (parts->count && !options->labels)
        return open_parts(path, (const char *const *)parts->names, parts->count, options, out, err);
    const px_source_def *source = &px_source_labelled;
    if (parts->count == 0) PX_TRY(px_source_for(path, &source, err));
    if (options->labels && !source->reads_labels) source = &px_source_labelled;
    PX_TRY(source == &px_source_store ? px_open_store(path, options, out, err)
                                      : px_dataset_open_as(source, path, options, out, err));
    if (source != &px_source_labelled) warn_if_not_floats(*out, options);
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
