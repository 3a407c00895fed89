/* Records that belong together. */
#ifndef PX_AUDIT_GROUPS_H
#define PX_AUDIT_GROUPS_H

#include "datasets/audit/census.h"

/* Each record's leader is the best of its duplicates: the one with most pixels, then the first. */
typedef struct px_groups {
    uint32_t *leaders;
    uint32_t *next;  /* from a leader through its followers, in order, to PX_GROUP_END */
    uint32_t count;  /* of groups with followers */
    uint32_t copies; /* followers in all */
} px_groups;

#define PX_GROUP_END UINT32_MAX

/* Groups identical records and, if the census has sketches, near copies. With `families`, augmented
 * copies also join their original and each other, and a leader is just any member.
 * Whatever the outcome, call px_groups_free(). */
px_status px_find_groups(const px_census *census, bool families, const px_observer *observer,
                         px_groups *out, px_error *err);
void px_groups_free(px_groups *groups);

static inline bool px_leads_group(const px_groups *groups, uint32_t record) {
    return groups->leaders[record] == record && groups->next[record] != PX_GROUP_END;
}

/* Whether two members have different labels. Having none conflicts with nothing. */
bool px_group_conflicts(const px_groups *groups, const px_census *census, uint32_t leader);

#endif
