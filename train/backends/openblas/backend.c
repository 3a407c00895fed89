/* The CPU back end's table. A node gets the first kernel that accepts it, or else its op's
 * reference kernel, which runs on this same device. */
#include <limits.h>
#include <stdio.h>

#include "lib/core/cpu.h"
#include "train/backends/openblas/cpu.h"
#include "train/runtime/backend.h"

static const px_cpu_kernel *const kernel_lists[] = {
    px_winograd_kernels,   px_column_kernels,      px_gemm_kernels,
    px_batch_norm_kernels, px_elementwise_kernels, px_max_pool_kernels,
};

static void close_cpu(void *context) {
    px_cpu *cpu = context;
    px_pool_free(cpu->pool);
    free(cpu);
}

static px_status open_cpu(int index, int threads, void **context, px_error *err) {
    if (index) return px_fail(err, PX_ENOTFOUND, "there is only one");
    char blas[128];
    PX_TRY(px_blas_open(&threads, blas, sizeof blas, err));
    px_cpu *cpu = calloc(1, sizeof *cpu);
    if (!cpu) return px_fail_memory(err);
    cpu->threads = (size_t)threads;
    cpu->simd = &px_simd_portable;
#ifdef __x86_64__
    if (px_cpu_features() & PX_CPU_AVX2) cpu->simd = &px_simd_avx2;
#endif
    snprintf(cpu->description, sizeof cpu->description, "%d thread%s, %s, %s", threads,
             threads == 1 ? "" : "s", cpu->simd->name, blas);
    px_status status = px_pool_new(threads, &cpu->pool, err);
    if (status)
        close_cpu(cpu);
    else
        *context = cpu;
    return status;
}

static const char *describe(void *context) {
    return ((const px_cpu *)context)->description;
}

/* BLAS takes extents and strides as int, and refuses strides of 0. */
static bool suit_blas(const px_tensor *tensors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const px_shape *shape = &tensors[i].shape;
        if (px_shape_count(shape) == 0 || shape->dims[0] > INT_MAX ||
            px_shape_product(shape, 1, shape->rank) > INT_MAX)
            return false;
    }
    return true;
}

static px_status prepare(void *context, const px_program_options *options, const px_call *call,
                         px_kernel *out, px_error *err) {
    (void)options, (void)err;
    if (call->in[0].dtype != PX_F32) return PX_OK;
    if (!suit_blas(call->in, call->in_count) || !suit_blas(call->out, call->out_count))
        return PX_OK;
    for (size_t i = 0; i < PX_COUNT(kernel_lists); i++) {
        for (const px_cpu_kernel *kernel = kernel_lists[i]; kernel->op; kernel++) {
            size_t floats = 0;
            if (strcmp(kernel->op, call->op->name) != 0) continue;
            if (kernel->accepts && !kernel->accepts(context, call, &floats)) continue;
            *out = (px_kernel){.choice = kernel, .scratch_size = floats * sizeof(float)};
            return PX_OK;
        }
    }
    return PX_OK;
}

enum { MOST_SPLIT_TENSORS = 4 };

static void run_samples(const px_cpu *cpu, const void *job, px_range samples) {
    (void)cpu;
    const px_call *whole = job;
    px_tensor tensors[MOST_SPLIT_TENSORS];
    px_call part = *whole;
    part.in = tensors;
    part.out = tensors + part.in_count;
    for (size_t i = 0; i < part.in_count + part.out_count; i++) {
        px_tensor *tensor = &tensors[i];
        *tensor = i < part.in_count ? whole->in[i] : whole->out[i - part.in_count];
        tensor->shape.dims[0] = 1;
        tensor->offset += samples.first * px_tensor_size(tensor);
        tensor->shape.dims[0] = (int64_t)(samples.end - samples.first);
    }
    part.op->reference(&part, NULL);
}

static px_status run(void *context, const px_call *call, const px_kernel *kernel, px_error *err) {
    const px_cpu_kernel *choice = kernel->choice;
    if (choice) {
        choice->run(context, call, px_tensor_data(&kernel->scratch));
        return PX_OK;
    }
    if (!(call->op->flags & PX_OP_PER_SAMPLE) ||
        call->in_count + call->out_count > MOST_SPLIT_TENSORS)
        return call->op->reference(call, err);
    size_t samples = (size_t)call->in[0].shape.dims[0];
    size_t cost = (px_tensor_count(call->in) + px_tensor_count(call->out)) / samples;
    px_cpu_for(context, samples, cost, run_samples, call);
    return PX_OK;
}

PX_API const px_backend px_backend_table = {
    .abi = PX_BACKEND_ABI,
    .version = PX_VERSION,
    .host_memory = true,
    .open = open_cpu,
    .close = close_cpu,
    .describe = describe,
    .total_memory = px_host_total_memory,
    .alloc = px_host_alloc,
    .release = px_host_release,
    .upload = px_host_upload,
    .download = px_host_download,
    .prepare = prepare,
    .run = run,
};
