/* Training a classifier on a dataset, and using the result. */
#ifndef PIXMILL_TRAIN_H
#define PIXMILL_TRAIN_H

#include <pixmill/dataset.h>

PX_BEGIN_DECLS

typedef struct px_train_result {
    size_t size;
    int epoch, epochs;             /* `epoch` of `epochs` are done */
    double train_loss;             /* the mean over the last epoch */
    double val_loss, val_accuracy; /* NaN without a validation set */
    double images_per_second;      /* over all epochs; loading and steps only */
    double seconds;                /* that those took */
    double data_wait;              /* the share of them spent waiting for batches, 0 to 1 */
} px_train_result;

typedef struct px_train_options {
    size_t size;
    const char *model; /* "mlp" or "cnn"; required */
    /* Pipelines as text or "@file". By default the first follows from the data, and the second
     * from the first. If they do not normalise, the data's own mean and deviation are used. */
    const char *transform, *val_transform;
    const char *schedule; /* "one-cycle" (default), "cosine" or "constant" */
    const char *device;   /* default "cpu" */
    double learning_rate; /* the peak; default: the model's, in proportion to the batch size */
    double weight_decay;  /* default 0.0005; a negative value means none */
    uint64_t seed;
    int epochs;           /* default 10 */
    int batch_size;       /* default 128, or down to 16 for a small dataset */
    int threads;          /* default: the CPUs that affinity and the cgroup quota allow */
    int channels;         /* 1, 3 or 4; default: 1 if every image is grey, else 3 */
    px_dtype precision;   /* default PX_F32, which is the only one */
    px_on_error on_error; /* for images that cannot be read; a bad label always stops the call */
    bool force;           /* replace an earlier run, though never anything else */
    px_observer observer;
    /* Optional. Gets observer.user, after each epoch and its validation. */
    void (*epoch_done)(void *user, const px_train_result *so_far);
} px_train_options;

/* Trains, and publishes the folder `run` once it is complete. `validation` and `result` may be
 * NULL. The same build, CPU, options and threads give the same weights, bit for bit.
 * PX_EMISMATCH: missing or impossible labels, or validation classes that training lacks.
 * PX_ENUMERIC: the loss stopped being finite. PX_EEXIST, PX_EBUSY: `run` is taken. */
PX_API px_status px_train(const px_dataset *dataset, const px_dataset *validation, const char *run,
                          const px_train_options *options, px_train_result *result, px_error *err);

/* A trained classifier, with its classes and its pipeline. One thread at a time may use it. */
typedef struct px_model px_model;

typedef struct px_model_options {
    size_t size;
    const char *device; /* default "cpu" */
    int threads;        /* default: as for training */
    int batch_size;     /* default 64 */
    px_dtype precision; /* default PX_F32, which is the only one */
    px_on_error on_error;
    px_observer observer; /* for all the calls on this model */
} px_model_options;

/* Opens a folder that px_train() wrote. `options` may be NULL.
 * PX_ECORRUPT: it is damaged. PX_EUNSUPPORTED: it is from a later release. */
PX_API px_status px_model_open(const char *run, const px_model_options *options, px_model **out,
                               px_error *err);
PX_API void px_model_close(px_model *model);

PX_API size_t px_model_class_count(const px_model *model);
/* Valid until the model is closed; NULL if there is no such class. Where the training labels were
 * plain integers, the names are those integers. */
PX_API const char *px_model_class_name(const px_model *model, int64_t label);

typedef struct px_evaluation {
    size_t size;
    uint64_t count, correct; /* of the samples that could be read */
    double accuracy, loss;
} px_evaluation;

/* The dataset's classes are matched to the model's by name. PX_EMISMATCH: one has no match. */
PX_API px_status px_model_evaluate(px_model *model, const px_dataset *dataset,
                                   px_evaluation *result, px_error *err);

/* Valid during the callback. Later releases may add members. */
typedef struct px_prediction {
    uint64_t index; /* in the dataset */
    const char *name;
    int64_t label;              /* the likeliest of the model's classes */
    const float *probabilities; /* for each of them */
} px_prediction;

/* Anything but PX_OK stops the call, which returns it. */
typedef px_status px_prediction_callback(void *user, const px_prediction *prediction,
                                         px_error *err);

/* Calls back on this thread for each readable sample, in order. Labels are not needed. */
PX_API px_status px_model_predict(px_model *model, const px_dataset *dataset,
                                  px_prediction_callback *callback, void *user, px_error *err);

PX_END_DECLS
#endif
