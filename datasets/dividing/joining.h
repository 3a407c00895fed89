/* Making one dataset of the shards that several processes wrote. Only the last shard is written to,
 * unless one is empty. */
#ifndef PX_DATASETS_DIVIDING_JOINING_H
#define PX_DATASETS_DIVIDING_JOINING_H

#include "datasets/dividing/workshop.h"
#include "lib/core/staging.h"

typedef struct px_joining {
    const px_workshop *shop;
    const px_staging *staging; /* locked */
    px_on_error on_error;
    const px_observer *observer; /* hears of every shard's bad records, in order */
    bool accept_equal; /* a destination that has the very same bytes already is no error */
    bool fresh;        /* each shard has just been written or checked, and need not be read again */
} px_joining;

/* Checks that all shards are there and belong together, and publishes them. */
px_status px_join_workshop(const px_joining *joining, px_error *err);

#endif
