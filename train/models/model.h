/* Classifiers: the built-in ones, and those that model files describe. */
#ifndef PX_TRAIN_MODELS_MODEL_H
#define PX_TRAIN_MODELS_MODEL_H

#include <pixmill/layers.h>

#include "lib/core/error.h"

typedef struct px_architecture {
    const char *name, *summary;
    int photo_size;       /* the side that large images are brought to, unless the user chooses */
    double learning_rate; /* the default peak, for batches of 128 */
    const char *head;     /* the last layer, whose tensors are HEAD.weight and HEAD.bias */
    /* From batch x channels x height x width to batch x outputs. */
    px_value (*build)(const struct px_architecture *self, px_graph *graph, px_value images,
                      int64_t outputs);
    const char *normalize; /* the step that its published weights expect, if not ImageNet's usual */
} px_architecture;

/* Ends with NULL. */
extern const px_architecture *const px_architectures[];

/* PX_EINVAL names those that there are. */
px_status px_architecture_find(const char *name, const px_architecture **out, px_error *err);

enum { PX_MAX_MODEL_FILE = 1 << 20 };

/* `text` is UTF-8, as from px_read_text_file(). `path` is for messages, and is the model's name. */
px_status px_model_file_parse(px_bytes text, const char *path, px_architecture **out,
                              px_error *err);
/* A built-in one by its name, or else a model file by its path. */
px_status px_architecture_open(const char *model, px_architecture **out, px_error *err);
/* For what either of those two gave. It leaves a built-in one alone. */
void px_architecture_close(px_architecture *architecture);

#endif
