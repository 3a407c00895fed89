/* SumTo where it adds up the rows of a matrix, as it does for the gradient of a bias. */
#include "train/backends/cpu/cpu.h"

typedef struct job {
    const px_cpu *cpu;
    px_reals x;
    size_t rows, columns, parts;
    float *sums;
} job;

/* The result's extent along an axis of the input. */
static int64_t kept(const px_call *call, int axis) {
    const px_shape *result = &call->out[0].shape;
    axis -= call->in[0].shape.rank - result->rank;
    return axis < 0 ? 1 : result->dims[axis];
}

static bool keeps_channels(const px_call *call) {
    return call->in[0].shape.rank > 2 && (size_t)kept(call, 1) == px_tensor_count(call->out);
}

static bool keeps_last_axes(const px_call *call) {
    int axis = 0, rank = call->in[0].shape.rank;
    while (axis < rank && kept(call, axis) == 1) axis++;
    return px_shape_product(&call->in[0].shape, axis, rank) == px_tensor_count(call->out);
}

static job job_of(const px_cpu *cpu, const px_call *call) {
    enum { MOST_PART_ROWS = 1024 }; /* as many as floats can add up without much loss */
    job self = {.cpu = cpu, .x = px_reals_of(call->in), .columns = px_tensor_count(call->out)};
    self.rows = px_tensor_count(call->in) / self.columns;
    self.parts = PX_MIN(px_cpu_parts(cpu, self.rows, self.columns), px_divide_up(self.rows, 8));
    self.parts = PX_MAX(self.parts, self.rows / MOST_PART_ROWS);
    return self;
}

static bool accepts(const px_cpu *cpu, const px_call *call, size_t *scratch) {
    job self = job_of(cpu, call);
    *scratch = self.parts * px_staggered(self.columns);
    return px_is_real(call->in[0].dtype) && (keeps_channels(call) || keeps_last_axes(call));
}

static void choose_forms(const px_cpu_forms *forms) {
    if (keeps_channels(forms->call)) px_take_pixels(forms, 0);
}

static void sum_part(void *context, size_t part, int worker) {
    (void)worker;
    const job *self = context;
    px_range rows = px_share(self->rows, self->parts, part);
    float *sums = self->sums + part * px_staggered(self->columns);
    memset(sums, 0, self->columns * sizeof *sums);
    self->cpu->simd->add_rows(px_reals_at(self->x, rows.first * self->columns), self->columns, sums,
                              0, rows.end - rows.first, self->columns);
}

static void run(const px_cpu *cpu, const px_call *call, float *scratch) {
    job self = job_of(cpu, call);
    self.sums = scratch;
    px_pool_run(cpu->pool, self.parts, sum_part, &self);
    size_t stride = px_staggered(self.columns);
    px_cpu_add_parts(cpu, scratch, self.columns, scratch + stride, self.parts - 1, stride);
    float scale = (float)px_attr_real(call, "scale");
    for (size_t i = 0; i < self.columns; i++) scratch[i] *= scale;
    cpu->simd->copy_rows(px_floats(scratch), 0, px_reals_of(call->out), 0, 1, self.columns);
}

const px_cpu_kernel px_sum_kernels[] = {{"SumTo", accepts, choose_forms, run, true}, {0}};
