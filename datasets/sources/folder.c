/* A folder of images: a class for each folder directly in it, or no labels if it is flat. */
#include <limits.h>
#include <stdio.h>
#include <strings.h>

#include "datasets/source.h"
#include "datasets/sources/tree.h"
#include "lib/codec/formats.h"
#include "lib/core/api.h"
#include "lib/core/base.h"
#include "lib/core/file.h"

typedef struct folder_entry {
    size_t name;        /* offset in `names` */
    size_t top_folders; /* how many had been entered; the last of them is its class */
} folder_entry;

typedef struct folder_source {
    char *root; /* ends in a slash */
    const px_limits *limits;
    px_buffer names;
    folder_entry *entries;
    size_t count, capacity;
    px_classes classes;
} folder_source;

static px_status add_class(void *user, const char *name, px_error *err) {
    return px_classes_add(&((folder_source *)user)->classes, px_bytes_of_text(name), err);
}

static px_status add_file(void *user, const char *name, px_error *err) {
    folder_source *source = user;
    if (!px_grow(&source->entries, &source->capacity, source->count + 1, sizeof *source->entries))
        return px_fail_memory(err);
    source->entries[source->count++] = (folder_entry){source->names.size, source->classes.count};
    px_buffer_append(&source->names, name, strlen(name) + 1);
    return px_buffer_check(&source->names, err);
}

static bool names_a_split(const char *name) {
    static const char *const splits[] = {"train",      "training", "val",    "valid",
                                         "validation", "test",     "testing"};
    for (size_t i = 0; i < PX_COUNT(splits); i++)
        if (strcasecmp(name, splits[i]) == 0) return true;
    return false;
}

/* "train" alone may be a class of vehicles; beside "val", or by itself, it is not. */
static px_status refuse_splits(const folder_source *source, px_error *err) {
    const char *first = NULL;
    size_t splits = 0;
    for (size_t i = 0; i < source->classes.count; i++) {
        if (!names_a_split(source->classes.names[i])) continue;
        if (splits++ == 0) first = source->classes.names[i];
    }
    if (splits == 0 || (splits == 1 && source->classes.count > 1)) return PX_OK;
    return px_fail(err, PX_EINVAL,
                   "%s holds splits, not classes; give each by itself, such as %s%s", source->root,
                   source->root, first);
}

static void warn_of_empty_classes(const folder_source *source, const px_observer *observer) {
    size_t entry = 0;
    for (size_t id = 0; id < source->classes.count; id++) {
        while (entry < source->count && source->entries[entry].top_folders <= id) entry++;
        if (entry == source->count || source->entries[entry].top_folders != id + 1)
            px_report_warning(observer, "%s%s: this class has no images, but keeps the id %zu",
                              source->root, source->classes.names[id], id);
    }
}

static px_status folder_open(void *state, const char *path, const px_dataset_options *options,
                             px_source_facts *facts, px_error *err) {
    folder_source *source = state;
    source->limits = &options->limits;
    source->root = px_format("%s%s", path, *px_base_name(path) ? "/" : "");
    if (!source->root) return px_fail_memory(err);
    px_tree_visitor visitor = {source, add_class, add_file};
    PX_TRY(px_walk_images(source->root, &visitor, &facts->ignored, err));
    if (source->count == 0) return PX_OK;
    if (source->entries[source->count - 1].top_folders == 0) px_classes_free(&source->classes);
    PX_TRY(refuse_splits(source, err));
    warn_of_empty_classes(source, &options->observer);
    facts->count = source->count;
    facts->classes = &source->classes;
    facts->root = source->root;
    return PX_OK;
}

static px_status folder_get(const void *state, uint64_t index, px_sample_memory *memory,
                            px_record *out, px_error *err) {
    const folder_source *source = state;
    const folder_entry *entry = &source->entries[index];
    const char *name = (const char *)source->names.data + entry->name;
    out->name = px_bytes_of_text(name);
    out->has_label = entry->top_folders > 0;
    out->label = (int64_t)entry->top_folders - 1;
    char path[2 * PATH_MAX]; /* what this would cut is too long to open anyway */
    snprintf(path, sizeof path, "%s%s", source->root, name);
    PX_TRY(px_read_image_file(path, source->limits, &memory->payload, &out->payload, err));
    if (!out->has_label && source->classes.count)
        return px_fail(err, PX_EUNSUPPORTED, "%s: it lies beside the class folders, not in one",
                       path);
    return PX_OK;
}

static void folder_close(void *state) {
    folder_source *source = state;
    free(source->root);
    px_buffer_free(&source->names);
    free(source->entries);
    px_classes_free(&source->classes);
}

const px_source_def px_source_folder = {
    .name = "folder",
    .state_size = sizeof(folder_source),
    .matches = px_is_folder,
    .open = folder_open,
    .get = folder_get,
    .close = folder_close,
};
