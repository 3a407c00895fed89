#include "datasets/describe.h"

#include "datasets/sample.h"
#include "datasets/scan.h"
#include "datasets/views.h"
#include "lib/core/base.h"

static px_status digest_sample(const void *user, px_scan_worker *worker, px_error *err) {
    (void)user;
    px_stored_sample sample;
    PX_TRY(px_stored_sample_from(worker->reader, &worker->scratch[0], &sample, err));
    px_buffer_append(worker->result, &sample, sizeof sample);
    return PX_OK;
}

static px_status add_sample(void *user, uint64_t index, px_bytes result, px_error *err) {
    (void)index, (void)err;
    px_manifest_add(user, (const px_stored_sample *)result.data);
    return PX_OK;
}

static void list_readers(const px_source_facts *facts, px_description *out) {
    enum { SINGA_BUFFER = 10 << 20, FIELDS_ALLOWANCE = 8192 };
    const px_summary *summary = &out->summary;
    const uint32_t jpeg = 1u << PX_FORMAT_JPEG, raw = 1u << PX_FORMAT_RAW;
    bool lmdb = strcmp(facts->format, "lmdb") == 0;
    const char **next = out->readers;
    if (lmdb && facts->records == &px_record_datum && summary->formats == 1u << PX_FORMAT_FLOATS)
        *next++ = "Caffe";
    if (lmdb && facts->records == &px_record_datum &&
        !(summary->formats & ~(jpeg | raw | 1u << PX_FORMAT_PNG))) {
        *next++ = "Caffe";
        /* DALI hands records to its image decoder or takes them as arrays, but not some of each. */
        if (!(summary->formats & raw) || summary->formats == raw) *next++ = "DALI";
    }
    size_t manifest_size = FIELDS_ALLOWANCE;
    for (size_t i = 0; i < facts->classes->count; i++)
        manifest_size += strlen(facts->classes->names[i]) + 4;
    if (facts->records == &px_record_image && summary->formats == jpeg &&
        (lmdb || summary->max_bytes + summary->max_bytes / 20 + manifest_size < SINGA_BUFFER))
        *next++ = "SINGA";
    if (lmdb) *next++ = "py-lmdb";
}

px_status px_describe(const px_dataset *dataset, int threads, px_on_error on_error,
                      const px_observer *observer, px_description *out, px_error *err) {
    px_manifest walked = {0};
    const px_manifest *manifest = dataset->facts.manifest;
    if (!manifest) {
        px_scan scan = {dataset,   threads, on_error,      observer,
                        "reading", &walked, digest_sample, .take = add_sample};
        PX_TRY(px_scan_run(&scan, err));
        manifest = &walked;
    }
    if (manifest->summary.count == 0)
        return px_fail(err, PX_ECORRUPT, "%s: no image can be read", dataset->path);
    *out = (px_description){.summary = manifest->summary};
    px_fingerprint(manifest->digest, manifest->summary.count, dataset->facts.classes,
                   out->fingerprint);
    list_readers(&px_dataset_as_packed(dataset)->facts, out);
    return PX_OK;
}
