/* Evaluating and predicting. */
#include "train/loop/model.h"

#include <inttypes.h>

#include "lib/core/api.h"
#include "lib/core/buffer.h"
#include "lib/core/cpu.h"
#include "train/loop/epoch.h"
#include "train/loop/preprocessing.h"
#include "train/ops/axis.h"

static px_status check_precision(px_dtype precision, px_error *err) {
    if (!precision || precision == PX_F32) return PX_OK;
    return px_fail(err, PX_EINVAL, "this build computes in f32, not in %s",
                   precision == PX_BF16  ? "bf16"
                   : precision == PX_F16 ? "f16"
                                         : "other types");
}

px_status px_model_new(const px_model_options *options, px_model **out, px_error *err) {
    px_model *model = calloc(1, sizeof *model);
    if (!model) return px_fail_memory(err);
    px_model_options *own = &model->options;
    px_status status = px_take_options(own, sizeof *own, options, err);
    if (!status) status = px_resolve_threads(&own->threads, err);
    if (!status) status = px_device_open(own->device, own->threads, &model->device, err);
    if (!status) status = check_precision(own->precision, err);
    if (status)
        px_model_close(model);
    else
        *out = model;
    return status;
}

void px_model_close(px_model *model) {
    if (!model) return;
    px_classifier_close(&model->classifier);
    px_device_close(model->device);
    px_model_classes_free(&model->classes);
    px_pipeline_free(model->pipeline);
    free(model->standardizer.features);
    free(model);
}

size_t px_model_class_count(const px_model *model) {
    return model->classes.count;
}

const char *px_model_class_name(const px_model *model, int64_t label) {
    return (uint64_t)label < model->classes.count ? model->classes.names[label] : NULL;
}

static px_status open_loader(const px_model *model, const px_dataset *dataset, px_loader **out,
                             px_error *err) {
    const px_classifier_spec *spec = &model->classifier.spec;
    const px_model_options *options = &model->options;
    px_output_spec input = {spec->channels, spec->height, spec->width, PX_F32};
    PX_TRY(px_preprocessing_check(model->pipeline, &input, model->standardizer.count > 0, dataset,
                                  options->threads, &options->observer, err));
    px_loader_options loading = PX_INIT(px_loader_options);
    loading.batch_size = options->batch_size;
    loading.threads = (int)PX_MIN((uint64_t)options->threads, px_dataset_count(dataset));
    loading.channels = spec->channels;
    loading.on_error = options->on_error;
    loading.observer = options->observer;
    return px_loader_open(dataset, model->pipeline, &loading, out, err);
}

/* What the model makes of one sample. */
typedef struct verdict {
    const px_batch *batch;
    int sample;
    float *scores; /* which the listener may overwrite */
    size_t classes;
    double log_total; /* a score less this is a log-probability */
    int64_t best;
} verdict;

typedef struct scoring {
    px_model *model;
    px_status (*listen)(void *user, const verdict *verdict, px_error *err);
    void *user;
    px_buffer scores;
} scoring;

static px_status score_batch(void *user, const px_batch *batch, px_error *err) {
    scoring *self = user;
    size_t classes = self->model->classes.count;
    float *scores =
        (float *)px_buffer_reset(&self->scores, sizeof *scores * classes * batch->count);
    if (!scores) return px_fail_memory(err);
    px_standardizer_apply(&self->model->standardizer, batch);
    PX_TRY(px_classifier_score(&self->model->classifier, batch->images, batch->count, scores, err));
    for (int i = 0; i < batch->count; i++, scores += classes) {
        verdict one = {
            batch, i, scores, classes, px_axis_log_sum_exp((px_axis){1, classes, 1}, scores, 0), 0};
        if (!isfinite(one.log_total))
            return px_fail(err, PX_ENUMERIC,
                           "the model's scores for record %" PRIu64 " are not finite",
                           batch->indices[i]);
        for (size_t c = 1; c < classes; c++)
            if (scores[c] > scores[one.best]) one.best = (int64_t)c;
        PX_TRY(self->listen(self->user, &one, err));
    }
    return PX_OK;
}

static px_status score_all(scoring self, const px_dataset *dataset, px_loader *loader,
                           const char *stage, px_error *err) {
    px_epoch epoch = {dataset, loader, &self.model->options.observer, stage, 0, score_batch, &self};
    px_status status = px_epoch_run(&epoch, err);
    px_buffer_free(&self.scores);
    return status;
}

px_status px_exam_open(px_exam *exam, px_model *model, const px_dataset *dataset, px_error *err) {
    *exam = (px_exam){.model = model};
    px_summary summary;
    PX_TRY(px_dataset_summary(dataset, model->options.threads, &model->options.observer, &summary,
                              err));
    PX_TRY(px_label_map_new(&model->classes, dataset, &summary, &exam->labels, err));
    return open_loader(model, dataset, &exam->loader, err);
}

void px_exam_close(px_exam *exam) {
    px_loader_close(exam->loader);
    free(exam->labels.targets);
    *exam = (px_exam){0};
}

typedef struct marking {
    const px_label_map *labels;
    px_evaluation total;
} marking;

static px_status mark(void *user, const verdict *one, px_error *err) {
    marking *self = user;
    int64_t label;
    PX_TRY(px_label_map_get(self->labels, one->batch, one->sample, &label, err));
    self->total.count++;
    self->total.correct += label == one->best;
    self->total.loss += one->log_total - one->scores[label];
    return PX_OK;
}

px_status px_exam_run(const px_exam *exam, const char *stage, px_evaluation *out, px_error *err) {
    marking marks = {&exam->labels, PX_INIT(px_evaluation)};
    PX_TRY(score_all((scoring){exam->model, mark, &marks, {0}}, exam->labels.dataset, exam->loader,
                     stage, err));
    *out = marks.total;
    out->accuracy = (double)out->correct / (double)out->count;
    out->loss /= (double)out->count;
    return PX_OK;
}

px_status px_model_evaluate(px_model *model, const px_dataset *dataset, px_evaluation *result,
                            px_error *err) {
    px_exam exam;
    px_evaluation own;
    px_status status = px_exam_open(&exam, model, dataset, err);
    if (!status) status = px_exam_run(&exam, "evaluating", &own, err);
    px_exam_close(&exam);
    if (!status) px_give_result(result, &own, sizeof own);
    return status;
}

typedef struct telling {
    px_reader *reader; /* for the names, which batches do not carry */
    px_prediction_callback *callback;
    void *user;
} telling;

static px_status tell(void *user, const verdict *one, px_error *err) {
    const telling *self = user;
    uint64_t index = one->batch->indices[one->sample];
    const px_sample_info *info;
    PX_TRY(px_reader_seek(self->reader, index, &info, err));
    for (size_t c = 0; c < one->classes; c++)
        one->scores[c] = (float)exp(one->scores[c] - one->log_total);
    return self->callback(self->user, &(px_prediction){index, info->name, one->best, one->scores},
                          err);
}

px_status px_model_predict(px_model *model, const px_dataset *dataset,
                           px_prediction_callback *callback, void *user, px_error *err) {
    telling teller = {NULL, callback, user};
    px_loader *loader = NULL;
    px_status status = px_reader_open(dataset, &teller.reader, err);
    if (!status) status = open_loader(model, dataset, &loader, err);
    if (!status)
        status =
            score_all((scoring){model, tell, &teller, {0}}, dataset, loader, "predicting", err);
    px_loader_close(loader);
    px_reader_close(teller.reader);
    return status;
}
