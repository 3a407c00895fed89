/* Requantizing, at each SIMD level, against a round trip through libjpeg. */
#include "tests/support/check.h"

#include "lib/codec/decoder.h"
#include "lib/codec/encoder.h"
#include "lib/codec/requantize/requantize.h"
#include "lib/core/cpu.h"
#include "tests/support/images.h"

TEST(the_pixels_are_those_of_a_saved_file) {
    px_decoder *decoder;
    assert_ok(px_decoder_new(&decoder, err));
    px_rng rng = {0};
    for (int round = 0; round < 800; round++) {
        px_buffer pixels = {0}, file = {0}, memory = {0};
        int width = 1 + (int)px_rng_below(&rng, round % 3 ? 140 : 8),
            height = 1 + (int)px_rng_below(&rng, 40);
        int quality = 1 + round % 100;
        px_image in = noise_image(&rng, width, height, round % 7 ? 3 : 1, &pixels), saved, ours;
        for (size_t i = 0; round >= 600 && i < in.stride * (size_t)height; i++)
            pixels.data[i] = pixels.data[i] < 64 ? 0 : 255;
        px_image_header header;
        assert_ok(px_encode_jpeg(&in, quality, &file, err));
        assert_ok(px_decoder_start(decoder, &(px_payload){.bytes = px_buffer_bytes(&file)}, &header,
                                   err));
        assert_ok(
            px_decoder_read(decoder, (px_rect){0, 0, width, height}, in.channels, &saved, err));
        for (unsigned fast = 0; fast < 2; fast++) {
            assert_ok(px_requantize(&in, quality, fast * px_cpu_features(), &memory, &ours, err));
            if (!same_pixels(&ours, &saved)) fail_msg("round %d, fast %u", round, fast);
        }
        px_buffer_free(&pixels);
        px_buffer_free(&file);
        px_buffer_free(&memory);
    }
    px_decoder_free(decoder);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_pixels_are_those_of_a_saved_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
