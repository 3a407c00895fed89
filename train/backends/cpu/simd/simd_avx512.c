#define LANES 16
#include "train/backends/cpu/simd/table.h"

const px_simd px_simd_avx512 = SIMD_TABLE("AVX-512");
