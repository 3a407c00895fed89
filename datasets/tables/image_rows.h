/* The rows of a label file, each with the image that it names. */
#ifndef PX_DATASETS_TABLES_IMAGE_ROWS_H
#define PX_DATASETS_TABLES_IMAGE_ROWS_H

#include "datasets/tables/matcher.h"
#include "datasets/tables/sheet.h"

/* Starts as {0}. */
typedef struct px_image_rows {
    px_sheet *sheet;
    const char *source; /* the path of what holds the images */
    uint64_t *images;   /* for each row: the caller's number for its image, or PX_NO_IMAGE */
    uint32_t *disputed; /* for each row: the line of an earlier one with another label, or 0 */
} px_image_rows;

/* Settles the column of paths and tidies its cells. The caller then fills `images`. `sheet` and
 * `source` must outlive it. Whatever the outcome, call px_image_rows_close(). */
px_status px_image_rows_open(px_image_rows *rows, px_sheet *sheet, const char *source,
                             px_error *err);
/* Settles the labels, and drops rows that only repeat others. Images are numbered below
 * `image_count`; `*named` is how many of them have a row. */
px_status px_image_rows_settle(px_image_rows *rows, uint64_t image_count,
                               const px_observer *observer, uint64_t *named, px_error *err);
void px_image_rows_close(px_image_rows *rows);

const char *px_image_rows_path(const px_image_rows *rows, size_t row);
/* The error for a row that px_matcher_finish() could not settle. */
px_status px_image_rows_fail_ambiguous(const px_image_rows *rows, size_t row, const char *one,
                                       const char *other, const char *advice, px_error *err);
/* Sets the labels of `out`. Fails, naming file and line and giving `out` a name, if the row
 * has no image or no clear label. */
px_status px_image_rows_label(const px_image_rows *rows, size_t row, px_sample_memory *memory,
                              px_record *out, px_error *err);

#endif
