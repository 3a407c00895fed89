#include "lib/codec/tiff_file.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>

#include "lib/core/base.h"

#define HAS_HANDLERS_PER_FILE (TIFFLIB_VERSION >= 20221213) /* 4.5 */

#if !HAS_HANDLERS_PER_FILE
/* The file that this thread last read from, to tell our handles from those of other users. */
static _Thread_local px_tiff_file *current;
#endif

/* libtiff reports these failed allocations and goes on as if they had succeeded, which crashes it.
 * They come from _TIFFMergeFields(), _TIFFVSetField() and the making of a JPEG decompressor. */
static bool precedes_a_crash(const char *message) {
    return errno == ENOMEM &&
           (strstr(message, "allocate fields array") || strstr(message, "list of custom values") ||
            strstr(message, "Insufficient memory (case"));
}

__attribute__((format(printf, 2, 0))) static void keep_error(px_tiff_file *file, const char *format,
                                                             va_list args) {
    char text[200];
    vsnprintf(text, sizeof text, format, args);
    if (file->escape && precedes_a_crash(text)) longjmp(*file->escape, 1);
    if (!file->failure.status) px_error_set(&file->failure, PX_ECORRUPT, "damaged TIFF: %s", text);
}

/* Warnings about tags are common and harmless. While decoding, libtiff warns of damage and makes
 * up the pixels, so those are errors here, except these remarks on a writer's habits. */
__attribute__((format(printf, 2, 0))) static void keep_warning(px_tiff_file *file,
                                                               const char *format, va_list args) {
    static const char *const harmless[] = {"Old-style LZW", "old-style JPEG", "Subsampling",
                                           "progressive mode", "JPEG strip size exceeds"};
    if (strstr(format, "non-color channels as ExtraSamples")) file->undeclared_extras = true;
    for (size_t i = 0; i < PX_COUNT(harmless); i++)
        if (strstr(format, harmless[i])) return;
    if (file->opened) keep_error(file, format, args);
}

static tmsize_t on_read(thandle_t handle, void *to, tmsize_t wanted) {
    px_tiff_file *file = handle;
#if !HAS_HANDLERS_PER_FILE
    current = file;
#endif
    px_bytes rest = px_bytes_from(file->bytes, PX_MIN(file->position, file->bytes.size));
    size_t size = PX_MIN((size_t)wanted, rest.size);
    if (size < (size_t)wanted) file->ran_out = true;
    if (size) memcpy(to, rest.data, size);
    file->position += size;
    return (tmsize_t)size;
}

static tmsize_t on_write(thandle_t handle, void *from, tmsize_t size) {
    (void)handle, (void)from, (void)size;
    return -1;
}

static toff_t on_seek(thandle_t handle, toff_t offset, int whence) {
    px_tiff_file *file = handle;
    if (whence != SEEK_SET) offset += whence == SEEK_CUR ? file->position : file->bytes.size;
    return file->position = offset;
}

static int on_close(thandle_t handle) {
    (void)handle;
    return 0;
}

static toff_t on_size(thandle_t handle) {
    return ((px_tiff_file *)handle)->bytes.size;
}

/* Unmapped ("m"), so that on_read() sees each attempt to read past the end. */
#define OPEN_ARGUMENTS(file)                                                                       \
    "image", "rm", file, on_read, on_write, on_seek, on_close, on_size, NULL, NULL

#if HAS_HANDLERS_PER_FILE

__attribute__((format(printf, 4, 0))) static int
on_error(TIFF *tiff, void *file, const char *module, const char *format, va_list args) {
    (void)tiff, (void)module;
    keep_error(file, format, args);
    return 1;
}

__attribute__((format(printf, 4, 0))) static int
on_warning(TIFF *tiff, void *file, const char *module, const char *format, va_list args) {
    (void)tiff, (void)module;
    keep_warning(file, format, args);
    return 1;
}

static void open_with(px_tiff_file *file, TIFFOpenOptions *options) {
    jmp_buf escape;
    file->escape = &escape;
    if (!setjmp(escape)) file->tiff = TIFFClientOpenExt(OPEN_ARGUMENTS(file), options);
    file->escape = NULL;
}

static px_status open_quietly(px_tiff_file *file, size_t most_bytes, px_error *err) {
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options) return px_fail_memory(err);
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, file);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, file);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, (tmsize_t)most_bytes);
    open_with(file, options);
    TIFFOpenOptionsFree(options);
    return PX_OK;
}

#else

__attribute__((format(printf, 3, 0))) static void on_error(thandle_t file, const char *module,
                                                           const char *format, va_list args) {
    (void)module;
    if (file && file == current) keep_error(file, format, args);
}

__attribute__((format(printf, 3, 0))) static void on_warning(thandle_t file, const char *module,
                                                             const char *format, va_list args) {
    (void)module;
    if (file && file == current) keep_warning(file, format, args);
}

static void replace_handlers(void) {
    TIFFSetErrorHandler(NULL);
    TIFFSetWarningHandler(NULL);
    TIFFSetErrorHandlerExt(on_error);
    TIFFSetWarningHandlerExt(on_warning);
}

static px_status open_quietly(px_tiff_file *file, size_t most_bytes, px_error *err) {
    (void)most_bytes, (void)err;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, replace_handlers);
    jmp_buf escape;
    file->escape = &escape;
    if (!setjmp(escape)) file->tiff = TIFFClientOpen(OPEN_ARGUMENTS(file));
    file->escape = NULL;
    return PX_OK;
}

#endif

px_status px_tiff_open(px_tiff_file *file, px_bytes bytes, size_t most_bytes, px_error *err) {
    /* Short of memory, libtiff may go on without a tag. It gets two attempts, because malloc() may
     * also set errno on its way to success. */
    for (int attempt = 0; attempt == 0 || errno == ENOMEM; attempt++) {
        if (attempt == 2) return px_fail_memory(err);
        px_tiff_close(file);
        *file = (px_tiff_file){.bytes = bytes};
        errno = 0;
        PX_TRY(open_quietly(file, most_bytes, err));
    }
    file->opened = true;
    if (file->tiff) file->failure.status = PX_OK; /* a bad tag that it can do without */
    return px_tiff_check(file, file->tiff != NULL, err);
}

void px_tiff_close(px_tiff_file *file) {
    if (file->tiff) TIFFClose(file->tiff);
    file->tiff = NULL;
}

px_status px_tiff_check(const px_tiff_file *file, bool succeeded, px_error *err) {
    if (file->ran_out) return px_fail(err, PX_ECORRUPT, "the TIFF is cut off");
    if (file->failure.status) return px_error_copy(err, &file->failure);
    return succeeded ? PX_OK : px_fail(err, PX_ECORRUPT, "damaged TIFF: its data is not valid");
}
