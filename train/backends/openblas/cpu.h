/* What the kernels of this back end share. Each splits its work into tasks for our own pool, and
 * calls BLAS on one thread. Tasks depend only on the shapes and the thread count, never on timing,
 * so results repeat bit for bit. */
#ifndef PX_OPENBLAS_CPU_H
#define PX_OPENBLAS_CPU_H

#include "lib/core/pool.h"
#include "train/backends/openblas/simd.h"
#include "train/ops/network/window.h"

typedef struct px_cpu {
    px_pool *pool;
    size_t threads;
    const px_simd *simd;
    char description[256];
} px_cpu;

/* A faster way to run some nodes of one op. */
typedef struct px_cpu_kernel {
    const char *op;
    /* Optional: whether it suits the node, and if so how many floats of scratch it needs. */
    bool (*accepts)(const px_cpu *cpu, const px_call *call, size_t *scratch);
    void (*run)(const px_cpu *cpu, const px_call *call, float *scratch);
} px_cpu_kernel;

/* Each list ends with a NULL op. */
extern const px_cpu_kernel px_winograd_kernels[], px_column_kernels[], px_gemm_kernels[],
    px_batch_norm_kernels[], px_elementwise_kernels[], px_max_pool_kernels[];

/* Limits `threads` to what the library can serve, and describes it. */
px_status px_blas_open(int *threads, char *description, size_t size, px_error *err);

/* A row-major operand, to be used as it is or transposed. */
typedef struct px_matrix {
    const float *data;
    size_t stride;
    bool transposed;
} px_matrix;

/* c = alpha a b + beta c, on the calling thread. No extent or stride may exceed INT_MAX. */
void px_sgemm(size_t rows, size_t columns, size_t depth, float alpha, px_matrix a, px_matrix b,
              float beta, float *c, size_t c_stride);

typedef struct px_range {
    size_t first, end;
} px_range;

/* Part number `part` of `count` items that are dealt evenly into `parts`. */
static inline px_range px_share(size_t count, size_t parts, size_t part) {
    return (px_range){count * part / parts, count * (part + 1) / parts};
}

static inline size_t px_divide_up(size_t count, size_t size) {
    return (count + size - 1) / size;
}

/* Calls `work` on ranges that cover `count` items, each worth a task if an item costs about as
 * much as touching `item_cost` floats. */
void px_cpu_for(const px_cpu *cpu, size_t count, size_t item_cost,
                void (*work)(const px_cpu *cpu, const void *job, px_range range), const void *job);

/* The three convolution ops, seen alike: one of x, w and y is the result. */
typedef struct px_conv_call {
    enum { PX_CONV_FORWARD, PX_CONV_GRAD_INPUT, PX_CONV_GRAD_WEIGHTS } pass;
    px_conv conv;
    float *x, *w, *y;
    const float *bias;
} px_conv_call;

px_conv_call px_conv_call_of(const px_call *call);

#endif
