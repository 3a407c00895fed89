/* A TFRecord file of tf.train.Example messages that hold image files. */
#include <inttypes.h>

#include "datasets/sources/label_values.h"
#include "datasets/sources/offsets.h"
#include "datasets/sources/tfrecord_format.h"
#include "lib/codec/limits.h"
#include "lib/core/api.h"
#include "lib/core/base.h"
#include "lib/core/scanner.h"

enum { HEADER_SIZE = 12, FRAME_SIZE = 16 };

typedef enum role {
    IMAGE,
    LABEL,
    NAME,
    TEXT,
    TARGETS,
    ORIGINAL,
    CLASSES,
    VERSION,
    COUNT,
    ROLES
} role;

/* The names that a feature goes by, the likeliest first. */
static const char *const usual_names[ROLES][7] = {
    [IMAGE] = {"image/encoded", "image", "image_raw", "img_raw", "img", "encoded"},
    [LABEL] = {"image/class/label", "label", "labels", "image/label", "class", "target"},
    [NAME] = {"image/filename", "file_name", "filename", "image_name"},
    [TEXT] = {"image/class/text"},
    [TARGETS] = {PX_FEATURE_TARGETS},
    [ORIGINAL] = {PX_FEATURE_ORIGINAL},
    [CLASSES] = {PX_FEATURE_CLASSES},
    [VERSION] = {PX_FEATURE_VERSION},
    [COUNT] = {PX_FEATURE_COUNT},
};

typedef struct feature {
    uint64_t kind; /* 0 if it is absent */
    px_bytes list;
    size_t rank; /* of its name */
} feature;

typedef struct tfrecord_source {
    px_input input;
    const px_limits *limits;
    px_label_type label_type;
    char *chosen[2]; /* the user's names for IMAGE and LABEL */
    px_offsets offsets;
    px_classes classes;
} tfrecord_source;

static bool has_sound_header(const uint8_t *record) {
    return px_tfrecord_checksum(px_bytes_of(record, 8)) == px_load_le32(record + 8);
}

static bool tfrecord_matches(const char *path) {
    uint8_t head[HEADER_SIZE];
    return px_peek_input(path, head, sizeof head) == sizeof head && has_sound_header(head);
}

static size_t measure(px_bytes file, uint64_t offset, const char **fault) {
    *fault = "it is cut off";
    if (file.size - offset < FRAME_SIZE) return 0;
    if (!has_sound_header(file.data + offset)) {
        *fault = "its header is damaged";
        return 0;
    }
    const uint64_t size = px_load_le64(file.data + offset);
    return size <= file.size - offset - FRAME_SIZE ? size + FRAME_SIZE : 0;
}

static size_t rank_of(const tfrecord_source *source, role wanted, px_bytes name) {
    if (wanted <= LABEL && source->chosen[wanted])
        return px_bytes_equal(name, px_bytes_of_text(source->chosen[wanted])) ? 0 : SIZE_MAX;
    for (size_t i = 0; usual_names[wanted][i]; i++)
        if (px_bytes_equal(name, px_bytes_of_text(usual_names[wanted][i]))) return i;
    return SIZE_MAX;
}

static bool read_entry(const tfrecord_source *source, px_bytes entry, feature *features) {
    px_bytes name = {0};
    px_field field, list = {0};
    while (px_take_field(&entry, &field)) {
        if (field.tag == PX_ENTRY_NAME) name = field.bytes;
        if (field.tag == PX_ENTRY_FEATURE && field.bytes.size &&
            !px_take_field(&field.bytes, &list))
            return false;
    }
    for (role i = 0; i < ROLES && list.bytes.size; i++) {
        const size_t rank = rank_of(source, i, name);
        if (rank != SIZE_MAX && (!features[i].kind || rank <= features[i].rank))
            features[i] = (feature){list.tag, list.bytes, rank};
    }
    return entry.size == 0;
}

static bool read_example(const tfrecord_source *source, px_bytes message, feature *features) {
    for (px_field field, entry; px_take_field(&message, &field);) {
        if (field.tag != PX_EXAMPLE_FEATURES) continue;
        while (px_take_field(&field.bytes, &entry))
            if (entry.tag == PX_FEATURES_ENTRY && !read_entry(source, entry.bytes, features))
                return false;
        if (field.bytes.size) return false;
    }
    return message.size == 0;
}

/* After a wrong checksum, `features` still has what could be read, as a hint. */
static px_status read_features(const tfrecord_source *source, uint64_t index, feature *features,
                               px_error *err) {
    const px_bytes file = source->input.file.bytes;
    const uint64_t offset = source->offsets.items[index];
    const char *fault;
    const size_t size = measure(file, offset, &fault);
    if (!size) return px_fail(err, PX_ECORRUPT, "%s, at byte %" PRIu64, fault, offset);
    const px_bytes message = px_bytes_of(file.data + offset + HEADER_SIZE, size - FRAME_SIZE);
    const bool well_formed = read_example(source, message, features);
    PX_TRY(px_check_size_limit(source->limits, message.size, err));
    if (px_tfrecord_checksum(message) != px_load_le32(message.data + message.size))
        return px_fail(err, PX_ECORRUPT, "damaged: its checksum does not match");
    return well_formed ? PX_OK : px_fail(err, PX_EUNSUPPORTED, "not a tf.train.Example");
}

/* Takes the next string off a feature. */
static bool take_text(feature *from, px_bytes *out) {
    px_field field;
    if (from->kind != PX_FEATURE_BYTES || !px_take_field(&from->list, &field)) return false;
    *out = field.bytes;
    return true;
}

/* Packed or not, a field's bytes are a run of values. */
static px_status append_numbers(feature from, bool as_floats, px_buffer *out, px_error *err) {
    px_buffer_clear(out);
    for (px_field field; px_take_field(&from.list, &field);) {
        if (from.kind == PX_FEATURE_FLOATS) {
            px_buffer_append(out, field.bytes.data,
                             field.bytes.size / sizeof(float) * sizeof(float));
            continue;
        }
        for (uint64_t bits; px_take_varint(&field.bytes, &bits);) {
            const int64_t value = (int64_t)bits;
            if (as_floats)
                px_buffer_append(out, &(float){(float)value}, sizeof(float));
            else if (value == (int32_t)value)
                px_buffer_append(out, &(int32_t){(int32_t)value}, sizeof(int32_t));
            else
                return px_fail(err, PX_ELIMIT, "its label %" PRId64 " is too large", value);
        }
    }
    return px_buffer_check(out, err);
}

static px_status read_labels(const tfrecord_source *source, feature *features,
                             px_sample_memory *memory, px_record *out, px_error *err) {
    const feature label = features[LABEL];
    if (label.kind == PX_FEATURE_BYTES)
        return px_fail(err, PX_EUNSUPPORTED,
                       "its label is text; name a feature of numbers with --label-column");
    const bool floats =
        label.kind == PX_FEATURE_FLOATS ||
        (label.kind && source->label_type == PX_LABELS_FLOATS && !features[TARGETS].kind);
    PX_TRY(append_numbers(floats ? label : features[TARGETS], true, &memory->targets, err));
    out->targets = px_buffer_bytes(&memory->targets);
    if (floats) return PX_OK;
    PX_TRY(append_numbers(label, false, &memory->labels, err));
    out->has_label = memory->labels.size > 0;
    if (!out->has_label) return PX_OK;
    out->label = (int32_t)px_load_le32(memory->labels.data);
    if (memory->labels.size > sizeof(int32_t)) out->labels = px_buffer_bytes(&memory->labels);
    px_bytes text; /* it differs if files with other classes were joined end to end */
    if ((uint64_t)out->label < source->classes.count && take_text(&features[TEXT], &text) &&
        !px_bytes_equal(text, px_bytes_of_text(source->classes.names[out->label])))
        return px_fail(err, PX_ECORRUPT, "its label is that of '%s', but its class is '%.*s'",
                       source->classes.names[out->label], PX_WORD(text));
    return PX_OK;
}

static px_status read_sample(const tfrecord_source *source, uint64_t index,
                             px_sample_memory *memory, px_record *out, px_error *err) {
    feature features[ROLES] = {0};
    px_status status = read_features(source, index, features, err);
    take_text(&features[NAME], &out->name);
    if (status) return status;
    take_text(&features[ORIGINAL], &out->original);
    if (!take_text(&features[IMAGE], &out->payload.bytes))
        return px_fail(err, PX_EUNSUPPORTED,
                       "it has no feature '%s'; name the one with the image with --path-column",
                       source->chosen[IMAGE] ? source->chosen[IMAGE] : usual_names[IMAGE][0]);
    if (source->label_type == PX_LABELS_NONE) return PX_OK;
    PX_TRY(read_labels(source, features, memory, out, err));
    return px_convert_label(source->label_type, memory, out, err);
}

static px_status read_first(tfrecord_source *source, const px_observer *observer, px_error *err) {
    const char *path = source->input.path;
    feature features[ROLES] = {0};
    px_field version;
    if (read_features(source, 0, features, NULL)) return PX_OK; /* it will be a bad sample */
    const bool ours = px_take_field(&features[VERSION].list, &version);
    if (ours && !px_bytes_equal(version.bytes, px_bytes_of(&(uint8_t){PX_TFRECORD_VERSION}, 1)))
        return px_fail(err, PX_EUNSUPPORTED, "%s: a later release of Pixmill wrote it", path);
    if (source->label_type == PX_LABELS_NONE) return PX_OK;
    if (!features[LABEL].kind && source->chosen[LABEL])
        return px_fail(err, PX_EINVAL, "%s has no feature '%s'", path, source->chosen[LABEL]);
    if (!features[LABEL].kind && !ours)
        px_report_warning(observer, "%s: no labels were found; --label-column names their feature",
                          path);
    if (source->label_type == PX_LABELS_FLOATS || source->chosen[LABEL]) return PX_OK;
    for (px_bytes name; take_text(&features[CLASSES], &name);)
        PX_TRY(px_classes_add(&source->classes, name, err));
    return PX_OK;
}

static px_status check_last(tfrecord_source *source, px_error *err) {
    feature features[ROLES] = {0};
    if (read_features(source, source->offsets.count - 1, features, NULL) ||
        !features[VERSION].kind || features[COUNT].kind)
        return PX_OK;
    PX_TRY(px_input_damaged(&source->input, err, "it is cut off after %zu records",
                            source->offsets.count));
    return px_offsets_add(&source->offsets, source->input.file.bytes.size, err);
}

static px_status tfrecord_open(void *state, const char *path, const px_dataset_options *options,
                               px_source_facts *facts, px_error *err) {
    tfrecord_source *source = state;
    source->limits = &options->limits;
    PX_TRY(px_parse_label_type(options->label_type, &source->label_type, err));
    const char *chosen[] = {[IMAGE] = options->path_column, [LABEL] = options->label_columns};
    for (size_t i = 0; i < PX_COUNT(chosen); i++)
        if (chosen[i] && !(source->chosen[i] = strdup(chosen[i]))) return px_fail_memory(err);
    PX_TRY(px_input_open(&source->input, path, options, err));
    PX_TRY(px_offsets_scan(&source->offsets, &source->input, measure, 1, err));
    if (source->offsets.count == 0) return PX_OK;
    PX_TRY(read_first(source, &options->observer, err));
    PX_TRY(check_last(source, err));
    facts->count = source->offsets.count;
    facts->classes = &source->classes;
    facts->heeds = PX_HEEDS_COLUMNS;
    facts->damage = px_input_damage(&source->input);
    return PX_OK;
}

static px_status tfrecord_get(const void *state, uint64_t index, px_sample_memory *memory,
                              px_record *out, px_error *err) {
    const tfrecord_source *source = state;
    px_status status = read_sample(source, index, memory, out, err);
    return status ? px_fail_in_record(err, status, source->input.path, index, out->name) : PX_OK;
}

static void tfrecord_close(void *state) {
    tfrecord_source *source = state;
    px_input_close(&source->input);
    for (size_t i = 0; i < PX_COUNT(source->chosen); i++) free(source->chosen[i]);
    free(source->offsets.items);
    px_classes_free(&source->classes);
}

const px_source_def px_source_tfrecord = {
    .name = "tfrecord",
    .state_size = sizeof(tfrecord_source),
    .matches = tfrecord_matches,
    .open = tfrecord_open,
    .get = tfrecord_get,
    .close = tfrecord_close,
};
