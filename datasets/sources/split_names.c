#include "datasets/sources/split_names.h"

#include "lib/core/base.h"
#include "lib/core/scanner.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static px_split_kind split_of_word(px_bytes word) {
    static const struct {
        const char *word;
        px_split_kind kind;
    } known[] = {
        {"train", PX_TRAINING_SPLIT},   {"training", PX_TRAINING_SPLIT},
        {"val", PX_VALIDATION_SPLIT},   {"validation", PX_VALIDATION_SPLIT},
        {"valid", PX_VALIDATION_SPLIT}, {"test", PX_TEST_SPLIT},
        {"testing", PX_TEST_SPLIT},
    };
    for (size_t i = 0; i < PX_COUNT(known); i++)
        if (px_word_is(word, known[i].word)) return known[i].kind;
    return PX_NO_SPLIT;
}

px_split_kind px_split_named(const char *name, bool *alone) {
    px_split_kind kind = PX_NO_SPLIT;
    size_t words = 0;
    for (const char *at = name; *(at += strcspn(at, LOWER UPPER)); words++) {
        size_t size = strspn(at, UPPER);
        size += strspn(at + size, LOWER);
        if (!kind) kind = split_of_word(px_bytes_of(at, size));
        at += size;
    }
    *alone = words == 1;
    return kind;
}
