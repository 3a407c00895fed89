/* Gemm, cut along the longer side of its result. */
#include "train/backends/openblas/cpu.h"
#include "train/ops/broadcast.h"

enum { STRIP = 16 }; /* parts are multiples of this, which BLAS kernels like */

typedef struct product {
    const px_call *call;
    size_t rows, columns, depth, parts;
} product;

static px_matrix operand(const px_call *call, size_t index, const char *transposed) {
    return (px_matrix){px_tensor_data(&call->in[index]), (size_t)call->in[index].shape.dims[1],
                       px_attr_int(call, transposed)};
}

static void multiply_part(void *job, size_t task, int worker) {
    (void)worker;
    const product *self = job;
    const px_call *call = self->call;
    px_range rows = {0, self->rows}, columns = {0, self->columns};
    px_range *cut = self->rows > self->columns ? &rows : &columns;
    px_range strips = px_share(px_divide_up(cut->end, STRIP), self->parts, task);
    *cut = (px_range){strips.first * STRIP, PX_MIN(strips.end * STRIP, cut->end)};

    float *y = px_tensor_data(call->out);
    const float *c = px_optional_data(&call->in[2]);
    px_broadcast in_c = px_broadcast_start(&call->in[2].shape, &call->out[0].shape);
    for (size_t i = rows.first; c && i < rows.end; i++)
        for (size_t j = columns.first; j < columns.end; j++)
            y[i * self->columns + j] = c[i * in_c.steps[0] + j * in_c.steps[1]];

    px_matrix a = operand(call, 0, "transA"), b = operand(call, 1, "transB");
    a.data += rows.first * (a.transposed ? 1 : a.stride);
    b.data += columns.first * (b.transposed ? b.stride : 1);
    px_sgemm(rows.end - rows.first, columns.end - columns.first, self->depth,
             (float)px_attr_real(call, "alpha"), a, b, c ? (float)px_attr_real(call, "beta") : 0,
             y + rows.first * self->columns + columns.first, self->columns);
}

static void run(const px_cpu *cpu, const px_call *call, float *scratch) {
    (void)scratch;
    enum { LEAST_MULTIPLICATIONS = 1 << 18 };
    const int64_t *dims = call->out[0].shape.dims;
    product self = {call, (size_t)dims[0], (size_t)dims[1],
                    px_tensor_count(call->in) / (size_t)dims[0], 0};
    size_t worthwhile = px_divide_up(self.rows * self.columns * self.depth, LEAST_MULTIPLICATIONS);
    size_t strips = px_divide_up(PX_MAX(self.rows, self.columns), STRIP);
    self.parts = PX_MIN(cpu->threads, PX_MIN(worthwhile, strips));
    px_pool_run(cpu->pool, self.parts, multiply_part, &self);
}

const px_cpu_kernel px_gemm_kernels[] = {{"Gemm", NULL, run}, {0}};
