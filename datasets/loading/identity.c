#include "datasets/loading/identity.h"

#include <xxhash.h>

#include "datasets/prepass.h"
#include "lib/core/base.h"
#include "lib/core/rng.h"

/* Extends `run` by all of the dataset's records, if manifests tell their digests. */
static bool extend_digest(const px_dataset *dataset, px_digest *run) {
    const px_source_facts *facts = &dataset->facts;
    if (facts->manifest) {
        px_digest_extend(run, facts->manifest->digest, facts->count);
        return true;
    }
    uint64_t covered = 0;
    for (size_t i = 0; i < facts->part_count; i++) {
        if (!extend_digest(facts->parts[i], run)) return false;
        covered += facts->parts[i]->facts.count;
    }
    return covered == facts->count;
}

/* Bare pixels are left out, because packing rearranges them. */
static uint64_t hash_sample(const px_reader *reader, uint64_t hash) {
    const px_record *record = &reader->record;
    hash = XXH3_64bits_withSeed(record->name.data, record->name.size, hash);
    if (!reader->ready) return hash;
    const px_bytes bytes = record->payload.bytes;
    if (record->payload.encoding == PX_ENCODING_FILE || reader->info.values)
        hash = XXH3_64bits_withSeed(bytes.data, bytes.size, hash);
    if (record->labels.size)
        hash = XXH3_64bits_withSeed(record->labels.data, record->labels.size, hash);
    if (record->targets.size)
        hash = XXH3_64bits_withSeed(record->targets.data, record->targets.size, hash);
    return px_mix64(hash + (uint64_t)reader->info.label);
}

px_status px_identity_of(const px_dataset *dataset, px_identity *out, px_error *err) {
    enum { PROBES = 64 };
    const uint64_t count = dataset->facts.count, probes = PX_MIN(count, PROBES);
    px_reader *reader;
    PX_TRY(px_reader_open(dataset, &reader, err));
    px_digest digest = {0};
    *out = (px_identity){.samples = count};
    if (extend_digest(dataset, &digest)) out->fingerprint = digest.lanes[0] + 1;
    px_status status = PX_OK;
    for (uint64_t i = 1; i <= probes && !status; i++) {
        const uint64_t index = count * i / probes - 1;
        status = px_reader_seek(reader, index, NULL, err);
        /* One stray failure would make the same data look different to every later resume. */
        if (px_is_read_failure(status)) status = px_reader_seek(reader, index, NULL, err);
        if (px_is_bad_record(status)) status = PX_OK;
        out->samples = hash_sample(reader, out->samples);
    }
    px_reader_close(reader);
    return status;
}
