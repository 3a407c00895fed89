#include "datasets/class_match.h"

#include "datasets/summary.h"
#include "datasets/tables/accents.h"
#include "lib/core/api.h"
#include "lib/core/base.h"
#include "lib/core/name_table.h"
#include "lib/core/text.h"

static const px_classes *classes_of(const px_dataset *dataset) {
    return dataset->facts.classes;
}

static px_status has_plain_labels(const px_dataset *dataset, const px_observer *observer, bool *out,
                                  px_error *err) {
    px_summary summary = {0};
    if (classes_of(dataset)->count == 0)
        PX_TRY(px_dataset_summary(dataset, 0, observer, &summary, err));
    *out = summary.labelled > 0;
    return PX_OK;
}

static px_status fail_mixed(const px_dataset *plain, const px_dataset *named, px_error *err) {
    return px_fail(err, PX_EMISMATCH,
                   "the labels of %s are plain numbers, but those of %s are names; to say that the "
                   "numbers are those classes' ids, pack with --classes-from",
                   plain->path, named->path);
}

static int by_bytes(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Ids that only come from sorting names may shift when more names join; stored ones may not. */
static bool ids_are_only_an_order(const px_dataset *dataset) {
    const px_classes *classes = classes_of(dataset);
    for (size_t i = 1; i < classes->count; i++)
        if (by_bytes(&classes->names[i - 1], &classes->names[i]) > 0) return false;
    return !dataset->facts.records;
}

/* Finds classes by name, however their accents are encoded. */
typedef struct class_finder {
    px_name_table ids;
    px_classes keys;
} class_finder;

static void free_finder(class_finder *finder) {
    px_name_table_free(&finder->ids);
    px_classes_free(&finder->keys);
}

/* Sets `*id` to that of the class, or to PX_NO_NAME if it is new, in which case it gets `fresh`. */
static px_status find_class(class_finder *finder, const char *name, size_t fresh, size_t *id,
                            px_error *err) {
    px_classes *keys = &finder->keys;
    PX_TRY(px_classes_add(keys, px_bytes_of_text(name), err));
    char *key = keys->names[keys->count - 1];
    px_compose_accents(key);
    *id = px_name_table_find(&finder->ids, px_bytes_of_text(key));
    if (*id == PX_NO_NAME && fresh != PX_NO_NAME)
        return px_name_table_add(&finder->ids, px_bytes_of_text(key), fresh, err);
    free(keys->names[--keys->count]);
    return PX_OK;
}

/* A repeated name is kept if `all`, because its id is in use. */
static px_status add_names(class_finder *seen, px_classes *classes, const px_dataset *dataset,
                           bool all, px_error *err) {
    for (size_t i = 0, id; i < classes_of(dataset)->count; i++) {
        const char *name = classes_of(dataset)->names[i];
        PX_TRY(find_class(seen, name, classes->count, &id, err));
        if (all || id == PX_NO_NAME) PX_TRY(px_classes_add(classes, px_bytes_of_text(name), err));
    }
    return PX_OK;
}

static px_status list_classes(const px_class_match *match, px_classes *classes, px_error *err) {
    class_finder seen = {0};
    px_status status = match->base ? add_names(&seen, classes, match->base, true, err) : PX_OK;
    size_t fixed = classes->count;
    for (size_t i = 0; i < match->count && !status && (!match->base || match->extend); i++) {
        bool keeps_ids = classes->count == 0 && !ids_are_only_an_order(match->parts[i]);
        status = add_names(&seen, classes, match->parts[i], keeps_ids, err);
        if (keeps_ids) fixed = classes->count;
    }
    free_finder(&seen);
    if (classes->count > fixed)
        qsort(classes->names + fixed, classes->count - fixed, sizeof(char *), by_bytes);
    return status;
}

static px_status fail_unknown(const px_class_match *match, const px_dataset *part, const char *name,
                              px_error *err) {
    const px_dataset *base = match->base ? match->base : match->parts[0];
    const px_classes *known = classes_of(base);
    px_nearest nearest = {.typed = px_bytes_of_text(name)};
    for (size_t i = 0; i < known->count; i++) px_nearest_offer(&nearest, known->names[i]);
    if (nearest.name)
        return px_fail(err, PX_EMISMATCH, "%s has the class '%s', which %s lacks; is it '%s'?",
                       part->path, name, base->path, nearest.name);
    return px_fail(err, PX_EMISMATCH, "%s has the class '%s', which %s lacks%s", part->path, name,
                   base->path, known->count ? "" : ": its labels are not names");
}

/* Where labels are plain numbers, a class called "7" is the label 7. */
static px_status map_part(const px_class_match *match, const px_dataset *part,
                          const px_classes *classes, class_finder *ids, int32_t *map,
                          px_error *err) {
    bool renumbered = false;
    for (size_t i = 0; i < classes_of(part)->count; i++) {
        const char *name = classes_of(part)->names[i];
        bool in_place = i < classes->count && strcmp(classes->names[i], name) == 0;
        size_t found = i;
        if (!in_place) PX_TRY(find_class(ids, name, PX_NO_NAME, &found, err));
        int64_t id = (int64_t)found;
        if (classes->count == 0 && !px_parse_int(px_bytes_of_text(name), &id)) id = -1;
        if (id < 0 || id > INT32_MAX) return fail_unknown(match, part, name, err);
        map[i] = (int32_t)id;
        renumbered |= (size_t)id != i;
    }
    if (renumbered && part->facts.records && !match->base)
        px_report_warning(match->observer, "%s: its classes were matched by name, and have new ids",
                          part->path);
    return PX_OK;
}

static px_status map_parts(const px_class_match *match, const px_classes *classes, int32_t **maps,
                           px_error *err) {
    class_finder ids = {0};
    px_status status = PX_OK;
    for (size_t id = 0, earlier; id < classes->count && !status; id++)
        status = find_class(&ids, classes->names[id], id, &earlier, err);
    for (size_t i = 0; i < match->count && !status; i++) {
        size_t count = classes_of(match->parts[i])->count;
        if (count == 0) continue;
        maps[i] = calloc(count, sizeof **maps);
        status = maps[i] ? map_part(match, match->parts[i], classes, &ids, maps[i], err)
                         : px_fail_memory(err);
    }
    free_finder(&ids);
    return status;
}

/* Plain numbers may stand for named classes only on the user's word. */
static px_status refuse_mixed(const px_class_match *match, px_error *err) {
    if (match->base && !match->extend) return PX_OK;
    const px_dataset *named = match->base ? match->base : match->parts[0];
    for (size_t i = 0; i < match->count && classes_of(named)->count == 0; i++)
        named = match->parts[i];
    for (size_t i = 0; i < match->count; i++) {
        bool plain;
        PX_TRY(has_plain_labels(match->parts[i], match->observer, &plain, err));
        if (plain) return fail_mixed(match->parts[i], named, err);
    }
    return PX_OK;
}

px_status px_match_classes(const px_class_match *match, px_classes *classes, int32_t **maps,
                           px_error *err) {
    bool plain = false;
    if (match->base) PX_TRY(has_plain_labels(match->base, match->observer, &plain, err));
    if (!plain) PX_TRY(list_classes(match, classes, err));
    if (classes->count) PX_TRY(refuse_mixed(match, err));
    return map_parts(match, classes, maps, err);
}
