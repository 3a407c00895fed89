#include "datasets/loading/mixing.h"

#include "lib/core/base.h"

enum { PIECE = 1024 }; /* values at a time, so that what is carried stays in the cache */

typedef struct share {
    size_t first, end;
} share;

static share share_of(size_t count, int part, int parts) {
    return (share){count * (size_t)part / (size_t)parts,
                   count * (size_t)(part + 1) / (size_t)parts};
}

static void blend_piece(const px_batch_slot *slot, const px_converters *converters, size_t first,
                        size_t count) {
    const px_batch *batch = &slot->batch;
    const px_converters use = *converters;
    const px_half_format *half = px_half_format_of(&use, batch->dtype);
    const size_t size = px_dtype_size(batch->dtype), offset = first * size;
    const double weight = slot->mix.weight;
    float carried[PIECE], wide[PIECE];
    const void *last = px_batch_image(slot, batch->count - 1) + offset;
    if (half)
        half->widen(carried, last, count);
    else
        memcpy(carried, last, count * size);
    for (int i = 0; i < batch->count; i++) {
        void *piece = px_batch_image(slot, i) + offset;
        if (half) half->widen(wide, piece, count);
        use.mix(half ? wide : piece, carried, count, (float)weight, (float)(1 - weight));
        if (half) half->narrow(piece, wide, count);
    }
}

/* Moves these bytes of each image on to the next, and those of the last to the first. */
static void pass_on(const px_batch_slot *slot, size_t offset, size_t size) {
    uint8_t last[PIECE * sizeof(float)];
    for (size_t end = offset + size; offset < end; offset += sizeof last) {
        size = PX_MIN(sizeof last, end - offset);
        memcpy(last, px_batch_image(slot, slot->batch.count - 1) + offset, size);
        for (int i = slot->batch.count - 1; i > 0; i--)
            memcpy(px_batch_image(slot, i) + offset, px_batch_image(slot, i - 1) + offset, size);
        memcpy(px_batch_image(slot, 0) + offset, last, size);
    }
}

static void paste_rows(const px_batch_slot *slot, share rows) {
    const px_batch *batch = &slot->batch;
    const px_rect box = slot->mix.box;
    const size_t planes = batch->layout == PX_NCHW ? (size_t)batch->channels : 1;
    const size_t pixel = px_dtype_size(batch->dtype) * (size_t)batch->channels / planes;
    for (size_t plane = 0; plane < planes; plane++)
        for (size_t y = rows.first; y < rows.end; y++) {
            size_t row = plane * (size_t)batch->height + (size_t)box.y + y;
            pass_on(slot, (row * (size_t)batch->width + (size_t)box.x) * pixel,
                    (size_t)box.width * pixel);
        }
}

static void write_soft_labels(const px_batch_slot *slot, share images) {
    const size_t classes = (size_t)slot->batch.class_count, count = (size_t)slot->batch.count;
    for (size_t i = images.first; i < images.end; i++) {
        float *row = memset(slot->soft_labels + i * classes, 0, classes * sizeof *row);
        row[slot->labels[(i + count - 1) % count]] = (float)(1 - slot->mix.weight);
        row[slot->labels[i]] += (float)slot->mix.weight;
    }
}

void px_mix_part(px_batch_slot *slot, const px_converters *converters, int part, int parts) {
    if (slot->batch.count == 0) return;
    write_soft_labels(slot, share_of((size_t)slot->batch.count, part, parts));
    if (slot->mix.kind == PX_MIX_PASTE)
        paste_rows(slot, share_of((size_t)slot->mix.box.height, part, parts));
    if (slot->mix.kind != PX_MIX_BLEND) return;
    const share values = share_of(slot->job->image_values, part, parts);
    for (size_t at = values.first; at < values.end; at += PIECE)
        blend_piece(slot, converters, at, PX_MIN(PIECE, values.end - at));
}
