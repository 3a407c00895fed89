/* A sample as a protobuf message: Caffe's Datum or SINGA's ImageRecord, followed by fields of our
 * own that their readers skip. docs/formats.md lists the fields. */
#ifndef PX_RECORD_RECORD_H
#define PX_RECORD_RECORD_H

#include "lib/codec/payload.h"
#include "lib/core/buffer.h"

/* All of it is borrowed. */
typedef struct px_record {
    px_bytes name; /* may be empty */
    bool has_label;
    int64_t label;
    px_payload payload;
    /* Two arrays that may be unaligned. */
    px_bytes labels;   /* int32s, only if it has several classes; `label` is then the first */
    px_bytes targets;  /* float32s: a label that is a vector of numbers */
    px_bytes original; /* of an augmented copy: the name of the sample that it was made from */
} px_record;

/* Puts "PATH: record INDEX (NAME): " before the message of a failure, and returns `status`. */
px_status px_fail_in_record(px_error *err, px_status status, const char *path, uint64_t index,
                            px_bytes name);

/* A message type: one descriptor beside its code. */
typedef struct px_record_format {
    const char *name;
    /* Reads the type's own fields from a well-formed message. `sealed` says that we wrote it. */
    px_status (*parse)(px_bytes message, bool sealed, px_buffer *scratch, px_record *out,
                       px_error *err);
    /* The payload is not interleaved, and has its sizes even if it is a file. */
    void (*write)(px_buffer *out, const px_record *record);
} px_record_format;

extern const px_record_format px_record_datum, px_record_image;

/* What a message says of itself besides the sample. */
typedef struct px_record_origin {
    const px_record_format *format;
    bool sealed;       /* we wrote it: it has a checksum, which matched, and a position */
    uint64_t position; /* in its store */
} px_record_origin;

/* Reads either type, told by content. PX_ECORRUPT if it is malformed or its checksum is wrong; the
 * name may then still be set, as a hint. `out` points into `message` or, for floats, `scratch`. */
px_status px_record_parse(px_bytes message, px_buffer *scratch, px_record *out,
                          px_record_origin *origin, px_error *err);

/* Whether a message has any field of ours, however damaged it is otherwise. */
bool px_record_looks_sealed(px_bytes message);

/* The message of ours that `bytes` start with, up to its checksum; empty if there is none. */
px_bytes px_record_cut_at_seal(px_bytes bytes);

/* Starts a message in `out`. PX_ELIMIT if the label or the payload does not fit. */
px_status px_record_write(px_buffer *out, const px_record_format *format, const px_record *record,
                          uint64_t position, px_error *err);
/* Ends it with the manifest, unless that is empty, and the checksum. */
px_status px_record_seal(px_buffer *out, px_bytes manifest, px_error *err);

/* A sound message of ours, as it was before it was sealed. */
px_bytes px_record_unsealed(px_bytes message);

/* Finds a manifest from the end of a message, so that damage to the image does not hide it. False
 * if there is none with a matching checksum. */
bool px_record_find_manifest(px_bytes message, px_bytes *manifest);

#endif
