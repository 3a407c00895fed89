/* The built-in classifiers. */
#ifndef PX_TRAIN_MODELS_MODEL_H
#define PX_TRAIN_MODELS_MODEL_H

#include "lib/core/error.h"
#include "train/models/layers.h"

typedef struct px_architecture {
    const char *name, *summary;
    int photo_size;       /* the side that large images are brought to, unless the user chooses */
    double learning_rate; /* the default peak, for batches of 128 */
    /* From batch x channels x height x width, of any extents, to batch x classes. */
    px_value (*build)(px_net *net, px_value images, int64_t classes);
} px_architecture;

/* Ends with NULL. */
extern const px_architecture *const px_architectures[];

/* PX_EINVAL names those that there are. */
px_status px_architecture_find(const char *name, const px_architecture **out, px_error *err);

#endif
