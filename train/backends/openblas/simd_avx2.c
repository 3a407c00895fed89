#include "train/backends/openblas/simd_loops.h"

const px_simd px_simd_avx2 = SIMD_TABLE("AVX2");
