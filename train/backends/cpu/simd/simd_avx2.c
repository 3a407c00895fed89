#define LANES 8
#include "train/backends/cpu/simd/table.h"

const px_simd px_simd_avx2 = SIMD_TABLE("AVX2");
