/* The manifest: what the last record of a dataset says about all of them. */
#ifndef PX_RECORD_MANIFEST_H
#define PX_RECORD_MANIFEST_H

#include <pixmill/core.h>

/* Totals over the good samples of a dataset. */
typedef struct px_summary {
    uint64_t count;
    uint64_t labelled;            /* samples that have a label */
    int64_t min_label, max_label; /* 0 if none has */
    int min_width, max_width, min_height, max_height;
    int min_channels, max_channels;
    uint32_t formats;                /* bit 1 << px_format_id for each format present */
    uint64_t total_bytes, max_bytes; /* of the payloads */
} px_summary;

#endif
