/* Class folders, as torchvision's ImageFolder reads them. */
#include <inttypes.h>

#include "datasets/sink.h"
#include "datasets/writing/file_tree.h"
#include "lib/codec/formats.h"
#include "lib/core/base.h"

typedef struct folder_sink {
    px_file_tree tree;
    const px_classes *classes;
    px_buffer name;
} folder_sink;

/* One folder, whatever the class is called. */
static void append_class_folder(folder_sink *sink, int64_t label) {
    px_buffer *name = &sink->name;
    if (label >= 0 && (uint64_t)label < sink->classes->count)
        px_buffer_printf(name, "%s", sink->classes->names[label]);
    else
        px_buffer_printf(name, "%" PRId64, label);
    for (size_t i = 0; i < name->size; i++)
        if (name->data[i] == '/' || (i == 0 && name->data[i] == '.')) name->data[i] = '_';
    px_buffer_append(name, "/", 1);
}

static px_status folder_open(void *state, const char *path, const px_classes *classes,
                             px_error *err) {
    folder_sink *sink = state;
    sink->classes = classes;
    PX_TRY(px_file_tree_create(&sink->tree, path, err));
    for (size_t id = 0; id < classes->count; id++) { /* an empty class keeps its id */
        px_buffer_clear(&sink->name);
        append_class_folder(sink, (int64_t)id);
        PX_TRY(px_buffer_check(&sink->name, err));
        PX_TRY(px_file_tree_add_folder(&sink->tree,
                                       px_bytes_of(sink->name.data, sink->name.size - 1), err));
    }
    return PX_OK;
}

static px_status folder_add(void *state, const px_record *record, uint64_t position,
                            px_error *err) {
    folder_sink *sink = state;
    px_buffer *name = &sink->name;
    if (record->labels.size || record->targets.size ||
        (!record->has_label && sink->classes->count)) {
        px_error_set(err, PX_EMISMATCH, "class folders need exactly one class for each image");
        return px_fail_in_record(err, PX_EMISMATCH, sink->tree.folder, position, record->name);
    }
    px_buffer_clear(name);
    if (record->has_label) append_class_folder(sink, record->label);
    if (px_bytes_start_with(record->name, name->data, name->size)) px_buffer_clear(name);
    size_t start = name->size;
    px_buffer_append(name, record->name.data, record->name.size);
    for (size_t i = start; !record->has_label && i < name->size; i++)
        if (name->data[i] == '/') name->data[i] = '_'; /* a folder would pass for a class */
    if (!px_extension_fits(px_buffer_text(name), record->payload.bytes))
        px_append_extension(name, &record->payload);
    PX_TRY(px_buffer_check(name, err));
    return px_file_tree_add(&sink->tree, px_buffer_bytes(name), position, record->payload.bytes,
                            err);
}

static px_status folder_finish(void *state, px_error *err) {
    return px_file_tree_finish(&((folder_sink *)state)->tree, err);
}

static void folder_close(void *state) {
    folder_sink *sink = state;
    px_file_tree_close(&sink->tree);
    px_buffer_free(&sink->name);
}

const px_sink_def px_sink_folder = {
    .name = "folder",
    .state_size = sizeof(folder_sink),
    .open = folder_open,
    .add = folder_add,
    .finish = folder_finish,
    .close = folder_close,
};
