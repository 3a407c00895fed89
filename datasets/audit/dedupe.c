#include "datasets/audit/dedupe.h"

#include "datasets/audit/subset.h"
#include "datasets/output.h"
#include "datasets/views.h"
#include "lib/core/base.h"

static px_status find(px_duplicates *found, const px_audit_options *options, px_error *err) {
    uint64_t total = 0;
    for (size_t i = 0; i < found->source_count; i++) total += found->sources[i]->facts.count;
    PX_TRY(px_census_begin(&found->census, total, options->near, err));
    uint32_t first = 0;
    for (size_t i = 0; i < found->source_count; i++) {
        PX_TRY(px_census_read(&found->census, found->sources[i], first, options, err));
        first += (uint32_t)found->sources[i]->facts.count;
    }
    return px_find_groups(&found->census, false, options->observer, &found->groups, err);
}

static px_status find_and_clean(px_duplicates *found, const px_dataset *all,
                                const char *destination, const px_audit_options *options,
                                px_error *err) {
    PX_TRY(px_check_destination(destination, options->format, options->replace, all, err));
    PX_TRY(find(found, options, err));
    uint64_t *kept = calloc(found->census.good, sizeof *kept), count = 0;
    if (!kept) return px_fail_memory(err);
    for (uint32_t i = 0; i < found->census.count; i++)
        if (found->census.traits[i].good && found->groups.leaders[i] == i) kept[count++] = i;
    px_status status = px_pack_subset(all, kept, count, destination, options, err);
    free(kept);
    return status;
}

px_status px_dedupe(const px_dataset *const *sources, size_t count, const char *destination,
                    const px_audit_options *options, px_duplicates *out, px_error *err) {
    *out = (px_duplicates){.sources = sources, .source_count = count};
    if (!destination) return find(out, options, err);
    if (count == 1) return find_and_clean(out, sources[0], destination, options, err);
    px_dataset *all;
    PX_TRY(px_dataset_join(sources, count, NULL, options->observer, &all, err));
    px_status status = find_and_clean(out, all, destination, options, err);
    px_dataset_close(all);
    return status;
}

void px_duplicates_free(px_duplicates *found) {
    px_census_free(&found->census);
    px_groups_free(&found->groups);
}

size_t px_duplicates_locate(const px_duplicates *found, uint32_t *record) {
    size_t source = 0;
    for (; *record >= found->sources[source]->facts.count; source++)
        *record -= (uint32_t)found->sources[source]->facts.count;
    return source;
}

bool px_group_leaks(const px_duplicates *found, uint32_t leader) {
    const size_t home = px_duplicates_locate(found, &(uint32_t){leader});
    for (uint32_t i = leader; i != PX_GROUP_END; i = found->groups.next[i])
        if (px_duplicates_locate(found, &(uint32_t){i}) != home) return true;
    return false;
}
