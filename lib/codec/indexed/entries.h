/* The index: places at which a JPEG's scan can be entered.
 *
 * Its bytes are a version, the spacing in three bytes, and then eight bytes for every so many MCUs:
 * a bit offset into the scan in the low 28 bits, and three DC predictors of 12 bits each. */
#ifndef PX_CODEC_INDEXED_ENTRIES_H
#define PX_CODEC_INDEXED_ENTRIES_H

#include "lib/codec/indexed/huffman.h"
#include "lib/core/buffer.h"

typedef struct px_entry {
    size_t bit; /* in the scan as it is stored, stuffing and all */
    int16_t dc[3];
} px_entry;

typedef struct px_entries {
    const uint8_t *packed;
    size_t count, spacing;
} px_entries;

/* False if it has another version, or the wrong size for this image. */
bool px_entries_open(px_bytes index, const px_jpeg_layout *layout, px_entries *out);
/* Its offset has not been checked against the scan. */
px_entry px_entry_at(const px_entries *entries, size_t number);

/* Decodes the whole scan and appends an index of at most `budget` bytes. False, with `out` as it
 * was, unless the scan is flawless from its first bit to the end marker; so an image that has an
 * index needs no other check. */
bool px_entries_build(const px_jpeg_layout *layout, const px_huffman *huffman, size_t budget,
                      px_buffer *scratch, px_buffer *out);

#endif
