#include "datasets/audit/verify.h"

#include "datasets/sample.h"
#include "datasets/scan.h"
#include "datasets/views.h"
#include "lib/core/api.h"
#include "lib/core/base.h"

static px_status check_sample(const void *user, px_scan_worker *worker, px_error *err) {
    (void)user;
    px_reader *reader = worker->reader;
    px_image pixels;
    if (!reader->info.values) PX_TRY(px_reader_decode(reader, 0, &pixels, err));
    px_stored_sample sample;
    PX_TRY(px_stored_sample_from(reader, &worker->scratch[0], &sample, err));
    px_buffer_append(worker->result, &sample, sizeof sample);
    return PX_OK;
}

static px_status count_sample(void *user, uint64_t index, px_bytes result, px_error *err) {
    (void)index, (void)err;
    px_manifest_add(user, (const px_stored_sample *)result.data);
    return PX_OK;
}

static void report_fault(const px_dataset *dataset, const char *message,
                         const px_observer *observer) {
    px_error cause;
    px_error_set(&cause, PX_ECORRUPT, "%s", message);
    px_report_bad_record(observer, dataset->path, &cause);
}

static void report_damage(const px_dataset *dataset, const px_observer *observer) {
    if (dataset->facts.damage) report_fault(dataset, dataset->facts.damage, observer);
    for (size_t i = 0; i < dataset->facts.part_count && !dataset->facts.damage; i++)
        report_damage(dataset->facts.parts[i], observer);
}

px_status px_verify(const px_dataset *dataset, int threads, const px_observer *observer,
                    px_error *err) {
    dataset = px_dataset_as_packed(dataset); /* its fingerprint covers the labels */
    report_damage(dataset, observer);
    px_manifest found = {0};
    px_scan scan = {dataset,     threads, PX_ON_ERROR_SKIP, observer,
                    "verifying", &found,  check_sample,     .take = count_sample};
    PX_TRY(px_scan_run(&scan, err));
    const px_manifest *claimed = dataset->facts.manifest;
    if (claimed && found.summary.count == dataset->facts.count &&
        !px_digests_equal(found.digest, claimed->digest)) {
        px_error cause;
        px_error_set(&cause, PX_ECORRUPT,
                     "%s: each record is sound, but they are not those of its fingerprint",
                     dataset->path);
        report_fault(dataset, cause.message, observer);
    }
    return PX_OK;
}

px_status px_compare_classes(const px_dataset *a, const px_dataset *b, px_error *err) {
    const px_classes *in_a = a->facts.classes, *in_b = b->facts.classes;
    if (in_a->count == 0 || in_b->count == 0) return PX_OK;
    for (size_t id = 0; id < PX_MAX(in_a->count, in_b->count); id++) {
        const char *first = id < in_a->count ? in_a->names[id] : "(none)";
        const char *second = id < in_b->count ? in_b->names[id] : "(none)";
        if (strcmp(first, second) != 0)
            return px_fail(
                err, PX_EMISMATCH,
                "the classes differ: id %zu is '%s' in %s, but '%s' in %s; pack one with "
                "--classes-from the other",
                id, first, a->path, second, b->path);
    }
    return PX_OK;
}
