/* Eager graphs against compiled ones, arrays and their views, custom ops, and the device's pool. */
#include "tests/support/check.h"

#include <pixmill/array.h>
#include <pixmill/custom_op.h>
#include <pixmill/layers.h>
#include <pixmill/optimizer.h>

#include <math.h>
#include <stdio.h>

#include "lib/core/rng.h"
#include "lib/core/shape.h"

static px_device *device;

static px_memory_usage usage(void) {
    px_memory_usage figures = PX_INIT(px_memory_usage);
    px_device_memory(device, &figures);
    return figures;
}

static int set_up(void **state) {
    (void)state;
    return px_device_open(NULL, 2, &device, NULL);
}

static int tear_down(void **state) {
    (void)state;
    bool leaked = usage().in_use != 0;
    px_device_close(device);
    return leaked;
}

static px_value append_step(px_graph *g, px_value x) {
    px_graph_training(g, PX_I64S(g, 1, 2));
    px_value y = PX_LAYER(g, "conv", "conv(8)", x);
    y = PX_LAYER(g, NULL, "max_pool",
                 PX_LAYER(g, NULL, "relu", PX_LAYER(g, "bn", "batch_norm", y)));
    y = PX_LAYER(g, "fc", "dense(3)", PX_LAYER(g, NULL, "dropout(0.2)", y));
    px_value loss = PX_OP(g, "SoftmaxCrossEntropyLoss", NULL, y, PX_I64S(g, 0, 2, 1, 2));
    px_graph_backward(g, loss, PX_NO_VALUE);
    px_graph_optimize(g, px_graph_scalar(g, PX_F32, 0.01), px_graph_scalar(g, PX_F32, 0.9), NULL);
    return loss;
}

TEST(eager_training_follows_compiled_training_and_reuses_its_memory) {
    const int64_t dims[] = {4, 2, 6, 6};
    float images[4 * 2 * 6 * 6], expected[5], got, first[8], second[8];
    px_rng rng = {1};
    for (size_t i = 0; i < PX_COUNT(images); i++) images[i] = (float)px_rng_normal(&rng);
    px_state *compiled, *eager;
    px_graph *g;
    px_program *program;
    assert_ok(px_state_new(device, 3, &compiled, err));
    assert_ok(px_graph_new(&g, err));
    px_value x = px_graph_input(g, "x", PX_F32, 4, dims), loss = append_step(g, x);
    px_graph_output(g, loss);
    assert_ok(px_program_compile(g, compiled, NULL, &program, err));
    assert_ok(px_program_write(program, x, images, sizeof images, err));
    for (size_t step = 0; step < PX_COUNT(expected); step++) {
        assert_ok(px_program_run(program, err));
        assert_ok(px_program_read(program, loss, &expected[step], sizeof(float), err));
    }
    require(expected[4] < expected[0] / 2);
    px_program_free(program);
    px_graph_free(g);

    assert_ok(px_state_new(device, 3, &eager, err));
    assert_ok(px_graph_new_eager(eager, &g, err));
    uint64_t held = 0;
    for (size_t step = 0; step < PX_COUNT(expected); step++) {
        x = px_graph_input(g, "x", PX_F32, 4, dims);
        assert_ok(px_graph_write(g, x, images, sizeof images, err));
        assert_ok(px_graph_read(g, append_step(g, x), &got, sizeof got, err));
        require(fabsf(got - expected[step]) < 1e-5f);
        assert_ok(px_graph_end_step(g, err));
        if (step > 2) assert_int_equal(usage().in_use + usage().cached, held);
        held = usage().in_use + usage().cached;
    }
    assert_ok(px_state_read(compiled, "bn.running_var", first, sizeof first, err));
    assert_ok(px_state_read(eager, "bn.running_var", second, sizeof second, err));
    for (size_t i = 0; i < PX_COUNT(first); i++)
        require(first[i] != 1 && fabsf(first[i] - second[i]) < 1e-5f);
    px_graph_free(g);
    px_state_free(eager);
    px_state_free(compiled);
}

TEST(in_an_eager_graph_data_may_decide_a_shape_and_an_error_ends_with_its_step) {
    px_state *state;
    px_graph *g;
    assert_ok(px_state_new(device, 0, &state, err));
    assert_ok(px_graph_new_eager(state, &g, err));
    PX_OP(g, "Relu", NULL, px_graph_input(g, "x", PX_F32, 0, NULL));
    assert_fails(px_graph_end_step(g, err), PX_EINVAL, "the input 'x' was never written");

    px_value x = px_graph_input(g, "x", PX_F32, 1, (int64_t[]){4});
    assert_ok(px_graph_write(g, x, (float[]){-1, 2, 0, 5}, 16, err));
    assert_fails(px_graph_write(g, x, (float[4]){0}, 16, err), PX_EINVAL, "written already");
    int64_t places[2];
    assert_ok(px_graph_read(g, PX_OP(g, "NonZero", NULL, PX_OP(g, "Relu", NULL, x)), places,
                            sizeof places, err));
    require(places[0] == 1 && places[1] == 3);
    px_program *program;
    assert_fails(px_program_compile(g, state, NULL, &program, err), PX_EINVAL, "eager");
    px_graph_free(g);
    px_state_free(state);
}

static void check_array(px_array *array, const char *expected, px_error *err) {
    int32_t values[64];
    char text[PX_SHAPE_TEXT_SIZE];
    assert_int_equal(px_array_dtype(array), PX_I32);
    size_t count = px_shape_count(px_array_shape(array));
    assert_ok(px_array_read(array, values, count * sizeof *values, err));
    px_shape_print(px_array_shape(array), text);
    for (size_t i = 0; i < count; i++) snprintf(text + strlen(text), 16, " %d", values[i]);
    assert_string_equal(text, expected);
    px_array_free(array);
}

static px_array *counting(px_error *err) {
    px_array *array;
    assert_ok(px_array_new(device, PX_I32, &(px_shape){2, {2, 3}}, (int32_t[]){0, 1, 2, 3, 4, 5},
                           &array, err));
    return array;
}

TEST(views_share_memory_as_in_numpy) {
    px_array *a = counting(err), *view, *turned, *row, *copy;
    assert_ok(px_array_reshape(a, &(px_shape){2, {PX_UNKNOWN, 2}}, &view, err));
    check_array(view, "[3,2] 0 1 2 3 4 5", err);
    assert_ok(px_array_slice(a, 1, INT64_MAX, INT64_MIN, -2, &view, err));
    check_array(view, "[2,2] 2 0 5 3", err);
    assert_ok(px_array_slice(a, 1, 2, 1, 1, &view, err));
    check_array(view, "[2,0]", err);
    assert_ok(px_array_slice(a, 0, -1, 9, INT64_MAX, &row, err));
    assert_ok(px_array_broadcast(row, &(px_shape){3, {2, 1, 3}}, &view, err));
    assert_fails(px_array_write(view, (int32_t[6]){0}, 24, err), PX_EINVAL, "broadcast");
    check_array(view, "[2,1,3] 3 4 5 3 4 5", err);

    assert_ok(px_array_transpose(a, NULL, &turned, err));
    require(px_array_strides(turned)[0] == 1 && px_array_strides(turned)[1] == 3);
    assert_fails(px_array_reshape(turned, &(px_shape){1, {6}}, &view, err), PX_EINVAL,
                 "not contiguous");
    assert_fails(px_array_reshape(a, &(px_shape){2, {PX_UNKNOWN, 4}}, &view, err), PX_EMISMATCH,
                 "[2, 3] cannot be reshaped");
    assert_fails(px_array_transpose(a, (int[]){1, 1}, &view, err), PX_EINVAL, "each once");
    assert_fails(px_array_broadcast(a, &(px_shape){1, {3}}, &view, err), PX_EMISMATCH,
                 "does not broadcast");
    assert_ok(px_array_copy(turned, NULL, &copy, err));
    assert_ok(px_array_write(row, (int32_t[]){7, 8, 9}, 12, err));
    px_array_free(a);
    px_array_free(row);
    check_array(turned, "[3,2] 0 7 1 8 2 9", err);
    check_array(copy, "[3,2] 0 3 1 4 2 5", err);
}

TEST(ops_run_on_arrays_and_their_views) {
    px_array *a = counting(err), *turned, *shape, *results[2], *away;
    assert_ok(px_array_transpose(a, NULL, &turned, err));
    assert_ok(px_array_op("Concat", PX_ATTRS(PX_INTS("axis", 1)),
                          (const px_array *[]){turned, turned}, 2, results, 1, err));
    check_array(results[0], "[3,4] 0 3 0 3 1 4 1 4 2 5 2 5", err);
    assert_ok(px_array_new(device, PX_I64, &(px_shape){1, {2}}, (int64_t[]){1, 2}, &shape, err));
    assert_ok(px_array_op("Split", PX_ATTRS(PX_INTS("axis", 1)), (const px_array *[]){a, shape}, 2,
                          results, 2, err));
    check_array(results[0], "[2,1] 0 3", err);
    check_array(results[1], "[2,2] 1 2 4 5", err);
    assert_ok(px_array_op("Flatten", PX_ATTRS(PX_INTS("axis", 0)), (const px_array *[]){a}, 1,
                          results, 1, err));
    check_array(results[0], "[1,6] 0 1 2 3 4 5", err);
    assert_fails(px_array_op("Add", NULL, (const px_array *[]){a, turned}, 2, results, 1, err),
                 PX_EMISMATCH, "Add of [2, 3], [3, 2]");
    assert_fails(px_array_op("Neg", NULL, (const px_array *[]){a}, 1, results, 2, err), PX_EINVAL,
                 "no result 1");

    px_device *other;
    assert_ok(px_device_open("cpu:reference", 1, &other, err));
    assert_ok(px_array_copy(turned, other, &away, err));
    assert_fails(px_array_op("Add", NULL, (const px_array *[]){turned, away}, 2, results, 1, err),
                 PX_EMISMATCH, "another device");
    check_array(away, "[3,2] 0 3 1 4 2 5", err);
    px_device_close(other);
    px_array_free(shape);
    px_array_free(turned);
    px_array_free(a);
}

/* Gives factor * x^power, and the number of elements. */
static px_status shape_power(const px_op_call *call, px_error *err) {
    call->outputs[1] = (px_op_tensor){.dtype = PX_I64};
    return call->inputs[0].dtype == PX_F32 ? PX_OK : px_fail(err, PX_EMISMATCH, "it wants f32");
}

static px_status run_power(const px_op_call *call, px_error *err) {
    (void)err;
    ++*(int *)call->user;
    const float *x = call->inputs[0].data;
    size_t count = px_shape_count(&call->inputs[0].shape);
    for (size_t i = 0; i < count; i++)
        ((float *)call->outputs[0].data)[i] =
            (float)(call->reals[0] * pow(x[i], (double)call->ints[0]));
    *(int64_t *)call->outputs[1].data = (int64_t)count;
    return PX_OK;
}

static void differentiate_power(const px_op_call *call, const px_op_backward *pass) {
    const px_attr *attrs = PX_ATTRS(PX_INTS("ints", call->ints[0] - 1),
                                    PX_REAL("reals", call->reals[0] * (double)call->ints[0]));
    px_value slope = PX_OP(pass->graph, "test.Power", attrs, pass->inputs[0]);
    pass->input_gradients[0] = PX_OP(pass->graph, "Mul", NULL, pass->output_gradients[0], slope);
}

TEST(a_custom_op_runs_and_is_differentiated) {
    static int runs;
    px_custom_op op = {sizeof op, "test.Power", 1,           2,         1,
                       1,         &runs,        shape_power, run_power, differentiate_power};
    assert_ok(px_op_register(&op, err));
    assert_fails(px_op_register(&op, err), PX_EINVAL, "is taken");
    op.name = "no spaces";
    assert_fails(px_op_register(&op, err), PX_EINVAL, "letters");
    op.name = "Power";
    assert_fails(px_op_register(&op, err), PX_EINVAL, "needs a dot");

    px_state *state;
    px_graph *g;
    px_program *program;
    const px_attr *attrs = PX_ATTRS(PX_INTS("ints", 3), PX_REAL("reals", 0.5));
    assert_ok(px_state_new(device, 0, &state, err));
    assert_ok(px_graph_new(&g, err));
    px_value w = px_graph_parameter(g, "w", 0, NULL, (px_fill){.low = 2, .high = 2}),
             y = PX_OP(g, "test.Power", attrs, w);
    px_graph_backward(g, y, PX_NO_VALUE);
    px_value outputs[] = {y, px_graph_gradient(g, w)};
    for (size_t i = 0; i < 2; i++) px_graph_output(g, outputs[i]);
    assert_int_equal(px_graph_dtype(g, px_graph_result(g, y, 1)), PX_I64);
    assert_ok(px_program_compile(g, state, NULL, &program, err));
    assert_ok(px_program_run(program, err));
    float got[2];
    for (size_t i = 0; i < 2; i++)
        assert_ok(px_program_read(program, outputs[i], &got[i], sizeof *got, err));
    require(got[0] == 4 && got[1] == 6 && runs == 2);
    PX_OP(g, "test.Power", NULL, w);
    assert_fails(px_graph_status(g, err), PX_EINVAL, "it takes 1 ints and 1 reals");
    px_program_free(program);
    px_graph_free(g);
    px_state_free(state);

    px_array *integers = counting(err), *result;
    assert_fails(
        px_array_op("test.Power", attrs, (const px_array *[]){integers}, 1, &result, 1, err),
        PX_EMISMATCH, "test.Power of [2, 3]: it wants f32");
    px_array_free(integers);
}

TEST(running_out_of_memory_says_how_much_was_needed) {
    px_array *a = counting(err), *huge, *copy;
    assert_ok(px_array_broadcast(a, &(px_shape){3, {(int64_t)1 << 37, 2, 3}}, &huge, err));
    assert_fails(px_array_copy(huge, NULL, &copy, err), PX_ENOMEM, "3298534.9 MB were needed");
    px_array_free(huge);
    px_array_free(a);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eager_training_follows_compiled_training_and_reuses_its_memory),
        cmocka_unit_test(in_an_eager_graph_data_may_decide_a_shape_and_an_error_ends_with_its_step),
        cmocka_unit_test(views_share_memory_as_in_numpy),
        cmocka_unit_test(ops_run_on_arrays_and_their_views),
        cmocka_unit_test(a_custom_op_runs_and_is_differentiated),
        cmocka_unit_test(running_out_of_memory_says_how_much_was_needed),
    };
    return cmocka_run_group_tests_name("eager", tests, set_up, tear_down);
}
