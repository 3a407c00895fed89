/* Loops on runs of values: 16-bit floats, interleaving and blending. The portable ones are the
 * specification, and the rest give the same bits. */
#ifndef PX_CORE_CONVERT_H
#define PX_CORE_CONVERT_H

#include <pixmill/core.h>

typedef struct px_half_format {
    void (*narrow)(uint16_t *out, const float *in, size_t count); /* to nearest, ties to even */
    void (*widen)(float *out, const uint16_t *in, size_t count);
} px_half_format;

typedef struct px_converters {
    px_half_format f16, bf16;
    /* Makes `count` pixels of a value from each plane. A value has `size` bytes: 1, 2 or 4. */
    void (*interleave)(uint8_t *out, const uint8_t *const *planes, size_t channels, size_t count,
                       size_t size);
    /* `values` become carried * other + values * own, and `carried` what `values` were. */
    void (*mix)(float *values, float *carried, size_t count, float own, float other);
} px_converters;

extern const px_converters px_converters_portable;

/* The fastest for these PX_CPU_ flags. */
px_converters px_converters_for(unsigned cpu_features);
/* Exists only on x86-64. */
void px_use_converters_avx2(px_converters *converters);

/* NULL unless `dtype` is one of the two. */
static inline const px_half_format *px_half_format_of(const px_converters *all, px_dtype dtype) {
    return dtype == PX_F16 ? &all->f16 : dtype == PX_BF16 ? &all->bf16 : NULL;
}

#endif
