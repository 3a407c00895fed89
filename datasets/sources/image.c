#include "datasets/sources/image.h"

#include "lib/codec/formats.h"
#include "lib/core/base.h"
#include "lib/core/file.h"

typedef struct image_source {
    const char *path;
    char *folder;
    const px_limits *limits;
} image_source;

static bool image_matches(const char *path) {
    return px_has_image_extension(path) || px_file_looks_like_image(path);
}

static px_status image_open(void *state, const char *path, const px_dataset_options *options,
                            px_source_facts *facts, px_error *err) {
    image_source *source = state;
    source->path = path;
    source->limits = &options->limits;
    facts->root = source->folder = strndup(path, (size_t)(px_base_name(path) - path));
    facts->count = 1;
    return source->folder ? PX_OK : px_fail_memory(err);
}

static px_status image_get(const void *state, uint64_t index, px_sample_memory *memory,
                           px_record *out, px_error *err) {
    (void)index;
    const image_source *source = state;
    out->name = px_bytes_of_text(px_base_name(source->path));
    return px_read_image_file(source->path, source->limits, &memory->payload, &out->payload, err);
}

static void image_close(void *state) {
    free(((image_source *)state)->folder);
}

const px_source_def px_source_image = {
    .name = "image",
    .state_size = sizeof(image_source),
    .matches = image_matches,
    .open = image_open,
    .get = image_get,
    .close = image_close,
};
