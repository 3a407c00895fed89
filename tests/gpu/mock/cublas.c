/* cuBLAS: column-major products. */
#include "tests/gpu/mock/mock.h"

struct cublasContext {
    CUstream stream;
    void *workspace;
};

double mock_tf32(double value) {
    float single = (float)value;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    bits = (bits + 0x1000) & ~0x1fffu;
    memcpy(&single, &bits, sizeof bits);
    return single;
}

const char *cublasGetStatusString(cublasStatus_t status) {
    return status ? "the mock refuses" : "";
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    ENTER_UNCAPTURED();
    *handle = mock_new(sizeof **handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    ENTER_UNCAPTURED();
    mock_free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
    *handle = (struct cublasContext){streamId, NULL};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace,
                                  size_t workspaceSizeInBytes) {
    REQUIRE((uintptr_t)workspace % 256 == 0);
    handle->workspace = mock_memory(workspace, workspaceSizeInBytes);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
    REQUIRE(handle && mode % CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION == 0);
    return CUBLAS_STATUS_SUCCESS;
}

typedef struct matrix {
    const char *address;
    px_dtype dtype;
    size_t row_step, column_step, batch_step, extent;
} matrix;

typedef struct product {
    matrix a, b, c;
    size_t m, n, k, count;
    float alpha, beta;
    bool tf32;
} product;

static matrix matrix_of(const void *address, cudaDataType type, cublasOperation_t turn, int rows,
                        int columns, int pitch, long long batch_step, int count) {
    bool turned = turn == CUBLAS_OP_T;
    REQUIRE(rows > 0 && columns > 0 && count > 0 && pitch >= (turned ? columns : rows));
    REQUIRE(type == CUDA_R_32F || type == CUDA_R_16F || type == CUDA_R_16BF);
    matrix m = {address,
                type == CUDA_R_32F   ? PX_F32
                : type == CUDA_R_16F ? PX_F16
                                     : PX_BF16,
                turned ? pitch : 1,
                turned ? 1 : pitch,
                (size_t)batch_step,
                1};
    m.extent +=
        (rows - 1) * m.row_step + (columns - 1) * m.column_step + (count - 1) * m.batch_step;
    REQUIRE((uintptr_t)address % px_dtype_size(m.dtype) == 0);
    return m;
}

static void *memory_of(const matrix *m) {
    return mock_memory(m->address, m->extent * px_dtype_size(m->dtype));
}

static size_t index_of(const matrix *m, size_t batch, size_t row, size_t column) {
    return batch * m->batch_step + row * m->row_step + column * m->column_step;
}

static void run_product(const void *arguments) {
    const product *p = arguments;
    void *a = memory_of(&p->a), *b = memory_of(&p->b), *c = memory_of(&p->c);
    for (size_t i = 0; i < p->count * p->m * p->n; i++) {
        size_t batch = i / p->m / p->n, row = i % p->m, column = i / p->m % p->n;
        double sum = 0;
        for (size_t k = 0; k < p->k; k++) {
            double x = px_load_real(p->a.dtype, a, index_of(&p->a, batch, row, k));
            double y = px_load_real(p->b.dtype, b, index_of(&p->b, batch, k, column));
            sum += p->tf32 ? mock_tf32(x) * mock_tf32(y) : x * y;
        }
        size_t at = index_of(&p->c, batch, row, column);
        double kept = p->beta == 0 ? 0 : p->beta * px_load_real(p->c.dtype, c, at);
        px_store_real(p->c.dtype, c, at, p->alpha * sum + kept);
    }
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
                                          cublasOperation_t transb, int m, int n, int k,
                                          const void *alpha, const void *A, cudaDataType Atype,
                                          int lda, long long strideA, const void *B,
                                          cudaDataType Btype, int ldb, long long strideB,
                                          const void *beta, void *C, cudaDataType Ctype, int ldc,
                                          long long strideC, int batchCount,
                                          cublasComputeType_t computeType, cublasGemmAlgo_t algo) {
    bool tf32 = computeType == CUBLAS_COMPUTE_32F_FAST_TF32;
    REQUIRE(handle->workspace && algo == CUBLAS_GEMM_DEFAULT);
    REQUIRE(Atype == Btype && (Ctype == Atype || Ctype == CUDA_R_32F));
    REQUIRE(tf32 ? Atype == CUDA_R_32F : computeType == CUBLAS_COMPUTE_32F);
    /* The results must not overlap: they follow each other, or share the columns' gaps. */
    REQUIRE(batchCount == 1 || strideC >= (long long)ldc * (n - 1) + m ||
            (strideC >= m && strideC * (batchCount - 1) + m <= ldc));
    product p = {matrix_of(A, Atype, transa, m, k, lda, strideA, batchCount),
                 matrix_of(B, Btype, transb, k, n, ldb, strideB, batchCount),
                 matrix_of(C, Ctype, CUBLAS_OP_N, m, n, ldc, strideC, batchCount),
                 m,
                 n,
                 k,
                 batchCount,
                 *(const float *)alpha,
                 *(const float *)beta,
                 tf32};
    ENQUEUE(handle->stream, run_product, p);
    mock_note(tf32 ? "tf32_gemm" : "gemm");
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa,
                            cublasOperation_t transb, int m, int n, int k, const void *alpha,
                            const void *A, cudaDataType Atype, int lda, const void *B,
                            cudaDataType Btype, int ldb, const void *beta, void *C,
                            cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
                            cublasGemmAlgo_t algo) {
    return cublasGemmStridedBatchedEx(handle, transa, transb, m, n, k, alpha, A, Atype, lda, 0, B,
                                      Btype, ldb, 0, beta, C, Ctype, ldc, 0, 1, computeType, algo);
}
