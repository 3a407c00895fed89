#include "tests/support/check.h"

#include "lib/core/file.h"
#include "lib/core/log.h"

/* The file's lines, without their times, must be `expected`. */
static void check_log(const char *path, const char *expected, px_error *err) {
    px_buffer file = {0}, lines = {0};
    assert_ok(px_read_file(path, 4096, &file, err));
    for (const char *line = px_buffer_text(&file); *line; line = strchr(line, '\n') + 1) {
        const char *rest = strchr(line, ' ') + 1;
        require(rest - line == sizeof "2000-01-01T00:00:00.000Z");
        px_buffer_append(&lines, rest, strcspn(rest, "\n") + 1);
    }
    assert_string_equal(px_buffer_text(&lines), expected);
    px_buffer_free(&file);
    px_buffer_free(&lines);
}

TEST(each_channel_has_its_level_and_its_file) {
    require(!px_log_wanted("any", PX_LOG_ERROR));
    char *list =
        px_format("warning:%s,loss=debug:%s,quiet=none", scratch_path("all"), scratch_path("loss"));
    assert_ok(px_log_configure(list, err));
    free(list);
    static const char *const channels[] = {"loss", "other", "quiet"};
    for (size_t i = 0; i < PX_COUNT(channels); i++) {
        assert_ok(px_log(channels[i], PX_LOG_DEBUG, "step %d", 7));
        assert_ok(px_log(channels[i], PX_LOG_ERROR, "%s", "two\nlines"));
    }
    check_log(scratch_path("loss"), "debug loss: step 7\nerror loss: two\\nlines\n", err);
    check_log(scratch_path("all"), "error other: two\\nlines\n", err);
}

TEST(faults_are_reported) {
    assert_fails(px_log_configure("a=loud", err), PX_EINVAL, "not 'loud'");
    assert_fails(px_log_route("a", PX_LOG_INFO, scratch_path("no/such/folder"), err), PX_ENOTFOUND,
                 "cannot open the log");
    assert_ok(px_log_route("full", PX_LOG_INFO, "/dev/full", err));
    assert_int_equal(px_log("full", PX_LOG_INFO, "lost"), PX_EIO);
    px_status status = PX_OK;
    for (char name[] = "A"; !status && *name < 'z'; ++*name)
        status = px_log_route(name, PX_LOG_NONE, NULL, err);
    assert_fails(status, PX_ELIMIT, "32 channels");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_channel_has_its_level_and_its_file),
        cmocka_unit_test(faults_are_reported),
    };
    return cmocka_run_group_tests_name("log", tests, NULL, NULL);
}
