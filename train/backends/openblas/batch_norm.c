/* Batch normalisation, a channel at a time, so that its second pass finds the data in the cache. */
#include "train/backends/openblas/cpu.h"

static px_planes planes_of(const px_call *call) {
    px_axis axis = px_axis_of(call->in, 1);
    return (px_planes){axis.outer, axis.inner, axis.extent * axis.inner};
}

static float *channel_of(const px_tensor *tensor, size_t size, size_t channel) {
    return (float *)px_tensor_data(tensor) + channel * size;
}

static void normalise(const px_cpu *cpu, const void *job, px_range channels) {
    const px_call *call = job;
    px_planes planes = planes_of(call);
    double count = (double)(planes.count * planes.size);
    for (size_t c = channels.first; c < channels.end; c++) {
        const float *x = channel_of(call->in, planes.size, c);
        double sums[2] = {0};
        float guess = 0;
        if (px_attr_int(call, "training_mode")) {
            /* Squares are taken around the first sample's mean, lest they swamp the variance. */
            cpu->simd->moments(x, 0, x, 0, (px_planes){1, planes.size, 0}, sums);
            guess = (float)(sums[0] / (double)planes.size);
            cpu->simd->moments(x, guess, x, guess, planes, sums);
        }
        double miss = sums[0] / count, variance = sums[1] / count - miss * miss;
        px_channel_line line =
            px_batch_norm_line(call, c, guess + miss, variance < 0 ? 0 : variance);
        cpu->simd->apply_line(x, NULL, line, planes, channel_of(call->out, planes.size, c));
    }
}

static void differentiate(const px_cpu *cpu, const void *job, px_range channels) {
    const px_call *call = job;
    px_planes planes = planes_of(call);
    for (size_t c = channels.first; c < channels.end; c++) {
        const float *dy = channel_of(&call->in[0], planes.size, c);
        const float *x = channel_of(&call->in[1], planes.size, c);
        double sums[2];
        cpu->simd->moments(dy, 0, x, *channel_of(&call->in[3], 1, c), planes, sums);
        px_channel_line line = px_batch_norm_grad_line(call, c, sums[0], sums[1]);
        cpu->simd->apply_line(x, dy, line, planes, channel_of(call->out, planes.size, c));
    }
}

static void run(const px_cpu *cpu, const px_call *call, float *scratch) {
    (void)scratch;
    px_axis axis = px_axis_of(call->in, 1);
    px_cpu_for(cpu, axis.extent, axis.outer * axis.inner,
               call->op->flags & PX_OP_GRADIENT ? differentiate : normalise, call);
}

const px_cpu_kernel px_batch_norm_kernels[] = {
    {"BatchNormalization", NULL, run},
    {"BatchNormalizationGrad", NULL, run},
    {0},
};
