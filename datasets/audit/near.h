/* Finding resized, re-compressed and mirrored copies. */
#ifndef PX_AUDIT_NEAR_H
#define PX_AUDIT_NEAR_H

#include "datasets/audit/census.h"

/* Of the images that lead themselves in `leaders`, points each copy to the largest image that it
 * is a copy of. An image is compared only with leaders, so likeness does not chain; and with a
 * bounded number of them, so the time is linear however alike they all are. */
px_status px_match_near(const px_census *census, uint32_t *leaders, const px_observer *observer,
                        px_error *err);

#endif
