#include "tests/support/check.h"

#include <stdio.h>
#include <unistd.h>

#include <pixmill/store.h>

#include "lib/core/file.h"
#include "lib/core/rng.h"

static const char *const endings[] = {"lmdb", "bin", "txt"};
static px_buffer key, value;

typedef enum key_style { NAMES, POSITIONS } key_style;

/* From a few bytes to several pages, so that LMDB uses both leaves and overflow pages. */
static void make_record(key_style keys, int i) {
    px_buffer_clear(&key);
    px_buffer_printf(&key, keys == POSITIONS ? "%010d_name" : "key%06d", i);
    size_t size = 1 + px_mix64((uint64_t)i) % (i % 7 ? 300 : 9000);
    uint8_t *bytes = px_buffer_reset(&value, size);
    require(bytes);
    for (size_t j = 0; j < size; j++) bytes[j] = (uint8_t)('a' + (j + (size_t)i) % 26);
}

static void write_records(const char *path, px_store_mode mode, key_style keys, int first, int end,
                          px_error *err) {
    px_store_writer *writer;
    assert_ok(px_store_writer_open(path, NULL, mode, &writer, err));
    for (int i = first; i < end; i++) {
        make_record(keys, i);
        assert_ok(px_store_put(writer, px_buffer_bytes(&key), px_buffer_bytes(&value), err));
    }
    assert_ok(px_store_writer_close(writer, err));
}

static void check_records(const char *path, key_style keys, int count, px_error *err) {
    bool text = strstr(path, ".txt");
    px_store *store;
    px_store_entry entry;
    assert_ok(px_store_open(path, text ? "text" : NULL, &store, err));
    assert_int_equal(px_store_count(store), count);
    for (int i = count - 1; i >= 0; i--) {
        make_record(keys, i);
        assert_ok(px_store_get(store, (uint64_t)i, &entry, err));
        require(px_bytes_equal(entry.value, px_buffer_bytes(&value)));
        require(text || px_bytes_equal(entry.key, px_buffer_bytes(&key)));
        uint64_t found;
        if (i % 500) continue;
        assert_ok(px_store_find(store, entry.key, &found, err));
        assert_int_equal(found, i);
    }
    assert_fails(px_store_get(store, (uint64_t)count, &entry, err), PX_ERANGE, "there are only");
    assert_fails(px_store_find(store, px_bytes_of_text("key"), &(uint64_t){0}, err), PX_ENOTFOUND,
                 "'key'");
    px_store_close(store);
}

/* 5 MB, so the LMDB's first map of 1 MiB must grow several times, in both modes. */
TEST(each_format_is_written_appended_and_read) {
    for (size_t f = 0; f < PX_COUNT(endings); f++) {
        const char *path = scratch_path("both.%s", endings[f]);
        write_records(path, PX_STORE_CREATE, NAMES, 0, 0, err);
        write_records(path, PX_STORE_APPEND, NAMES, 0, 3000, err);
        write_records(path, PX_STORE_APPEND, NAMES, 3000, 7000, err);
        check_records(path, NAMES, 7000, err);
        px_store_writer *writer;
        assert_fails(px_store_writer_open(path, NULL, 2, &writer, err), PX_EINVAL, "mode");
        assert_fails(px_store_writer_open(path, NULL, PX_STORE_CREATE, &writer, err), PX_EEXIST,
                     "exists");
    }
}

TEST(keys_that_hold_positions_are_searched_by_them) {
    write_records(scratch_path("dense.lmdb"), PX_STORE_CREATE, POSITIONS, 0, 30000, err);
    check_records(scratch_path("dense.lmdb"), POSITIONS, 30000, err);
}

TEST(flushed_records_can_be_read_while_writing_goes_on) {
    for (size_t f = 0; f < PX_COUNT(endings); f++) {
        const char *path = scratch_path("flushed.%s", endings[f]);
        px_store_writer *writer;
        assert_ok(px_store_writer_open(path, NULL, PX_STORE_CREATE, &writer, err));
        make_record(NAMES, 0);
        assert_ok(px_store_put(writer, px_buffer_bytes(&key), px_buffer_bytes(&value), err));
        assert_ok(px_store_flush(writer, err));
        check_records(path, NAMES, 1, err);
        assert_ok(px_store_writer_close(writer, err));
    }
}

TEST(lmdb_sorts_its_keys_and_refuses_a_repeat) {
    px_store_writer *writer;
    px_bytes a = px_bytes_of_text("a"), b = px_bytes_of_text("b");
    assert_ok(px_store_writer_open(scratch_path("sorted"), "lmdb", PX_STORE_CREATE, &writer, err));
    assert_ok(px_store_put(writer, b, b, err));
    assert_fails(px_store_put(writer, b, a, err), PX_EEXIST, "'b'");
    assert_fails(px_store_put(writer, (px_bytes){0}, a, err), PX_EINVAL, "1 to 511");
    assert_ok(px_store_put(writer, a, a, err));
    assert_ok(px_store_writer_close(writer, err));
    px_store *store;
    px_store_entry entry;
    assert_ok(px_store_open(scratch_path("sorted"), NULL, &store, err));
    assert_ok(px_store_get(store, 1, &entry, err));
    require(px_bytes_equal(entry.value, b));
    px_store_close(store);
}

TEST(a_binfile_has_singas_bytes) {
    px_store_writer *writer;
    assert_ok(px_store_writer_open(scratch_path("two.bin"), NULL, PX_STORE_CREATE, &writer, err));
    assert_ok(px_store_put(writer, px_bytes_of_text("k"), px_bytes_of_text("vv"), err));
    assert_fails(px_store_put(writer, (px_bytes){0}, (px_bytes){0}, err), PX_EINVAL, "empty");
    assert_ok(px_store_put(writer, (px_bytes){0}, px_bytes_of_text("w"), err));
    assert_ok(px_store_writer_close(writer, err));
    static const char expected[] =
        "sg\1\0\1\0\0\0\0\0\0\0k\2\0\0\0\0\0\0\0vvsg\0\0\1\0\0\0\0\0\0\0w";
    assert_ok(px_read_file(scratch_path("two.bin"), 100, &value, err));
    require(px_bytes_equal(px_buffer_bytes(&value), px_bytes_of(expected, sizeof expected - 1)));
}

TEST(text_keys_are_line_numbers) {
    const char *path = scratch_file("lines.csv", px_bytes_of_text("\xef\xbb\xbfone\r\n\r\ntwo"));
    px_store_writer *writer;
    assert_ok(px_store_writer_open(path, NULL, PX_STORE_APPEND, &writer, err));
    assert_fails(px_store_put(writer, (px_bytes){0}, px_bytes_of_text("a\nb"), err), PX_EINVAL,
                 "one line");
    assert_ok(px_store_put(writer, (px_bytes){0}, px_bytes_of_text("three"), err));
    assert_ok(px_store_writer_close(writer, err));
    static const char *const lines[][2] = {{"0", "one"}, {"2", "two"}, {"3", "three"}};
    px_store *store;
    assert_ok(px_store_open(path, "text", &store, err));
    assert_int_equal(px_store_count(store), PX_COUNT(lines));
    for (size_t i = 0; i < PX_COUNT(lines); i++) {
        px_store_entry entry;
        assert_ok(px_store_get(store, i, &entry, err));
        require(px_bytes_equal(entry.key, px_bytes_of_text(lines[i][0])));
        require(px_bytes_equal(entry.value, px_bytes_of_text(lines[i][1])));
    }
    px_store_close(store);
}

TEST(a_cut_off_store_is_neither_read_nor_appended_to) {
    static const char *const files[][2] = {{"cut.lmdb", "cut.lmdb/data.mdb"},
                                           {"cut.bin", "cut.bin"}};
    for (size_t f = 0; f < PX_COUNT(files); f++) {
        const char *path = scratch_path("%s", files[f][0]);
        write_records(path, PX_STORE_CREATE, NAMES, 0, 100, err);
        assert_int_equal(truncate(scratch_path("%s", files[f][1]), 20000), 0);
        px_store *store;
        px_store_writer *writer;
        assert_fails(px_store_open(path, NULL, &store, err), PX_ECORRUPT, "cut off");
        assert_fails(px_store_writer_open(path, NULL, PX_STORE_APPEND, &writer, err), PX_ECORRUPT,
                     "cut off");
    }
}

TEST(a_bad_offset_cache_is_rebuilt) {
    const char *path = scratch_path("cached.bin"), *cache = scratch_path("cached.bin.pxidx");
    px_buffer good = {0}, now = {0};
    write_records(path, PX_STORE_CREATE, NAMES, 0, 5000, err);
    assert_ok(px_read_file(cache, 1 << 20, &good, err));
    good.data[good.size / 2] ^= 1;
    scratch_file("cached.bin.pxidx", px_buffer_bytes(&good));
    good.data[good.size / 2] ^= 1;
    check_records(path, NAMES, 5000, err);
    assert_ok(px_read_file(cache, 1 << 20, &now, err));
    require(px_bytes_equal(px_buffer_bytes(&now), px_buffer_bytes(&good)));

    write_records(path, PX_STORE_APPEND, NAMES, 5000, 5001, err);
    scratch_file("cached.bin.pxidx", px_buffer_bytes(&good)); /* now stale */
    check_records(path, NAMES, 5001, err);
    px_buffer_free(&good);
    px_buffer_free(&now);
}

/* Returns how many calls reported damage. Touches both ends of what the others give. */
static int read_everything(const char *path) {
    px_store *store;
    if (px_store_open(path, NULL, &store, NULL)) return 1;
    int failures = 0;
    volatile uint8_t sink = 0;
    for (uint64_t i = 0; i < PX_MIN(px_store_count(store), 1000); i++) {
        px_store_entry entry;
        if (px_store_get(store, i, &entry, NULL))
            failures++;
        else if (entry.value.size)
            sink = sink + entry.value.data[0] + entry.value.data[entry.value.size - 1];
    }
    px_store_close(store);
    return failures;
}

TEST(damaged_lmdb_pages_give_errors_not_crashes) {
    enum { PAGE = 4096 };
    px_rng rng = {3};
    px_buffer data = {0};
    for (int dense = 0; dense < 2; dense++) {
        const char *path = scratch_path("sound%d.lmdb", dense);
        write_records(path, PX_STORE_CREATE, dense ? POSITIONS : NAMES, 0, 100, err);
        assert_ok(px_read_file(scratch_path("sound%d.lmdb/data.mdb", dense), 1 << 24, &data, err));
        int noticed = 0;
        for (int trial = 0; trial < 500; trial++) {
            size_t at = px_rng_below(&rng, data.size / PAGE) * PAGE +
                        (trial % 2 ? px_rng_below(&rng, 40) : px_rng_below(&rng, PAGE));
            uint8_t flip = (uint8_t)(1 + px_rng_below(&rng, 255));
            data.data[at] ^= flip;
            noticed += read_everything(scratch_file("damaged.mdb", px_buffer_bytes(&data))) > 0;
            data.data[at] ^= flip;
        }
        assert_in_range(noticed, 20, 499);
    }
    px_buffer_free(&data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_is_written_appended_and_read),
        cmocka_unit_test(keys_that_hold_positions_are_searched_by_them),
        cmocka_unit_test(flushed_records_can_be_read_while_writing_goes_on),
        cmocka_unit_test(lmdb_sorts_its_keys_and_refuses_a_repeat),
        cmocka_unit_test(a_binfile_has_singas_bytes),
        cmocka_unit_test(text_keys_are_line_numbers),
        cmocka_unit_test(a_cut_off_store_is_neither_read_nor_appended_to),
        cmocka_unit_test(a_bad_offset_cache_is_rebuilt),
        cmocka_unit_test(damaged_lmdb_pages_give_errors_not_crashes),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    px_buffer_free(&key);
    px_buffer_free(&value);
    return failed;
}
