/* The inside of a px_model, which training builds too. */
#ifndef PX_TRAIN_LOOP_MODEL_H
#define PX_TRAIN_LOOP_MODEL_H

#include <pixmill/train.h>

#include "train/loop/classes.h"
#include "train/loop/standardize.h"
#include "train/models/classifier.h"

struct px_model {
    px_model_options options;
    px_device *device;
    px_classifier classifier;
    px_model_classes classes;
    px_pipeline *pipeline; /* for evaluation */
    px_standardizer standardizer;
};

/* A model with only its options and its device. */
px_status px_model_new(const px_model_options *options, px_model **out, px_error *err);

/* A labelled dataset that has been checked against a model, ready for any number of passes. */
typedef struct px_exam {
    px_model *model;
    px_label_map labels;
    px_loader *loader;
} px_exam;

/* Whatever the outcome, call px_exam_close(). */
px_status px_exam_open(px_exam *exam, px_model *model, const px_dataset *dataset, px_error *err);
px_status px_exam_run(const px_exam *exam, const char *stage, px_evaluation *out, px_error *err);
/* Accepts a zeroed struct. */
void px_exam_close(px_exam *exam);

#endif
