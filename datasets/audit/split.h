/* Dividing a dataset so that no picture is on two sides. */
#ifndef PX_AUDIT_SPLIT_H
#define PX_AUDIT_SPLIT_H

#include "datasets/audit/census.h"

typedef struct px_split_part {
    const char *destination;
    double fraction;
    uint64_t records; /* set by px_split() */
} px_split_part;

/* Writes each good record to one part, in the source's order. Every class is divided by the
 * fractions, as nearly as keeping duplicates and augmented copies together allows; `groups` is set
 * to the number of such groups. Fractions and destinations are checked before anything is read.
 * PX_EMISMATCH, with nothing written, if a part would be empty. */
px_status px_split(const px_dataset *source, px_split_part *parts, size_t count, uint64_t seed,
                   const px_audit_options *options, uint64_t *groups, px_error *err);

#endif
