/* Gemm, cut along the longer side of its result. */
#include "train/backends/cpu/multiply.h"
#include "train/ops/broadcast.h"

typedef struct job {
    const px_cpu *cpu;
    const px_call *call;
    px_product whole;
    size_t parts;
} job;

static px_matrix operand(const px_call *call, size_t index, const char *transposed) {
    return (px_matrix){px_tensor_data(&call->in[index]), (size_t)call->in[index].shape.dims[1],
                       px_attr_int(call, transposed)};
}

static void start_with_addend(const job *self, px_range rows, px_range columns) {
    const px_call *call = self->call;
    const float *addend = px_tensor_data(&call->in[2]);
    float beta = (float)px_attr_real(call, "beta"), *y = self->whole.c;
    px_broadcast walk = px_broadcast_start(&call->in[2].shape, &call->out[0].shape);
    for (size_t i = rows.first; i < rows.end; i++)
        for (size_t j = columns.first; j < columns.end; j++)
            y[i * self->whole.columns + j] = beta * addend[i * walk.steps[0] + j * walk.steps[1]];
}

static void multiply_part(void *context, size_t task, int worker) {
    (void)worker;
    const job *self = context;
    px_product part = self->whole;
    px_range rows = {0, part.rows}, columns = {0, part.columns};
    px_range *cut = part.rows > part.columns ? &rows : &columns;
    px_range panels = px_share(px_divide_up(cut->end, PX_WIDEST_PANEL), self->parts, task);
    *cut = (px_range){panels.first * PX_WIDEST_PANEL,
                      PX_MIN(panels.end * PX_WIDEST_PANEL, cut->end)};
    if (part.accumulates) start_with_addend(self, rows, columns);

    part.rows = rows.end - rows.first;
    part.columns = columns.end - columns.first;
    part.a.data += rows.first * (part.a.transposed ? 1 : part.a.stride);
    part.b.data += columns.first * (part.b.transposed ? part.b.stride : 1);
    part.c += rows.first * part.c_stride + columns.first;
    if (self->cpu->library_multiply)
        self->cpu->library_multiply(&part);
    else
        px_multiply_matrices(self->cpu, &part);
}

static void run(const px_cpu *cpu, const px_call *call, float *scratch) {
    (void)scratch;
    enum { LEAST_MULTIPLICATIONS = 1 << 18 };
    size_t rows = (size_t)call->out[0].shape.dims[0], columns = (size_t)call->out[0].shape.dims[1];
    px_product whole = {.rows = rows,
                        .columns = columns,
                        .depth = px_tensor_count(call->in) / rows,
                        .alpha = (float)px_attr_real(call, "alpha"),
                        .a = operand(call, 0, "transA"),
                        .b = operand(call, 1, "transB"),
                        .c = px_tensor_data(call->out),
                        .c_stride = columns,
                        .accumulates = call->in[2].dtype};
    size_t worthwhile = px_divide_up(rows * columns * whole.depth, LEAST_MULTIPLICATIONS);
    size_t panels = px_divide_up(PX_MAX(rows, columns), PX_WIDEST_PANEL);
    job self = {cpu, call, whole, PX_MIN(cpu->threads, PX_MIN(worthwhile, panels))};
    px_pool_run(cpu->pool, self.parts, multiply_part, &self);
}

const px_cpu_kernel px_gemm_kernels[] = {{.op = "Gemm", .run = run}, {0}};
