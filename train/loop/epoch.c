#include "train/loop/epoch.h"

#include "datasets/summary.h"
#include "lib/core/api.h"
#include "lib/core/base.h"

px_status px_epoch_run(const px_epoch *epoch, px_error *err) {
    uint64_t seen = epoch->seen, total = px_dataset_count(epoch->dataset);
    if (epoch->enough) total = PX_MIN(total, epoch->enough);
    for (bool ended = false; !ended;) {
        PX_TRY(px_report_progress(epoch->observer, epoch->stage, seen, total, err));
        const px_batch *batch;
        PX_TRY(px_loader_next(epoch->loader, &batch, err));
        px_status status = batch->count ? epoch->take(epoch->user, batch, err) : PX_OK;
        seen += (uint64_t)batch->count;
        ended = batch->ends_epoch || seen >= total;
        px_loader_release(epoch->loader, batch);
        PX_TRY(status);
    }
    if (seen == 0)
        return px_fail(err, PX_ECORRUPT, "%s: no image can be read",
                       px_dataset_path(epoch->dataset));
    return px_report_progress(epoch->observer, epoch->stage, total, total, err);
}
