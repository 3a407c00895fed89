/* Duplicates within and between datasets. */
#ifndef PX_AUDIT_DEDUPE_H
#define PX_AUDIT_DEDUPE_H

#include "datasets/audit/groups.h"

/* Records are numbered through all the sources, which it borrows. */
typedef struct px_duplicates {
    const px_dataset *const *sources;
    size_t source_count;
    px_census census;
    px_groups groups;
} px_duplicates;

/* Finds the groups. Unless `destination` is NULL, also packs every good record that follows no
 * other there. Whatever the outcome, call px_duplicates_free(). */
px_status px_dedupe(const px_dataset *const *sources, size_t count, const char *destination,
                    const px_audit_options *options, px_duplicates *out, px_error *err);
void px_duplicates_free(px_duplicates *found);

/* Which source a record is from; `*record` becomes its index there. */
size_t px_duplicates_locate(const px_duplicates *found, uint32_t *record);
/* Whether the group has members in more than one source. */
bool px_group_leaks(const px_duplicates *found, uint32_t leader);

#endif
