/* The samples of a WebDataset tar: runs of members whose names agree up to the first dot. */
#ifndef PX_DATASETS_SOURCES_WEBDATASET_H
#define PX_DATASETS_SOURCES_WEBDATASET_H

#include "datasets/sources/members.h"
#include "datasets/tables/labels.h"

/* Starts as {0}. */
typedef struct px_webdataset {
    const px_archive *archive;
    const px_limits *limits;
    struct px_member_run *runs;
    size_t count, capacity;
    char *image_extension, *label_extension; /* NULL unless the user chose them */
    px_label_type label_type;
    px_classes classes;
} px_webdataset;

/* `*found` is false if the archive is rather one of folders. */
px_status px_webdataset_open(px_webdataset *self, const px_archive *archive,
                             const px_dataset_options *options, px_source_facts *facts, bool *found,
                             px_error *err);
/* A failure's message names no file. */
px_status px_webdataset_get(const px_webdataset *self, size_t index, px_sample_memory *memory,
                            px_record *out, px_error *err);
void px_webdataset_close(px_webdataset *self);

#endif
