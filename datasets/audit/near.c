/* Candidates come from locality-sensitive hashing: a sketch is folded onto its mirror image,
 * projected on random directions, and rounded to a grid. Each is then compared in full. */
#include "datasets/audit/near.h"

#include <math.h>

#include "lib/core/api.h"
#include "lib/core/base.h"
#include "lib/core/rng.h"

enum { SIDE = PX_SKETCH_SIDE, FEATURES = SIDE / 2 * (SIDE / 4), DIRECTIONS = 16 };
enum { TABLES = 8, CANDIDATES_PER_TABLE = 12, TINT_TOLERANCE = 4 };

/* In grey levels. Fine grids part crowds of similar images; coarse ones catch rough copies. */
static const float grid_steps[TABLES] = {8, 12, 16, 24, 24, 32, 48, 64};

/* Below this deviation of its sketch an image has too little in it to recognise. */
#define LEAST_CONTRAST 2.0f

typedef struct table {
    float directions[FEATURES][DIRECTIONS], offsets[DIRECTIONS];
    uint32_t *heads, *next; /* chains of leaders, newest first: a record's number + 1, or 0 */
} table;

typedef struct matcher {
    const px_census *census;
    size_t slot_count;
    table tables[TABLES];
} matcher;

static bool init_table(table *t, int number, size_t slot_count, size_t record_count) {
    px_rng rng = {(uint64_t)number};
    const float weight = 1 / (sqrtf(FEATURES) * grid_steps[number]);
    for (int d = 0; d < DIRECTIONS; d++) {
        for (int f = 0; f < FEATURES; f++)
            t->directions[f][d] = px_rng_next(&rng) & 1 ? weight : -weight;
        /* The whole part keeps every projection above zero, where a cast rounds down. */
        t->offsets[d] = 256 + (float)px_rng_uniform(&rng);
    }
    t->heads = calloc(slot_count, sizeof *t->heads);
    t->next = calloc(record_count, sizeof *t->next);
    return t->heads && t->next;
}

/* Means of 2 x 2 cells and their mirror images. */
static void fold(const px_sketch *sketch, float features[FEATURES]) {
    memset(features, 0, FEATURES * sizeof *features);
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE / 2; x++)
            features[y / 2 * (SIDE / 4) + x / 2] +=
                (float)(sketch->luma[y][x] + sketch->luma[y][SIDE - 1 - x]) / 8;
}

static uint64_t grid_cell(const table *t, const float features[FEATURES]) {
    float position[DIRECTIONS];
    memcpy(position, t->offsets, sizeof position);
    for (int f = 0; f < FEATURES; f++)
        for (int d = 0; d < DIRECTIONS; d++) position[d] += features[f] * t->directions[f][d];
    uint64_t key = 0;
    for (int d = 0; d < DIRECTIONS; d++) key = key * 1000003 + (uint32_t)position[d];
    return px_mix64(key);
}

static float contrast_of(const px_sketch *sketch) {
    int64_t sum = 0, squares = 0;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) {
            int64_t luma = sketch->luma[y][x];
            sum += luma;
            squares += luma * luma;
        }
    return sqrtf((float)(squares * PX_SKETCH_CELLS - sum * sum)) / PX_SKETCH_CELLS;
}

/* The sum of squared differences, or some number above `limit`. */
static int distance(const px_sketch *a, const px_sketch *b, int limit) {
    for (size_t band = 0; band < PX_COUNT(a->tint); band++)
        for (int c = 0; c < 2; c++)
            if (abs(a->tint[band][c] - b->tint[band][c]) > TINT_TOLERANCE) return limit + 1;
    int sum = 0;
    for (int y = 0; y < SIDE && sum <= limit; y++)
        for (int x = 0; x < SIDE; x++) {
            int difference = a->luma[y][x] - b->luma[y][x];
            sum += difference * difference;
        }
    return sum;
}

/* The largest distance of a copy. Compression moves a cell by a small share of the contrast.
 * Resizing also blurs it into its neighbours, the more the fewer pixels it has. */
static int tolerance(const px_traits *copy, float contrast, bool resized) {
    const float pixels_per_cell = (float)PX_MIN(copy->width, copy->height) / SIDE;
    const float blur = resized ? PX_MIN(0.15f / pixels_per_cell, 0.06f) : 0;
    const float deviation = 0.6f + (0.035f + blur) * contrast;
    return (int)(deviation * deviation * PX_SKETCH_CELLS);
}

/* The chains are walked abreast, so that their cache misses overlap. */
static size_t gather_candidates(const matcher *m, uint32_t *const heads[TABLES], uint32_t *out) {
    uint32_t links[TABLES];
    for (int t = 0; t < TABLES; t++) links[t] = *heads[t];
    size_t count = 0;
    for (int depth = 0; depth < CANDIDATES_PER_TABLE; depth++)
        for (int t = 0; t < TABLES; t++) {
            if (!links[t]) continue;
            const uint32_t other = out[count++] = links[t] - 1;
            __builtin_prefetch(&m->census->sketches[other]);
            links[t] = m->tables[t].next[other];
        }
    return count;
}

/* The nearest leader within tolerance; failing that, the record itself, which becomes one. */
static uint32_t find_leader(matcher *m, uint32_t record) {
    const px_traits *traits = m->census->traits, *own = &traits[record];
    const px_sketch *sketches = m->census->sketches, *sketch = &sketches[record];
    const float contrast = contrast_of(sketch);
    if (contrast < LEAST_CONTRAST) return record;
    px_sketch mirrored = *sketch;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) mirrored.luma[y][x] = sketch->luma[y][SIDE - 1 - x];

    float features[FEATURES];
    fold(sketch, features);
    uint32_t *heads[TABLES], leader = record;
    for (int t = 0; t < TABLES; t++) {
        heads[t] = &m->tables[t].heads[grid_cell(&m->tables[t], features) % m->slot_count];
        __builtin_prefetch(heads[t]);
    }
    int limit = tolerance(own, contrast, true);
    const int same_size_limit = tolerance(own, contrast, false);
    uint32_t candidates[TABLES * CANDIDATES_PER_TABLE];
    const size_t count = gather_candidates(m, heads, candidates);
    for (size_t i = 0; i < count; i++) {
        const uint32_t other = candidates[i];
        int straight = distance(sketch, &sketches[other], limit);
        int flipped = distance(&mirrored, &sketches[other], limit);
        int nearest = PX_MIN(straight, flipped);
        if (nearest > limit) continue;
        bool same_size = traits[other].width == own->width && traits[other].height == own->height;
        if (same_size && nearest > same_size_limit) continue;
        leader = other;
        limit = nearest - 1;
    }
    for (int t = 0; t < TABLES && leader == record; t++) {
        m->tables[t].next[record] = *heads[t];
        *heads[t] = record + 1;
    }
    return leader;
}

static int compare_keys(const void *a, const void *b) {
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

/* The largest come first: two rough copies are nearer to their original than to each other. A key
 * has the inverted area above the record's number. */
static px_status match_all(matcher *m, uint64_t *order, uint32_t *leaders,
                           const px_observer *observer, px_error *err) {
    enum { REPORT_EVERY = 4096 };
    size_t count = 0;
    for (uint32_t i = 0; i < m->census->count; i++) {
        const px_traits *traits = &m->census->traits[i];
        if (traits->is_image && leaders[i] == i) order[count++] = ~px_traits_area(traits) << 32 | i;
    }
    qsort(order, count, sizeof *order, compare_keys);
    for (size_t i = 0; i < count; i++) {
        if (i % REPORT_EVERY == 0) PX_TRY(px_report_progress(observer, "comparing", i, count, err));
        leaders[(uint32_t)order[i]] = find_leader(m, (uint32_t)order[i]);
    }
    return px_report_progress(observer, "comparing", count, count, err);
}

px_status px_match_near(const px_census *census, uint32_t *leaders, const px_observer *observer,
                        px_error *err) {
    const size_t room = (size_t)census->count + 1;
    matcher m = {.census = census, .slot_count = 2 * room};
    uint64_t *order = calloc(room, sizeof *order);
    bool ready = order != NULL;
    for (int t = 0; t < TABLES && ready; t++)
        ready = init_table(&m.tables[t], t, m.slot_count, room);
    px_status status = ready ? match_all(&m, order, leaders, observer, err) : px_fail_memory(err);
    for (int t = 0; t < TABLES; t++) {
        free(m.tables[t].heads);
        free(m.tables[t].next);
    }
    free(order);
    return status;
}
