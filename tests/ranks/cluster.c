/* The calls of lib/cluster/cluster.h, on however many ranks this is started as. */
#include <limits.h>
#include <math.h>
#include <stdio.h>

#include "lib/cluster/cluster.h"
#include "lib/core/convert.h"
#include "lib/core/cpu.h"
#include "tests/support/check.h"

enum { MOST_RANKS = 8, COUNT = 3001 };

static const px_cluster *cluster;

TEST(ranks_know_their_places_and_share_the_cpus) {
    const px_cluster *again;
    assert_ok(px_cluster_join(true, &again, err));
    assert_ptr_equal(again, cluster);
    assert_ok(px_cluster_join(false, &again, err));
    assert_int_equal(again->size, 1);
    assert_int_equal(cluster->local_rank, cluster->rank);
    assert_int_equal(cluster->local_size, cluster->size);
    if (cluster->size > 1)
        assert_int_equal(cluster->threads, PX_MAX(1, px_cpu_count() / cluster->size));
}

TEST(broadcasts_and_gathers) {
    const int last = cluster->size - 1;
    int value = cluster->rank, all[MOST_RANKS];
    assert_ok(px_cluster_gather(cluster, &value, sizeof value, all, err));
    for (int rank = 0; rank <= last; rank++) assert_int_equal(all[rank], rank);
    assert_ok(px_cluster_broadcast(cluster, &value, sizeof value, last, err));
    assert_int_equal(value, last);

    char mine[MOST_RANKS];
    size_t sizes[MOST_RANKS];
    px_buffer joined = {0};
    memset(mine, '0' + cluster->rank, sizeof mine);
    assert_ok(px_cluster_gather_uneven(cluster, px_bytes_of(mine, (size_t)cluster->rank), &joined,
                                       sizes, err));
    for (int rank = 0; rank <= last; rank++) assert_int_equal(sizes[rank], rank);
    assert_int_equal(joined.size, last * cluster->size / 2);
    assert_memory_equal(px_buffer_text(&joined), "1223334444", PX_MIN(joined.size, 10));
    px_buffer_free(&joined);
}

/* Small integers, whose sums are exact in every type. */
static float term(int rank, int i) {
    return (float)((i + 3 * rank) % 17 - 8);
}

TEST(sums_every_type_at_once_or_overlapped) {
    static float f32[COUNT], widened[2][COUNT];
    static double f64[COUNT];
    static int64_t i64[COUNT];
    static uint16_t f16[COUNT], bf16[COUNT];
    void *const values[] = {f32, f64, i64, f16, bf16};
    const px_dtype dtypes[] = {PX_F32, PX_F64, PX_I64, PX_F16, PX_BF16};
    const int64_t large = INT64_C(1) << 55;
    for (int overlapped = 0; overlapped < 2; overlapped++) {
        for (int i = 0; i < COUNT; i++) {
            f64[i] = f32[i] = term(cluster->rank, i);
            i64[i] = large + (int64_t)f32[i];
        }
        px_converters_portable.f16.narrow(f16, f32, COUNT);
        px_converters_portable.bf16.narrow(bf16, f32, COUNT);
        px_request requests[PX_COUNT(dtypes)] = {0};
        for (size_t i = 0; i < PX_COUNT(dtypes); i++)
            assert_ok(overlapped ? px_cluster_start_sum(cluster, values[i], COUNT, dtypes[i],
                                                        &requests[i], err)
                                 : px_cluster_sum(cluster, values[i], COUNT, dtypes[i], err));
        while (requests[1].pending) assert_ok(px_cluster_test(cluster, &requests[1], err));
        assert_ok(px_cluster_wait_idly(cluster, &requests[2], err));
        for (size_t i = 0; i < PX_COUNT(dtypes); i++)
            assert_ok(px_cluster_wait(cluster, &requests[i], err));
        px_converters_portable.f16.widen(widened[0], f16, COUNT);
        px_converters_portable.bf16.widen(widened[1], bf16, COUNT);
        for (int i = 0; i < COUNT; i++) {
            float sum = 0;
            for (int rank = 0; rank < cluster->size; rank++) sum += term(rank, i);
            require(f32[i] == sum && f64[i] == sum && widened[0][i] == sum && widened[1][i] == sum);
            require(i64[i] == large * cluster->size + (int64_t)sum);
        }
    }
}

TEST(what_mpi_cannot_count_is_refused) {
    const size_t huge = (size_t)INT_MAX + 1;
    px_request request;
    char byte = 0;
    assert_fails(px_cluster_gather(cluster, &byte, huge, &byte, err), PX_ELIMIT, "2 GiB");
    assert_fails(px_cluster_start_sum(cluster, &byte, huge, PX_F32, &request, err), PX_ELIMIT,
                 "2^31");
    assert_fails(px_cluster_sum(cluster, &byte, 1, PX_U8, err), PX_EINVAL, "only");
    if (cluster->size == 1) return;
    px_buffer all = {0};
    const px_bytes mine = px_bytes_of(&byte, cluster->rank == 1 ? huge : 1);
    assert_fails(px_cluster_gather_uneven(cluster, mine, &all, NULL, err), PX_ELIMIT, "2 GiB");
}

TEST(all_get_the_first_real_failure) {
    assert_ok(px_cluster_barrier(cluster, err));
    assert_int_equal(px_cluster_check(cluster, px_fail(err, PX_EINVAL, "same"), err), PX_EINVAL);
    assert_string_equal(err->message, "same");
    if (cluster->size == 1) return;
    px_status status = cluster->rank ? px_fail(err, PX_EIO, "disk %d", cluster->rank)
                                     : px_fail(err, PX_ECANCELED, "stopped");
    assert_fails(px_cluster_check(cluster, status, err), PX_EIO, "rank 1: disk 1");

    /* A rank that gives up early meets the others at their next check. */
    status = cluster->rank == 1 ? px_fail(err, PX_EIO, "early") : px_cluster_barrier(cluster, err);
    assert_int_equal(px_cluster_conclude(cluster, status, INFINITY, err), PX_EIO);
    assert_string_equal(err->message, "rank 1: early");
}

TEST(a_difference_in_settings_is_named) {
    px_buffer settings = {0};
    px_add_setting(&settings, "the model", "%s", "cnn");
    assert_ok(px_cluster_agree(cluster, &settings, err));
    if (cluster->size > 1) {
        if (cluster->rank == 1) px_add_setting(&settings, "extra", "%d", 1);
        assert_fails(px_cluster_agree(cluster, &settings, err), PX_EMISMATCH, "rank 1 has 'extra'");
        px_buffer_clear(&settings);
        px_add_setting(&settings, "the seed", "%d", cluster->rank == 1 ? 7 : 0);
        assert_int_equal(px_cluster_agree(cluster, &settings, err), PX_EMISMATCH);
        assert_string_equal(err->message,
                            "the ranks disagree on the seed: '0' on rank 0, but '7' on rank 1");
    }
    px_buffer_free(&settings);
}

/* It must come last. */
TEST(an_mpi_that_has_ended_is_not_called) {
    px_cluster_finish(cluster);
    const px_cluster *again;
    if (cluster->size > 1) assert_fails(px_cluster_join(true, &again, err), PX_EINVAL, "ended MPI");
}

/* Rank 1 fails while the others are in a sum that it will never join. */
static int abandon_a_sum(bool aborts) {
    px_error err;
    float value = 0;
    px_status status = cluster->rank == 1 ? px_fail(&err, PX_EIO, "lost")
                                          : px_cluster_sum(cluster, &value, 1, PX_F32, &err);
    if (px_cluster_conclude(cluster, status, 0.05, &err)) fprintf(stderr, "%s\n", err.message);
    if (aborts && px_cluster_is_broken(cluster)) px_cluster_abort(cluster, 7);
    return 0;
}

int main(int argc, char **argv) {
    px_error err;
    if (px_cluster_join(true, &cluster, &err)) return fprintf(stderr, "%s\n", err.message), 1;
    if (cluster->size > MOST_RANKS) return 2;
    if (argc > 1 && strcmp(argv[1], "abandon") == 0) return abandon_a_sum(true);
    if (argc > 1 && strcmp(argv[1], "walk-off") == 0) return abandon_a_sum(false);
    printf("rank %d of %d\n", cluster->rank, cluster->size);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_know_their_places_and_share_the_cpus),
        cmocka_unit_test(broadcasts_and_gathers),
        cmocka_unit_test(sums_every_type_at_once_or_overlapped),
        cmocka_unit_test(what_mpi_cannot_count_is_refused),
        cmocka_unit_test(all_get_the_first_real_failure),
        cmocka_unit_test(a_difference_in_settings_is_named),
        cmocka_unit_test(an_mpi_that_has_ended_is_not_called),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
