/* Max pooling over 2 x 2 windows that do not overlap. */
#include "train/backends/openblas/cpu.h"

typedef struct halving {
    const px_call *call;
    const px_tensor *x;
    px_window window;
} halving;

static halving halving_of(const px_call *call) {
    halving self = {.call = call, .x = &call->in[call->in_count - 1]};
    px_pool_window_of(call, &self.x->shape, &self.window, NULL);
    return self;
}

static bool halves(const px_window_axis *axis) {
    return axis->kernel == 2 && axis->stride == 2 && axis->dilation == 1 && axis->pad == 0 &&
           axis->out == axis->in / 2;
}

static bool accepts(const px_cpu *cpu, const px_call *call, size_t *scratch) {
    (void)cpu, (void)scratch;
    halving self = halving_of(call);
    return self.x->shape.rank == 4 && halves(&self.window.y) && halves(&self.window.x);
}

static void halve_planes(const px_cpu *cpu, const void *job, px_range planes) {
    const halving *self = job;
    const px_window *window = &self->window;
    const float *x = px_tensor_data(self->x), *dy = px_tensor_data(self->call->in);
    float *out = px_tensor_data(self->call->out);
    size_t height = (size_t)window->y.in, width = (size_t)window->x.in;
    for (size_t plane = planes.first; plane < planes.end; plane++) {
        size_t large = plane * window->in_size, small = plane * window->out_size;
        if (self->call->in_count == 1)
            cpu->simd->halve(x + large, height, width, out + small);
        else
            cpu->simd->halve_grad(dy + small, x + large, height, width, out + large);
    }
}

static void run(const px_cpu *cpu, const px_call *call, float *scratch) {
    (void)scratch;
    halving self = halving_of(call);
    px_cpu_for(cpu, self.window.batch * self.window.channels, self.window.in_size, halve_planes,
               &self);
}

const px_cpu_kernel px_max_pool_kernels[] = {
    {"MaxPool", accepts, run},
    {"MaxPoolGrad", accepts, run},
    {0},
};
