#include "datasets/sources/webdataset.h"

#include <strings.h>

#include "datasets/sources/label_values.h"
#include "datasets/sources/tree.h"
#include "datasets/sources/webdataset_json.h"
#include "lib/codec/formats.h"
#include "lib/core/api.h"
#include "lib/core/base.h"
#include "lib/core/scanner.h"
#include "lib/core/text.h"

/* From a sample's first member to past its last. A lost stretch is a run by itself. */
typedef struct px_member_run {
    size_t start, end;
    size_t parts;
} member_run;

/* What follows the key and its dot. NULL if the member is no part of any sample. */
static const char *extension_of(const px_member *member) {
    if (member->kind == PX_MEMBER_FOLDER) return NULL;
    for (px_bytes rest = px_bytes_of_text(member->name); rest.size;)
        if (px_is_clutter(px_take_until(&rest, '/'))) return NULL;
    const size_t top = strcspn(member->name, "/");
    if (top >= 4 && !strncmp(member->name, "__", 2) && !strncmp(member->name + top - 2, "__", 2))
        return NULL;
    const char *dot = strchr(px_base_name(member->name), '.');
    return dot ? dot + 1 : NULL;
}

static px_status find_runs(px_webdataset *self, uint64_t *ignored, px_error *err) {
    px_bytes last_key = {0};
    for (size_t i = 0; i < self->archive->count; i++) {
        const px_member *member = &self->archive->members[i];
        const char *extension = extension_of(member);
        if (!extension && member->kind != PX_MEMBER_LOST) {
            *ignored += member->kind != PX_MEMBER_FOLDER;
            continue;
        }
        px_bytes key =
            px_bytes_of(member->name, extension ? (size_t)(extension - member->name) : 0);
        if (key.size == 0 || !px_bytes_equal(key, last_key)) {
            if (!px_grow(&self->runs, &self->capacity, self->count + 1, sizeof *self->runs))
                return px_fail_memory(err);
            self->runs[self->count++] = (member_run){.start = i};
        }
        self->runs[self->count - 1].end = i + 1;
        self->runs[self->count - 1].parts += key.size > 0;
        last_key = key;
    }
    return PX_OK;
}

static bool is_lost(const px_webdataset *self, size_t index) {
    return index < self->count && self->runs[index].parts == 0;
}

static bool borders_a_loss(const px_webdataset *self, size_t index) {
    return is_lost(self, index - 1) || is_lost(self, index + 1);
}

/* The first member with this extension; `*count` is how many there are. */
static const px_member *find_part(const px_webdataset *self, const member_run *run,
                                  const char *wanted, size_t *count) {
    const px_member *found = NULL;
    *count = 0;
    for (size_t i = run->start; i < run->end; i++) {
        const char *extension = extension_of(&self->archive->members[i]);
        if (extension && strcasecmp(extension, wanted) == 0 && (*count)++ == 0)
            found = &self->archive->members[i];
    }
    return found;
}

/* KEY.jpg goes before KEY.mask.png; `*count` is how many are as likely. */
static const px_member *find_image(const px_webdataset *self, const member_run *run,
                                   size_t *count) {
    if (self->image_extension) return find_part(self, run, self->image_extension, count);
    const px_member *found[2] = {0};
    size_t counts[2] = {0};
    for (size_t i = run->start; i < run->end; i++) {
        const px_member *member = &self->archive->members[i];
        const char *extension = extension_of(member);
        if (!extension || !px_has_image_extension(member->name)) continue;
        const bool qualified = strchr(extension, '.') != NULL;
        if (counts[qualified]++ == 0) found[qualified] = member;
    }
    *count = counts[0] ? counts[0] : counts[1];
    return found[0] ? found[0] : found[1];
}

static const px_member *find_label(const px_webdataset *self, const member_run *run,
                                   size_t *count) {
    return find_part(self, run, self->label_extension ? self->label_extension : "cls", count);
}

/* Class folders may have a note beside each image, so without labels it must be flat. */
static bool looks_like_samples(const px_webdataset *self) {
    size_t images = 0, labels = 0, count;
    bool flat_and_paired = true;
    for (size_t i = 0; i < self->count; i++) {
        const member_run *run = &self->runs[i];
        const px_member *image = find_image(self, run, &count);
        images += image != NULL;
        const bool paired = image && run->parts > (self->image_extension ? 1 : count);
        labels += find_label(self, run, &count) != NULL;
        if (!is_lost(self, i) && !borders_a_loss(self, i))
            flat_and_paired &= paired && !strchr(image->name, '/');
    }
    return images && (2 * labels >= images || flat_and_paired);
}

/* A tar's members are read in place. */
static px_status read_part(const px_webdataset *self, const px_member *member, px_bytes *out,
                           px_error *err) {
    return px_member_read(self->archive, member, self->limits, NULL, out, err);
}

/* A label that the user chose is not mixed with what the .json member says. */
static px_label_type type_in_json(const px_webdataset *self) {
    const bool chosen = self->label_extension && strcasecmp(self->label_extension, "cls") != 0;
    return chosen ? PX_LABELS_NONE : self->label_type;
}

static px_status read_classes(px_webdataset *self, px_error *err) {
    size_t count;
    px_bytes text;
    const px_member *json = find_part(self, &self->runs[0], "json", &count);
    if (type_in_json(self) == PX_LABELS_NONE || self->label_type == PX_LABELS_FLOATS) return PX_OK;
    if (!json || read_part(self, json, &text, NULL)) return PX_OK;
    return px_webdataset_json_classes(text, &self->classes, err);
}

static px_status copy_extension(const char *given, char **out, px_error *err) {
    *out = given ? strdup(given + (*given == '.')) : NULL;
    return *out || !given ? PX_OK : px_fail_memory(err);
}

static px_status check_chosen(const px_webdataset *self, const char *extension, const char *option,
                              px_error *err) {
    size_t count;
    if (!extension) return PX_OK;
    for (size_t i = 0; i < self->count; i++)
        if (find_part(self, &self->runs[i], extension, &count)) return PX_OK;
    return px_fail(err, PX_EINVAL, "%s is a WebDataset, and has no .%s members for %s",
                   self->archive->input.path, extension, option);
}

px_status px_webdataset_open(px_webdataset *self, const px_archive *archive,
                             const px_dataset_options *options, px_source_facts *facts, bool *found,
                             px_error *err) {
    uint64_t ignored = 0;
    self->archive = archive;
    self->limits = &options->limits;
    PX_TRY(px_parse_label_type(options->label_type, &self->label_type, err));
    PX_TRY(find_runs(self, &ignored, err));
    *found = looks_like_samples(self); /* first without the options, which may be mistaken */
    if (options->root) {
        if (*found && self->label_type != PX_LABELS_NONE)
            px_report_warning(
                &options->observer,
                "%s: with --root it is read as folders, without its WebDataset labels",
                archive->input.path);
        *found = false;
        return PX_OK;
    }
    PX_TRY(copy_extension(options->path_column, &self->image_extension, err));
    PX_TRY(copy_extension(options->label_columns, &self->label_extension, err));
    if (!*found && (self->image_extension || self->label_extension))
        *found = looks_like_samples(self);
    if (!*found) return PX_OK;
    PX_TRY(check_chosen(self, self->image_extension, "--path-column", err));
    PX_TRY(check_chosen(self, self->label_extension, "--label-column", err));
    facts->format = "webdataset";
    facts->heeds = PX_HEEDS_COLUMNS;
    facts->count = self->count;
    facts->ignored = ignored;
    facts->classes = &self->classes;
    return read_classes(self, err);
}

static px_status read_label(const px_webdataset *self, const member_run *run,
                            px_sample_memory *memory, px_record *out, px_error *err) {
    size_t count;
    px_bytes text;
    const px_member *label = find_label(self, run, &count);
    if (!label) return PX_OK;
    if (count > 1) return px_fail(err, PX_ECORRUPT, "it has %s twice", label->name);
    PX_TRY(read_part(self, label, &text, err));
    double value;
    if (!px_parse_real(px_trim(text), &value))
        return px_fail(err, PX_ECORRUPT, "%s holds '%.*s', not a class id", label->name,
                       PX_WORD(text));
    /* Our own .json member may bring more classes, so a whole number is converted only after it. */
    return px_add_label_value(value, px_is_class_id(value) ? PX_LABELS_CLASS : self->label_type,
                              memory, out, err);
}

static px_status read_description(const px_webdataset *self, const member_run *run,
                                  px_sample_memory *memory, px_record *out, px_error *err) {
    size_t count;
    px_bytes text;
    const px_member *json = find_part(self, run, "json", &count);
    if (!json) return PX_OK;
    PX_TRY(read_part(self, json, &text, err));
    return px_webdataset_json_read(text, &self->classes, type_in_json(self), memory, out, err);
}

/* Beside a loss, a sample with fewer members than the next whole one has lost some. */
static bool is_incomplete(const px_webdataset *self, size_t index) {
    const size_t other = is_lost(self, index + 1) ? index - 1 : index + 1;
    return borders_a_loss(self, index) &&
           (other >= self->count || self->runs[index].parts < self->runs[other].parts);
}

px_status px_webdataset_get(const px_webdataset *self, size_t index, px_sample_memory *memory,
                            px_record *out, px_error *err) {
    const member_run *run = &self->runs[index];
    const px_member *first = &self->archive->members[run->start];
    out->name = px_bytes_of_text(first->name);
    size_t count;
    const px_member *image = find_image(self, run, &count);
    if (image) out->name = px_bytes_of_text(image->name);
    if (is_lost(self, index)) return read_part(self, first, &out->payload.bytes, err);
    if (is_incomplete(self, index))
        return px_fail(err, PX_ECORRUPT, "some of its members are lost");
    if (!image)
        return px_fail(err, PX_ECORRUPT, "no image with its key lies next to it in the tar");
    if (count > 1)
        return px_fail(err, PX_EUNSUPPORTED,
                       "it has %zu images; choose one, as with --path-column %s", count,
                       extension_of(image));
    const bool unlabelled = self->label_type == PX_LABELS_NONE;
    if (!unlabelled) PX_TRY(read_label(self, run, memory, out, err));
    PX_TRY(read_description(self, run, memory, out, err));
    if (unlabelled) *out = (px_record){.name = out->name, .original = out->original};
    PX_TRY(px_convert_label(self->label_type, memory, out, err));
    return read_part(self, image, &out->payload.bytes, err);
}

void px_webdataset_close(px_webdataset *self) {
    free(self->runs);
    free(self->image_extension);
    free(self->label_extension);
    px_classes_free(&self->classes);
}
