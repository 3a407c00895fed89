/* Averages through NCCL, on a stream of their own that events order against the device's. The
 * libraries are looked up on first use, so the module loads anywhere. Needs NCCL 2.13 or later. */
#include "train/distributed/collective.h"

#include <dlfcn.h>

#include <cuda.h>
#include <nccl.h>

#include "train/backends/cuda/search.h"

/* Older headers name ncclBfloat16 only for C++, although their libraries have it. */
#define NCCL_BF16 ((ncclDataType_t)9)

_Static_assert(sizeof(ncclUniqueId) == sizeof(px_group_id), "an id must fit");

/* clang-format off */
#define DRIVER_FUNCTIONS(F)                                                                        \
    F(cuEventCreate) F(cuEventDestroy) F(cuEventRecord)                                            \
    F(cuGetErrorString) F(cuMemcpyDtoDAsync) F(cuMemsetD8Async) F(cuStreamCreate)                  \
    F(cuStreamDestroy) F(cuStreamSynchronize) F(cuStreamWaitEvent)
#define NCCL_FUNCTIONS(F)                                                                          \
    F(ncclAllReduce) F(ncclCommAbort) F(ncclCommDestroy) F(ncclCommGetAsyncError)                  \
    F(ncclCommInitRank) F(ncclGetErrorString) F(ncclGetLastError) F(ncclGetUniqueId)

static struct {
#define MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    DRIVER_FUNCTIONS(MEMBER)
    NCCL_FUNCTIONS(MEMBER)
} api;
/* clang-format on */

typedef struct group {
    const px_backend *backend;
    void *context;
    ncclComm_t communicator;
    CUstream side;
    CUevent filled; /* a wait takes an event as it is at the time, so one serves all slots */
    size_t slots;
    CUevent averaged[];
} group;

static px_status bind(void *library, const char *name, void *function, px_error *err) {
    void *address = dlsym(library, name);
    if (!address) return px_fail(err, PX_EUNSUPPORTED, "%s", dlerror());
    memcpy(function, &address, sizeof address);
    return PX_OK;
}

/* The header renames some functions to their current versions, so names are expanded first. */
#define TEXT(name) #name
#define BIND(name) PX_TRY(bind(library, TEXT(name), (void *)&api.name, err));

static px_status load(px_error *err) {
    void *library;
    PX_TRY(px_cuda_find("libcuda.so.1", &library, err));
    DRIVER_FUNCTIONS(BIND)
    PX_TRY(px_cuda_find("libnccl.so.2", &library, err));
    NCCL_FUNCTIONS(BIND)
    return PX_OK;
}

static px_status check_driver(CUresult code, const char *name, px_error *err) {
    if (code == CUDA_SUCCESS) return PX_OK;
    const char *text = NULL;
    api.cuGetErrorString(code, &text);
    return px_fail(err, PX_EIO, "%s: %s", name, text ? text : "an unknown error");
}

static px_status check_nccl(ncclResult_t code, const char *name, px_error *err) {
    if (code == ncclSuccess) return PX_OK;
    return px_fail(err, PX_EIO, "%s: %s. %s (PIXMILL_NCCL=0 does without NCCL)", name,
                   api.ncclGetErrorString(code), api.ncclGetLastError(NULL));
}

#define CU(f, ...) check_driver(api.f(__VA_ARGS__), #f, err)
#define NCCL(f, ...) check_nccl(api.f(__VA_ARGS__), #f, err)

/* Makes the device's context current, and gives the stream of its kernels. */
static px_status enter(const group *self, CUstream *kernels, px_error *err) {
    void *stream;
    PX_TRY(self->backend->cuda_stream(self->context, &stream, err));
    *kernels = stream;
    return PX_OK;
}

static px_status make_id(px_group_id *id, px_error *err) {
    ncclUniqueId own;
    PX_TRY(NCCL(ncclGetUniqueId, &own));
    memcpy(id, &own, sizeof own);
    return PX_OK;
}

static void leave(void *handle, bool abort) {
    group *self = handle;
    CUstream kernels;
    enter(self, &kernels, NULL);
    if (self->side && !abort) api.cuStreamSynchronize(self->side);
    if (self->communicator) (abort ? api.ncclCommAbort : api.ncclCommDestroy)(self->communicator);
    if (self->side) api.cuStreamSynchronize(self->side);
    for (size_t i = 0; i < self->slots; i++)
        if (self->averaged[i]) api.cuEventDestroy(self->averaged[i]);
    if (self->filled) api.cuEventDestroy(self->filled);
    if (self->side) api.cuStreamDestroy(self->side);
    free(self);
}

/* NCCL takes the device of the current context. */
static px_status start(group *self, const px_group_id *id, int rank, int ranks, px_error *err) {
    CUstream kernels;
    PX_TRY(enter(self, &kernels, err));
    PX_TRY(CU(cuStreamCreate, &self->side, CU_STREAM_NON_BLOCKING));
    PX_TRY(CU(cuEventCreate, &self->filled, CU_EVENT_DISABLE_TIMING));
    for (size_t i = 0; i < self->slots; i++)
        PX_TRY(CU(cuEventCreate, &self->averaged[i], CU_EVENT_DISABLE_TIMING));
    ncclUniqueId own;
    ncclComm_t communicator;
    memcpy(&own, id, sizeof own);
    PX_TRY(NCCL(ncclCommInitRank, &communicator, ranks, own, rank));
    self->communicator = communicator;
    return PX_OK;
}

static px_status join(const px_backend *backend, void *context, const px_group_id *id, int rank,
                      int ranks, size_t slots, void **out, px_error *err) {
    group *self = calloc(1, sizeof *self + slots * sizeof(CUevent));
    if (!self) return px_fail_memory(err);
    *self = (group){backend, context, .slots = slots};
    const px_status status = start(self, id, rank, ranks, err);
    if (status)
        leave(self, true);
    else
        *out = self;
    return status;
}

static CUdeviceptr address_of(const px_tensor *tensor) {
    return (CUdeviceptr)(uintptr_t)tensor->block + tensor->offset;
}

static px_status copy(void *handle, const px_tensor *to, const px_tensor *from, px_error *err) {
    CUstream kernels;
    PX_TRY(enter(handle, &kernels, err));
    if (!from) return CU(cuMemsetD8Async, address_of(to), 0, px_tensor_size(to), kernels);
    return CU(cuMemcpyDtoDAsync, address_of(to), address_of(from), px_tensor_size(to), kernels);
}

static px_status start_average(void *handle, size_t slot, const px_tensor *values, px_error *err) {
    const group *self = handle;
    const ncclDataType_t type = values->dtype == PX_F32   ? ncclFloat32
                                : values->dtype == PX_F16 ? ncclFloat16
                                                          : NCCL_BF16;
    void *at = (char *)values->block + values->offset;
    CUstream kernels;
    PX_TRY(enter(self, &kernels, err));
    PX_TRY(CU(cuEventRecord, self->filled, kernels));
    PX_TRY(CU(cuStreamWaitEvent, self->side, self->filled, 0));
    PX_TRY(NCCL(ncclAllReduce, at, at, px_tensor_count(values), type, ncclAvg, self->communicator,
                self->side));
    return CU(cuEventRecord, self->averaged[slot], self->side);
}

static px_status await(void *handle, size_t slot, px_error *err) {
    const group *self = handle;
    CUstream kernels;
    ncclResult_t so_far;
    PX_TRY(enter(self, &kernels, err));
    PX_TRY(NCCL(ncclCommGetAsyncError, self->communicator, &so_far));
    PX_TRY(check_nccl(so_far, "an earlier average", err));
    return CU(cuStreamWaitEvent, kernels, self->averaged[slot], 0);
}

PX_API const px_collective px_collective_table = {
    PX_MODULE_HEAD,
    .load = load,
    .make_id = make_id,
    .join = join,
    .leave = leave,
    .copy = copy,
    .start_average = start_average,
    .await = await,
};
