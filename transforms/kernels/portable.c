/* Inner loops have a fixed length and no aliasing, which compilers vectorise even at -O2. */
#include "lib/core/base.h"
#include "transforms/kernels/kernels.h"

static void blend_block(uint8_t *restrict out, const uint8_t *restrict in, size_t stride,
                        const int16_t *weights, int count, int shift) {
    int32_t sums[PX_BLOCK];
    for (int i = 0; i < PX_BLOCK; i++) sums[i] = (1 << (shift - 1)) + in[i] * weights[0];
    for (int k = 1; k < count; k++) {
        in += stride;
        for (int i = 0; i < PX_BLOCK; i++) sums[i] += in[i] * weights[k];
    }
    for (int i = 0; i < PX_BLOCK; i++) {
        int16_t level = (int16_t)(sums[i] >> shift);
        level = (int16_t)PX_MAX(level, 0);
        out[i] = (uint8_t)PX_MIN(level, 255);
    }
}

static void blend(uint8_t *out, const uint8_t *in, size_t stride, size_t size,
                  const px_taps *taps) {
    for (int line = 0; line < taps->count; line++, out += size) {
        px_span span = taps->spans[line];
        const int16_t *weights = taps->weights + (size_t)line * taps->stride;
        for (size_t i = 0; i < size; i += PX_BLOCK)
            blend_block(out + i, in + (size_t)span.first * stride + i, stride, weights, span.count,
                        taps->shift);
    }
}

static void turn(uint8_t *out, const uint8_t *in, size_t stride, size_t size, int rows) {
    for (size_t i = 0; i < size; i++)
        for (size_t y = 0; y < (size_t)rows; y++) out[i * PX_BLOCK + y] = in[y * stride + i];
}

static void turn_back(uint8_t *out, const uint8_t *in, size_t size, int rows) {
    for (size_t y = 0; y < (size_t)rows; y++)
        for (size_t i = 0; i < size; i++) out[y * size + i] = in[i * PX_BLOCK + y];
}

static void write_u8(uint8_t *out, const px_image *image, const px_finish *finish) {
    int width = image->width, channels = image->channels;
    for (int c = 0; c < channels; c++)
        for (int y = 0; y < image->height; y++)
            for (int x = 0; x < width; x++)
                *out++ =
                    px_image_row(image, y)[(finish->mirror ? width - 1 - x : x) * channels + c];
}

static void write_f32(float *out, const px_image *image, const px_finish *finish) {
    int width = image->width, channels = image->channels;
    for (int c = 0; c < channels; c++) {
        float scale = (float)finish->scale[c], bias = (float)finish->bias[c];
        for (int y = 0; y < image->height; y++)
            for (int x = 0; x < width; x++)
                *out++ = (float)px_image_row(
                             image, y)[(finish->mirror ? width - 1 - x : x) * channels + c] *
                             scale +
                         bias;
    }
}

const px_kernels px_kernels_portable = {blend, turn, turn_back, write_u8, write_f32};
