/* Packs a folder of class folders, then loads one epoch of augmented batches.
 *
 *     cc docs/examples/load.c -Iinclude -Lbuild -lpixmill -Wl,-rpath,build -o load
 *     ./load photos/train train.lmdb */
#include <stdio.h>

#include <pixmill/loader.h>
#include <pixmill/pack.h>

static px_status pack(const char *folder, const char *destination, px_error *err) {
    px_dataset *source;
    px_status status = px_dataset_open(folder, NULL, &source, err);
    if (!status) status = px_pack(source, destination, NULL, err);
    px_dataset_close(source);
    return status;
}

static px_status run_epoch(px_loader *loader, px_error *err) {
    for (uint64_t n = 0; n < px_loader_batches_per_epoch(loader); n++) {
        const px_batch *batch;
        px_status status = px_loader_next(loader, &batch, err);
        if (status) return status;
        /* batch->images and batch->labels stay untouched until the batch is released. */
        printf("%d x %d x %d x %d\n", batch->count, batch->channels, batch->height, batch->width);
        px_loader_release(loader, batch);
    }
    return PX_OK;
}

static px_status load(const char *path, px_error *err) {
    const char *steps = "random_resized_crop(224), hflip(0.5), normalize(imagenet)";
    px_loader_options options = PX_INIT(px_loader_options);
    options.batch_size = 8;
    options.shuffle = true;

    px_dataset *dataset = NULL;
    px_pipeline *pipeline = NULL;
    px_loader *loader = NULL;
    px_status status = px_dataset_open(path, NULL, &dataset, err);
    if (!status) status = px_pipeline_parse(steps, &pipeline, err);
    if (!status) status = px_loader_open(dataset, pipeline, &options, &loader, err);
    if (!status) status = run_epoch(loader, err);
    px_loader_close(loader);
    px_pipeline_free(pipeline);
    px_dataset_close(dataset);
    return status;
}

int main(int argc, char **argv) {
    px_error err;
    if (argc != 3) {
        fputs("usage: load FOLDER DATASET\n", stderr);
        return 2;
    }
    if (pack(argv[1], argv[2], &err) == PX_OK && load(argv[2], &err) == PX_OK) return 0;
    fprintf(stderr, "%s\n", err.message);
    return 1;
}
