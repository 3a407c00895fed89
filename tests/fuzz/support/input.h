/* What the fuzz targets share. An input is a few choices, a digit each, and then files:
 *
 *     01000000
 *     -- d.rec --
 *     CONTENTS
 *     -- d.idx --
 *     CONTENTS
 *
 * Any bytes are a valid input. fuzz_seeds.py makes the first ones. */
#ifndef PX_TESTS_FUZZ_INPUT_H
#define PX_TESTS_FUZZ_INPUT_H

#include "lib/core/base.h"
#include "lib/core/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { FUZZ_CHOICES = 8, FUZZ_MOST_FILES = 12 };

typedef struct fuzz_file {
    char name[64]; /* stays within the folder */
    uint8_t *data; /* a block of exactly `size` bytes, which the target may change */
    size_t size;
} fuzz_file;

typedef struct fuzz_input {
    uint8_t choices[FUZZ_CHOICES];
    size_t chosen;
    fuzz_file files[FUZZ_MOST_FILES];
    size_t count;
} fuzz_input;

/* Splits the bytes, calls `target` if they hold a file, and clears up. */
int fuzz_run(const uint8_t *data, size_t size, void (*target)(fuzz_input *input));

/* The next choice, below `count`. 0 should be the usual case. */
size_t fuzz_choose(fuzz_input *input, size_t count);
#define FUZZ_PICK(input, ...)                                                                      \
    ((const char *const[]){__VA_ARGS__}[fuzz_choose(                                               \
        input, sizeof(const char *const[]){__VA_ARGS__} / sizeof(char *))])

static inline px_bytes fuzz_bytes(const fuzz_file *file) {
    return px_bytes_of(file->data, file->size);
}

/* These three last until the target returns. The path is in an empty folder under TMPDIR. */
const char *fuzz_text(const fuzz_file *file);
const char *fuzz_path(const char *name);
const char *fuzz_write(const char *name, px_bytes contents);
void fuzz_write_all(const fuzz_input *input);

/* Reads each byte, so that the sanitizer sees it. */
void fuzz_touch(const void *data, size_t size);
void fuzz_touch_image(const px_image *image);

/* For input that may rightly ask for much memory: until the target returns, the library gets no
 * larger block. Elsewhere, a large block is a finding. */
void fuzz_limit_blocks(size_t size);

#define fuzz_require(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *what, const char *file, int line);

#endif
