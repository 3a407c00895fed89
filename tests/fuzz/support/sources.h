/* For the targets whose input is a dataset. */
#ifndef PX_TESTS_FUZZ_SOURCES_H
#define PX_TESTS_FUZZ_SOURCES_H

#include <pixmill/dataset.h>

#include "tests/fuzz/support/input.h"

/* Small limits, and an observer that reads what it is told. */
px_dataset_options fuzz_dataset_options(void);

/* Opens the source and reads it. Its two choices: for rescue or not, and whether to go on to load,
 * verify or pack it. What is packed must verify. */
void fuzz_use_source(fuzz_input *input, const char *path, px_dataset_options options);

/* Makes the checksums at the end of one of our records right, if it has them. */
void fuzz_reseal(px_bytes record);

#endif
