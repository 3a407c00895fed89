/* The whole way: packs a folder of class folders, loads a batch, trains a classifier and scores it.
 *
 *     cc classify.c $(pkg-config --cflags --libs pixmill) -o classify
 *     ./classify photos/train train.lmdb run */
#include <stdio.h>

#include <pixmill/loader.h>
#include <pixmill/pack.h>
#include <pixmill/train.h>

static const char steps[] = "resize(36), random_crop(32), hflip(0.5), normalize(imagenet)";

static void name_bad_record(void *user, const char *name, const px_error *cause) {
    (void)user, (void)name;
    fprintf(stderr, "left out: %s\n", cause->message);
}

static px_status pack(const char *folder, const char *destination, px_error *err) {
    px_pack_options options = PX_INIT(px_pack_options);
    options.on_error = PX_ON_ERROR_SKIP;
    options.observer.bad_record = name_bad_record;

    px_dataset *source;
    px_status status = px_dataset_open(folder, NULL, &source, err);
    if (!status) status = px_pack(source, destination, &options, err);
    px_dataset_close(source);
    return status;
}

static px_status show_first_batch(const px_dataset *dataset, px_error *err) {
    px_loader_options options = PX_INIT(px_loader_options);
    options.batch_size = 8;

    px_pipeline *pipeline = NULL;
    px_loader *loader = NULL;
    const px_batch *batch = NULL;
    px_status status = px_pipeline_parse(steps, &pipeline, err);
    if (!status) status = px_loader_open(dataset, pipeline, &options, &loader, err);
    if (!status) status = px_loader_next(loader, &batch, err);
    if (!status) {
        printf("batch %d x %d x %d x %d\n", batch->count, batch->channels, batch->height,
               batch->width);
        px_loader_release(loader, batch);
    }
    px_loader_close(loader);
    px_pipeline_free(pipeline);
    return status;
}

static px_status train(const px_dataset *dataset, const char *run, px_error *err) {
    px_train_options options = PX_INIT(px_train_options);
    options.model = "cnn";
    options.transform = steps;
    options.epochs = 10;
    return px_train(dataset, NULL, run, &options, NULL, err);
}

/* A real program would score images that it has not trained on. */
static px_status score(const px_dataset *dataset, const char *run, px_error *err) {
    px_evaluation result = PX_INIT(px_evaluation);
    px_model *model = NULL;
    px_status status = px_model_open(run, NULL, &model, err);
    if (!status) status = px_model_evaluate(model, dataset, &result, err);
    if (!status) printf("accuracy %.3f\n", result.accuracy);
    px_model_close(model);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fputs("usage: classify FOLDER DATASET RUN\n", stderr);
        return 2;
    }
    px_error err;
    px_dataset *dataset = NULL;
    px_status status = pack(argv[1], argv[2], &err);
    if (!status) status = px_dataset_open(argv[2], NULL, &dataset, &err);
    if (!status) status = show_first_batch(dataset, &err);
    if (!status) status = train(dataset, argv[3], &err);
    if (!status) status = score(dataset, argv[3], &err);
    px_dataset_close(dataset);
    if (status) fprintf(stderr, "%s\n", err.message);
    return status ? 1 : 0;
}
