#include "datasets/audit/subset.h"

#include "datasets/pack.h"
#include "datasets/views.h"

px_status px_pack_subset(const px_dataset *source, const uint64_t *indices, uint64_t count,
                         const char *destination, const px_audit_options *options, px_error *err) {
    px_pack_options pack = PX_INIT(px_pack_options);
    pack.format = options->format;
    pack.threads = options->threads;
    pack.replace = options->replace;
    if (options->observer) pack.observer = *options->observer;
    px_dataset *subset;
    PX_TRY(px_dataset_select(source, indices, count, &subset, err));
    px_status status = px_pack_checked(subset, destination, &pack, err);
    px_dataset_close(subset);
    return status;
}
