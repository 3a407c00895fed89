/* The check of an LMDB that liblmdb is about to write to: what passes must take an append, and pass
 * again. Such a file is mostly zeros, so the input is a list of changes to the rest of a real one:
 * each is a place in two bytes, and a byte to XOR there. */
#include <stdio.h>

#include "lib/core/buffer.h"
#include "lib/core/file.h"
#include "lib/store/lmdb.h"
#include "tests/fuzz/support/input.h"

enum { CHANGE_SIZE = 3, WORD = 8, SMALL = 300, LARGE = 5000 };

static const uint8_t zeros[LARGE];

static px_status append(const char *path, int first, int count) {
    px_store_writer *writer;
    px_error err;
    PX_TRY(px_store_writer_open(path, "lmdb", PX_STORE_APPEND, &writer, &err));
    px_status status = PX_OK;
    for (int i = first; i < first + count && (!status || status == PX_EEXIST); i++) {
        char key[16];
        snprintf(key, sizeof key, "%02d", i * 37 % 100);
        const px_bytes value = {zeros, i % 16 ? SMALL : LARGE};
        status = px_store_put(writer, px_bytes_of_text(key), value, &err);
    }
    const px_status closed = px_store_writer_close(writer, &err);
    return status && status != PX_EEXIST ? status : closed;
}

/* Several commits leave branches, large values and lists of free pages. */
static void make_sound_file(px_buffer *file, px_buffer *places) {
    for (int commit = 0; commit < 4; commit++)
        fuzz_require(append(fuzz_path("sound.lmdb"), commit * 8, 8) == PX_OK);
    fuzz_require(px_read_file(fuzz_path("sound.lmdb/data.mdb"), 1 << 20, file, NULL) == PX_OK);
    for (uint32_t at = 0; at < file->size; at++)
        if (px_load_le64(file->data + at - at % WORD)) px_buffer_append(places, &at, sizeof at);
    fuzz_require(places->size && !places->failed);
}

static void change(uint8_t *file, px_bytes places, px_bytes changes) {
    for (size_t at = 0; at + CHANGE_SIZE <= changes.size; at += CHANGE_SIZE) {
        const size_t place = px_load_le16(changes.data + at) % (places.size / sizeof(uint32_t));
        file[px_load_le32(places.data + place * sizeof(uint32_t))] ^= changes.data[at + 2];
    }
}

static void target(fuzz_input *input) {
    static px_buffer file, places;
    if (!file.size) make_sound_file(&file, &places);
    change(file.data, px_buffer_bytes(&places), fuzz_bytes(input->files));
    fuzz_write("d.lmdb/data.mdb", px_buffer_bytes(&file));
    change(file.data, px_buffer_bytes(&places), fuzz_bytes(input->files));

    const char *path = fuzz_path("d.lmdb");
    px_error err;
    if (px_lmdb_check_store(path, 0, &err) || append(path, 32, 4)) return;
    if (fuzz_choose(input, 2) && px_lmdb_truncate(path, 5, &err)) return;
    if (px_lmdb_check_store(path, 0, &err)) fuzz_fail(err.message, __FILE__, __LINE__);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_run(data, size, target);
}
