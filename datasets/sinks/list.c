#include "datasets/sink.h"
#include "lib/core/base.h"

extern const px_sink_def px_sink_folder, px_sink_webdataset, px_sink_recordio, px_sink_tfrecord;

static const px_sink_def *const sinks[] = {
    &px_sink_folder,
    &px_sink_webdataset,
    &px_sink_recordio,
    &px_sink_tfrecord,
};

const px_sink_def *px_sink_at(size_t index) {
    return index < PX_COUNT(sinks) ? sinks[index] : NULL;
}
