/* Results and gradients against those that tests/data/ops/record.py took from PyTorch and NumPy. */
#include "tests/support/check.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>

#include "train/graph/element.h"
#include "train/graph/graph.h"

enum { MOST_VALUES = 256, MOST_ITEMS = 6 };

typedef struct recorded {
    px_tensor tensor;
    double room[MOST_VALUES];
} recorded;

/* [type, shape, values], where a value that is not finite is text. */
static const px_tensor *read_tensor(const json_t *json, recorded *out) {
    px_tensor *tensor = &out->tensor;
    *tensor = (px_tensor){.dtype = PX_F32, .block = out->room};
    while (strcmp(px_dtype_name(tensor->dtype), json_string_value(json_array_get(json, 0))) != 0)
        tensor->dtype++;
    size_t i;
    const json_t *item;
    json_array_foreach(json_array_get(json, 1), i, item) tensor->shape.dims[tensor->shape.rank++] =
        json_integer_value(item);
    require(px_tensor_count(tensor) <= MOST_VALUES);
    json_array_foreach(json_array_get(json, 2), i, item) {
        if (json_is_integer(item))
            px_set_integer(tensor, i, json_integer_value(item));
        else
            px_set(tensor, i,
                   json_is_real(item) ? json_real_value(item)
                                      : strtod(json_string_value(item), NULL));
    }
    return tensor;
}

typedef struct recorded_attrs {
    px_attr list[MOST_ITEMS + 1];
    int64_t integers[MOST_ITEMS][MOST_ITEMS];
    double reals[MOST_ITEMS];
} recorded_attrs;

static void read_attrs(json_t *json, recorded_attrs *out) {
    size_t n = 0;
    const char *name;
    json_t *value;
    json_object_foreach(json, name, value) {
        px_attr *attr = &out->list[n];
        *attr = (px_attr){name, PX_ATTR_INTS, PX_MAX(json_array_size(value), 1), out->integers[n]};
        for (size_t i = 0; i < attr->count; i++)
            out->integers[n][i] =
                json_integer_value(json_is_array(value) ? json_array_get(value, i) : value);
        out->reals[n] = json_real_value(value);
        if (json_is_real(value)) *attr = (px_attr){name, PX_ATTR_REALS, 1, &out->reals[n]};
        if (json_is_string(value)) *attr = (px_attr)PX_TEXT(name, json_string_value(value));
        n++;
    }
}

typedef struct trial {
    const json_t *in, *constants, *out, *slopes;
    px_graph *graph;
    px_value inputs[MOST_ITEMS], result;
    px_state *state;
    px_program *program;
} trial;

static const char *const names[MOST_ITEMS] = {"a", "b", "c", "d", "e", "f"};

static bool has_slope(const trial *t, size_t input) {
    return json_is_array(json_array_get(t->slopes, input));
}

static void append_gradients(const trial *t) {
    float upstream[MOST_VALUES];
    for (int i = 0; i < MOST_VALUES; i++) upstream[i] = (float)(i + 1);
    const int64_t *dims;
    int rank = px_graph_shape(t->graph, t->result, &dims);
    px_graph_backward(t->graph, t->result,
                      px_graph_constant(t->graph, PX_F32, rank, dims, upstream));
    for (size_t i = 0; i < MOST_ITEMS; i++)
        if (has_slope(t, i)) px_graph_output(t->graph, px_graph_gradient(t->graph, t->inputs[i]));
}

static void build(trial *t, const char *op, const px_attr *attrs) {
    px_graph *graph = t->graph;
    size_t given = json_array_size(t->in), count = given + json_array_size(t->constants);
    for (size_t i = 0; i < count; i++) {
        recorded room;
        const px_tensor *x = read_tensor(
            i < given ? json_array_get(t->in, i) : json_array_get(t->constants, i - given), &room);
        const px_shape *shape = &x->shape;
        if (i >= given)
            t->inputs[i] = px_graph_constant(graph, x->dtype, shape->rank, shape->dims, x->block);
        else if (has_slope(t, i))
            t->inputs[i] =
                px_graph_parameter(graph, names[i], shape->rank, shape->dims, (px_fill){0});
        else
            t->inputs[i] = px_graph_input(graph, names[i], x->dtype, shape->rank, shape->dims);
    }
    t->result = px_graph_op(graph, op, attrs, t->inputs, count);
    for (size_t i = 0; i < json_array_size(t->out); i++)
        px_graph_output(graph, i ? px_graph_result(graph, t->result, i) : t->result);
    if (t->slopes && t->result) append_gradients(t);
}

static px_status compare(const trial *t, px_value value, const json_t *json, px_error *err) {
    recorded expected_room, got_room;
    const px_tensor *expected = read_tensor(json, &expected_room);
    px_tensor got = t->graph->values[value]->type;
    got.block = got_room.room;
    PX_TRY(px_expect_shape(&got, &expected->shape, "it", err));
    if (got.dtype != expected->dtype) return px_fail(err, PX_EMISMATCH, "the type differs");
    PX_TRY(px_program_read(t->program, value, got.block, px_tensor_size(&got), err));
    double tolerance = got.dtype == PX_F64 ? 1e-14 : 1e-5;
    for (size_t i = 0; i < px_tensor_count(&got); i++) {
        double a = px_get(expected, i), b = px_get(&got, i);
        bool close = isfinite(a) ? fabs(a - b) <= tolerance * (fabs(a) + 0.5)
                                 : a == b || (isnan(a) && isnan(b));
        if (px_is_real(got.dtype) ? !close : px_get_integer(expected, i) != px_get_integer(&got, i))
            return px_fail(err, PX_EMISMATCH, "element %zu of value %u is %g, not %g", i, value, b,
                           a);
    }
    return PX_OK;
}

static px_status run(trial *t, px_device *device, px_error *err) {
    PX_TRY(px_state_new(device, 0, &t->state, err));
    PX_TRY(px_program_compile(t->graph, t->state, NULL, &t->program, err));
    size_t i;
    const json_t *item;
    json_array_foreach(t->in, i, item) {
        recorded room;
        size_t size = px_tensor_size(read_tensor(item, &room));
        PX_TRY(has_slope(t, i) ? px_state_write(t->state, names[i], room.room, size, err)
                               : px_program_write(t->program, t->inputs[i], room.room, size, err));
    }
    PX_TRY(px_program_run(t->program, err));
    json_array_foreach(t->out, i, item)
        PX_TRY(compare(t, i ? px_graph_result(t->graph, t->result, i) : t->result, item, err));
    json_array_foreach(t->slopes, i, item) if (has_slope(t, i))
        PX_TRY(compare(t, px_graph_gradient(t->graph, t->inputs[i]), item, err));
    return PX_OK;
}

static bool check_line(const json_t *line, px_device *device, int number, px_error *err) {
    const char *op = json_string_value(json_object_get(line, "op"));
    trial t = {json_object_get(line, "in"), json_object_get(line, "constants"),
               json_object_get(line, "out"), .slopes = json_object_get(line, "slopes")};
    recorded_attrs attrs = {0};
    read_attrs(json_object_get(line, "attrs"), &attrs);
    assert_ok(px_graph_new(&t.graph, err));
    build(&t, op, attrs.list);
    px_status status = run(&t, device, err);
    if (status) print_error("line %d, %s: %s\n", number, op, err->message);
    px_program_free(t.program);
    px_state_free(t.state);
    px_graph_free(t.graph);
    return status == PX_OK;
}

static void check_device(const char *name, px_error *err) {
    FILE *file = fopen("tests/data/ops/answers.jsonl", "r");
    require(file);
    px_device *device;
    assert_ok(px_device_open(name, 1, &device, err));
    int count = 0, right = 0;
    for (json_t *line; (line = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL)); json_decref(line))
        right += check_line(line, device, ++count, err);
    require(feof(file) && count > 100);
    fclose(file);
    px_device_close(device);
    assert_int_equal(right, count);
}

TEST(the_reference_gives_the_recorded_answers) {
    check_device("cpu:reference", err);
}

TEST(the_cpu_gives_the_recorded_answers) {
    check_device("cpu", err);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_gives_the_recorded_answers),
        cmocka_unit_test(the_cpu_gives_the_recorded_answers),
    };
    return cmocka_run_group_tests_name("op_answers", tests, NULL, NULL);
}
