#include "train/backends/openblas/cpu.h"
#include "train/ops/optimizer/update.h"

static float *from(const px_tensor *tensor, px_range range) {
    return (float *)px_tensor_data(tensor) + range.first;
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

static bool needs_no_broadcast(const px_cpu *cpu, const px_call *call, size_t *scratch) {
    (void)cpu, (void)scratch;
    return px_shape_equal(&call->in[0].shape, &call->in[1].shape);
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

static bool is_plain_sgd(const px_cpu *cpu, const px_call *call, size_t *scratch) {
    (void)cpu, (void)scratch;
    px_update_rule rule = px_update_rule_of(call);
    return rule.method <= PX_NESTEROV && call->out_count == 2 && rule.l1_decay == 0 &&
           isinf(rule.limit) && !call->in[PX_UPDATE_SCALE].dtype;
}

static void sgd_range(const px_cpu *cpu, const void *job, px_range range) {
    const px_call *call = job;
    px_update_rule rule = px_update_rule_of(call);
    px_update_pace pace = px_update_pace_of(call, rule);
    px_sgd_step step = {pace.rate, pace.momentum, rule.weight_decay, rule.method == PX_NESTEROV};
    cpu->simd->sgd(from(&call->in[0], range), from(&call->in[1], range),
                   from(&call->in[PX_UPDATE_FIRST], range), step, from(&call->out[0], range),
                   from(&call->out[1], range), range.end - range.first);
}

static void run_sgd(const px_cpu *cpu, const px_call *call, float *scratch) {
    (void)scratch;
    px_cpu_for(cpu, px_tensor_count(call->out), 1, sgd_range, call);
}

const px_cpu_kernel px_elementwise_kernels[] = {
    {"Relu", NULL, run_gate},
    {"ReluGrad", NULL, run_gate},
    {"Add", needs_no_broadcast, run_add},
    {"Optimize", is_plain_sgd, run_sgd},
    {0},
};
