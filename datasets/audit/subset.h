/* Writing some of the records that an audit has read. */
#ifndef PX_AUDIT_SUBSET_H
#define PX_AUDIT_SUBSET_H

#include "datasets/audit/census.h"

/* Packs the samples at `indices`, with all the classes of `source`. They have been decoded once, so
 * one that cannot be read now is an error. */
px_status px_pack_subset(const px_dataset *source, const uint64_t *indices, uint64_t count,
                         const char *destination, const px_audit_options *options, px_error *err);

#endif
