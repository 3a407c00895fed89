/* Telling a dataset from others without reading all of it, so that a saved state can be checked. */
#ifndef PX_DATASETS_IDENTITY_H
#define PX_DATASETS_IDENTITY_H

#include "datasets/dataset.h"

typedef struct px_identity {
    uint64_t samples; /* hashes the count and some samples; the same for a folder and its pack */
    uint64_t fingerprint; /* hashes all; 0 unless it is packed, whole and in order */
} px_identity;

px_status px_identity_of(const px_dataset *dataset, px_identity *out, px_error *err);

static inline bool px_identities_match(px_identity a, px_identity b) {
    return a.samples == b.samples &&
           (!a.fingerprint || !b.fingerprint || a.fingerprint == b.fingerprint);
}

#endif
