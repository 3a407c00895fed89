/* Any convolution as matrix products. The windows of a band of output rows are unrolled into
 * columns, a matrix of (channels x taps) by positions that is small enough to stay in the cache. */
#include "train/backends/openblas/cpu.h"

typedef struct job {
    const px_cpu *cpu;
    px_conv_call call;
    size_t depth;               /* the rows of the columns */
    size_t rows, band;          /* output rows in all, and at a time */
    size_t worker_size;         /* floats of scratch for each worker's columns */
    size_t weight_count, parts; /* each part of the batch sums its own gradient of the weights */
    float *scratch, *part_sums;
} job;

static job job_of(const px_cpu *cpu, const px_call *call) {
    enum { CACHED_FLOATS = 1 << 16, LEAST_POSITIONS = 256 };
    job self = {.cpu = cpu, .call = px_conv_call_of(call)};
    const px_conv *conv = &self.call.conv;
    size_t width = (size_t)conv->window.x.out;
    self.depth = conv->group_channels * conv->window.taps;
    self.rows = conv->window.out_size / width;
    size_t most_rows = px_divide_up(PX_MAX(CACHED_FLOATS / self.depth, LEAST_POSITIONS), width);
    self.band = px_divide_up(self.rows, px_divide_up(self.rows, most_rows));
    self.worker_size = px_round_up(self.depth * self.band * width, PX_ALIGNMENT);
    self.weight_count = conv->filters * self.depth;
    if (self.call.pass == PX_CONV_GRAD_WEIGHTS)
        self.parts = PX_MIN(cpu->threads, conv->window.batch);
    return self;
}

static bool accepts(const px_cpu *cpu, const px_call *call, size_t *scratch) {
    job self = job_of(cpu, call);
    *scratch = cpu->threads * self.worker_size + self.parts * self.weight_count;
    return true;
}

/* Where a tap lands on an axis for output 0. */
static int64_t origin(const px_window_axis *axis, int64_t tap) {
    return tap * axis->dilation - axis->pad;
}

/* The first output for which a tap that starts at `start` has reached `bound`. */
static int64_t first_reaching(const px_window_axis *axis, int64_t start, int64_t bound) {
    return start >= bound ? 0
                          : PX_MIN(axis->out, (bound - start + axis->stride - 1) / axis->stride);
}

/* Copies one tap of one plane into its row of the columns or, backwards, adds the row to it. */
static void move_tap(const job *self, float *plane, int64_t tap, px_range rows, float *line,
                     bool backwards) {
    const px_window *window = &self->call.conv.window;
    const px_window_axis *x = &window->x, *y = &window->y, *z = &window->z;
    int64_t x0 = origin(x, tap % x->kernel), y0 = origin(y, tap / x->kernel % y->kernel);
    int64_t z0 = origin(z, tap / x->kernel / y->kernel);
    int64_t first = first_reaching(x, x0, 0), count = first_reaching(x, x0, x->in) - first;
    if (!backwards) memset(line, 0, (rows.end - rows.first) * (size_t)x->out * sizeof *line);
    int64_t out_z = (int64_t)rows.first / y->out, out_y = (int64_t)rows.first % y->out;
    for (size_t row = rows.first; count > 0 && row < rows.end; row++, line += x->out) {
        int64_t in_z = z0 + out_z * z->stride, in_y = y0 + out_y * y->stride, step = x->stride;
        if (++out_y == y->out) out_y = 0, out_z++;
        if (in_z < 0 || in_z >= z->in || in_y < 0 || in_y >= y->in) continue;
        float *pixels = plane + ((in_z * y->in + in_y) * x->in + x0 + first * step),
              *cells = line + first;
        if (step == 1 && backwards)
            self->cpu->simd->add(pixels, cells, pixels, (size_t)count);
        else if (step == 1)
            memcpy(cells, pixels, (size_t)count * sizeof *cells);
        else if (backwards)
            for (int64_t i = 0; i < count; i++) pixels[i * step] += cells[i];
        else
            for (int64_t i = 0; i < count; i++) cells[i] = pixels[i * step];
    }
}

static void move_columns(const job *self, float *x, px_range rows, float *columns, bool backwards) {
    const px_window *window = &self->call.conv.window;
    size_t positions = (rows.end - rows.first) * (size_t)window->x.out;
    for (size_t i = 0; i < self->depth; i++)
        move_tap(self, x + i / window->taps * window->in_size, (int64_t)(i % window->taps), rows,
                 columns + i * positions, backwards);
}

/* One group of one sample. The gradient of the weights is added to `w`. */
static void convolve(const job *self, size_t unit, float *w, int worker) {
    const px_conv *conv = &self->call.conv;
    const px_window *window = &conv->window;
    size_t filters = conv->group_filters, first_filter = unit % conv->groups * filters;
    size_t depth = self->depth, width = (size_t)window->x.out;
    float *x = self->call.x + unit * conv->group_channels * window->in_size;
    float *columns = self->scratch + (size_t)worker * self->worker_size;
    w += first_filter * depth;
    if (self->call.pass == PX_CONV_GRAD_INPUT)
        memset(x, 0, conv->group_channels * window->in_size * sizeof *x);

    for (size_t row = 0; row < self->rows; row += self->band) {
        px_range rows = {row, PX_MIN(row + self->band, self->rows)};
        size_t count = (rows.end - rows.first) * width;
        float *y = self->call.y + unit * filters * window->out_size + row * width;
        px_matrix dy = {y, window->out_size, false};
        const float *bias = self->call.bias;
        switch (self->call.pass) {
        case PX_CONV_FORWARD:
            move_columns(self, x, rows, columns, false);
            for (size_t k = 0; bias && k < filters; k++)
                for (size_t i = 0; i < count; i++)
                    y[k * window->out_size + i] = bias[first_filter + k];
            px_sgemm(filters, count, depth, 1, (px_matrix){w, depth, false},
                     (px_matrix){columns, count, false}, bias ? 1 : 0, y, window->out_size);
            break;
        case PX_CONV_GRAD_INPUT:
            px_sgemm(depth, count, filters, 1, (px_matrix){w, depth, true}, dy, 0, columns, count);
            move_columns(self, x, rows, columns, true);
            break;
        case PX_CONV_GRAD_WEIGHTS:
            move_columns(self, x, rows, columns, false);
            px_sgemm(filters, depth, count, 1, dy, (px_matrix){columns, count, true}, 1, w, depth);
            break;
        }
    }
}

static void run_unit(void *context, size_t task, int worker) {
    const job *self = context;
    convolve(self, task, self->call.w, worker);
}

static void run_part(void *context, size_t task, int worker) {
    const job *self = context;
    float *sums =
        memset(self->part_sums + task * self->weight_count, 0, self->weight_count * sizeof *sums);
    px_range units =
        px_share(self->call.conv.window.batch * self->call.conv.groups, self->parts, task);
    for (size_t unit = units.first; unit < units.end; unit++) convolve(self, unit, sums, worker);
}

static void add_parts(const px_cpu *cpu, const void *context, px_range range) {
    const job *self = context;
    size_t count = range.end - range.first;
    float *sums =
        memcpy(self->call.w + range.first, self->part_sums + range.first, count * sizeof *sums);
    for (size_t part = 1; part < self->parts; part++)
        cpu->simd->add(sums, self->part_sums + part * self->weight_count + range.first, sums,
                       count);
}

static void run(const px_cpu *cpu, const px_call *call, float *scratch) {
    job self = job_of(cpu, call);
    self.scratch = scratch;
    self.part_sums = scratch + cpu->threads * self.worker_size;
    if (self.call.pass == PX_CONV_GRAD_WEIGHTS) {
        px_pool_run(cpu->pool, self.parts, run_part, &self);
        px_cpu_for(cpu, self.weight_count, self.parts, add_parts, &self);
    } else {
        px_pool_run(cpu->pool, self.call.conv.window.batch * self.call.conv.groups, run_unit,
                    &self);
    }
}

const px_cpu_kernel px_column_kernels[] = {
    {"Conv", accepts, run},
    {"ConvGradInput", accepts, run},
    {"ConvGradWeights", accepts, run},
    {0},
};
