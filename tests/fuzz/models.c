/* Model files. One that parses is built, with its gradients; a small one is compiled and run. */
#include "tests/fuzz/support/input.h"
#include "train/graph/graph.h"
#include "train/models/model.h"

enum { MOST_VALUES = 300, MOST_ELEMENTS = 1 << 10 };

static bool is_small(const px_graph *graph) {
    for (px_value value = 1; value < graph->value_count; value++)
        if (px_tensor_count(&graph->values[value]->type) > MOST_ELEMENTS) return false;
    return graph->value_count <= MOST_VALUES;
}

static void run(const px_graph *graph, px_value images, size_t size) {
    static const float zeros[MOST_ELEMENTS];
    px_device *device;
    px_state *state;
    px_program *program;
    px_error err;
    fuzz_require(!px_device_open("cpu:reference", 1, &device, &err) &&
                 !px_state_new(device, 0, &state, &err));
    if (px_program_compile(graph, state, NULL, &program, &err) == PX_OK) {
        if (!px_program_write(program, images, zeros, size, &err)) px_program_run(program, &err);
        px_program_free(program);
    }
    px_state_free(state);
    px_device_close(device);
}

static void target(fuzz_input *input) {
    px_architecture *model;
    px_graph *graph;
    px_error err;
    fuzz_limit_blocks(1 << 20);
    if (px_model_file_parse(fuzz_bytes(input->files), "m", &model, &err)) return;
    fuzz_require(px_graph_new(&graph, &err) == PX_OK);
    const bool training = fuzz_choose(input, 2);
    const int64_t height = 5 - (int64_t)fuzz_choose(input, 5),
                  width = 4 + (int64_t)fuzz_choose(input, 4);
    if (training) px_graph_training(graph, PX_I64S(graph, 0, 0));
    px_value images = px_graph_input(graph, "x", PX_F32, 4, (int64_t[]){2, 2, height, width});
    px_value scores = model->build(model, graph, images, 3);
    px_graph_output(graph, scores);
    if (training) px_graph_backward(graph, scores, scores);
    for (px_value value = 1, end = graph->value_count; training && value < end; value++)
        if (!graph->error.status && graph->values[value]->role == PX_ROLE_PARAMETER &&
            (scores = px_graph_gradient(graph, value)))
            px_graph_output(graph, scores);
    if (!px_graph_status(graph, &err) && is_small(graph))
        run(graph, images, sizeof(float) * 2 * 2 * (size_t)(height * width));
    px_graph_free(graph);
    px_architecture_close(model);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_run(data, size, target);
}
