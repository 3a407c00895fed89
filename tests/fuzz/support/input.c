#include "tests/fuzz/support/input.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define BEFORE_NAME "\n-- "
#define AFTER_NAME " --\n"

enum { MARK_SIZE = sizeof BEFORE_NAME - 1 };

static char *folder;
static char *strings[64];
static size_t string_count, largest_block = SIZE_MAX;

void fuzz_fail(const char *what, const char *file, int line) {
    fprintf(stderr, "%s:%d: %s\n", file, line, what);
    abort();
}

static px_bytes take_before(px_bytes *rest, const char *mark) {
    const uint8_t *found = memmem(rest->data, rest->size, mark, MARK_SIZE);
    const px_bytes taken = {rest->data, found ? (size_t)(found - rest->data) : rest->size};
    *rest = px_bytes_from(*rest, taken.size + (found ? MARK_SIZE : 0));
    return taken;
}

static void take_file(px_bytes *rest, fuzz_file *file) {
    const px_bytes name = take_before(rest, AFTER_NAME), contents = take_before(rest, BEFORE_NAME);
    file->name[0] = '_';
    for (size_t i = 0; i < PX_MIN(name.size, sizeof file->name - 1); i++) {
        const bool inside = i > 0 && isalnum(name.data[i - 1]);
        const bool safe = isalnum(name.data[i]) || (inside && strchr("./-", name.data[i]));
        file->name[i] = (char)(safe ? name.data[i] : '_');
    }
    file->size = contents.size;
    /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): an empty block is meant */
    file->data = malloc(contents.size);
    fuzz_require(file->data);
    memcpy(file->data, contents.data, contents.size);
}

int fuzz_run(const uint8_t *data, size_t size, void (*target)(fuzz_input *input)) {
    if (size == 0) return 0;
    fuzz_input input = {0};
    px_bytes rest = {data, size};
    const px_bytes digits = take_before(&rest, BEFORE_NAME);
    for (size_t i = 0; i < PX_MIN(digits.size, FUZZ_CHOICES); i++)
        input.choices[i] = (uint8_t)(digits.data[i] - '0');
    while (rest.size && input.count < FUZZ_MOST_FILES)
        take_file(&rest, &input.files[input.count++]);
    if (input.count) target(&input);
    largest_block = SIZE_MAX;
    while (input.count) free(input.files[--input.count].data);
    while (string_count) free(strings[--string_count]);
    if (folder) fuzz_require(px_remove_tree(folder, NULL) == PX_OK);
    free(folder);
    folder = NULL;
    return 0;
}

size_t fuzz_choose(fuzz_input *input, size_t count) {
    fuzz_require(input->chosen < FUZZ_CHOICES);
    return input->choices[input->chosen++] % count;
}

static const char *keep(char *text) {
    fuzz_require(text && string_count < PX_COUNT(strings));
    return strings[string_count++] = text;
}

const char *fuzz_text(const fuzz_file *file) {
    return keep(px_format("%.*s", (int)file->size, (const char *)file->data));
}

const char *fuzz_path(const char *name) {
    if (!folder) {
        /* Not mkdtemp(): a name that changes would look like new coverage. */
        folder = px_format("%s/pixmill-fuzz-%d", px_temporary_folder(), (int)getpid());
        fuzz_require(folder && !px_remove_tree(folder, NULL) && mkdir(folder, 0700) == 0);
    }
    return keep(px_format("%s/%s", folder, name));
}

/* Names may clash, as a file and a folder, and then the later file is left out. */
const char *fuzz_write(const char *name, px_bytes contents) {
    const char *path = fuzz_path(name);
    if (strchr(name, '/')) px_make_parents(path, NULL);
    const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (fd >= 0) fuzz_require(px_write_all(fd, contents, path, NULL) == PX_OK && close(fd) == 0);
    return path;
}

void fuzz_write_all(const fuzz_input *input) {
    for (const fuzz_file *file = input->files; file < input->files + input->count; file++)
        fuzz_write(file->name, fuzz_bytes(file));
}

void fuzz_touch(const void *data, size_t size) {
    static uint8_t copy[4096];
    for (size_t at = 0; at < size; at += sizeof copy) {
        memcpy(copy, (const uint8_t *)data + at, PX_MIN(sizeof copy, size - at));
        __asm__ volatile("" : : "r"(copy) : "memory");
    }
}

void fuzz_touch_image(const px_image *image) {
    for (size_t y = 0; y < (size_t)image->height; y++)
        fuzz_touch(image->pixels + y * image->stride,
                   (size_t)image->width * (size_t)image->channels);
}

void fuzz_limit_blocks(size_t size) {
    largest_block = size;
}

/* The linker sends the library's calls here; see FUZZ_WRAPPED in mk/robustness.mk. */
#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

static bool is_allowed(size_t count, size_t size) {
    if (px_multiply(count, size, &size) && size <= largest_block) return true;
    errno = ENOMEM;
    return false;
}

WRAP(void *, malloc, size_t size) {
    return is_allowed(1, size) ? __real_malloc(size) : NULL;
}

WRAP(void *, calloc, size_t count, size_t size) {
    return is_allowed(count, size) ? __real_calloc(count, size) : NULL;
}

WRAP(void *, realloc, void *block, size_t size) {
    return is_allowed(1, size) ? __real_realloc(block, size) : NULL;
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size) {
    return is_allowed(1, size) ? __real_aligned_alloc(alignment, size) : NULL;
}

/* The sanitizer knows where a block ends, but not where a mapped file does. */
WRAP(void *, mmap, void *at, size_t size, int protection, int flags, int fd, off_t offset) {
    (void)at, (void)flags;
    fuzz_require(protection == PROT_READ);
    void *copy = __real_malloc(size);
    fuzz_require(copy && pread(fd, copy, size, offset) == (ssize_t)size);
    return copy;
}

WRAP(int, munmap, void *copy, size_t size) {
    (void)size;
    free(copy);
    return 0;
}

/* A label file may name any path, but only the input's own files are read. */
WRAP(px_status, px_read_file, const char *path, size_t most, px_buffer *out, px_error *err) {
    if (folder && strncmp(path, folder, strlen(folder)) == 0 && !strstr(path, "/.."))
        return __real_px_read_file(path, most, out, err);
    return px_fail(err, PX_ENOTFOUND, "%s lies outside the input", path);
}
