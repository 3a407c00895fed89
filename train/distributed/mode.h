/* The ways in which ranks keep their copies of a model together. */
#ifndef PX_TRAIN_DISTRIBUTED_MODE_H
#define PX_TRAIN_DISTRIBUTED_MODE_H

#include "lib/core/error.h"

typedef enum px_exchange_kind {
    PX_EXCHANGE_PLAIN,
    PX_EXCHANGE_FUSED,
    PX_EXCHANGE_PARTIAL,   /* `amount` steps lie between two averages of a parameter */
    PX_EXCHANGE_THRESHOLD, /* `amount` is the least magnitude that is sent */
    PX_EXCHANGE_TOP_K,     /* `amount` is the share that is sent */
} px_exchange_kind;

typedef struct px_exchange_mode {
    const char *name;
    px_exchange_kind kind;
    px_dtype dtype; /* in which gradients travel */
    double amount;
} px_exchange_mode;

/* NAME or NAME:NUMBER, or NULL for the default. */
px_status px_exchange_mode_parse(const char *text, px_exchange_mode *out, px_error *err);

static inline bool px_is_sparse(const px_exchange_mode *mode) {
    return mode->kind == PX_EXCHANGE_THRESHOLD || mode->kind == PX_EXCHANGE_TOP_K;
}

#endif
