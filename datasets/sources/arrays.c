/* An IDX or .npy file of images or of numbers and, beside it, one of labels. */
#include <ctype.h>
#include <limits.h>
#include <unistd.h>

#include "datasets/sources/array_file.h"
#include "datasets/tables/labels.h"
#include "lib/codec/limits.h"
#include "lib/core/api.h"
#include "lib/core/base.h"
#include "lib/core/text.h"

typedef struct arrays_source {
    px_array_file samples, labels;
    px_payload shape; /* what all samples have in common */
    bool channels_last;
    px_label_type label_type;
    const px_limits *limits;
} arrays_source;

static bool could_be_channels(size_t size) {
    return size == 1 || size == 3 || size == 4;
}

static px_status settle_layout(arrays_source *source, px_error *err) {
    const px_array_file *array = &source->samples;
    const size_t *sizes = array->sizes;
    const bool floats = array->kind == 'f';
    if (array->rank == 1 || (array->rank == 2 && !floats))
        return px_fail(err, PX_EUNSUPPORTED,
                       "it holds no images, which need 3 or 4 axes; give the images file, and its "
                       "labels will be found");
    if (!floats && (array->kind != 'u' || array->item_size != 1))
        return px_fail(err, PX_EUNSUPPORTED, "pixels must be unsigned bytes, and numbers floats");
    if (array->is_npy && !floats && array->rank == 3 && sizes[2] == 3)
        return px_fail(err, PX_EUNSUPPORTED, "it seems to be one image; put an axis before it");
    const bool first = array->rank == 4 && array->is_npy && could_be_channels(sizes[1]);
    const bool last = array->rank == 4 && (!array->is_npy || could_be_channels(sizes[3]));
    if (array->rank == 4 && !floats && first == last && sizes[1] * sizes[3] != 1)
        return px_fail(err, PX_EUNSUPPORTED,
                       first ? "its second and its last axis could both be the channels"
                             : "either its second or its last axis must be the 1, 3 or 4 channels");
    source->channels_last = last && !first;
    size_t chw[3] = {sizes[1], sizes[2], sizes[3]};
    if (array->rank == 2) chw[1] = chw[2] = 1;
    if (array->rank == 3 || source->channels_last)
        chw[0] = array->rank == 3 ? 1 : sizes[3], chw[1] = sizes[1], chw[2] = sizes[2];
    px_payload *shape = &source->shape;
    *shape = (px_payload){.channels = (int)chw[0], .height = (int)chw[1], .width = (int)chw[2]};
    shape->encoding = floats  ? PX_ENCODING_FLOATS
                      : first ? PX_ENCODING_PLANES
                              : PX_ENCODING_INTERLEAVED;
    shape->swap_red_blue = shape->encoding == PX_ENCODING_PLANES && shape->channels > 1;
    return PX_OK;
}

/* The first place where `word` stands in `name` with no letter next to it. */
static const char *find_word(const char *name, const char *word) {
    for (const char *at = name; (at = strstr(at, word)); at++)
        if ((at == name || !isalpha((uint8_t)at[-1])) && !isalpha((uint8_t)at[strlen(word)]))
            return at;
    return NULL;
}

/* Leaves in `out` the path with `size` bytes at `at` replaced, and tells if that file exists.
 * Either file may be gzipped. */
static bool try_replacing(const char *path, const char *at, size_t size, const char *with,
                          px_buffer *out) {
    px_buffer_clear(out);
    px_buffer_printf(out, "%.*s%s%s", (int)(at - path), path, with, at + size);
    if (!px_ends_with(path, ".gz")) px_buffer_printf(out, ".gz");
    if (out->failed) return false;
    char *rank = (char *)strstr(px_base_name(px_buffer_text(out)), "idx");
    if (rank && (rank[3] == '3' || rank[3] == '4')) rank[3] = '1';
    if (access(px_buffer_text(out), F_OK) == 0) return true;
    out->size -= strlen(".gz");
    return access(px_buffer_text(out), F_OK) == 0;
}

/* train-images-idx3-ubyte goes with train-labels-idx1-ubyte, and x_test.npy with y_test.npy. */
static bool find_labels(const char *path, px_buffer *out) {
    static const char *const pairs[][2] = {
        {"images", "labels"},
        {"image", "label"},
        {"imgs", "labels"},
        {"data", "labels"},
        {"features", "labels"},
        {"data", "targets"},
        {"x", "y"},
        {"X", "y"},
        {"X", "Y"},
    };
    const char *name = px_base_name(path), *at;
    for (size_t i = 0; i < PX_COUNT(pairs); i++)
        if ((at = find_word(name, pairs[i][0])) &&
            try_replacing(path, at, strlen(pairs[i][0]), pairs[i][1], out))
            return true;
    return (at = strstr(name, ".npy")) && try_replacing(path, at, 0, "_labels", out);
}

static px_status load_labels(arrays_source *source, const char *path,
                             const px_dataset_options *options, px_error *err) {
    px_array_file *labels = &source->labels;
    PX_TRY(px_array_file_open(labels, path, options, err));
    if (labels->rank > 2 || labels->sizes[0] != source->samples.sizes[0])
        return px_fail(err, PX_EMISMATCH, "%s: not one label for each of the %zu images", path,
                       source->samples.sizes[0]);
    if (source->label_type != PX_LABELS_AUTO) return PX_OK;
    bool classes = labels->row_items == 1;
    for (size_t row = 0; classes && labels->kind == 'f' && row < labels->whole_rows; row++)
        classes = px_is_class_id(px_array_value(labels, row, 0));
    source->label_type = classes ? PX_LABELS_CLASS : PX_LABELS_FLOATS;
    return PX_OK;
}

static px_status open_labels(arrays_source *source, const char *path,
                             const px_dataset_options *options, px_error *err) {
    if (options->labels) return load_labels(source, options->labels, options, err);
    px_buffer found = {0};
    px_status status = find_labels(path, &found)
                           ? load_labels(source, px_buffer_text(&found), options, err)
                           : px_buffer_check(&found, err);
    px_buffer_free(&found);
    if (!status && !source->labels.data)
        px_report_warning(
            &options->observer,
            "%s: no labels file lies beside it, so it has no labels; --labels names one", path);
    return status;
}

static px_status arrays_open(void *state, const char *path, const px_dataset_options *options,
                             px_source_facts *facts, px_error *err) {
    arrays_source *source = state;
    source->limits = &options->limits;
    PX_TRY(px_parse_label_type(options->label_type, &source->label_type, err));
    PX_TRY(px_array_file_open(&source->samples, path, options, err));
    px_status status = settle_layout(source, err);
    if (status) return px_fail_within(err, status, "%s", path);
    if (source->samples.kind != 'f') {
        facts->heeds = PX_HEEDS_CHANNEL_ORDER;
        source->shape.swap_red_blue ^=
            options->channel_order == PX_BGR && source->shape.channels > 1;
    }
    if (source->label_type != PX_LABELS_NONE) PX_TRY(open_labels(source, path, options, err));
    facts->format = source->samples.is_npy ? "npy" : "idx";
    facts->count = source->samples.rows;
    facts->damage = px_input_damage(&source->samples.input);
    if (!facts->damage) facts->damage = px_input_damage(&source->labels.input);
    return PX_OK;
}

/* A row as float32, with the `interleaved` channels that it has taken apart into planes. */
static px_status read_floats(const px_array_file *array, size_t row, size_t interleaved,
                             px_buffer *memory, px_bytes *out, px_error *err) {
    float *values = (float *)px_buffer_reset(memory, array->row_items * sizeof(float));
    if (!values) return px_fail_memory(err);
    for (size_t channel = 0; channel < interleaved; channel++)
        for (size_t i = channel; i < array->row_items; i += interleaved)
            *values++ = (float)px_array_value(array, row, i);
    *out = px_buffer_bytes(memory);
    return PX_OK;
}

/* One number is a class id; of several, each 1 marks a class. */
static px_status read_classes(const px_array_file *labels, size_t row, px_buffer *memory,
                              px_record *out, px_error *err) {
    const bool marks = labels->row_items > 1;
    px_buffer_clear(memory);
    for (size_t i = 0; i < labels->row_items; i++) {
        const double value = px_array_value(labels, row, i);
        if (marks ? value != 0 && value != 1 : !px_is_class_id(value))
            return px_fail(err, PX_EUNSUPPORTED, "its label %g is %s", value,
                           marks ? "neither 0 nor 1" : "no class id");
        if (!marks || value == 1)
            px_buffer_append(memory, &(int32_t){marks ? (int32_t)i : (int32_t)value},
                             sizeof(int32_t));
    }
    out->has_label = memory->size > 0;
    if (out->has_label) out->label = (int32_t)px_load_le32(memory->data);
    if (memory->size > sizeof(int32_t)) out->labels = px_buffer_bytes(memory);
    return px_buffer_check(memory, err);
}

static px_status read_sample(const arrays_source *source, size_t row, px_sample_memory *memory,
                             px_record *out, px_error *err) {
    const px_array_file *samples = &source->samples, *labels = &source->labels;
    if (row >= samples->whole_rows) return px_fail(err, PX_ECORRUPT, "it is cut off");
    if (labels->data && row >= labels->whole_rows)
        return px_fail(err, PX_ECORRUPT, "its label is cut off from %s", labels->input.path);
    const size_t size = samples->row_items * samples->item_size;
    PX_TRY(px_check_size_limit(source->limits, size, err));
    out->payload = source->shape;
    out->payload.bytes = px_bytes_of(samples->data + row * size, size);
    if (samples->kind == 'f')
        PX_TRY(read_floats(samples, row, source->channels_last ? samples->sizes[3] : 1,
                           &memory->payload, &out->payload.bytes, err));
    if (!labels->data) return PX_OK;
    if (source->label_type == PX_LABELS_FLOATS)
        return read_floats(labels, row, 1, &memory->targets, &out->targets, err);
    return read_classes(labels, row, &memory->labels, out, err);
}

static px_status arrays_get(const void *state, uint64_t index, px_sample_memory *memory,
                            px_record *out, px_error *err) {
    const arrays_source *source = state;
    px_status status = read_sample(source, index, memory, out, err);
    if (!status) return PX_OK;
    return px_fail_in_record(err, status, source->samples.input.path, index, out->name);
}

static void arrays_close(void *state) {
    arrays_source *source = state;
    px_input_close(&source->samples.input);
    px_input_close(&source->labels.input);
}

const px_source_def px_source_arrays = {
    .name = "arrays",
    .state_size = sizeof(arrays_source),
    .matches = px_is_array_file,
    .reads_labels = px_is_array_file,
    .open = arrays_open,
    .get = arrays_get,
    .close = arrays_close,
};
