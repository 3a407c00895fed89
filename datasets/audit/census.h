/* What auditing remembers of each record: enough to compare it with others, in a fixed size. */
#ifndef PX_AUDIT_CENSUS_H
#define PX_AUDIT_CENSUS_H

#include "datasets/scan.h"

typedef struct px_audit_options {
    int threads;
    px_on_error on_error;
    const px_observer *observer; /* may be NULL */
    bool near;                   /* resized, re-compressed and mirrored copies are duplicates too */
    bool replace;                /* datasets that are to be written may exist */
    const char *format;          /* of those datasets; NULL: told by their endings */
} px_audit_options;

typedef struct px_traits {
    uint64_t content[2]; /* a hash of the decoded pixels, or of the numbers */
    /* Hashes. `original` is 0 unless it is an augmented copy, and `meaning` if it has no label. */
    uint64_t name, original, meaning;
    int64_t label;
    int width, height;
    bool good, is_image;
} px_traits;

enum { PX_SKETCH_SIDE = 16, PX_SKETCH_CELLS = PX_SKETCH_SIDE * PX_SKETCH_SIDE };

/* An image's looks, whatever its size. */
typedef struct px_sketch {
    int8_t tint[4][2]; /* half of red and of blue less luma, in four bands from the top */
    uint8_t luma[PX_SKETCH_SIDE][PX_SKETCH_SIDE];
} px_sketch;

/* The records of one or more datasets, numbered in a row. A bad record's entries are zero. */
typedef struct px_census {
    uint32_t count, good;
    px_traits *traits;
    px_sketch *sketches; /* NULL unless near duplicates are wanted */
} px_census;

/* An empty census. PX_ELIMIT from 2^31 records on. Whatever the outcome, call px_census_free(). */
px_status px_census_begin(px_census *census, uint64_t count, bool near, px_error *err);
void px_census_free(px_census *census);

/* Decodes every sample of `dataset`, and enters them from number `first` on. */
px_status px_census_read(px_census *census, const px_dataset *dataset, uint32_t first,
                         const px_audit_options *options, px_error *err);

/* The two halves of that, for a scan that does more. The first appends to the worker's result and
 * sets `rgb` if the sample is an image; the second takes as much off the front of `result`. */
px_status px_census_measure(const px_census *census, px_scan_worker *worker, px_image *rgb,
                            px_error *err);
void px_census_enter(px_census *census, uint32_t number, px_bytes *result);

static inline uint64_t px_traits_area(const px_traits *traits) {
    return (uint64_t)traits->width * (uint64_t)traits->height;
}

#endif
