/* Decoding a rectangle of MCUs into a plane of samples for each component. */
#ifndef PX_CODEC_INDEXED_SAMPLES_H
#define PX_CODEC_INDEXED_SAMPLES_H

#include "lib/codec/indexed/entries.h"
#include "lib/codec/indexed/kernels.h"
#include "lib/core/image.h"

typedef struct px_plane {
    uint8_t *samples; /* of the rectangle's corner */
    size_t stride;
} px_plane;

typedef struct px_sample_request {
    const px_jpeg_layout *layout;
    const px_entries *entries;
    const px_huffman *huffman;
    const px_jpeg_kernels *kernels;
    px_rect mcus;
    px_plane planes[3];
} px_sample_request;

/* Starts as {0}. */
typedef struct px_lane_memory {
    px_buffer data, coefficients;
} px_lane_memory;

/* PX_ECORRUPT if the index and the scan visibly disagree. Whatever they hold, nothing outside the
 * buffers is touched. */
px_status px_decode_samples(const px_sample_request *request, px_lane_memory *memory,
                            px_error *err);

#endif
