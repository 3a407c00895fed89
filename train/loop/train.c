/* px_train(): settles what the user left open, checks all that it can before the first step, runs
 * the epochs, and publishes the run. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "datasets/output.h"
#include <pixmill/optimizer.h>

#include "lib/core/api.h"
#include "lib/core/base.h"
#include "lib/core/staging.h"
#include "train/loop/epoch.h"
#include "train/loop/preprocessing.h"
#include "train/loop/run.h"

enum { DEFAULT_EPOCHS = 10, USUAL_BATCH = 128 };
#define DEFAULT_WEIGHT_DECAY 5e-4

typedef struct trainer {
    px_train_options options;
    const px_dataset *dataset, *validation;
    const px_architecture *architecture;
    px_schedule schedule;
    px_preprocessing pipelines;
    px_staging staging;
    px_model *model;
    px_loader *loader;
    px_exam exam;

    double loss_sum;               /* over this epoch's images */
    uint64_t epoch_images, images; /* in this epoch, and in all */
    px_train_result result;
    json_t *history;
} trainer;

static px_status check_pipeline(const px_pipeline *pipeline, px_error *err) {
    if (!pipeline) return PX_OK;
    const char *mixing = px_pipeline_needs_batches(pipeline);
    if (mixing)
        return px_fail(err, PX_EINVAL, "%s gives soft labels, and train needs one class an image",
                       mixing);
    if (px_pipeline_variants(pipeline) == 1) return PX_OK;
    return px_fail(err, PX_EINVAL,
                   "the pipeline makes %d images of each, and train needs one; write them out with "
                   "`augment` first",
                   px_pipeline_variants(pipeline));
}

/* All that can be refused without looking at the data. */
static px_status read_options(trainer *self, px_error *err) {
    px_train_options *options = &self->options;
    if (!options->model) return px_fail(err, PX_EINVAL, "no model was chosen");
    PX_TRY(px_architecture_find(options->model, &self->architecture, err));
    self->schedule = (px_schedule){.size = sizeof(px_schedule),
                                   .name = options->schedule ? options->schedule : "one-cycle",
                                   .rate = 1,
                                   .momentum = 0.9,
                                   .steps = 1};
    PX_TRY(px_schedule_at(&self->schedule, 0, NULL, NULL, err));
    if (options->epochs < 0 || options->batch_size < 0)
        return px_fail(err, PX_EINVAL, "the epochs and the batch size must be positive");
    if (!isfinite(options->learning_rate) || options->learning_rate < 0 ||
        !isfinite(options->weight_decay))
        return px_fail(err, PX_EINVAL,
                       "the learning rate must be positive, and it and the weight decay finite");
    if (options->transform)
        PX_TRY(px_pipeline_parse(options->transform, &self->pipelines.training, err));
    if (options->val_transform)
        PX_TRY(px_pipeline_parse(options->val_transform, &self->pipelines.evaluation, err));
    PX_TRY(check_pipeline(self->pipelines.training, err));
    PX_TRY(check_pipeline(self->pipelines.evaluation, err));

    px_model_options using = PX_INIT(px_model_options);
    using.device = options->device;
    using.threads = options->threads;
    using.batch_size = options->batch_size;
    using.precision = options->precision;
    using.on_error = options->on_error;
    using.observer = options->observer;
    PX_TRY(px_model_new(&using, &self->model, err));
    options->threads = self->model->options.threads;
    return PX_OK;
}

static px_status check_destination(const trainer *self, const char *run, px_error *err) {
    PX_TRY(px_check_spares_dataset(run, self->dataset, err));
    if (self->validation) PX_TRY(px_check_spares_dataset(run, self->validation, err));
    return px_run_check_replaceable(run, err);
}

static void fill_defaults(trainer *self, const px_summary *summary) {
    enum { LEAST_BATCH = 16, WANTED_STEPS = 32, LARGEST_SCALED_BATCH = 512 };
    px_train_options *options = &self->options;
    if (!options->epochs) options->epochs = DEFAULT_EPOCHS;
    if (!options->channels) options->channels = summary->max_channels == 1 ? 1 : 3;
    if (!options->batch_size) {
        options->batch_size = USUAL_BATCH;
        while (options->batch_size > LEAST_BATCH &&
               summary->count / (uint64_t)options->batch_size < WANTED_STEPS)
            options->batch_size /= 2;
    }
    if (options->learning_rate == 0)
        options->learning_rate = self->architecture->learning_rate *
                                 PX_MIN(options->batch_size, LARGEST_SCALED_BATCH) / USUAL_BATCH;
    options->weight_decay =
        options->weight_decay == 0 ? DEFAULT_WEIGHT_DECAY : fmax(options->weight_decay, 0);
}

static px_status build_model(trainer *self, px_error *err) {
    const px_train_options *options = &self->options;
    px_model *model = self->model;
    px_summary summary;
    PX_TRY(px_dataset_summary(self->dataset, options->threads, &options->observer, &summary, err));
    PX_TRY(px_model_classes_of(self->dataset, &summary, &model->classes, err));
    if (summary.min_label == summary.max_label)
        return px_fail(err, PX_EMISMATCH,
                       "%s: all its samples are of the class '%s', and training needs two",
                       px_dataset_path(self->dataset), model->classes.names[summary.min_label]);
    fill_defaults(self, &summary);
    PX_TRY(px_preprocessing_settle(&self->pipelines, self->dataset, &summary, options,
                                   self->architecture->photo_size, err));
    model->pipeline = self->pipelines.evaluation;
    self->pipelines.evaluation = NULL;
    const px_output_spec *input = &self->pipelines.input;
    if (px_dataset_holds_numbers(self->dataset) && strcmp(self->architecture->name, "mlp") != 0 &&
        input->height * input->width == 1)
        return px_fail(err, PX_EINVAL, "%s holds rows of numbers, not images; use --model mlp",
                       px_dataset_path(self->dataset));
    px_classifier_spec spec = {self->architecture,   input->channels,      input->height,
                               input->width,         model->classes.count, options->seed,
                               options->weight_decay};
    return px_classifier_open(&model->classifier, &spec, model->device, err);
}

static px_status open_data(trainer *self, px_error *err) {
    const px_train_options *options = &self->options;
    px_loader_options loading = PX_INIT(px_loader_options);
    loading.batch_size = options->batch_size;
    loading.threads = options->threads;
    loading.channels = options->channels;
    loading.on_error = options->on_error;
    loading.observer = options->observer;
    if (px_dataset_holds_numbers(self->dataset))
        PX_TRY(px_standardizer_fit(&self->model->standardizer, self->dataset,
                                   self->pipelines.training, &loading, err));
    if (self->validation) PX_TRY(px_exam_open(&self->exam, self->model, self->validation, err));
    loading.shuffle = true;
    loading.seed = options->seed;
    return px_loader_open(self->dataset, self->pipelines.training, &loading, &self->loader, err);
}

static px_status train_batch(void *user, const px_batch *batch, px_error *err) {
    trainer *self = user;
    px_classifier *classifier = &self->model->classifier;
    self->schedule.steps = px_loader_batches_per_epoch(self->loader) * self->options.epochs;
    double share, momentum;
    PX_TRY(px_schedule_at(&self->schedule, classifier->steps, &share, &momentum, err));
    float loss, rate = (float)(self->options.learning_rate * share);
    px_standardizer_apply(&self->model->standardizer, batch);
    PX_TRY(px_classifier_train(classifier, batch->images, batch->labels, batch->count, rate,
                               (float)momentum, &loss, err));
    if (!isfinite(loss))
        return px_fail(err, PX_ENUMERIC, "the loss became %s at step %" PRIu64 ", in epoch %d",
                       isnan(loss) ? "NaN" : "infinite", classifier->steps, self->result.epoch);
    self->loss_sum += (double)loss * batch->count;
    self->epoch_images += (uint64_t)batch->count;
    return PX_OK;
}

static json_t *real_or_null(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *metrics_json(const px_train_result *result) {
    return json_pack("{si so so so so so}", "epoch", result->epoch, "train_loss",
                     real_or_null(result->train_loss), "val_loss", real_or_null(result->val_loss),
                     "val_accuracy", real_or_null(result->val_accuracy), "images_per_second",
                     real_or_null(result->images_per_second), "seconds",
                     real_or_null(result->seconds));
}

static px_status run_epoch(trainer *self, px_error *err) {
    const px_train_options *options = &self->options;
    px_train_result *result = &self->result;
    char stage[48];
    snprintf(stage, sizeof stage, "epoch %d/%d", ++result->epoch, options->epochs);
    self->loss_sum = 0;
    self->epoch_images = 0;
    double start = px_now();
    px_epoch epoch = {self->dataset, self->loader, &options->observer, stage, 0, train_batch, self};
    PX_TRY(px_epoch_run(&epoch, err));
    self->images += self->epoch_images;
    result->seconds += px_now() - start;
    result->images_per_second = (double)self->images / result->seconds;
    px_loader_stats loading = PX_INIT(px_loader_stats);
    px_loader_get_stats(self->loader, &loading);
    result->data_wait = loading.waiting / result->seconds;
    result->train_loss = self->loss_sum / (double)self->epoch_images;

    px_evaluation marks = {.loss = NAN, .accuracy = NAN};
    if (self->validation) PX_TRY(px_exam_run(&self->exam, "validating", &marks, err));
    result->val_loss = marks.loss;
    result->val_accuracy = marks.accuracy;
    if (options->epoch_done) options->epoch_done(options->observer.user, result);
    return json_array_append_new(self->history, metrics_json(result)) ? px_fail_memory(err) : PX_OK;
}

static px_status write_run(const trainer *self, px_error *err) {
    const px_train_options *options = &self->options;
    char seed[24]; /* JSON readers lose the low bits of large numbers */
    snprintf(seed, sizeof seed, "%" PRIu64, options->seed);
    json_t *record = json_pack(
        "{s{so so ss si si sf ss sf ss si} so sO}", "options", "source",
        px_run_text(px_dataset_path(self->dataset)), "validation",
        px_run_text(self->validation ? px_dataset_path(self->validation) : NULL), "transform",
        px_pipeline_text(self->pipelines.training), "epochs", options->epochs, "batch_size",
        options->batch_size, "learning_rate", options->learning_rate, "schedule",
        self->schedule.name, "weight_decay", options->weight_decay, "seed", seed, "threads",
        options->threads, "results", metrics_json(&self->result), "history", self->history);
    px_status status =
        record ? px_run_write(self->staging.draft, self->model, record, err) : px_fail_memory(err);
    json_decref(record);
    return status;
}

static px_status train(trainer *self, const char *run, px_error *err) {
    if (!run) return px_fail(err, PX_EINVAL, "no run folder was named");
    PX_TRY(read_options(self, err));
    PX_TRY(check_destination(self, run, err));
    PX_TRY(px_staging_begin(&self->staging, run, self->options.force, err));
    PX_TRY(build_model(self, err));
    PX_TRY(open_data(self, err));
    if (!(self->history = json_array())) return px_fail_memory(err);
    self->result.epochs = self->options.epochs;
    while (self->result.epoch < self->result.epochs) PX_TRY(run_epoch(self, err));
    PX_TRY(write_run(self, err));
    PX_TRY(check_destination(self, run, err)); /* again, for hours may have passed */
    return px_staging_publish(&self->staging, err);
}

px_status px_train(const px_dataset *dataset, const px_dataset *validation, const char *run,
                   const px_train_options *options, px_train_result *result, px_error *err) {
    trainer self = {
        .dataset = dataset, .validation = validation, .result = PX_INIT(px_train_result)};
    PX_TRY(px_take_options(&self.options, sizeof self.options, options, err));
    px_status status = train(&self, run, err);
    if (status == PX_ENUMERIC)
        px_error_prefix(err, "training diverged, so try a learning rate below %g",
                        self.options.learning_rate);
    if (!status) px_give_result(result, &self.result, sizeof self.result);
    json_decref(self.history);
    px_exam_close(&self.exam);
    px_loader_close(self.loader);
    px_model_close(self.model);
    px_pipeline_free(self.pipelines.training);
    px_pipeline_free(self.pipelines.evaluation);
    px_staging_end(&self.staging);
    return status;
}
