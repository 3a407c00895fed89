#include "train/backends/openblas/cpu.h"

typedef struct ranges {
    const px_cpu *cpu;
    size_t count, parts;
    void (*work)(const px_cpu *cpu, const void *job, px_range range);
    const void *job;
} ranges;

static void run_range(void *job, size_t task, int worker) {
    (void)worker;
    const ranges *self = job;
    self->work(self->cpu, self->job, px_share(self->count, self->parts, task));
}

void px_cpu_for(const px_cpu *cpu, size_t count, size_t item_cost,
                void (*work)(const px_cpu *cpu, const void *job, px_range range), const void *job) {
    enum { LEAST_COST = 16384, TASKS_PER_THREAD = 8 };
    size_t worthwhile = px_divide_up(count, px_divide_up(LEAST_COST, PX_MAX(item_cost, 1)));
    ranges self = {cpu, count, PX_MIN(worthwhile, cpu->threads * TASKS_PER_THREAD), work, job};
    px_pool_run(cpu->pool, self.parts, run_range, &self);
}

px_conv_call px_conv_call_of(const px_call *call) {
    px_conv_call self = {.pass = PX_CONV_FORWARD};
    const px_tensor *x = &call->in[0], *w = &call->in[1], *y = call->out;
    if (strcmp(call->op->name, "ConvGradInput") == 0) {
        self.pass = PX_CONV_GRAD_INPUT;
        x = call->out, y = &call->in[0];
    } else if (strcmp(call->op->name, "ConvGradWeights") == 0) {
        self.pass = PX_CONV_GRAD_WEIGHTS;
        x = &call->in[1], w = call->out, y = &call->in[0];
    }
    px_conv_of(call, &x->shape, &w->shape, &self.conv, NULL); /* the shape rule has passed it */
    if (!x->block) return self;                               /* not placed yet */
    if (self.pass == PX_CONV_FORWARD) self.bias = px_optional_data(&call->in[2]);
    self.x = px_tensor_data(x);
    self.w = px_tensor_data(w);
    self.y = px_tensor_data(y);
    return self;
}
