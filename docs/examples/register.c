/* Registers a transform that dims random rows, and loads a batch through it.
 *
 *     cc docs/examples/register.c -Iinclude -Lbuild -lpixmill -Wl,-rpath,build -o register
 *     ./register photos/train 'center_crop(32), my.scanlines(0.25, gain=0.5, p=0.9)' */
#include <stdio.h>

#include <pixmill/loader.h>

enum { SHARE, GAIN };

/* The loader's threads call this at once. All its randomness comes from the seed. */
static const char *scanlines(const px_custom_call *call) {
    uint64_t state = call->seed;
    for (int y = 0; y < call->height; y++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        if ((double)(state >> 11) * 0x1p-53 >= call->args[SHARE]) continue;
        uint8_t *row = call->pixels + (size_t)y * call->stride;
        for (int i = 0; i < call->width * call->channels; i++)
            row[i] = (uint8_t)(row[i] * call->args[GAIN]);
    }
    return NULL;
}

static px_status print_first_column(px_loader *loader, px_error *err) {
    const px_batch *batch;
    px_status status = px_loader_next(loader, &batch, err);
    if (status) return status;
    const uint8_t *levels = batch->images; /* bytes, unless the pipeline has normalize */
    for (int y = 0; y < batch->height; y++) printf("%d\n", levels[(size_t)y * batch->width]);
    px_loader_release(loader, batch);
    return PX_OK;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: register DATASET PIPELINE\n", stderr);
        return 2;
    }
    px_custom_transform transform = PX_INIT(px_custom_transform);
    transform.name = "my.scanlines";
    transform.params[SHARE] = (px_custom_param){"share", .max = 1, .fallback = 0.5};
    transform.params[GAIN] = (px_custom_param){"gain", .max = 1, .fallback = 0};
    transform.apply = scanlines;

    px_error err;
    px_dataset *dataset = NULL;
    px_pipeline *pipeline = NULL;
    px_loader *loader = NULL;
    px_status status = px_transform_register(&transform, &err);
    if (!status) status = px_pipeline_parse(argv[2], &pipeline, &err);
    if (!status) status = px_dataset_open(argv[1], NULL, &dataset, &err);
    if (!status) status = px_loader_open(dataset, pipeline, NULL, &loader, &err);
    if (!status) status = print_first_column(loader, &err);
    if (status) fprintf(stderr, "%s\n", err.message);
    px_loader_close(loader);
    px_dataset_close(dataset);
    px_pipeline_free(pipeline);
    return status != PX_OK;
}
