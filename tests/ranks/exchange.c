/* px_graph_all_reduce() on however many ranks this is started as, on the device that it is given.
 * The loss is the sum of parameters times inputs, so the inputs are the gradients. */
#include <math.h>

#include <pixmill/log.h>
#include <pixmill/optimizer.h>

#include "tests/support/check.h"
#include "train/distributed/sparse.h"

/* The second is too large to share a bucket. */
enum { SMALL = 300, LARGE = (2 << 20) + 5, TENSORS = 2 };

static const char *const names[TENSORS] = {"small", "large"};
static const char *device_name;
static bool alike; /* all ranks have the same gradients, as the mock of NCCL needs */

typedef struct rig {
    px_rank_info place;
    px_device *device;
    px_state *state;
    px_graph *graph;
    px_program *program;
    px_value inputs[TENSORS];
    int64_t counts[TENSORS];
} rig;

static float values[LARGE];

/* With 1 to 3 ranks, its mean is exact in 8 bits. */
static float slope(int rank, int64_t i) {
    return (float)(6 * ((alike ? i : i + rank) % 5 - 2));
}

static float mean_slope(const rig *self, int64_t i) {
    float sum = 0;
    for (int rank = 0; rank < self->place.ranks; rank++) sum += slope(rank, i);
    return sum / (float)self->place.ranks;
}

static px_value append_loss(rig *self) {
    px_graph *g = self->graph;
    px_value loss = px_graph_scalar(g, PX_F32, 0);
    for (int t = 0; t < TENSORS; t++) {
        const px_value weights = px_graph_parameter(g, names[t], 1, &self->counts[t], (px_fill){0});
        self->inputs[t] = px_graph_input(g, t ? "x" : "y", PX_F32, 1, &self->counts[t]);
        loss = PX_OP(g, "Add", NULL, loss,
                     PX_OP(g, "ReduceSum", PX_ATTRS(PX_INTS("keepdims", 0)),
                           PX_OP(g, "Mul", NULL, weights, self->inputs[t])));
    }
    return loss;
}

static px_status open_rig(rig *self, const char *mode, int64_t large, px_error *err) {
    *self = (rig){PX_INIT(px_rank_info), .counts = {SMALL, large}};
    PX_TRY(px_graph_new(&self->graph, err));
    px_graph *g = self->graph;
    const px_value loss = append_loss(self);
    px_graph_update(g, px_graph_buffer(g, "seen", 1, self->counts, (px_fill){0}), self->inputs[0]);
    px_graph_backward(g, loss, PX_NO_VALUE);
    px_graph_all_reduce(g, mode, &self->place);
    px_graph_optimize(g, px_graph_scalar(g, PX_F32, 1), PX_NO_VALUE, NULL);
    PX_TRY(px_device_open(device_name, 1, &self->device, err));
    PX_TRY(px_state_new(self->device, 0, &self->state, err));
    return px_program_compile(g, self->state, NULL, &self->program, err);
}

static void close_rig(const rig *self) {
    px_program_free(self->program);
    px_state_free(self->state);
    px_device_close(self->device);
    px_graph_free(self->graph);
}

static px_status run(const rig *self, int steps, float factor, px_error *err) {
    for (int t = 0; t < TENSORS; t++) {
        for (int64_t i = 0; i < self->counts[t]; i++)
            values[i] = factor * slope(self->place.rank, i);
        PX_TRY(px_program_write(self->program, self->inputs[t], values,
                                (size_t)self->counts[t] * sizeof *values, err));
    }
    for (int i = 0; i < steps; i++) PX_TRY(px_program_run(self->program, err));
    return PX_OK;
}

static bool holds_mean_times(const rig *self, const char *name, int64_t count, float factor) {
    if (px_state_read(self->state, name, values, (size_t)count * sizeof *values, NULL))
        return false;
    for (int64_t i = 0; i < count; i++)
        if (!(fabsf(values[i] - factor * mean_slope(self, i)) < 1e-4F)) return false;
    return true;
}

static bool has_descended(const rig *self, float steps) {
    return holds_mean_times(self, names[0], SMALL, -steps) &&
           holds_mean_times(self, names[1], self->counts[1], -steps);
}

TEST(dense_modes_descend_along_the_mean_and_average_buffers) {
    const char *const modes[] = {NULL, "plain", "f16", "bf16"};
    for (size_t m = 0; m < PX_COUNT(modes); m++) {
        rig r;
        assert_ok(open_rig(&r, modes[m], m ? 1501 : LARGE, err));
        assert_ok(run(&r, 3, 1, err));
        assert_true(has_descended(&r, 3));
        assert_true(holds_mean_times(&r, "seen", SMALL, 1));
        close_rig(&r);
    }
}

TEST(what_is_held_back_arrives_later) {
    const char *const modes[] = {"top-k:0.2", "threshold:1", "partial:4"};
    for (size_t m = 0; m < PX_COUNT(modes); m++) {
        rig r;
        assert_ok(open_rig(&r, modes[m], 1500, err));
        assert_ok(run(&r, 1, 1, err));
        assert_int_equal(has_descended(&r, 1), r.place.ranks == 1);
        assert_ok(run(&r, 4, 0, err));
        assert_true(has_descended(&r, 1));
        close_rig(&r);
    }
}

TEST(buckets_leave_during_the_backward_pass) {
    rig r;
    assert_ok(open_rig(&r, "plain", 10, err));
    px_step step = PX_INIT(px_step);
    int starts = 0, starts_before_last_product = 0;
    for (size_t i = 0; !px_program_step(r.program, i, &step, NULL); i++) {
        starts += strcmp(step.op, "StartAverage") == 0;
        if (strcmp(step.op, "Mul") == 0) starts_before_last_product = starts;
    }
    assert_int_equal(starts, r.place.ranks > 1 ? 3 : 0);
    assert_int_equal(starts_before_last_product, PX_MAX(starts - 1, 0));
    close_rig(&r);
}

/* Every 61st is large in some cases, which misleads the sample. */
TEST(the_largest_are_taken_whatever_the_sample_says) {
    enum { COUNT = 20000 };
    static float given[COUNT];
    static uint32_t scratch[COUNT];
    static px_sparse_entry taken[COUNT];
    for (uint32_t c = 0; c < 32; c++) {
        const size_t most = (size_t[]){1, 200, 2000, COUNT}[c % 4];
        const float least = c & 4 ? 0.5F : 0;
        size_t eligible = 0;
        for (uint32_t i = 0; i < COUNT; i++) {
            const float wave = sinf((float)(i + c)) * (c & 8 && i % 61 == 0 ? 100.0F : 1.0F);
            values[i] = given[i] = c & 16 ? roundf(3 * wave) : wave;
            eligible += given[i] != 0 && fabsf(given[i]) >= least;
        }
        const size_t count = px_take_largest(values, COUNT, least, most, scratch, taken);
        assert_int_equal(count, PX_MIN(most, eligible));
        float smallest = INFINITY;
        for (size_t i = 0; i < count; i++) smallest = fminf(smallest, fabsf(taken[i].value));
        for (uint32_t i = 0; i < COUNT; i++) assert_true(fabsf(values[i]) <= smallest);
        for (size_t i = 0; i < count; i++) values[taken[i].index] += taken[i].value;
        assert_memory_equal(values, given, sizeof given);
    }
}

int main(int argc, char **argv) {
    device_name = argc > 1 ? argv[1] : NULL;
    px_log_route("exchange", PX_LOG_INFO, NULL, NULL); /* which says whether NCCL is in use */
    alike = argc > 2 && strcmp(argv[2], "alike") == 0;
    if (alike) cmocka_set_test_filter("dense_*");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dense_modes_descend_along_the_mean_and_average_buffers),
        cmocka_unit_test(what_is_held_back_arrives_later),
        cmocka_unit_test(buckets_leave_during_the_backward_pass),
        cmocka_unit_test(the_largest_are_taken_whatever_the_sample_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
