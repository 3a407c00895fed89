/* The processes, or ranks, that a launcher started together, and what they can do together.
 *
 * Every rank must make the same calls in the same order, from one thread at a time. A process that
 * works alone has a cluster of one, on which all calls work without MPI.
 *
 * So that no rank waits for one that has given up, work begins with px_cluster_agree(), and what
 * can fail on only some ranks goes through px_cluster_check() before the ranks next meet:
 *
 *     PX_TRY(px_cluster_check(cluster, read_my_part(..., err), err));
 */
#ifndef PX_CLUSTER_CLUSTER_H
#define PX_CLUSTER_CLUSTER_H

#include "lib/cluster/transport.h"
#include "lib/core/buffer.h"

typedef struct px_cluster {
    int rank, size;
    int local_rank, local_size; /* among the ranks on this host */
    int threads;                /* this rank's share of the CPUs that it may use; 0 if alone */
} px_cluster;

/* Without `distributed` or without a launcher, gives the cluster of one. Otherwise the first call
 * starts MPI, unless the program has, and waits for all ranks; later calls give the same cluster.
 * MPI then ends when the process exits with 0, unless the cluster is broken. PX_EUNSUPPORTED: there
 * is no module, or MPI does not see the ranks that the launcher started. PX_EINVAL: the program
 * has ended MPI, or started it in a way that forbids calls from this thread. */
px_status px_cluster_join(bool distributed, const px_cluster **out, px_error *err);
/* For a process that will exit with another status, as all ranks will: waits for them, ends MPI. */
void px_cluster_finish(const px_cluster *cluster);
/* Ends all ranks at once. It is for programs, not for the library. Returns only if alone. */
void px_cluster_abort(const px_cluster *cluster, int exit_status);

/* --- Failing together. Ranks that wait in these calls sleep. --- */

/* PX_OK if `status` is that on every rank. Otherwise all return the failure of the lowest rank that
 * was not merely cancelled, and the message names it unless all failed alike. */
px_status px_cluster_check(const px_cluster *cluster, px_status status, px_error *err);
/* The last call of a piece of work: the same, unless `status` is a failure that the latest call on
 * the cluster gave to all ranks. A rank that has failed waits at most `patience` seconds, which may
 * be INFINITY; after that it has its own failure, and the cluster is broken. */
px_status px_cluster_conclude(const px_cluster *cluster, px_status status, double patience,
                              px_error *err);
/* Whether the ranks are out of step, or MPI has failed. All that is left then is to abort. */
bool px_cluster_is_broken(const px_cluster *cluster);

px_status px_cluster_barrier(const px_cluster *cluster, px_error *err);

/* Appends a named setting, as text, to a list that starts as {0}. */
void px_add_setting(px_buffer *settings, const char *name, const char *format, ...) PX_PRINTF(3);
/* Starts with a check, which covers the list's memory. If any rank's list differs from rank 0's,
 * all fail with PX_EMISMATCH, the setting, both values and both ranks. */
px_status px_cluster_agree(const px_cluster *cluster, const px_buffer *settings, px_error *err);

/* --- Moving data. Ranks that wait in these calls spin. --- */

/* Of any size. */
px_status px_cluster_broadcast(const px_cluster *cluster, void *data, size_t size, int root,
                               px_error *err);
/* `all` gets `size` bytes from each rank, in order. PX_ELIMIT: that is 2 GiB or more in all. */
px_status px_cluster_gather(const px_cluster *cluster, const void *mine, size_t size, void *all,
                            px_error *err);
/* Likewise, with a size for each rank. Replaces the contents of `all`. `sizes` may be NULL, or else
 * gets each rank's. If one rank lacks the memory, all fail. */
px_status px_cluster_gather_uneven(const px_cluster *cluster, px_bytes mine, px_buffer *all,
                                   size_t *sizes, px_error *err);

/* Replaces `values` by their sums over all ranks. They are f32, f64, i64, f16 or bf16; the last two
 * are rounded after each addition. */
px_status px_cluster_sum(const px_cluster *cluster, void *values, size_t count, px_dtype dtype,
                         px_error *err);
/* Starts that; `values` must be left alone while `request->pending`. Several may be under way. MPI
 * moves them on only within calls, so test now and then. PX_ELIMIT: 2^31 values or more. */
px_status px_cluster_start_sum(const px_cluster *cluster, void *values, size_t count,
                               px_dtype dtype, px_request *request, px_error *err);
/* Starts a px_cluster_gather() likewise. */
px_status px_cluster_start_gather(const px_cluster *cluster, const void *mine, size_t size,
                                  void *all, px_request *request, px_error *err);
/* These three accept a request that is over, or is {0}. The last one sleeps, and so suits a few
 * values that may be long in coming. */
px_status px_cluster_test(const px_cluster *cluster, px_request *request, px_error *err);
px_status px_cluster_wait(const px_cluster *cluster, px_request *request, px_error *err);
px_status px_cluster_wait_idly(const px_cluster *cluster, px_request *request, px_error *err);

#endif
