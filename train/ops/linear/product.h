/* PX_FAMILY_PRODUCT: a batch of matrix products of the first two inputs, `alpha a b + beta c`. */
#ifndef PX_TRAIN_OPS_LINEAR_PRODUCT_H
#define PX_TRAIN_OPS_LINEAR_PRODUCT_H

#include "train/ops/walk.h"

typedef struct px_product {
    int64_t rows, columns, depth; /* any may be 0 */
    bool turn_a, turn_b;          /* stored as depth x rows, and as columns x depth */
    /* Where each a starts (track 0) and each b (track 1). The results follow one another. */
    px_walk batch;
    double alpha, beta; /* whole numbers for integer types, which wrap around */
    const px_tensor *c; /* or NULL; then there is one product */
    int64_t c_row_step, c_column_step;
} px_product;

/* For tensors in the plain layout. */
px_product px_product_of(const px_call *call);

#endif
