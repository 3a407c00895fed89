/* The run folder: run.json describes a model, and weights.safetensors holds its tensors. */
#ifndef PX_TRAIN_LOOP_RUN_H
#define PX_TRAIN_LOOP_RUN_H

#include <jansson.h>

#include "train/loop/model.h"

/* Creates `folder`, and waits until all is on the disk. `record` is an object that says how the
 * model was made; its members join run.json. */
px_status px_run_write(const char *folder, const px_model *model, json_t *record, px_error *err);

/* PX_EEXIST if something is at `path` that is neither a run nor an empty folder. */
px_status px_run_check_replaceable(const char *path, px_error *err);

/* A JSON string, or an array of the bytes if they are not UTF-8. NULL gives null. */
json_t *px_run_text(const char *text);

#endif
