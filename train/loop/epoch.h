/* One pass through a loader. */
#ifndef PX_TRAIN_LOOP_EPOCH_H
#define PX_TRAIN_LOOP_EPOCH_H

#include <pixmill/loader.h>

typedef struct px_epoch {
    const px_dataset *dataset;
    px_loader *loader;
    const px_observer *observer;
    const char *stage;                                                   /* for its progress */
    px_status (*take)(void *user, const px_batch *batch, px_error *err); /* never an empty one */
    void *user;
    uint64_t seen;   /* already, if the loader is within an epoch */
    uint64_t enough; /* stop once this many samples have been seen; 0 for all */
} px_epoch;

/* PX_ECORRUPT if every sample was bad. */
px_status px_epoch_run(const px_epoch *epoch, px_error *err);

#endif
