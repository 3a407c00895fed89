/* MNIST's IDX files, plain or gzipped: one of images and, beside it, one of labels. */
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "datasets/source.h"
#include "lib/core/api.h"
#include "lib/core/base.h"
#include "lib/core/gzip.h"
#include "lib/core/text.h"

enum { TYPE_U8 = 0x08, TYPE_I32 = 0x0c, TYPE_LAST = 0x0e, MAX_RANK = 4 };

typedef struct idx_array {
    px_mapping file;
    int type, rank;
    uint32_t sizes[MAX_RANK];
    const uint8_t *data;
} idx_array;

typedef struct idx_source {
    idx_array images, labels;
} idx_source;

static bool has_magic(px_bytes head) {
    return head.size >= 4 && px_load_be16(head.data) == 0 && head.data[2] >= TYPE_U8 &&
           head.data[2] <= TYPE_LAST && head.data[3] >= 1 && head.data[3] <= MAX_RANK;
}

static bool idx_matches(const char *path) {
    uint8_t head[4];
    return has_magic(px_bytes_of(head, px_peek_inflated(path, head, sizeof head)));
}

static px_status load_array(const char *path, idx_array *array, px_error *err) {
    PX_TRY(px_map_inflated(path, &array->file, err));
    px_bytes file = array->file.bytes;
    if (!has_magic(file)) return px_fail(err, PX_ECORRUPT, "%s: not an IDX file", path);
    array->type = file.data[2];
    array->rank = file.data[3];
    if (array->type != TYPE_U8 && !(array->type == TYPE_I32 && array->rank == 1))
        return px_fail(err, PX_EUNSUPPORTED, "%s: IDX type 0x%02x; pixels must be unsigned bytes",
                       path, array->type);
    size_t header = 4 + 4 * (size_t)array->rank, expected = array->type == TYPE_I32 ? 4 : 1;
    if (file.size < header) return px_fail(err, PX_ECORRUPT, "%s: cut off in its header", path);
    for (size_t i = 0; i < (size_t)array->rank; i++) {
        array->sizes[i] = px_load_be32(file.data + 4 + 4 * i);
        if (array->sizes[i] > INT_MAX || !px_multiply(expected, array->sizes[i], &expected))
            return px_fail(err, PX_ECORRUPT, "%s: its header has impossible sizes", path);
    }
    if (file.size - header != expected)
        return px_fail(err, PX_ECORRUPT, "%s: %s: its header promises %zu bytes, but it has %zu",
                       path, file.size - header < expected ? "cut off" : "damaged", expected,
                       file.size - header);
    array->data = file.data + header;
    return PX_OK;
}

/* train-images-idx3-ubyte goes with train-labels-idx1-ubyte, either of them perhaps gzipped.
 * `*out` is for free(), and NULL if there is no such file. */
static px_status find_labels(const char *path, char **out, px_error *err) {
    *out = NULL;
    const char *word = strstr(px_base_name(path), "images");
    if (!word) return PX_OK;
    const char *rest = word + strlen("images");
    int rest_size = (int)(strlen(rest) - (px_ends_with(rest, ".gz") ? 3 : 0));
    char *labels = px_format("%.*slabels%.*s.gz", (int)(word - path), path, rest_size, rest);
    if (!labels) return px_fail_memory(err);
    char *rank = strstr(labels + (word - path), "idx");
    if (rank && (rank[3] == '3' || rank[3] == '4')) rank[3] = '1';
    if (access(labels, F_OK) != 0) labels[strlen(labels) - 3] = 0;
    if (access(labels, F_OK) == 0)
        *out = labels;
    else
        free(labels);
    return PX_OK;
}

static px_status load_labels(idx_source *source, const char *path, px_error *err) {
    PX_TRY(load_array(path, &source->labels, err));
    if (source->labels.rank != 1 || source->labels.sizes[0] != source->images.sizes[0])
        return px_fail(err, PX_EMISMATCH, "%s: not one label for each of the %" PRIu32 " images",
                       path, source->images.sizes[0]);
    return PX_OK;
}

static px_status idx_open(void *state, const char *path, const px_dataset_options *options,
                          px_source_facts *facts, px_error *err) {
    idx_source *source = state;
    PX_TRY(load_array(path, &source->images, err));
    if (source->images.rank < 3)
        return px_fail(err, PX_EUNSUPPORTED,
                       "%s holds no images; give the images file, and its labels will be found",
                       path);
    if (source->images.rank == 3) source->images.sizes[3] = 1;
    if (!source->images.sizes[1] || !source->images.sizes[2] || !source->images.sizes[3])
        return px_fail(err, PX_ECORRUPT, "%s: its images have no pixels", path);
    facts->count = source->images.sizes[0];

    char *labels;
    PX_TRY(find_labels(path, &labels, err));
    if (!labels)
        px_report_warning(&options->observer,
                          "%s: no labels file lies beside it, so it has no labels", path);
    px_status status = labels ? load_labels(source, labels, err) : PX_OK;
    free(labels);
    return status;
}

static px_status idx_get(const void *state, uint64_t index, px_sample_memory *memory,
                         px_record *out, px_error *err) {
    (void)memory, (void)err;
    const idx_array *images = &((const idx_source *)state)->images;
    const idx_array *labels = &((const idx_source *)state)->labels;
    size_t size = (size_t)images->sizes[1] * images->sizes[2] * images->sizes[3];
    out->payload = (px_payload){
        .encoding = PX_ENCODING_INTERLEAVED,
        .bytes = px_bytes_of(images->data + index * size, size),
        .height = (int)images->sizes[1],
        .width = (int)images->sizes[2],
        .channels = (int)images->sizes[3],
    };
    out->has_label = labels->data != NULL;
    if (labels->data)
        out->label = labels->type == TYPE_U8 ? labels->data[index]
                                             : (int32_t)px_load_be32(labels->data + 4 * index);
    return PX_OK;
}

static void idx_close(void *state) {
    idx_source *source = state;
    px_unmap(&source->images.file);
    px_unmap(&source->labels.file);
}

const px_source_def px_source_idx = {
    .name = "idx",
    .state_size = sizeof(idx_source),
    .matches = idx_matches,
    .open = idx_open,
    .get = idx_get,
    .close = idx_close,
};
