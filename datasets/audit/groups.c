#include "datasets/audit/groups.h"

#include "datasets/audit/near.h"
#include "lib/core/base.h"

/* Records by a hash among their traits, with open addressing. It is never more than half full. */
typedef struct lookup {
    const px_traits *traits;
    uint32_t *slots; /* a record's number + 1, or 0 */
    size_t slot_count;
    size_t key_offset, key_size;
} lookup;

/* The slot that holds `key`, or the empty one where it belongs. */
static uint32_t *slot_for(const lookup *table, const uint64_t *key) {
    for (size_t at = *key % table->slot_count;; at = (at + 1) % table->slot_count) {
        uint32_t *slot = &table->slots[at];
        if (*slot == 0) return slot;
        const char *held = (const char *)&table->traits[*slot - 1] + table->key_offset;
        if (memcmp(held, key, table->key_size) == 0) return slot;
    }
}

static px_status new_lookup(const px_census *census, size_t key_offset, size_t key_size,
                            lookup *out, px_error *err) {
    const size_t slot_count = 2 * (size_t)census->count + 1;
    *out = (lookup){census->traits, calloc(slot_count, sizeof(uint32_t)), slot_count, key_offset,
                    key_size};
    return out->slots ? PX_OK : px_fail_memory(err);
}

static uint32_t root_of(uint32_t *leaders, uint32_t record) {
    while (leaders[record] != record) record = leaders[record] = leaders[leaders[record]];
    return record;
}

static void unite(uint32_t *leaders, uint32_t a, uint32_t b) {
    a = root_of(leaders, a);
    b = root_of(leaders, b);
    leaders[PX_MAX(a, b)] = PX_MIN(a, b);
}

static px_status match_identical(const px_census *census, uint32_t *leaders, px_error *err) {
    lookup table;
    PX_TRY(new_lookup(census, offsetof(px_traits, content), sizeof census->traits->content, &table,
                      err));
    for (uint32_t i = 0; i < census->count; i++) {
        leaders[i] = i;
        if (!census->traits[i].good) continue;
        uint32_t *slot = slot_for(&table, census->traits[i].content);
        if (*slot == 0) *slot = i + 1;
        leaders[i] = *slot - 1;
    }
    free(table.slots);
    return PX_OK;
}

static px_status match_families(const px_census *census, uint32_t *leaders, px_error *err) {
    lookup table;
    PX_TRY(new_lookup(census, offsetof(px_traits, original), sizeof(uint64_t), &table, err));
    for (uint32_t i = 0; i < census->count; i++) {
        if (!census->traits[i].original) continue;
        uint32_t *slot = slot_for(&table, &census->traits[i].original);
        if (*slot == 0) *slot = i + 1;
        unite(leaders, i, *slot - 1);
    }
    for (uint32_t i = 0; i < census->count; i++) {
        uint32_t copy = census->traits[i].good ? *slot_for(&table, &census->traits[i].name) : 0;
        if (copy) unite(leaders, i, copy - 1);
    }
    free(table.slots);
    return PX_OK;
}

static void link_members(px_groups *groups, uint32_t count) {
    memset(groups->next, 0xff, count * sizeof *groups->next);
    for (uint32_t i = count; i-- > 0;) {
        const uint32_t leader = groups->leaders[i] = root_of(groups->leaders, i);
        if (leader == i) continue;
        groups->count += groups->next[leader] == PX_GROUP_END;
        groups->copies++;
        groups->next[i] = groups->next[leader];
        groups->next[leader] = i;
    }
}

px_status px_find_groups(const px_census *census, bool families, const px_observer *observer,
                         px_groups *out, px_error *err) {
    const size_t room = (size_t)census->count + 1;
    *out = (px_groups){calloc(room, sizeof(uint32_t)), .next = calloc(room, sizeof(uint32_t))};
    if (!out->leaders || !out->next) return px_fail_memory(err);
    PX_TRY(match_identical(census, out->leaders, err));
    if (census->sketches) PX_TRY(px_match_near(census, out->leaders, observer, err));
    if (families) PX_TRY(match_families(census, out->leaders, err));
    link_members(out, census->count);
    return PX_OK;
}

void px_groups_free(px_groups *groups) {
    free(groups->leaders);
    free(groups->next);
    *groups = (px_groups){0};
}

bool px_group_conflicts(const px_groups *groups, const px_census *census, uint32_t leader) {
    uint64_t seen = 0;
    for (uint32_t i = leader; i != PX_GROUP_END; i = groups->next[i]) {
        const uint64_t meaning = census->traits[i].meaning;
        if (seen && meaning && meaning != seen) return true;
        if (meaning) seen = meaning;
    }
    return false;
}
