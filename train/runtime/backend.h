/* A back end: the table of functions through which programs reach a device. */
#ifndef PX_TRAIN_RUNTIME_BACKEND_H
#define PX_TRAIN_RUNTIME_BACKEND_H

#include "train/graph/op.h"

/* Raise this with any change to the structs here or in train/graph/op.h. */
enum { PX_BACKEND_ABI = 1 };

/* A module exports its table under this name, and nothing else. */
#define PX_BACKEND_SYMBOL "px_backend_table"

/* How a back end will run one node. */
typedef struct px_kernel {
    const void *choice; /* the back end's own */
    /* Memory that the kernel has to itself while it runs. The back end sets the size,
     * and the program places them. */
    size_t scratch_size;
    px_tensor scratch;
} px_kernel;

typedef struct px_backend {
    uint32_t abi;        /* these two stay first in every version */
    const char *version; /* PX_VERSION */

    px_status (*open)(int threads, void **context, px_error *err);
    void (*close)(void *context);
    /* One line for people, valid until the context is closed. */
    const char *(*describe)(void *context);

    /* A block means something only to its back end. Offsets are multiples of PX_ALIGNMENT. */
    px_status (*alloc)(void *context, size_t size, void **block, px_error *err);
    void (*release)(void *context, void *block);
    /* Copy a whole tensor, in order with the kernels. `data` is free for reuse on return. */
    px_status (*upload)(void *context, const px_tensor *to, const void *data, px_error *err);
    px_status (*download)(void *context, const px_tensor *from, void *data, px_error *err);

    /* Asked once for each node, before its tensors are placed. PX_EUNSUPPORTED: it cannot. */
    px_status (*prepare)(void *context, const px_call *call, px_kernel *out, px_error *err);
    /* Allocates nothing. May return before the device has finished. */
    px_status (*run)(void *context, const px_call *call, const px_kernel *kernel, px_error *err);
} px_backend;

/* The memory functions of any back end whose blocks are host memory. */
px_status px_host_alloc(void *context, size_t size, void **block, px_error *err);
void px_host_release(void *context, void *block);
px_status px_host_upload(void *context, const px_tensor *to, const void *data, px_error *err);
px_status px_host_download(void *context, const px_tensor *from, void *data, px_error *err);

#endif
