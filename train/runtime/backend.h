/* A back end: the table of functions through which programs reach a device. */
#ifndef PX_TRAIN_RUNTIME_BACKEND_H
#define PX_TRAIN_RUNTIME_BACKEND_H

#include "lib/core/module.h"
#include "train/graph/op.h"

/* A module exports its table under this name, and nothing else. */
#define PX_BACKEND_SYMBOL "px_backend_table"

/* How a back end will run one node. */
typedef struct px_kernel {
    const void *choice; /* these two are the back end's own */
    void *state;
    /* Memory that the kernel has to itself while it runs. The back end sets the size,
     * and the program places them. */
    size_t scratch_size;
    px_tensor scratch;
} px_kernel;

typedef struct px_backend {
    px_module_head head;
    bool host_memory; /* blocks are the addresses of ordinary memory */

    /* PX_ENOTFOUND: it has fewer devices than that. PX_EUNSUPPORTED says why it has none. */
    px_status (*open)(int index, int threads, void **context, px_error *err);
    void (*close)(void *context);
    /* One line for people, valid until the context is closed. */
    const char *(*describe)(void *context);
    uint64_t (*total_memory)(void *context);

    /* A block means something only to its back end. Offsets are multiples of PX_BLOCK_ALIGNMENT.
     * A block that is released and taken again is used in order with the kernels. */
    px_status (*alloc)(void *context, size_t size, void **block, px_error *err);
    void (*release)(void *context, void *block);
    /* Copy a whole tensor, in order with the kernels. `data` is free for reuse on return. */
    px_status (*upload)(void *context, const px_tensor *to, const void *data, px_error *err);
    px_status (*download)(void *context, const px_tensor *from, void *data, px_error *err);
    /* Optional: host memory from which uploads are fastest. Any thread may call these two. */
    px_status (*alloc_pinned)(void *context, size_t size, void **memory, px_error *err);
    void (*release_pinned)(void *context, void *memory);

    /* Optional: without it there is only f32. PX_EUNSUPPORTED says why not. */
    px_status (*check_precision)(void *context, px_dtype precision, px_error *err);
    /* Optional. `call` comes with plain tensors of the graph's types, and `at_hand` has the inputs
     * as earlier nodes leave them. The back end sets `channels_last` (from rank 3 on), and turns
     * f32 into the options' precision, wherever its kernel prefers that; the compiler converts
     * what differs. Tensors that the node updates must stay as they are. */
    void (*choose_forms)(void *context, const px_program_options *options, const px_tensor *at_hand,
                         const px_call *call);
    /* Asked once for each node, before its tensors are placed. PX_EUNSUPPORTED: it cannot. */
    px_status (*prepare)(void *context, const px_program_options *options, const px_call *call,
                         px_kernel *out, px_error *err);
    /* Optional: frees a kernel's `state`, if that is not NULL. */
    void (*discard)(void *context, px_kernel *kernel);
    /* Allocates nothing. May return before the device has finished. */
    px_status (*run)(void *context, const px_call *call, const px_kernel *kernel, px_error *err);
    /* Optional: waits for the device, and reports what kernels found wrong since the last call. */
    px_status (*finish)(void *context, px_error *err);

    /* Optional, as a set. A program's second run goes between the first two, which do not run the
     * kernels but record them; that run and all later ones are replays. The first may decline with
     * PX_EUNSUPPORTED. */
    px_status (*begin_recording)(void *context, px_error *err);
    px_status (*end_recording)(void *context, void **recording, px_error *err);
    px_status (*replay)(void *context, void *recording, px_error *err);
    void (*discard_recording)(void *context, void *recording);

    /* Only where blocks are CUDA's device addresses, for a library such as NCCL. Makes the device's
     * primary context current on this thread, and gives the CUstream that has all kernels and
     * copies in order. What is enqueued there during a recording is recorded too. */
    px_status (*cuda_stream)(void *context, void **stream, px_error *err);
} px_backend;

/* What cuDNN and cuBLAS like best. */
enum { PX_BLOCK_ALIGNMENT = 256 };

/* The memory functions of any back end whose blocks are host memory. */
uint64_t px_host_total_memory(void *context);
px_status px_host_alloc(void *context, size_t size, void **block, px_error *err);
void px_host_release(void *context, void *block);
px_status px_host_upload(void *context, const px_tensor *to, const void *data, px_error *err);
px_status px_host_download(void *context, const px_tensor *from, void *data, px_error *err);

/* Runs each op's reference kernel on one thread: the truth that back ends are tested against. */
extern const px_backend px_reference_backend;

#endif
