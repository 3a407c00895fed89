/* Stands in for libFuzzer, so that any compiler can run a target on the files that are named. */
#include <stdio.h>

#include "tests/fuzz/support/input.h"

int main(int count, char **paths) {
    for (int i = 1; i < count; i++) {
        px_mapping file;
        fprintf(stderr, "%s\n", paths[i]);
        fuzz_require(px_map_file(paths[i], &file, NULL) == PX_OK);
        LLVMFuzzerTestOneInput(file.bytes.data, file.bytes.size);
        px_unmap(&file);
    }
    return 0;
}
