#include "train/models/classifier.h"

#include <pixmill/optimizer.h>

static void drop_program(px_classifier *self) {
    px_program_free(self->program);
    px_graph_free(self->graph);
    self->program = NULL;
    self->graph = NULL;
}

static px_value append_training(px_classifier *self, px_value scores) {
    px_graph *graph = self->graph;
    px_graph_layer(graph, "loss");
    self->labels = px_graph_input(graph, "labels", PX_I64, 1, (int64_t[]){self->batch});
    self->rate = px_graph_input(graph, "rate", PX_F32, 0, NULL);
    self->momentum = px_graph_input(graph, "momentum", PX_F32, 0, NULL);
    px_value loss = PX_OP(graph, "SoftmaxCrossEntropyLoss", NULL, scores, self->labels);
    px_graph_backward(graph, loss, PX_NO_VALUE);
    px_optimizer_options sgd = PX_INIT(px_optimizer_options);
    sgd.weight_decay = self->spec.weight_decay;
    sgd.nesterov = true;
    px_graph_optimize(graph, self->rate, self->momentum, &sgd);
    return loss;
}

static px_status prepare(px_classifier *self, int batch, bool training, px_error *err) {
    if (self->program && self->batch == batch && self->training == training) return PX_OK;
    drop_program(self);
    self->batch = batch;
    self->training = training;
    PX_TRY(px_graph_new(&self->graph, err));
    const px_classifier_spec *spec = &self->spec;
    const int64_t dims[] = {batch, spec->channels, spec->height, spec->width};
    self->images = px_graph_input(self->graph, "images", PX_F32, 4, dims);
    self->dropout_key = px_graph_input(self->graph, "dropout key", PX_I64, 1, (int64_t[]){2});
    if (training) px_graph_training(self->graph, self->dropout_key);
    px_value scores = spec->architecture->build(spec->architecture, self->graph, self->images,
                                                (int64_t)spec->classes);
    self->result = training ? append_training(self, scores) : scores;
    px_graph_output(self->graph, self->result);
    return px_program_compile(self->graph, self->state, NULL, &self->program, err);
}

px_status px_classifier_open(px_classifier *self, const px_classifier_spec *spec, px_device *device,
                             px_error *err) {
    *self = (px_classifier){.spec = *spec};
    PX_TRY(px_state_new(device, spec->seed, &self->state, err));
    return prepare(self, 1, false, err);
}

void px_classifier_close(px_classifier *self) {
    drop_program(self);
    px_state_free(self->state);
    self->state = NULL;
}

static px_status write_images(px_classifier *self, const float *images, px_error *err) {
    const px_classifier_spec *spec = &self->spec;
    size_t size = sizeof *images * self->batch * spec->channels * spec->height * spec->width;
    return px_program_write(self->program, self->images, images, size, err);
}

px_status px_classifier_train(px_classifier *self, const float *images, const int64_t *labels,
                              int count, float rate, float momentum, float *loss, px_error *err) {
    const uint64_t key[] = {self->spec.seed, self->steps++};
    PX_TRY(prepare(self, count, true, err));
    PX_TRY(write_images(self, images, err));
    PX_TRY(px_program_write(self->program, self->labels, labels, sizeof *labels * count, err));
    PX_TRY(px_program_write(self->program, self->rate, &rate, sizeof rate, err));
    PX_TRY(px_program_write(self->program, self->momentum, &momentum, sizeof momentum, err));
    PX_TRY(px_program_write(self->program, self->dropout_key, key, sizeof key, err));
    PX_TRY(px_program_run(self->program, err));
    return px_program_read(self->program, self->result, loss, sizeof *loss, err);
}

px_status px_classifier_score(px_classifier *self, const float *images, int count, float *scores,
                              px_error *err) {
    PX_TRY(prepare(self, count, false, err));
    PX_TRY(write_images(self, images, err));
    PX_TRY(px_program_run(self->program, err));
    return px_program_read(self->program, self->result, scores,
                           sizeof *scores * count * self->spec.classes, err);
}
