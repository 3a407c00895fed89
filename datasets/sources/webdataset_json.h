/* A WebDataset sample's .json member. Ours holds what the image and the .cls member cannot. */
#ifndef PX_DATASETS_SOURCES_WEBDATASET_JSON_H
#define PX_DATASETS_SOURCES_WEBDATASET_JSON_H

#include "datasets/tables/labels.h"

/* Appends it. A file's `first` sample lists all classes. */
px_status px_webdataset_json_write(px_buffer *out, const px_record *record,
                                   const px_classes *classes, bool first, px_error *err);

/* Fills in what the member knows of `out`. Of another tool's, that is only the "label". */
px_status px_webdataset_json_read(px_bytes text, const px_classes *classes, px_label_type type,
                                  px_sample_memory *memory, px_record *out, px_error *err);
/* Adds the classes that it lists, if any. */
px_status px_webdataset_json_classes(px_bytes text, px_classes *classes, px_error *err);

#endif
