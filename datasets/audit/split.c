#include "datasets/audit/split.h"

#include <math.h>

#include "datasets/audit/groups.h"
#include "datasets/audit/subset.h"
#include "datasets/output.h"
#include "lib/core/base.h"
#include "lib/core/file.h"
#include "lib/core/rng.h"
#include "lib/core/text.h"

enum { MAX_PARTS = 256 };

/* Lets three times 0.333 pass. */
#define SUM_TOLERANCE 0.002

/* A group, or a record on its own: what goes to a part as a whole. */
typedef struct unit {
    uint64_t stratum, lot; /* random, for its class and for itself */
    uint32_t leader, size;
} unit;

typedef struct splitter {
    px_split_part *parts;
    size_t part_count;
    double fraction_sum;
    px_census census;
    px_groups groups;
    uint8_t *part_of;       /* for each leader */
    double owed[MAX_PARTS]; /* records that each part still has a claim to */
} splitter;

/* An absolute path that ends in a slash, with links resolved as far as it exists. */
static px_status resolve(const char *path, px_buffer *out, px_error *err) {
    px_bytes rest = px_bytes_of_text(path);
    px_buffer_printf(out, "%s", *path == '/' ? "/" : "./");
    while (rest.size) {
        px_bytes step = px_take_until(&rest, '/');
        char *real = realpath(px_buffer_text(out), NULL);
        if (real) {
            px_buffer_clear(out);
            px_buffer_printf(out, "%s/", strcmp(real, "/") == 0 ? "" : real);
            free(real);
        }
        if (step.size == 0 || px_bytes_equal(step, px_bytes_of_text("."))) continue;
        px_buffer_printf(out, "%.*s/", (int)step.size, (const char *)step.data);
    }
    return px_buffer_check(out, err);
}

static px_status check_apart(const px_split_part *parts, size_t count, px_error *err) {
    px_buffer paths[MAX_PARTS] = {0};
    px_status status = PX_OK;
    for (size_t i = 0; i < count && !status; i++) {
        status = resolve(parts[i].destination, &paths[i], err);
        for (size_t k = 0; k < i && !status; k++)
            if (memcmp(paths[i].data, paths[k].data, PX_MIN(paths[i].size, paths[k].size)) == 0)
                status = px_fail(err, PX_EINVAL, "%s and %s overlap: each part needs its own place",
                                 parts[k].destination, parts[i].destination);
    }
    for (size_t i = 0; i < count; i++) px_buffer_free(&paths[i]);
    return status;
}

static px_status check_parts(splitter *s, const px_dataset *source, const px_audit_options *options,
                             px_error *err) {
    if (s->part_count < 2 || s->part_count > MAX_PARTS)
        return px_fail(err, PX_EINVAL, "a split has 2 to %d parts, not %zu", MAX_PARTS,
                       s->part_count);
    for (size_t p = 0; p < s->part_count; p++) {
        const px_split_part *part = &s->parts[p];
        if (!(part->fraction > 0 && part->fraction < 1))
            return px_fail(err, PX_EINVAL, "%s: a fraction lies between 0 and 1, unlike %g",
                           part->destination, part->fraction);
        s->fraction_sum += part->fraction;
    }
    if (fabs(s->fraction_sum - 1) > SUM_TOLERANCE)
        return px_fail(err, PX_EINVAL, "the fractions add up to %g, not to 1", s->fraction_sum);
    for (size_t p = 0; p < s->part_count; p++)
        PX_TRY(px_check_destination(s->parts[p].destination, options->format, options->replace,
                                    source, err));
    return check_apart(s->parts, s->part_count, err);
}

/* Within a class the large come first, so that the small can make up the fractions. */
static int compare_units(const void *left, const void *right) {
    const unit *a = left, *b = right;
    if (a->stratum != b->stratum) return a->stratum < b->stratum ? -1 : 1;
    if (a->size != b->size) return a->size > b->size ? -1 : 1;
    return (a->lot > b->lot) - (a->lot < b->lot);
}

/* Draws among the parts with room for the unit, by how much they have, so that groups are spread
 * like single records. If none has room, it goes to the one with most. */
static size_t choose_part(const splitter *s, const unit *u) {
    const double needed = u->size - 1e-6;
    double room = 0;
    size_t chosen = 0;
    for (size_t p = 0; p < s->part_count; p++) {
        if (s->owed[p] >= needed) room += s->owed[p];
        if (s->owed[p] > s->owed[chosen]) chosen = p;
    }
    double ticket = px_rng_uniform(&(px_rng){u->lot}) * room;
    for (size_t p = 0; p < s->part_count; p++) {
        if (s->owed[p] < needed) continue;
        ticket -= s->owed[p];
        if (ticket < 0) return p;
    }
    return chosen;
}

/* What rounding leaves over is carried to the next class, or many small classes would all round
 * the same way. The excess of a huge group is not: other classes would pay for it. */
static void deal_class(splitter *s, const unit *units, size_t count) {
    const double smallest = units[count - 1].size;
    double records = 0;
    for (size_t i = 0; i < count; i++) records += units[i].size;
    for (size_t p = 0; p < s->part_count; p++) {
        double carried = fabs(s->owed[p]) < smallest ? s->owed[p] : 0;
        s->owed[p] = carried + records * s->parts[p].fraction / s->fraction_sum;
    }
    for (size_t i = 0; i < count; i++) {
        const size_t p = choose_part(s, &units[i]);
        s->part_of[units[i].leader] = (uint8_t)p;
        s->owed[p] -= units[i].size;
        s->parts[p].records += units[i].size;
    }
}

static px_status deal(splitter *s, uint64_t seed, px_error *err) {
    s->part_of = calloc(s->census.count, sizeof *s->part_of);
    unit *units = s->part_of ? calloc(s->census.good, sizeof *units) : NULL;
    if (!units) return px_fail_memory(err);
    size_t count = 0;
    for (uint32_t i = 0; i < s->census.count; i++) {
        const px_traits *traits = &s->census.traits[i];
        if (!traits->good || s->groups.leaders[i] != i) continue;
        unit *u = &units[count++];
        u->stratum = px_rng_at(PX_RNG_SPLIT, seed, 0, (uint64_t)traits->label).state;
        u->lot = px_rng_at(PX_RNG_SPLIT, seed, 1, i).state;
        u->leader = i;
        for (uint32_t k = i; k != PX_GROUP_END; k = s->groups.next[k]) u->size++;
    }
    qsort(units, count, sizeof *units, compare_units);
    for (size_t p = 0; p < s->part_count; p++) s->parts[p].records = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && units[end].stratum == units[first].stratum) end++;
        deal_class(s, units + first, end - first);
    }
    free(units);
    for (size_t p = 0; p < s->part_count; p++)
        if (s->parts[p].records == 0)
            return px_fail(err, PX_EMISMATCH,
                           "%s would be empty: %zu distinct records are too few for its fraction",
                           s->parts[p].destination, count);
    return PX_OK;
}

static px_status write_part(const splitter *s, size_t p, const px_dataset *source,
                            const px_audit_options *options, px_error *err) {
    uint64_t *indices = calloc(s->parts[p].records, sizeof *indices), count = 0;
    if (!indices) return px_fail_memory(err);
    for (uint32_t i = 0; i < s->census.count; i++)
        if (s->census.traits[i].good && s->part_of[s->groups.leaders[i]] == p) indices[count++] = i;
    px_status status =
        px_pack_subset(source, indices, count, s->parts[p].destination, options, err);
    free(indices);
    if (!status || p == 0) return status;
    return px_fail_within(err, status, "only the parts before %s were written",
                          s->parts[p].destination);
}

px_status px_split(const px_dataset *source, px_split_part *parts, size_t count, uint64_t seed,
                   const px_audit_options *options, uint64_t *groups, px_error *err) {
    splitter s = {.parts = parts, .part_count = count};
    PX_TRY(check_parts(&s, source, options, err));
    px_status status = px_census_begin(&s.census, source->facts.count, options->near, err);
    if (!status) status = px_census_read(&s.census, source, 0, options, err);
    if (!status) status = px_find_groups(&s.census, true, options->observer, &s.groups, err);
    if (!status) status = deal(&s, seed, err);
    for (size_t p = 0; p < count && !status; p++) status = write_part(&s, p, source, options, err);
    *groups = s.groups.count;
    free(s.part_of);
    px_groups_free(&s.groups);
    px_census_free(&s.census);
    return status;
}
