#include "train/backends/cpu/cpu.h"

static px_reals from(const px_tensor *tensor, px_range range) {
    return px_reals_at(px_reals_of(tensor), range.first);
}

static bool needs_no_broadcast(const px_cpu *cpu, const px_call *call, size_t *scratch) {
    (void)cpu, (void)scratch;
    return px_is_real(call->in[0].dtype) &&
           px_shape_equal(&call->in[0].shape, &call->in[call->in_count - 1].shape);
}

static void follow_inputs(const px_cpu_forms *forms) {
    bool channels_last = false;
    for (size_t i = 0; i < forms->call->in_count; i++)
        channels_last |= forms->at_hand[i].channels_last;
    for (size_t i = 0; channels_last && i < forms->call->in_count; i++) px_take_pixels(forms, i);
    if (channels_last) px_give_pixels(forms, 0);
}

/* Relu gates its input by itself, and ReluGrad its first input by the second. */
static void gate_range(const px_cpu *cpu, const void *job, px_range range) {
    const px_call *call = job;
    cpu->simd->gate(from(call->in, range), from(&call->in[call->in_count - 1], range),
                    from(call->out, range), range.end - range.first);
}

static void run_gate(const px_cpu *cpu, const px_call *call, float *scratch) {
    (void)scratch;
    px_cpu_for(cpu, px_tensor_count(call->out), 1, gate_range, call);
}

static void add_range(const px_cpu *cpu, const void *job, px_range range) {
    const px_call *call = job;
    cpu->simd->add(from(&call->in[0], range), from(&call->in[1], range), from(call->out, range),
                   range.end - range.first);
}

static void run_add(const px_cpu *cpu, const px_call *call, float *scratch) {
    (void)scratch;
    px_cpu_for(cpu, px_tensor_count(call->out), 1, add_range, call);
}

static void sgd_range(const px_cpu *cpu, const void *job, px_range range) {
    const px_call *call = job;
    px_sgd_step step = {*(float *)px_tensor_data(&call->in[3]),
                        *(float *)px_tensor_data(&call->in[4]),
                        (float)px_attr_real(call, "weight_decay"), px_attr_int(call, "nesterov")};
    cpu->simd->sgd(from(&call->in[0], range).data, from(&call->in[1], range).data,
                   from(&call->in[2], range).data, step, from(&call->out[0], range).data,
                   from(&call->out[1], range).data, range.end - range.first);
}

static void run_sgd(const px_cpu *cpu, const px_call *call, float *scratch) {
    (void)scratch;
    px_cpu_for(cpu, px_tensor_count(call->out), 1, sgd_range, call);
}

const px_cpu_kernel px_elementwise_kernels[] = {
    {"Relu", needs_no_broadcast, follow_inputs, run_gate, true},
    {"ReluGrad", needs_no_broadcast, follow_inputs, run_gate, true},
    {"Add", needs_no_broadcast, follow_inputs, run_add, true},
    {"SGD", NULL, NULL, run_sgd, false},
    {0},
};
