#include "train/backends/openblas/simd_loops.h"

const px_simd px_simd_portable = SIMD_TABLE("portable C");
