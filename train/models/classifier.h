/* An architecture with its weights on a device, trained or asked a batch at a time. */
#ifndef PX_TRAIN_MODELS_CLASSIFIER_H
#define PX_TRAIN_MODELS_CLASSIFIER_H

#include "train/models/model.h"

typedef struct px_classifier_spec {
    const px_architecture *architecture;
    int channels, height, width;
    size_t classes;
    uint64_t seed; /* for the first weights and for dropout */
    double weight_decay;
} px_classifier_spec;

/* It keeps one program, and compiles another when the batch size or the purpose changes. That is
 * quick, and never holds two arenas at once. */
typedef struct px_classifier {
    px_classifier_spec spec;
    px_state *state;
    uint64_t steps; /* of training so far */

    px_graph *graph;
    px_program *program;
    int batch;
    bool training;
    px_value images, labels, rate, momentum, dropout_key, result;
} px_classifier;

/* Afterwards the state has all the weights. Whatever the outcome, call px_classifier_close(). */
px_status px_classifier_open(px_classifier *self, const px_classifier_spec *spec, px_device *device,
                             px_error *err);
/* Accepts a zeroed struct. */
void px_classifier_close(px_classifier *self);

/* One step of SGD with Nesterov momentum. `*loss` is the batch's mean, before the step. */
px_status px_classifier_train(px_classifier *self, const float *images, const int64_t *labels,
                              int count, float rate, float momentum, float *loss, px_error *err);
/* Writes count x classes scores, which softmax would turn into probabilities. */
px_status px_classifier_score(px_classifier *self, const float *images, int count, float *scores,
                              px_error *err);

#endif
