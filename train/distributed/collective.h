/* What the module pixmill-nccl.so gives the library: averages that never leave the devices. */
#ifndef PX_TRAIN_DISTRIBUTED_COLLECTIVE_H
#define PX_TRAIN_DISTRIBUTED_COLLECTIVE_H

#include "train/runtime/backend.h"

#define PX_COLLECTIVE_SYMBOL "px_collective_table"

/* Rank 0 makes it, and all ranks join with it. */
typedef struct px_group_id {
    char bytes[128];
} px_group_id;

/* No two GPUs have the same, on any host. */
typedef struct px_gpu_id {
    char bytes[16];
} px_gpu_id;

/* On NVSwitch, NCCL does not repeat the last bits of 16-bit values unless they come in fours. */
enum { PX_COLLECTIVE_MULTIPLE = 4 };

typedef struct px_collective {
    px_module_head head;
    px_status (*load)(px_error *err); /* first: finds the libraries */
    px_status (*identify)(const px_backend *backend, void *context, px_gpu_id *id, px_error *err);
    px_status (*make_id)(px_group_id *id, px_error *err);
    /* Waits for all ranks, each of which needs a GPU of its own. `slots` averages may be under way
     * at once. */
    px_status (*join)(const px_backend *backend, void *context, const px_group_id *id, int rank,
                      int ranks, size_t slots, void **group, px_error *err);
    /* With `abort`, it first ends what is under way, for which the device might wait for ever. */
    void (*leave)(void *group, bool abort);

    /* The rest only enqueue. This one is in order with the kernels; without `from` it zeroes. */
    px_status (*copy)(void *group, const px_tensor *to, const px_tensor *from, px_error *err);
    /* In place, after the kernels so far and beside those that follow. */
    px_status (*start_average)(void *group, size_t slot, const px_tensor *values, px_error *err);
    /* The kernels that follow wait for it. */
    px_status (*await)(void *group, size_t slot, px_error *err);
} px_collective;

#endif
