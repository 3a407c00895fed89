/* Any file is refused, or is imported for evaluation and for training; a small one is run, and an
 * image model is given a new head. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fuzz/support/input.h"
#include "train/onnx/architecture.h"
#include "train/onnx/import.h"

enum { MOST_PORTS = 8, MOST_ELEMENTS = 1 << 11 };

/* Gives inputs of zeros, with 2 for each open extent. False if they would be large. */
static bool make_inputs(const px_onnx *model, px_graph *graph, px_value *values) {
    static const int64_t zeros[MOST_ELEMENTS];
    for (size_t i = 0; i < model->inputs.count; i++) {
        const px_onnx_tensor *port = &model->inputs.declared[i];
        px_shape shape = {.rank = PX_MAX(port->rank, 0)};
        for (int axis = 0; axis < shape.rank; axis++)
            shape.dims[axis] = port->dims[axis] < 0 ? 2 : port->dims[axis];
        if (px_shape_make((size_t)shape.rank, shape.dims, &shape, NULL) ||
            px_shape_count(&shape) > MOST_ELEMENTS)
            return false;
        values[i] = px_graph_constant(graph, port->dtype, shape.rank, shape.dims, zeros);
    }
    return true;
}

static bool is_small(const px_graph *graph) {
    for (px_value value = 1; value < graph->value_count; value++)
        if (px_tensor_count(&graph->values[value]->type) > MOST_ELEMENTS) return false;
    return true;
}

static void try_model(const px_onnx *model, px_device *device, bool training) {
    px_graph *graph;
    px_state *state;
    px_program *program = NULL;
    px_value inputs[MOST_PORTS], outputs[MOST_PORTS];
    px_error err;
    if (px_graph_new(&graph, &err) || px_state_new(device, 0, &state, &err)) abort();
    if (training) px_graph_training(graph, PX_I64S(graph, 0, 0));
    if (make_inputs(model, graph, inputs)) {
        px_onnx_append(model, graph, inputs, outputs);
        for (size_t i = 0; i < model->outputs.count; i++) px_graph_output(graph, outputs[i]);
        if (is_small(graph) && !px_onnx_load_weights(model, state, &err) &&
            !px_program_compile(graph, state, NULL, &program, &err))
            px_program_run(program, &err);
    }
    px_program_free(program);
    px_state_free(state);
    px_graph_free(graph);
}

static void try_as_architecture(px_bytes file) {
    char path[32];
    const int fd = memfd_create("model", 0);
    fuzz_require(fd >= 0 && write(fd, file.data, file.size) == (ssize_t)file.size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    px_onnx_architecture *net;
    px_error err;
    if (px_onnx_architecture_open(path, &net, &err) == PX_OK) {
        const int64_t dims[] = {3, PX_MAX(net->channels, 1), PX_MAX(net->height, 4),
                                PX_MAX(net->width, 4)};
        const int64_t outputs[] = {net->outputs, 7};
        for (size_t i = 0; i < PX_COUNT(outputs); i++) {
            px_graph *graph;
            fuzz_require(px_graph_new(&graph, &err) == PX_OK);
            const px_value images = px_graph_input(graph, "images", PX_F32, 4, dims);
            net->base.build(&net->base, graph, images, outputs[i]);
            px_graph_free(graph);
        }
        px_onnx_architecture_close(net);
    }
    close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static px_device *device;
    if (!device && px_device_open("cpu:reference", 1, &device, NULL)) abort();
    px_onnx *model;
    px_error err;
    if (px_onnx_parse(px_bytes_of(data, size), "no-such-folder/model.onnx", &model, &err)) return 0;
    if (!px_onnx_check_support(model, &err) && model->inputs.count <= MOST_PORTS &&
        model->outputs.count <= MOST_PORTS) {
        try_model(model, device, false);
        try_model(model, device, true);
        if (model->inputs.count == 1 && model->inputs.declared->rank == 4)
            try_as_architecture(px_bytes_of(data, size));
    }
    px_onnx_close(model);
    return 0;
}
