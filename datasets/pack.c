#include <pixmill/pack.h>

#include "datasets/scan.h"
#include "datasets/writer.h"
#include "lib/core/api.h"
#include "lib/core/staging.h"
#include "lib/store/format.h"

static px_status check_and_copy(const void *user, px_scan_worker *worker, px_error *err) {
    (void)user;
    px_image pixels;
    if (worker->reader->record.payload.encoding == PX_ENCODING_FILE)
        PX_TRY(px_reader_decode(worker->reader, 0, &pixels, err));
    px_stored_sample sample;
    PX_TRY(px_stored_sample_from(worker->reader, &worker->scratch[0], &sample, err));
    px_append_stored_sample(worker->result, &sample);
    return PX_OK;
}

static px_status write_sample(void *user, uint64_t index, px_bytes result, px_error *err) {
    (void)index;
    px_stored_sample sample = px_take_stored_sample(&result);
    return px_writer_add(user, &sample, err);
}

px_status px_pack(const px_dataset *source, const char *destination, const px_pack_options *given,
                  px_error *err) {
    px_pack_options options;
    PX_TRY(px_take_options(&options, sizeof options, given, err));
    /* A store that lies among image files is no part of them. */
    if (!source->facts.root || !px_store_format_at(destination) ||
        px_lies_within(source->path, destination))
        PX_TRY(px_check_spares_source(destination, source->path, err));

    px_writer *writer;
    PX_TRY(px_writer_open(destination, options.format, options.replace, source->facts.classes,
                          &writer, err));
    px_scan scan = {source,    options.threads, options.on_error, &options.observer,
                    "packing", writer,          check_and_copy,   .take = write_sample};
    px_status status = px_scan_run(&scan, err);
    if (!status) status = px_writer_finish(writer, err);
    px_writer_close(writer);
    return status;
}
