#include "datasets/sample.h"

#include "lib/codec/channels.h"
#include "lib/core/base.h"

px_stored_sample px_stored_sample_at(px_bytes bytes) {
    px_stored_sample sample;
    memcpy(&sample, bytes.data, sizeof sample);
    sample.record.name.data = bytes.data + sizeof sample;
    sample.record.payload.bytes.data = sample.record.name.data + sample.record.name.size;
    return sample;
}

px_status px_stored_sample_append(px_buffer *out, px_reader *reader, bool whole, px_error *err) {
    const size_t start = out->size;
    px_stored_sample sample = {.record = reader->record};
    px_payload *payload = &sample.record.payload;
    px_buffer_append(out, &sample, sizeof sample);
    px_buffer_append(out, sample.record.name.data, sample.record.name.size);
    if (payload->encoding == PX_ENCODING_FILE) {
        payload->width = reader->header.width;
        payload->height = reader->header.height;
        px_buffer_append(out, payload->bytes.data, payload->bytes.size);
    } else {
        px_image image;
        PX_TRY(px_reader_decode(reader, payload->channels, &image, err));
        px_append_planes(out, &image);
        payload->encoding = PX_ENCODING_PLANES;
        payload->swap_red_blue = false;
    }
    PX_TRY(px_buffer_check(out, err));

    memcpy(out->data + start, &sample, sizeof sample);
    sample = px_stored_sample_at(px_bytes_from(px_buffer_bytes(out), start));
    sample.summary = px_summary_of(&sample.record, &reader->header);
    sample.digest = px_digest_of(&sample.record);
    memcpy(out->data + start, &sample, sizeof sample);
    if (!whole) out->size = start + sizeof sample;
    return PX_OK;
}

void px_manifest_add(px_manifest *manifest, const px_stored_sample *sample) {
    px_summary_add(&manifest->summary, &sample->summary);
    px_digest_extend(&manifest->digest, sample->digest, 1);
}
