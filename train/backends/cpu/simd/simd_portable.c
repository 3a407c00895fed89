#define LANES 4
#include "train/backends/cpu/simd/table.h"

const px_simd px_simd_portable = SIMD_TABLE("portable");
