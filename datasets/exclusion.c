#include "datasets/exclusion.h"

#include <xxhash.h>

#include "lib/core/api.h"
#include "lib/core/base.h"

static const char *without_dot(const char *path) {
    return strncmp(path, "./", 2) == 0 ? path + 2 : path;
}

/* The rest of `path`, if it starts with the folder of the source or of one of its parts. */
static const char *within_source(const char *path, const px_dataset *source) {
    const char *root = source->facts.root ? without_dot(source->facts.root) : "", *rest = NULL;
    if (*root && strncmp(path, root, strlen(root)) == 0) return path + strlen(root);
    for (size_t i = 0; i < source->facts.part_count && !rest; i++)
        rest = within_source(path, source->facts.parts[i]);
    return rest;
}

px_status px_exclusion_start(px_exclusion *exclusion, const char *const *names, size_t count,
                             const px_dataset *source, px_error *err) {
    exclusion->used = calloc(count + 1, sizeof *exclusion->used);
    if (!exclusion->used) return px_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        if (px_name_table_find(&exclusion->table, px_bytes_of_text(names[i])) != PX_NO_NAME)
            continue;
        size_t number = exclusion->names.count;
        PX_TRY(px_classes_add(&exclusion->names, px_bytes_of_text(names[i]), err));
        /* Lists from Windows have backslashes, but so may a name; both spellings count. */
        char *path = exclusion->names.names[number];
        for (char *c = path; (c = strchr(c, '\\'));) *c = '/';
        const char *forms[] = {names[i], without_dot(path),
                               within_source(without_dot(path), source)};
        for (size_t form = 0; form < PX_COUNT(forms) && forms[form]; form++)
            PX_TRY(
                px_name_table_add(&exclusion->table, px_bytes_of_text(forms[form]), number, err));
    }
    return PX_OK;
}

px_status px_exclusion_warn_of_numbering(const px_dataset *source, const px_observer *observer,
                                         px_error *err) {
    bool nameless = false;
    for (size_t i = 1; i < source->facts.part_count && !nameless; i++) {
        px_reader *reader;
        PX_TRY(px_reader_open(source->facts.parts[i], &reader, err));
        nameless = px_reader_seek(reader, 0, NULL, NULL) == PX_OK && reader->name_is_made_up;
        px_reader_close(reader);
    }
    if (nameless)
        px_report_warning(
            observer,
            "%s: nameless samples are numbered through all the sources together, so a name to "
            "exclude that came from one alone means another sample; pack that source first",
            source->path);
    return PX_OK;
}

bool px_exclusion_has(const px_exclusion *exclusion, const char *name) {
    size_t number = px_name_table_find(&exclusion->table, px_bytes_of_text(name));
    if (number != PX_NO_NAME) exclusion->used[number] = true;
    return number != PX_NO_NAME;
}

uint64_t px_exclusion_hash(const px_exclusion *exclusion, uint64_t seed) {
    for (size_t i = 0; i < exclusion->names.count; i++)
        seed = XXH3_64bits_withSeed(exclusion->names.names[i], strlen(exclusion->names.names[i]),
                                    seed);
    return seed;
}

px_status px_exclusion_pool(px_exclusion *exclusion, const px_cluster *cluster, px_error *err) {
    enum { AT_ONCE = 2048 };
    int64_t uses[AT_ONCE];
    for (size_t first = 0; first < exclusion->names.count; first += AT_ONCE) {
        const size_t count = PX_MIN(exclusion->names.count - first, AT_ONCE);
        for (size_t i = 0; i < count; i++) uses[i] = exclusion->used[first + i];
        PX_TRY(px_cluster_sum(cluster, uses, count, PX_I64, err));
        for (size_t i = 0; i < count; i++) exclusion->used[first + i] = uses[i] > 0;
    }
    return PX_OK;
}

void px_exclusion_warn_of_unused(const px_exclusion *exclusion, const px_observer *observer) {
    size_t unused = 0, first = 0;
    for (size_t i = exclusion->names.count; i--;)
        if (!exclusion->used[i]) unused++, first = i;
    if (unused)
        px_report_warning(observer, "%zu of the names to exclude matched no record, such as '%s'",
                          unused, exclusion->names.names[first]);
}

void px_exclusion_free(px_exclusion *exclusion) {
    px_classes_free(&exclusion->names);
    px_name_table_free(&exclusion->table);
    free(exclusion->used);
}
