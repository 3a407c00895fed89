/* cuDNN's handles, and tensors. */
#include "tests/gpu/mock/cudnn.h"

#include <dlfcn.h>

void *mock_real_function(const char *name) {
    void *function = dlsym(RTLD_NEXT, name);
    REQUIRE(function);
    return function;
}

#define COUNTED(kind)                                                                              \
    cudnnStatus_t cudnnCreate##kind(cudnn##kind##_t *made) {                                       \
        mock_count_handle(1);                                                                      \
        return REAL(cudnnCreate##kind)(made);                                                      \
    }                                                                                              \
    cudnnStatus_t cudnnDestroy##kind(cudnn##kind##_t made) {                                       \
        mock_count_handle(-1);                                                                     \
        return REAL(cudnnDestroy##kind)(made);                                                     \
    }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
COUNTED(TensorDescriptor)
COUNTED(PoolingDescriptor)
COUNTED(DropoutDescriptor)
COUNTED(RNNDescriptor)
COUNTED(RNNDataDescriptor)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
    ENTER_UNCAPTURED();
    *handle = mock_new(sizeof **handle);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
    ENTER_UNCAPTURED();
    mock_free(handle);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
    handle->stream = streamId;
    return CUDNN_STATUS_SUCCESS;
}

tensor tensor_of(const void *address, cudnnDataType_t type, int64_t rank, const int64_t *dims,
                 const int64_t *strides) {
    REQUIRE(rank == 4 || rank == 5);
    REQUIRE(type == CUDNN_DATA_FLOAT || type == CUDNN_DATA_HALF || type == CUDNN_DATA_BFLOAT16);
    tensor t = {address, NULL,
                type == CUDNN_DATA_FLOAT  ? PX_F32
                : type == CUDNN_DATA_HALF ? PX_F16
                                          : PX_BF16,
                .dims = {1, 1, 1, 1, 1}};
    for (int64_t d = 0; d < rank; d++) {
        t.dims[d < 2 ? d : d + 5 - rank] = dims[d];
        t.strides[d < 2 ? d : d + 5 - rank] = strides[d];
    }
    REQUIRE(tensor_count(&t, 0) < INT32_MAX);
    return t;
}

tensor tensor_described(cudnnTensorDescriptor_t descriptor, const void *address) {
    cudnnDataType_t type;
    int rank, dims[5], strides[5];
    int64_t wide_dims[5], wide_strides[5];
    REQUIRE(!cudnnGetTensorNdDescriptor(descriptor, 5, &type, &rank, dims, strides));
    for (int d = 0; d < PX_MIN(rank, 5); d++) wide_dims[d] = dims[d], wide_strides[d] = strides[d];
    return tensor_of(address, type, rank, wide_dims, wide_strides);
}

size_t tensor_index(const tensor *t, int64_t n, int64_t c, int64_t pixel) {
    int64_t index = n * t->strides[0] + c * t->strides[1];
    for (int d = 5; d-- > 2; pixel /= t->dims[d]) index += pixel % t->dims[d] * t->strides[d];
    return (size_t)index;
}

tensor tensor_open(tensor t) {
    size_t last = tensor_index(&t, t.dims[0] - 1, t.dims[1] - 1, tensor_count(&t, 2) - 1);
    REQUIRE(last + 1 == (size_t)tensor_count(&t, 0)); /* fully packed */
    t.data = mock_memory(t.address, (last + 1) * px_dtype_size(t.dtype));
    return t;
}

int64_t slide_source(const slide *s, const tensor *x, const tensor *y, int64_t pixel, int64_t tap) {
    int64_t source = 0, step = 1;
    for (int d = 3; d-- > 0; pixel /= y->dims[2 + d], tap /= s->sizes[d], step *= x->dims[2 + d]) {
        int64_t at = pixel % y->dims[2 + d] * s->strides[d] + tap % s->sizes[d] * s->dilations[d] -
                     s->pads[d];
        if (at < 0 || at >= x->dims[2 + d]) return -1;
        source += at * step;
    }
    return source;
}

void slide_check(const slide *s, const tensor *x, const tensor *y) {
    REQUIRE(x->dims[0] == y->dims[0] && x->dtype == y->dtype);
    for (int d = 0; d < 3; d++) {
        int64_t span = (s->sizes[d] - 1) * s->dilations[d] + 1;
        REQUIRE(y->dims[2 + d] == 1 + (x->dims[2 + d] + 2 * s->pads[d] - span) / s->strides[d]);
    }
}
