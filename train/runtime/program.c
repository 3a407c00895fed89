#include "train/runtime/program.h"

static px_status fail_at(const px_node *node, px_status status, px_error *err) {
    if (!node->layer) return px_fail_within(err, status, "%s", node->call.op->name);
    return px_fail_within(err, status, "layer '%s': %s", node->layer, node->call.op->name);
}

static bool has_kernel(const px_instruction *step) {
    return !(step->node->call.op->flags & PX_OP_VIEW);
}

static px_status choose_kernels(px_program *program, px_error *err) {
    const px_device *device = program->state->device;
    for (px_instruction *step = program->steps; step < program->steps + program->step_count;
         step++) {
        if (!has_kernel(step)) continue;
        px_status status =
            device->backend->prepare(device->context, &step->node->call, &step->kernel, err);
        if (status) return fail_at(step->node, status, err);
    }
    return PX_OK;
}

static px_status connect_step(px_program *program, px_instruction *step, px_error *err) {
    const px_node *node = step->node;
    px_call *call = &step->call;
    *call = node->call;
    call->in = calloc(call->in_count + call->out_count, sizeof *call->in);
    if (!call->in) return px_fail_memory(err);
    call->out = call->in + call->in_count;
    for (size_t i = 0; i < call->out_count; i++) call->out[i] = program->tensors[node->out[i]];
    for (size_t i = 0; i < call->in_count; i++) {
        call->in[i] = program->tensors[node->in[i]];
        program->unwritten[node->in[i]] =
            program->graph->values[node->in[i]]->role == PX_ROLE_INPUT;
    }
    return PX_OK;
}

static px_status compile(px_program *program, px_error *err) {
    const px_graph *graph = program->graph;
    program->steps = calloc(graph->node_count + 1, sizeof *program->steps);
    program->tensors = calloc(program->value_count, sizeof *program->tensors);
    program->unwritten = calloc(program->value_count, sizeof *program->unwritten);
    program->readable = calloc(program->value_count, sizeof *program->readable);
    if (!program->steps || !program->tensors || !program->unwritten || !program->readable)
        return px_fail_memory(err);
    PX_TRY(px_program_order(program, err));
    PX_TRY(choose_kernels(program, err));
    PX_TRY(px_program_place(program, err));
    for (size_t s = 0; s < program->step_count; s++)
        PX_TRY(connect_step(program, &program->steps[s], err));
    for (px_value value = 1; value < program->value_count; value++) {
        const px_value_info *info = graph->values[value];
        program->readable[value] = info->is_output;
        program->unwritten[value] |= info->is_output && info->role == PX_ROLE_INPUT;
    }
    return PX_OK;
}

px_status px_program_compile(const px_graph *graph, px_state *state, px_program **out,
                             px_error *err) {
    *out = NULL;
    PX_TRY(px_graph_status(graph, err));
    px_program *program = calloc(1, sizeof *program);
    if (!program) return px_fail_memory(err);
    *program = (px_program){.graph = graph, .state = state, .value_count = graph->value_count};
    px_status status = compile(program, err);
    if (status)
        px_program_free(program);
    else
        *out = program;
    return status;
}

void px_program_free(px_program *program) {
    if (!program) return;
    const px_device *device = program->state->device;
    if (program->arena) device->backend->release(device->context, program->arena);
    for (size_t s = 0; program->steps && s < program->step_count; s++)
        free(program->steps[s].call.in);
    free(program->steps);
    free(program->tensors);
    free(program->unwritten);
    free(program->readable);
    free(program);
}

px_status px_program_write(px_program *program, px_value input, const void *data, size_t size,
                           px_error *err) {
    if (input >= program->value_count || program->graph->values[input]->role != PX_ROLE_INPUT)
        return px_fail(err, PX_EINVAL, "value %u is not an input of this program", input);
    PX_TRY(px_device_upload(program->state->device, &program->tensors[input],
                            program->graph->values[input]->name, data, size, err));
    program->unwritten[input] = false;
    return PX_OK;
}

px_status px_program_run(px_program *program, px_error *err) {
    for (px_value value = 1; !program->has_run && value < program->value_count; value++)
        if (program->unwritten[value])
            return px_fail(err, PX_EINVAL, "the input '%s' was never written",
                           program->graph->values[value]->name);
    program->has_run = false;
    const px_device *device = program->state->device;
    for (const px_instruction *step = program->steps; step < program->steps + program->step_count;
         step++) {
        if (!has_kernel(step)) continue;
        px_status status = device->backend->run(device->context, &step->call, &step->kernel, err);
        if (status) return fail_at(step->node, status, err);
    }
    program->has_run = true;
    return PX_OK;
}

px_status px_program_read(const px_program *program, px_value output, void *data, size_t size,
                          px_error *err) {
    if (output >= program->value_count || !program->readable[output])
        return px_fail(err, PX_EINVAL, "value %u is not an output of this program", output);
    if (!program->has_run) return px_fail(err, PX_EINVAL, "the program has not run to its end");
    return px_device_download(program->state->device, &program->tensors[output], "the output", data,
                              size, err);
}
