/* A team of worker threads. */
#ifndef PX_CORE_THREAD_H
#define PX_CORE_THREAD_H

#include <pthread.h>

#include "lib/core/error.h"

/* Starts as {0}. */
typedef struct px_team {
    pthread_t *threads;
    int count;
} px_team;

/* Runs `work` on each of `count` items that lie `item_size` bytes apart. Workers block signals, so
 * that Ctrl-C reaches the program's own threads. After a failure some may be running: tell them
 * to stop, then join as usual. */
px_status px_team_start(px_team *team, int count, void *(*work)(void *item), void *items,
                        size_t item_size, px_error *err);
void px_team_join(px_team *team);

#endif
