#include "lib/core/keeper.h"

#include "lib/core/base.h"

void *px_keep(px_keeper *keeper, void *block) {
    if (block && px_grow(&keeper->blocks, &keeper->capacity, keeper->count + 1, sizeof block))
        return keeper->blocks[keeper->count++] = block;
    free(block);
    return NULL;
}

void *px_keep_zeros(px_keeper *keeper, size_t count, size_t item_size) {
    return px_keep(keeper, calloc(PX_MAX(count, 1), item_size));
}

void *px_keep_copy(px_keeper *keeper, px_bytes bytes) {
    void *copy = px_keep_zeros(keeper, bytes.size + 1, 1);
    return copy && bytes.size ? memcpy(copy, bytes.data, bytes.size) : copy;
}

void px_keeper_free(px_keeper *keeper) {
    for (size_t i = 0; i < keeper->count; i++) free(keeper->blocks[i]);
    free(keeper->blocks);
    *keeper = (px_keeper){0};
}
