/* One call of px_train(), as its parts share it. */
#ifndef PX_TRAIN_LOOP_TRAINER_H
#define PX_TRAIN_LOOP_TRAINER_H

#include "train/loop/exam.h"
#include "train/loop/pretrained.h"
#include "train/loop/recipe.h"
#include "train/loop/run.h"

/* All that a checkpoint holds beside tensors. Figures are sums, so that ranks can add theirs up. */
typedef struct px_progress {
    /* The loader's place, in samples of the epoch's order over all ranks. It is an epoch ahead of
     * the history between an epoch's last step and the end of its validation. */
    uint64_t epoch, position;
    uint64_t steps;
    uint64_t images, epoch_images; /* trained on in all, and in this epoch */
    double loss_sum;               /* over the latter, but for what the device still holds */
    double seconds, waiting;       /* for loading and steps, and for batches */
    double rate;                   /* of the latest step */
    json_t *history;               /* px_train_result_json() of each finished epoch */
} px_progress;

typedef struct px_trainer {
    px_train_options options; /* with the defaults filled in, once it is set up */
    const px_dataset *dataset, *validation;
    px_run run;
    px_model *model;
    px_pretrained pretrained;
    px_preprocessing pipelines;
    px_recipe recipe;
    px_feed feed;
    px_targets targets;
    px_exam exam;
    json_t *record; /* the options and the data, for run.json */
    px_progress progress;

    px_buffer batch_targets;
    bool has_statistics;    /* its layers learn from a batch's, as batch norm does */
    double clock, waited;   /* px_now() and the loader's total when `progress` last took them */
    double next_checkpoint; /* by px_now() */
} px_trainer;

/* --- setup.c --- */

/* All that can be refused without looking at the data. */
px_status px_trainer_read_options(px_trainer *self, px_error *err);
/* Settles what the user left open, and opens the data. The model has no tensors yet. */
px_status px_trainer_set_up(px_trainer *self, px_error *err);

/* --- step.c --- */

/* The program for a full batch. */
px_status px_trainer_compile(px_trainer *self, const px_compiled **out, px_error *err);
/* Starts a step at `place` in the schedule, and need not wait for it. */
px_status px_trainer_step(px_trainer *self, const px_batch *batch, uint64_t place, px_error *err);
/* Waits for the device. PX_ENUMERIC if a loss was not finite. With `take`, the device's sum of
 * losses joins that in `progress`. */
px_status px_trainer_check_loss(px_trainer *self, bool take, px_error *err);

/* --- checkpoint.c: all writing into the run --- */

/* Saves the tensors and `progress`, which the caller has brought up to date. */
px_status px_trainer_checkpoint(px_trainer *self, px_error *err);
/* Writes what follows from the last checkpoint: the best one, if it is that, and the metrics. */
px_status px_trainer_publish(const px_trainer *self, px_error *err);
/* Writes the profile and the dump, if they are wanted. */
px_status px_trainer_write_insights(px_trainer *self, px_error *err);
/* PX_EMISMATCH names how the run in the folder differs from this one. */
px_status px_trainer_check_same(const px_trainer *self, px_error *err);
/* Loads the last checkpoint, once the step is compiled. */
px_status px_trainer_restore(px_trainer *self, px_error *err);

#endif
