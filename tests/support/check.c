#include "tests/support/check.h"

#include <stdio.h>

#include "lib/core/file.h"

static char *scratch_folder;
static char **paths;
static size_t path_count, path_capacity;

/* PIXMILL_TEST_FILTER='*pattern*' runs only the tests whose names match. */
static __attribute__((constructor)) void apply_filter(void) {
    cmocka_set_test_filter(getenv("PIXMILL_TEST_FILTER"));
}

void check_failed(const char *what, const char *file, int line) {
    print_error("%s:%d: %s\n", file, line, what);
    _fail(file, line);
    abort();
}

void check_failure(px_status got, const px_error *err, px_status expected, const char *text,
                   const char *file, int line) {
    if (got == expected && err->status == got && strstr(err->message, text)) return;
    print_error("expected status %d with \"%s\", got %d\n", expected, text, got);
    check_failed(got ? err->message : "the call succeeded", file, line);
}

static void remove_scratch(void) {
    px_remove_tree(scratch_folder, NULL);
    while (path_count) free(paths[--path_count]);
    free(paths);
    free(scratch_folder);
}

const char *scratch_path(const char *format, ...) {
    if (!scratch_folder) {
        scratch_folder = px_format("%s/pixmill-test-XXXXXX", px_temporary_folder());
        require(scratch_folder && mkdtemp(scratch_folder));
        atexit(remove_scratch);
    }
    char name[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(name, sizeof name, format, args);
    va_end(args);
    require(px_grow(&paths, &path_capacity, path_count + 1, sizeof *paths));
    paths[path_count] = px_format("%s/%s", scratch_folder, name);
    require(paths[path_count]);
    return paths[path_count++];
}

const char *scratch_file(const char *name, px_bytes contents) {
    const char *path = scratch_path("%s", name);
    require(px_make_parents(path, NULL) == PX_OK);
    FILE *file = fopen(path, "wb");
    require(file);
    require(!contents.size || fwrite(contents.data, contents.size, 1, file) == 1);
    require(fclose(file) == 0);
    return path;
}
