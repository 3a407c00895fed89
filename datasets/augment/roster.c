#include "datasets/augment/roster.h"

#include <inttypes.h>

#include <xxhash.h>

#include "datasets/scan.h"
#include "lib/core/base.h"
#include "lib/core/name_table.h"

#define COPY_MARK "_aug"

typedef struct member {
    int64_t label;
    uint64_t index;
    size_t name_at, name_size;
} member;

/* A dataset's names and labels, in order. It may lack the samples that cannot be read. */
typedef struct survey {
    bool with_labels;
    member *members;
    size_t count, capacity;
    px_buffer names;
} survey;

static px_bytes name_of(const survey *self, size_t i) {
    return px_bytes_of(self->names.data + self->members[i].name_at, self->members[i].name_size);
}

static px_status add_member(survey *self, uint64_t index, int64_t label, px_bytes name,
                            px_error *err) {
    if (!px_grow(&self->members, &self->capacity, self->count + 1, sizeof(member)))
        return px_fail_memory(err);
    self->members[self->count++] = (member){label, index, self->names.size, name.size};
    px_buffer_append(&self->names, name.data, name.size);
    return px_buffer_check(&self->names, err);
}

static px_status read_member(const void *user, px_scan_worker *worker, px_error *err) {
    (void)user, (void)err;
    const px_reader *reader = worker->reader;
    const int64_t label = reader->info.label_count == 1 ? reader->info.label : PX_NO_LABEL;
    px_buffer_append(worker->result, &label, sizeof label);
    px_buffer_append(worker->result, reader->record.name.data, reader->record.name.size);
    return PX_OK;
}

static px_status take_member(void *user, uint64_t index, px_bytes result, px_error *err) {
    survey *self = user;
    const int64_t label = *(const int64_t *)result.data;
    const px_bytes name = px_bytes_from(result, sizeof label);
    if (self->with_labels && label == PX_NO_LABEL)
        return px_fail(err, PX_EMISMATCH,
                       "%.*s has no class or several; balancing needs one for each image",
                       (int)name.size, (const char *)name.data);
    return add_member(self, index, label, name, err);
}

static px_status take_survey(const px_dataset *dataset, const px_augment_options *options,
                             survey *self, px_error *err) {
    if (dataset->source->name_at && !self->with_labels) {
        for (uint64_t i = 0; i < dataset->facts.count; i++)
            PX_TRY(add_member(self, i, 0, dataset->source->name_at(dataset->state, i), err));
        return PX_OK;
    }
    const px_scan scan = {dataset,
                          options->threads,
                          .observer = &options->observer,
                          .stage = "reading names",
                          .user = self,
                          .work = read_member,
                          .take = take_member};
    return px_scan_ahead(scan, err);
}

static px_bytes stem_of(px_bytes name) {
    for (size_t end = name.size; end > 1 && name.data[end - 1] != '/'; end--)
        if (name.data[end - 1] == '.' && name.data[end - 2] != '/')
            return px_bytes_of(name.data, end - 1);
    return name;
}

static void append_tagged_stem(px_buffer *out, px_bytes name, uint64_t tag) {
    px_buffer_append(out, name.data, stem_of(name).size);
    if (tag) px_buffer_printf(out, "~%" PRIu64, tag);
}

void px_append_copy_name(px_buffer *out, px_bytes original, uint64_t tag, uint64_t copy,
                         int variant) {
    append_tagged_stem(out, original, tag);
    px_buffer_printf(out, COPY_MARK "%" PRIu64, copy);
    if (variant >= 0) px_buffer_printf(out, "-%d", variant);
}

/* A name that is already like a copy's takes the stem that such a copy would have come from. */
static px_status reserve_stems(const survey *kept, px_name_table *owners, px_error *err) {
    const size_t mark = strlen(COPY_MARK), nobody = PX_NO_NAME - 1;
    for (size_t i = 0; i < kept->count; i++) {
        px_bytes stem = stem_of(name_of(kept, i));
        while (stem.size && strchr("-0123456789", stem.data[stem.size - 1])) stem.size--;
        if (stem.size >= mark && memcmp(stem.data + stem.size - mark, COPY_MARK, mark) == 0)
            PX_TRY(
                px_name_table_add(owners, px_bytes_of(stem.data, stem.size - mark), nobody, err));
    }
    return PX_OK;
}

/* The first sample with a stem owns it. The tags that a sample may try are its alone, so a tagged
 * stem can clash only with one in `owners`. */
static px_status choose_tags(const survey *source, uint64_t sample_count, px_name_table *owners,
                             px_roster_entry *entries, px_error *err) {
    for (size_t i = 0; i < source->count; i++)
        PX_TRY(px_name_table_add(owners, stem_of(name_of(source, i)), i, err));
    px_buffer tagged = {0};
    for (size_t i = 0; i < source->count && !tagged.failed; i++) {
        if (px_name_table_find(owners, stem_of(name_of(source, i))) == i) continue;
        const uint64_t index = source->members[i].index;
        for (entries[index].tag = index + 1;; entries[index].tag += sample_count) {
            px_buffer_clear(&tagged);
            append_tagged_stem(&tagged, name_of(source, i), entries[index].tag);
            if (tagged.failed || px_name_table_find(owners, px_buffer_bytes(&tagged)) == PX_NO_NAME)
                break;
        }
    }
    px_status status = px_buffer_check(&tagged, err);
    px_buffer_free(&tagged);
    return status;
}

static int compare_members(const void *a, const void *b) {
    const member *x = a, *y = b;
    if (x->label != y->label) return x->label < y->label ? -1 : 1;
    return (x->index > y->index) - (x->index < y->index);
}

static size_t class_size(const survey *sorted, size_t first) {
    size_t end = first;
    while (end < sorted->count && sorted->members[end].label == sorted->members[first].label) end++;
    return end - first;
}

/* Each class gets as many records as the largest, shared evenly among its samples. An original
 * counts as one record and a copy as `variants`, so a class may fall short by part of a copy. */
static void balance(survey *source, const px_augment_options *options, int variants,
                    px_roster_entry *entries) {
    if (source->count == 0) return;
    qsort(source->members, source->count, sizeof(member), compare_members);
    size_t largest = 0;
    for (size_t first = 0, size; first < source->count; first += size) {
        size = class_size(source, first);
        largest = PX_MAX(largest, size);
    }
    for (size_t first = 0, size; first < source->count; first += size) {
        size = class_size(source, first);
        const uint64_t lacking_originals = options->keep_originals ? largest - size : 0;
        const __uint128_t total =
            largest * (uint64_t)options->copies + lacking_originals / (uint64_t)variants;
        for (size_t i = 0; i < size; i++)
            entries[source->members[first + i].index].copies =
                (uint64_t)((i + 1) * total / size - i * total / size);
    }
}

static px_status fill_in(const px_dataset *source, const px_dataset *existing,
                         const px_augment_options *options, survey *ours, survey *theirs,
                         px_roster *out, px_error *err) {
    PX_TRY(take_survey(source, options, ours, err));
    if (existing) PX_TRY(take_survey(existing, options, theirs, err));
    out->hash = XXH3_64bits_withSeed(ours->members, ours->count * sizeof(member),
                                     XXH3_64bits(ours->names.data, ours->names.size));
    px_name_table owners = {0};
    px_status status = reserve_stems(theirs, &owners, err);
    if (!status && options->keep_originals) status = reserve_stems(ours, &owners, err);
    if (!status) status = choose_tags(ours, source->facts.count, &owners, out->entries, err);
    px_name_table_free(&owners);
    return status;
}

px_status px_roster_make(const px_dataset *source, const px_dataset *existing,
                         const px_augment_options *options, int variants, px_roster *out,
                         px_error *err) {
    out->entries = calloc(source->facts.count, sizeof *out->entries);
    if (!out->entries) return px_fail_memory(err);
    for (uint64_t i = 0; i < source->facts.count; i++)
        out->entries[i].copies = (uint64_t)options->copies;
    survey ours = {.with_labels = options->balance}, theirs = {0};
    px_status status = fill_in(source, existing, options, &ours, &theirs, out, err);
    if (!status && options->balance) balance(&ours, options, variants, out->entries);
    free(ours.members);
    free(theirs.members);
    px_buffer_free(&ours.names);
    px_buffer_free(&theirs.names);
    return status;
}
