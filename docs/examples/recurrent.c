/* A recurrent network: it reads up to 12 digits, and learns whether the first exceeds the last.
 * The sequences differ in length, and the network is a stacked, bidirectional LSTM. */
#include <pixmill/layers.h>
#include <pixmill/optimizer.h>

#include <stdio.h>

enum { BATCH = 32, LONGEST = 12, STEPS = 150 };

typedef struct batch {
    int64_t digits[BATCH][LONGEST], lengths[BATCH], labels[BATCH];
} batch;

static int64_t draw(int64_t bound) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (int64_t)(state >> 33) % bound;
}

static batch make_batch(void) {
    batch made = {0};
    for (int i = 0; i < BATCH; i++) {
        made.lengths[i] = 2 + draw(LONGEST - 1);
        for (int t = 0; t < made.lengths[i]; t++) made.digits[i][t] = draw(10);
        made.labels[i] = made.digits[i][0] > made.digits[i][made.lengths[i] - 1];
    }
    return made;
}

typedef struct network {
    px_value digits, lengths, labels, loss;
} network;

static network build(px_graph *g) {
    network net;
    net.digits = px_graph_input(g, "digits", PX_I64, 2, (int64_t[]){BATCH, LONGEST});
    net.lengths = px_graph_input(g, "lengths", PX_I64, 1, (int64_t[]){BATCH});
    net.labels = px_graph_input(g, "labels", PX_I64, 1, (int64_t[]){BATCH});
    px_value x = PX_LAYER(g, "embed", "embedding(10, 8)", net.digits);
    x = PX_LAYER(g, "lstm", "lstm(16, layers=2, bidirectional=true, last=true)", x, net.lengths);
    x = PX_LAYER(g, "fc", "dense(2)", x);
    net.loss = PX_OP(g, "SoftmaxCrossEntropyLoss", NULL, x, net.labels);
    px_graph_output(g, net.loss);

    px_optimizer_options adam = PX_INIT(px_optimizer_options);
    adam.method = "adam";
    adam.clip_norm = 1;
    px_graph_backward(g, net.loss, PX_NO_VALUE);
    px_graph_optimize(g, px_graph_scalar(g, PX_F32, 0.01), PX_NO_VALUE, &adam);
    return net;
}

static px_status train(px_program *program, network net, px_error *err) {
    px_status status = PX_OK;
    float sum = 0;
    for (int step = 1; !status && step <= STEPS; step++) {
        batch data = make_batch();
        float loss = 0;
        status = px_program_write(program, net.digits, data.digits, sizeof data.digits, err);
        if (!status)
            status = px_program_write(program, net.lengths, data.lengths, sizeof data.lengths, err);
        if (!status)
            status = px_program_write(program, net.labels, data.labels, sizeof data.labels, err);
        if (!status) status = px_program_run(program, err);
        if (!status) status = px_program_read(program, net.loss, &loss, sizeof loss, err);
        sum += loss;
        if (status || step % 25) continue;
        printf("step %d: loss %.3f\n", step, sum / 25);
        sum = 0;
    }
    return status;
}

int main(int argc, char **argv) {
    px_error err;
    px_device *device = NULL;
    px_state *state = NULL;
    px_graph *graph = NULL;
    px_program *program = NULL;
    px_status status = px_device_open(argc > 1 ? argv[1] : "cpu", 0, &device, &err);
    if (!status) status = px_state_new(device, 0, &state, &err);
    if (!status) status = px_graph_new(&graph, &err);
    if (!status) {
        network net = build(graph);
        status = px_program_compile(graph, state, NULL, &program, &err);
        if (!status) status = train(program, net, &err);
    }
    if (status) fprintf(stderr, "%s\n", err.message);
    px_program_free(program);
    px_graph_free(graph);
    px_state_free(state);
    px_device_close(device);
    return status != PX_OK;
}
