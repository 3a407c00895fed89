/* Whole training steps against PyTorch's, which tests/data/train/record.py recorded. */
#include "tests/support/check.h"

#include <jansson.h>
#include <math.h>

#include <pixmill/optimizer.h>

#include "lib/core/rng.h"
#include "train/formats/safetensors.h"
#include "train/models/classifier.h"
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

static float *make_images(const px_classifier_spec *spec, uint64_t step) {
    size_t count = (size_t)MOST_BATCH * spec->channels * spec->height * spec->width;
    float *images = malloc(count * sizeof *images);
    require(images);
    px_rng rng = {step};
    for (size_t i = 0; i < count; i++) images[i] = (float)(4 * px_rng_uniform(&rng) - 2);
    return images;
}

static float train_step(px_classifier *model, int count, size_t steps, px_error *err) {
    const px_schedule schedule = {sizeof schedule, "one-cycle", 0.01, 0.9, .steps = steps};
    double rate, momentum;
    assert_ok(px_schedule_at(&schedule, model->steps, &rate, &momentum, err));
    int64_t labels[MOST_BATCH];
    for (int i = 0; i < MOST_BATCH; i++)
        labels[i] = (3 * (int64_t)i + (int64_t)model->steps) % CLASSES;
    float *images = make_images(&model->spec, model->steps), loss;
    assert_ok(px_classifier_train(model, images, labels, count, (float)rate, (float)momentum, &loss,
                                  err));
    free(images);
    return loss;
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

static void follow(const json_t *recorded, px_device *device, px_error *err) {
    px_classifier_spec spec = {&medley,
                               (int)number_at(recorded, "shape", 0),
                               (int)number_at(recorded, "shape", 1),
                               (int)number_at(recorded, "shape", 2),
                               CLASSES,
                               SEED,
                               0.01};
    const char *name = json_string_value(json_object_get(recorded, "model"));
    if (strcmp(name, medley.name) != 0)
        assert_ok(px_architecture_find(name, &spec.architecture, err));
    /* Among the cnn's million ReLUs and maxima, rounding tips a few the other way. */
    double tolerance = strcmp(name, "cnn") == 0 ? 5e-4 : 1e-6;
    px_classifier model;
    assert_ok(px_classifier_open(&model, &spec, device, err));
    size_t steps = json_array_size(json_object_get(recorded, "batches"));
    for (size_t step = 0; step < steps; step++)
        check_near(train_step(&model, (int)number_at(recorded, "batches", step), steps, err),
                   recorded, "losses", step, 10 * tolerance);
    check_tensors(model.state, json_object_get(recorded, "tensors"), tolerance);
    float *images = make_images(&spec, 99), scores[2 * CLASSES];
    assert_ok(px_classifier_score(&model, images, 2, scores, err));
    for (size_t i = 0; i < PX_COUNT(scores); i++)
        check_near(scores[i], recorded, "scores", i, 10 * tolerance);
    free(images);
    px_classifier_close(&model);
}

TEST(steps_follow_pytorch) {
    json_t *cases = json_load_file("tests/data/train/steps.json", 0, NULL);
    assert_int_equal(json_array_size(cases), 4);
    px_device *device;
    assert_ok(px_device_open("cpu", 2, &device, err));
    for (size_t i = 0; i < json_array_size(cases); i++)
        follow(json_array_get(cases, i), device, err);
    px_device_close(device);
    json_decref(cases);
}

static px_buffer train_briefly(const char *name, px_device *device, int height, int width,
                               px_error *err) {
    px_classifier_spec spec = {NULL, 3, height, width, CLASSES, SEED, 0};
    assert_ok(px_architecture_find(name, &spec.architecture, err));
    px_classifier model;
    assert_ok(px_classifier_open(&model, &spec, device, err));
    for (int count = MOST_BATCH; count > 0; count -= MOST_BATCH - 1)
        require(isfinite(train_step(&model, count, 2, err)));
    px_buffer weights = {0};
    assert_ok(
        px_safetensors_encode(model.state, &(px_save_options){.model_only = true}, &weights, err));
    px_classifier_close(&model);
    return weights;
}

TEST(every_model_takes_any_size_and_repeats_bit_for_bit) {
    static const int sizes[][2] = {{1, 1}, {2, 19}, {21, 16}};
    px_device *device;
    assert_ok(px_device_open("cpu", 5, &device, err));
    for (const px_architecture *const *model = px_architectures; model < px_architectures + 2;
         model++) {
        for (size_t i = 0; i < PX_COUNT(sizes); i++) {
            px_buffer first = train_briefly((*model)->name, device, sizes[i][0], sizes[i][1], err);
            px_buffer second = train_briefly((*model)->name, device, sizes[i][0], sizes[i][1], err);
            require(px_bytes_equal(px_buffer_bytes(&first), px_buffer_bytes(&second)));
            px_buffer_free(&first);
            px_buffer_free(&second);
        }
    }
    px_device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_follow_pytorch),
        cmocka_unit_test(every_model_takes_any_size_and_repeats_bit_for_bit),
    };
    return cmocka_run_group_tests_name("training", tests, NULL, NULL);
}
