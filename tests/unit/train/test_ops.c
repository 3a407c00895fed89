/* Walks every case of every op: the reference kernels against finite differences, and the CPU back
 * end against the reference kernels, at each level of SIMD and with one thread and several. */
#include "tests/support/check.h"

#include <math.h>
#include <stdio.h>

#include "lib/core/rng.h"
#include "train/runtime/program.h"

static px_status accept_all(void *context, const px_call *call, px_kernel *out, px_error *err) {
    (void)context, (void)call, (void)out, (void)err;
    return PX_OK;
}

static px_status run_reference(void *context, const px_call *call, const px_kernel *kernel,
                               px_error *err) {
    (void)context, (void)kernel;
    return call->op->reference(call, err);
}

static const px_backend reference_backend = {
    .alloc = px_host_alloc,
    .release = px_host_release,
    .upload = px_host_upload,
    .download = px_host_download,
    .prepare = accept_all,
    .run = run_reference,
};
static px_device reference_device = {&reference_backend, NULL};

enum { MOST_INPUTS = PX_COUNT(((px_op_case *)0)->in) };

/* One case as a graph, whose outputs are the op's results and its inputs' gradients. */
typedef struct trial {
    char name[64];
    const px_op_case *data;
    px_graph *graph;
    px_value in[MOST_INPUTS], result, upstream;
    px_state *state;
    px_program *program;
} trial;

static size_t count_of(const trial *t, px_value value) {
    return px_tensor_count(&t->graph->values[value]->type);
}

static void *data_of(const trial *t, px_value value) {
    return px_tensor_data(&t->program->tensors[value]);
}

static void fill(const trial *t, px_value value, px_case_fill kind) {
    px_rng rng = {value};
    size_t count = count_of(t, value), half = count / 2;
    float *reals = data_of(t, value);
    for (size_t i = 0; i < count; i++) {
        switch (kind) {
        case PX_CASE_NORMAL: reals[i] = (float)px_rng_normal(&rng); break;
        case PX_CASE_DISTINCT:
            reals[i] = ((float)px_permute(rng, count, i) - (float)half + .5f) / 16;
            break;
        case PX_CASE_CONSTANT: reals[i] = (float)(0.5 + px_rng_uniform(&rng)); break;
        case PX_CASE_INDEX:
            ((int64_t *)data_of(t, value))[i] = (int64_t)px_rng_below(&rng, 3);
            break;
        }
    }
    t->program->unwritten[value] = false;
}

static void append_gradients(trial *t) {
    const int64_t *dims;
    int rank = px_graph_shape(t->graph, t->result, &dims);
    t->upstream = px_graph_input(t->graph, "upstream", PX_F32, rank, dims);
    px_graph_backward(t->graph, t->result, t->upstream);
    for (size_t i = 0; i < MOST_INPUTS && t->in[i]; i++)
        if (t->data->in[i].fill <= PX_CASE_DISTINCT)
            px_graph_output(t->graph, px_graph_gradient(t->graph, t->in[i]));
}

static trial start(const px_op *op, size_t index, px_device *device, bool gradients,
                   px_error *err) {
    trial t = {.data = &op->cases[index]};
    snprintf(t.name, sizeof t.name, "%s, case %zu", op->name, index);
    assert_ok(px_graph_new(&t.graph, err));
    size_t count = 0;
    for (; count < MOST_INPUTS && t.data->in[count].fill; count++) {
        px_case_fill kind = t.data->in[count].fill;
        const int64_t *dims = t.data->in[count].dims;
        const char name[] = {(char)('a' + count), 0};
        int rank = 0;
        while (dims[rank]) rank++;
        t.in[count] = kind <= PX_CASE_DISTINCT
                          ? px_graph_parameter(t.graph, name, rank, dims, (px_fill){0, 0})
                          : px_graph_input(t.graph, name, kind == PX_CASE_INDEX ? PX_I64 : PX_F32,
                                           rank, dims);
    }
    t.result = px_graph_op(t.graph, op->name, t.data->attrs, t.in, count);
    assert_ok(px_graph_status(t.graph, err));
    for (px_value value = t.result; value < t.graph->value_count; value++)
        px_graph_output(t.graph, value);
    if (gradients && op->gradient) append_gradients(&t);
    assert_ok(px_state_new(device, 0, &t.state, err));
    assert_ok(px_program_compile(t.graph, t.state, &t.program, err));
    /* A kernel that reads what it did not write then gives NaN. */
    memset(t.program->arena, 0xff, t.program->arena_size);
    for (size_t i = 0; i < count; i++) fill(&t, t.in[i], t.data->in[i].fill);
    if (t.upstream) fill(&t, t.upstream, PX_CASE_NORMAL);
    assert_ok(px_program_run(t.program, err));
    return t;
}

static void finish(trial *t) {
    px_program_free(t->program);
    px_state_free(t->state);
    px_graph_free(t->graph);
}

static double weighted_result(const trial *t, const float *weights, px_error *err) {
    assert_ok(px_program_run(t->program, err));
    const float *y = data_of(t, t->result);
    double sum = 0;
    for (size_t i = count_of(t, t->result); i-- > 0;) sum += (double)weights[i] * y[i];
    return sum;
}

static void check_slopes(const trial *full, const trial *forward, px_value input, px_error *err) {
    enum { SMALL = 1000 };
    const float step = 1.f / 64, *upstream = data_of(full, full->upstream);
    const float *slopes = data_of(full, full->graph->values[input]->gradient);
    float *x = data_of(forward, input);
    size_t count = count_of(full, input);
    size_t probes = PX_MIN(count, count_of(full, full->result) < SMALL ? 40u : 2u);
    for (size_t probe = 0; probe < probes; probe++) {
        size_t i = px_permute((px_rng){input}, count, probe);
        float kept = x[i];
        x[i] = kept + step;
        double above = weighted_result(forward, upstream, err);
        x[i] = kept - step;
        double slope = (above - weighted_result(forward, upstream, err)) / (2 * step);
        x[i] = kept;
        if (!(fabs(slope - slopes[i]) <= 2e-3 * (1 + fabs(slope))))
            fail_msg("%s, input %u[%zu]: %g, but differences give %g", full->name, input, i,
                     slopes[i], slope);
    }
}

TEST(gradients_match_finite_differences) {
    for (const px_op *const *op = px_ops; *op; op++) {
        for (size_t c = 0; (*op)->gradient && c < (*op)->case_count; c++) {
            trial full = start(*op, c, &reference_device, true, err);
            trial forward = start(*op, c, &reference_device, false, err);
            for (size_t i = 0; i < MOST_INPUTS && full.in[i]; i++)
                if (full.data->in[i].fill <= PX_CASE_DISTINCT)
                    check_slopes(&full, &forward, full.in[i], err);
            finish(&forward);
            finish(&full);
        }
    }
}

static void compare_outputs(const trial *expected, const trial *got, const px_device *device) {
    for (px_value value = 1; value < got->graph->value_count; value++) {
        if (!got->graph->values[value]->is_output) continue;
        const float *a = data_of(expected, value), *b = data_of(got, value);
        double largest = 0;
        for (size_t i = count_of(got, value); i-- > 0;) largest = fmax(largest, fabsf(a[i]));
        for (size_t i = count_of(got, value); i-- > 0;)
            if (!(fabsf(a[i] - b[i]) <= 2e-5 * largest))
                fail_msg("%s on %s, value %u[%zu]: %g, not %g", got->name,
                         device->backend->describe(device->context), value, i, b[i], a[i]);
    }
}

TEST(the_cpu_back_end_matches_the_reference) {
    px_device *devices[3];
    assert_ok(px_device_open("cpu", 1, &devices[0], err));
    assert_ok(px_device_open("cpu", 3, &devices[1], err));
    setenv("PIXMILL_SIMD", "portable", 1);
    assert_ok(px_device_open("cpu", 2, &devices[2], err));
    unsetenv("PIXMILL_SIMD");
    for (const px_op *const *op = px_ops; *op; op++) {
        for (size_t c = 0; c < (*op)->case_count; c++) {
            trial expected = start(*op, c, &reference_device, true, err);
            for (size_t d = 0; d < PX_COUNT(devices); d++) {
                trial got = start(*op, c, devices[d], true, err);
                compare_outputs(&expected, &got, devices[d]);
                finish(&got);
            }
            finish(&expected);
        }
    }
    for (size_t d = 0; d < PX_COUNT(devices); d++) px_device_close(devices[d]);
}

TEST(every_op_is_run_by_some_case) {
    bool seen[256] = {0};
    for (const px_op *const *op = px_ops; *op; op++) {
        require((*op)->case_count > 0 || (*op)->flags & PX_OP_GRADIENT);
        for (size_t c = 0; c < PX_MIN((*op)->case_count, 3); c++) {
            trial t = start(*op, c, &reference_device, true, err);
            for (size_t i = 0; px_ops[i]; i++)
                for (size_t s = 0; s < t.program->step_count; s++)
                    seen[i] |= t.program->steps[s].call.op == px_ops[i];
            finish(&t);
        }
    }
    for (size_t i = 0; px_ops[i]; i++)
        if (!seen[i]) fail_msg("no case runs %s", px_ops[i]->name);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(the_cpu_back_end_matches_the_reference),
        cmocka_unit_test(every_op_is_run_by_some_case),
    };
    return cmocka_run_group_tests_name("ops", tests, NULL, NULL);
}
