/* Any file that gets an index must decode without it too; and with a spoilt index, or a spoilt
 * stream under a sound one, the decoder must stay in bounds. */
#include <xxhash.h>

#include "lib/codec/decoder.h"
#include "lib/core/base.h"
#include "lib/core/rng.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static px_status read_some_window(px_decoder *decoder, const px_payload *payload, px_rng *rng) {
    px_image_header header;
    px_image image;
    PX_TRY(px_decoder_start(decoder, payload, &header, NULL));
    px_rect window = {(int)px_rng_below(rng, (uint64_t)header.width),
                      (int)px_rng_below(rng, (uint64_t)header.height), 1, 1};
    window.width += (int)px_rng_below(rng, (uint64_t)(header.width - window.x));
    window.height += (int)px_rng_below(rng, (uint64_t)(header.height - window.y));
    return px_decoder_read(decoder, window, 3, &image, NULL);
}

static void spoil(px_buffer *bytes, px_rng *rng) {
    for (uint64_t hits = 1 + px_rng_below(rng, 8); hits; hits--)
        bytes->data[px_rng_below(rng, bytes->size)] = (uint8_t)px_rng_next(rng);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    px_decoder *decoder;
    px_buffer index = {0}, file = {0};
    px_image_header header;
    px_image whole;
    px_payload payload = {.bytes = {data, size}};
    px_rng rng = {XXH3_64bits(data, size)};
    if (px_decoder_new(&decoder, NULL)) return 0;
    px_decoder_set_limits(decoder, &(px_limits){.pixels = 1 << 20, .bytes = 1 << 20, .scans = 20});
    px_buffer_append(&file, data, size);
    if (!px_decoder_start(decoder, &payload, &header, NULL) &&
        px_decoder_make_index(decoder, &index)) {
        if (px_decoder_read(decoder, (px_rect){0, 0, header.width, header.height}, 3, &whole, NULL))
            abort();
        payload = (px_payload){.bytes = px_buffer_bytes(&file), .index = px_buffer_bytes(&index)};
        if (read_some_window(decoder, &payload, &rng)) abort();
        for (int round = 0; round < 4; round++) {
            spoil(px_rng_below(&rng, 2) ? &index : &file, &rng);
            read_some_window(decoder, &payload, &rng);
        }
    }
    px_buffer_free(&index);
    px_buffer_free(&file);
    px_decoder_free(decoder);
    return 0;
}
