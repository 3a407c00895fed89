#include "train/loop/standardize.h"

#include <inttypes.h>
#include <math.h>

#include "datasets/summary.h"
#include "lib/core/base.h"
#include "train/loop/epoch.h"

/* Floats, so that a run file gives them back exactly. */
typedef struct px_feature_scale {
    float mean, deviation;
} feature_scale;

/* Welford's sums, which do not cancel when a feature is large and varies little. */
typedef struct moments {
    const px_dataset *dataset;
    size_t features;
    uint64_t samples;
    double *means, *squares;
} moments;

static px_status add_batch(void *user, const px_batch *batch, px_error *err) {
    moments *total = user;
    if (!total->means) {
        total->features = (size_t)batch->channels * (size_t)batch->height * (size_t)batch->width;
        if (!(total->means = calloc(total->features, 2 * sizeof(double))))
            return px_fail_memory(err);
        total->squares = total->means + total->features;
    }
    const float *values = batch->images;
    for (int sample = 0; sample < batch->count; sample++, values += total->features) {
        const double share = 1 / (double)++total->samples;
        for (size_t i = 0; i < total->features; i++) {
            if (!isfinite(values[i]))
                return px_fail(err, PX_ECORRUPT, "%s: record %" PRIu64 ": value %zu is not finite",
                               px_dataset_path(total->dataset), batch->indices[sample], i);
            double step = values[i] - total->means[i];
            total->means[i] += step * share;
            total->squares[i] += step * (values[i] - total->means[i]);
        }
    }
    return PX_OK;
}

static px_status allocate(px_standardizer *self, size_t count, px_error *err) {
    if (!(self->features = calloc(count + 1, sizeof *self->features))) return px_fail_memory(err);
    self->count = count;
    return PX_OK;
}

px_status px_standardizer_fit(px_standardizer *self, const px_dataset *dataset,
                              const px_pipeline *pipeline, const px_loader_options *options,
                              px_error *err) {
    moments total = {.dataset = dataset};
    px_epoch epoch = {dataset, NULL, &options->observer, "measuring", 0, add_batch, &total};
    px_loader_options quiet = *options; /* bad records are for the training pass to report */
    quiet.observer.bad_record = NULL;
    PX_TRY(px_loader_open(dataset, pipeline, &quiet, &epoch.loader, err));
    px_status status = px_epoch_run(&epoch, err);
    px_loader_close(epoch.loader);
    if (!status) status = allocate(self, total.features, err);
    for (size_t i = 0; !status && i < total.features; i++) {
        float deviation = (float)sqrt(total.squares[i] / (double)total.samples);
        self->features[i] = (feature_scale){(float)total.means[i], deviation > 0 ? deviation : 1};
    }
    free(total.means);
    return status;
}

void px_standardizer_apply(const px_standardizer *self, const px_batch *batch) {
    float *value = batch->images;
    for (int sample = 0; sample < batch->count; sample++)
        for (size_t i = 0; i < self->count; i++, value++)
            *value = (*value - self->features[i].mean) / self->features[i].deviation;
}

json_t *px_standardizer_json(const px_standardizer *self) {
    json_t *means = json_array(), *deviations = json_array();
    bool failed = false;
    for (size_t i = 0; i < self->count && !failed; i++)
        failed = json_array_append_new(means, json_real(self->features[i].mean)) ||
                 json_array_append_new(deviations, json_real(self->features[i].deviation));
    json_t *object = failed ? NULL : json_pack("{sO sO}", "mean", means, "std", deviations);
    json_decref(means);
    json_decref(deviations);
    return object;
}

px_status px_standardizer_read(px_standardizer *self, const json_t *json, size_t count,
                               px_error *err) {
    const json_t *means = json_object_get(json, "mean"), *deviations = json_object_get(json, "std");
    bool valid = json_array_size(means) == count && json_array_size(deviations) == count;
    if (valid) PX_TRY(allocate(self, count, err));
    for (size_t i = 0; valid && i < count; i++) {
        const json_t *mean = json_array_get(means, i);
        feature_scale *scale = &self->features[i];
        *scale = (feature_scale){(float)json_number_value(mean),
                                 (float)json_number_value(json_array_get(deviations, i))};
        valid = json_is_number(mean) && isfinite(scale->mean) && isfinite(scale->deviation) &&
                scale->deviation > 0;
    }
    if (valid) return PX_OK;
    return px_fail(err, PX_ECORRUPT, "standardize must have %zu means and as many positive stds",
                   count);
}
