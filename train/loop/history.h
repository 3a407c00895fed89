/* A run's figures by epoch, as an array of px_train_result_json(), and the files that show them. */
#ifndef PX_TRAIN_LOOP_HISTORY_H
#define PX_TRAIN_LOOP_HISTORY_H

#include "train/loop/description.h"

typedef struct px_history {
    const json_t *rows;
    int epochs; /* that are planned */
    px_target_kind kind;
} px_history;

/* The latest epoch's figures, and which epoch was the best. */
px_train_result px_history_result(const px_history *self);

void px_history_table(const px_history *self, px_buffer *csv);
/* `record` has the run's options and data, as run.json does. */
void px_history_page(const px_history *self, const char *title, json_t *record, px_buffer *html);

#endif
