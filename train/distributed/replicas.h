/* The ranks' copies of one state, between steps. All ranks make these calls together. */
#ifndef PX_TRAIN_DISTRIBUTED_REPLICAS_H
#define PX_TRAIN_DISTRIBUTED_REPLICAS_H

#include "train/distributed/exchange.h"
#include "train/formats/weights.h"
#include "train/runtime/state.h"

/* PX_EMISMATCH names a tensor that differs between the ranks. */
px_status px_replicas_agree(const px_cluster *cluster, const px_state *state, px_error *err);
/* In partial mode, gives every rank the mean of each tensor. In the others, they have it. */
px_status px_replicas_unite(px_exchange *exchange, px_state *state, px_error *err);

/* Some modes leave each rank with values of its own: residuals in the sparse ones, and in partial
 * mode the whole state, unless it is `united`. Then rank 0 gets a state to save in place of its
 * own, on `host`. That has their means and, up to 1 GiB in all, each rank's. Otherwise `*out` is
 * NULL. No rank's values change, so it makes no difference to a run when it is saved. */
px_status px_replicas_collect(const px_exchange *exchange, const px_state *state, bool united,
                              px_device *host, px_state **out, px_error *err);
/* The reverse. Rank 0 has loaded `file` into its state, and for the others it is NULL. Each rank
 * gets its own values if the file has them for this many ranks, and else the means. */
px_status px_replicas_spread(px_exchange *exchange, px_state *state, const px_weights *file,
                             px_error *err);

#endif
