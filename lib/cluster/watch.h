/* For long work in which ranks do not otherwise meet: adds up their progress, and stops them all
 * soon after one has failed. Nothing else may use the cluster until px_watch_end(). */
#ifndef PX_CLUSTER_WATCH_H
#define PX_CLUSTER_WATCH_H

#include "lib/cluster/cluster.h"

/* Starts with its first four members set. */
typedef struct px_watch {
    const px_cluster *cluster;
    const px_observer *observer; /* hears the progress of all ranks together */
    const char *stage;
    uint64_t total;

    uint64_t done, done_by_all;
    /* Ranks sum these in rounds, each joining the next when it has the time. */
    struct {
        int64_t done, failed, ended;
    } round;
    px_request request;
    bool in_round, one_failed, all_ended;
    double next_round;
} px_watch;

/* Says how much this rank has done, and never waits. False if it is to stop. */
bool px_watch_progress(px_watch *watch, uint64_t done);
/* Waits for the other ranks, and then is px_cluster_check(). */
px_status px_watch_end(px_watch *watch, px_status status, px_error *err);

#endif
