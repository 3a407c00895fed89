/* Whole training steps against PyTorch's, which tests/data/train/record.py recorded. */
#include "tests/support/check.h"

#include <jansson.h>
#include <math.h>

#include <pixmill/optimizer.h>

#include "lib/core/rng.h"
#include "train/models/net.h"
#include "train/runtime/state.h"

enum { SEED = 5, CLASSES = 7, MOST_BATCH = 8 };

static px_value build_medley(const px_architecture *self, px_graph *g, px_value x,
                             int64_t classes) {
    px_fill fill = {.low = -1 / sqrt(12), .high = 1 / sqrt(12)};
    px_value weight = px_graph_parameter(g, "conv.weight", 4, (int64_t[]){6, 2, 3, 2}, fill);
    px_value bias = px_graph_parameter(g, "conv.bias", 1, (int64_t[]){6}, fill);
    const px_attr *conv = PX_ATTRS(PX_INTS("strides", 2, 1), PX_INTS("pads", 2, 1, 2, 1),
                                   PX_INTS("dilations", 2, 3), PX_INTS("group", 2));
    const px_attr *pool = PX_ATTRS(PX_INTS("kernel_shape", 3, 3), PX_INTS("strides", 2, 2),
                                   PX_INTS("pads", 1, 1, 1, 1));
    x = PX_OP(g, "Conv", conv, x, weight, bias);
    px_value largest = PX_OP(g, "MaxPool", pool, x), mean = PX_OP(g, "AveragePool", pool, x);
    x = PX_OP(g, "Add", NULL, largest, mean);
    px_value shares = PX_OP(g, "Softmax", PX_ATTRS(PX_INTS("axis", 1)), x);
    px_value overall = PX_OP(g, "GlobalAveragePool", NULL, x);
    x = PX_OP(g, "Add", NULL, x, shares);
    return px_net_dense(g, PX_OP(g, "Add", NULL, x, overall), self->head, classes, "default");
}

static const px_architecture medley = {.name = "medley", .head = "fc", .build = build_medley};

typedef struct learner {
    const px_architecture *architecture;
    int64_t channels, height, width;
    px_state *state;
} learner;

static px_value make_images(const learner *self, px_graph *g, int64_t count, uint64_t step) {
    const px_shape shape = {4, {count, self->channels, self->height, self->width}};
    float *values = px_graph_alloc(g, px_shape_count(&shape), sizeof *values);
    require(values);
    px_rng rng = {step};
    for (size_t i = 0; i < px_shape_count(&shape); i++)
        values[i] = (float)(4 * px_rng_uniform(&rng) - 2);
    return px_graph_constant(g, PX_F32, shape.rank, shape.dims, values);
}

static void run_once(const learner *self, px_graph *g, px_value result, float *out, size_t count,
                     px_error *err) {
    px_program *program;
    px_graph_output(g, result);
    assert_ok(px_program_compile(g, self->state, NULL, &program, err));
    assert_ok(px_program_run(program, err));
    assert_ok(px_program_read(program, result, out, count * sizeof *out, err));
    px_program_free(program);
    px_graph_free(g);
}

static float train_step(const learner *self, int64_t count, size_t step, size_t steps,
                        px_error *err) {
    const px_schedule schedule = {sizeof schedule, "one-cycle", 0.01, 0.9, .steps = steps};
    double rate, momentum;
    assert_ok(px_schedule_at(&schedule, step, &rate, &momentum, err));
    int64_t labels[MOST_BATCH];
    for (size_t i = 0; i < MOST_BATCH; i++) labels[i] = (int64_t)((3 * i + step) % CLASSES);
    px_graph *g;
    assert_ok(px_graph_new(&g, err));
    px_graph_training(g, PX_I64S(g, SEED, (int64_t)step));
    px_value scores = self->architecture->build(self->architecture, g,
                                                make_images(self, g, count, step), CLASSES);
    px_value loss = PX_OP(g, "SoftmaxCrossEntropyLoss", NULL, scores,
                          px_graph_constant(g, PX_I64, 1, &count, labels));
    px_graph_backward(g, loss, PX_NO_VALUE);
    const px_optimizer_options sgd = {sizeof sgd, .nesterov = true, .weight_decay = 0.01};
    px_graph_optimize(g, px_graph_scalar(g, PX_F32, rate), px_graph_scalar(g, PX_F32, momentum),
                      &sgd);
    float result;
    run_once(self, g, loss, &result, 1, err);
    return result;
}

static double number_at(const json_t *object, const char *key, size_t index) {
    const json_t *number = json_array_get(json_object_get(object, key), index);
    require(number);
    return json_number_value(number);
}

static void check_near(double got, const json_t *object, const char *key, size_t index,
                       double tolerance) {
    double expected = number_at(object, key, index);
    if (!(fabs(got - expected) <= tolerance))
        fail_msg("%s[%zu]: %.7g, but PyTorch has %.7g", key, index, got, expected);
}

static void check_tensors(const px_state *state, const json_t *expected, double tolerance) {
    size_t checked = 0;
    for (const px_stored *entry = state->entries; entry < state->entries + state->count; entry++) {
        if (entry->role == PX_ROLE_OPTIMIZER) continue;
        const float *values = px_tensor_data(&entry->tensor);
        for (size_t i = 0; i < 6; i++)
            check_near(values[i * 7919 % px_tensor_count(&entry->tensor)], expected, entry->name, i,
                       tolerance);
        checked++;
    }
    assert_int_equal(checked, json_object_size(expected));
}

static void check_outcome(const learner *self, const json_t *recorded, double tolerance,
                          px_error *err) {
    check_tensors(self->state, json_object_get(recorded, "tensors"), tolerance);
    px_graph *g;
    float scores[2 * CLASSES];
    assert_ok(px_graph_new(&g, err));
    run_once(self, g,
             self->architecture->build(self->architecture, g, make_images(self, g, 2, 99), CLASSES),
             scores, PX_COUNT(scores), err);
    for (size_t i = 0; i < PX_COUNT(scores); i++)
        check_near(scores[i], recorded, "scores", i, 10 * tolerance);
}

static void follow(const json_t *recorded, px_device *device, px_error *err) {
    learner self = {&medley, (int)number_at(recorded, "shape", 0),
                    (int)number_at(recorded, "shape", 1), (int)number_at(recorded, "shape", 2),
                    NULL};
    const char *name = json_string_value(json_object_get(recorded, "model"));
    if (strcmp(name, medley.name) != 0)
        assert_ok(px_architecture_find(name, &self.architecture, err));
    assert_ok(px_state_new(device, SEED, &self.state, err));
    double tolerance = strcmp(name, "cnn") == 0 ? 1e-5 : 1e-6;
    size_t steps = json_array_size(json_object_get(recorded, "batches"));
    /* Among the cnn's million ReLUs and maxima, a fast kernel's rounding soon tips one the other
     * way, and from there the runs drift apart. */
    bool drifts = strcmp(name, "cnn") == 0 && device->backend != &px_reference_backend;
    for (size_t step = 0; step < (drifts ? 2 : steps); step++) {
        float loss = train_step(&self, (int)number_at(recorded, "batches", step), step, steps, err);
        check_near(loss, recorded, "losses", step, 10 * tolerance);
    }
    if (!drifts) check_outcome(&self, recorded, tolerance, err);
    px_state_free(self.state);
}

TEST(steps_follow_pytorch) {
    json_t *cases = json_load_file("tests/data/train/steps.json", 0, NULL);
    assert_int_equal(json_array_size(cases), 4);
    for (int fast = 0; fast < 2; fast++) {
        px_device *device;
        assert_ok(px_device_open(fast ? "cpu" : "cpu:reference", 2, &device, err));
        for (size_t i = 0; i < json_array_size(cases); i++)
            follow(json_array_get(cases, i), device, err);
        px_device_close(device);
    }
    json_decref(cases);
}

static void train_briefly(learner self, px_device *device, float losses[3], px_error *err) {
    assert_ok(px_state_new(device, SEED, &self.state, err));
    for (size_t step = 0; step < 3; step++) {
        losses[step] = train_step(&self, step == 1 ? 1 : MOST_BATCH, step, 3, err);
        require(isfinite(losses[step]));
    }
    px_state_free(self.state);
}

TEST(the_small_models_take_any_size_and_repeat_bit_for_bit) {
    static const int sizes[][2] = {{1, 1}, {2, 19}, {21, 16}};
    px_device *device;
    assert_ok(px_device_open("cpu", 5, &device, err));
    for (size_t i = 0; i < 2 * PX_COUNT(sizes); i++) {
        learner self = {NULL, 3, sizes[i / 2][0], sizes[i / 2][1], NULL};
        assert_ok(px_architecture_find(i % 2 ? "cnn" : "mlp", &self.architecture, err));
        float first[3], second[3];
        train_briefly(self, device, first, err);
        train_briefly(self, device, second, err);
        assert_memory_equal(first, second, sizeof first);
    }
    px_device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_follow_pytorch),
        cmocka_unit_test(the_small_models_take_any_size_and_repeat_bit_for_bit),
    };
    return cmocka_run_group_tests_name("training", tests, NULL, NULL);
}
