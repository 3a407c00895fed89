/* Many allocations that are all freed together, such as the parts of a parsed file. */
#ifndef PX_CORE_KEEPER_H
#define PX_CORE_KEEPER_H

#include "lib/core/buffer.h"

/* Starts as {0}. */
typedef struct px_keeper {
    void **blocks;
    size_t count, capacity;
} px_keeper;

/* Each gives NULL if there is no memory. This one takes over a block from malloc(), or NULL. */
void *px_keep(px_keeper *keeper, void *block);
void *px_keep_zeros(px_keeper *keeper, size_t count, size_t item_size);
/* A copy, and then a terminator. */
void *px_keep_copy(px_keeper *keeper, px_bytes bytes);
void px_keeper_free(px_keeper *keeper);

#endif
