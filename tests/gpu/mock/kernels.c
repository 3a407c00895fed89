/* NVRTC and modules. The mock's "machine code" is the source, which OpenCL builds and runs. A
 * dry run takes the real NVRTC's code instead. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <elf.h>
#include <stdio.h>

#include "tests/gpu/mock/mock.h"
#include "train/backends/gpu/kernels/arguments.h"

nvrtcResult nvrtcVersion(int *major, int *minor) {
    *major = *minor = 0; /* so that no real kernel in the cache is mistaken for one of these */
    return NVRTC_SUCCESS;
}

static const int architectures[] = {70, 75, 80, 90};

nvrtcResult nvrtcGetNumSupportedArchs(int *numArchs) {
    *numArchs = PX_COUNT(architectures);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *supportedArchs) {
    memcpy(supportedArchs, architectures, sizeof architectures);
    return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result) {
    return result ? "the mock refuses" : "";
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *prog, const char *src, const char *name,
                               int numHeaders, const char *const *headers,
                               const char *const *includeNames) {
    REQUIRE(name && !numHeaders && !headers && !includeNames);
    *prog = memcpy(mock_new(strlen(src) + 1), src, strlen(src) + 1);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char *const *options) {
    char target[32];
    snprintf(target, sizeof target, "-arch=sm_%d", mock_architecture());
    REQUIRE(prog && numOptions > 0 && strcmp(options[0], target) == 0);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet) {
    *cubinSizeRet = strlen((char *)prog) + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin) {
    memcpy(cubin, prog, strlen((char *)prog) + 1);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t *logSizeRet) {
    *logSizeRet = prog != NULL;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char *log) {
    REQUIRE(prog);
    *log = 0;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *prog) {
    mock_free(*prog);
    return NVRTC_SUCCESS;
}

static struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
} opencl;

/* Only a device that is the CPU works on a buffer's host memory in place. */
static void start_opencl(void) {
    cl_platform_id platforms[16];
    cl_uint count;
    if (opencl.queue) return;
    REQUIRE(!clGetPlatformIDs(PX_COUNT(platforms), platforms, &count));
    for (cl_uint i = 0; i < PX_MIN(count, PX_COUNT(platforms)) && !opencl.device; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &opencl.device, NULL);
    REQUIRE(opencl.context = clCreateContext(NULL, 1, &opencl.device, NULL, NULL, NULL));
    REQUIRE(opencl.queue = clCreateCommandQueue(opencl.context, opencl.device, 0, NULL));
}

void *mock_opencl_buffer(void *memory, size_t size) {
    cl_mem buffer = clCreateBuffer(opencl.context, CL_MEM_USE_HOST_PTR, size, memory, NULL);
    REQUIRE(buffer);
    return buffer;
}

void mock_opencl_release(void *buffer) {
    clReleaseMemObject(buffer);
}

/* A module is also its only function. */
struct CUmod_st {
    cl_program program;
    cl_kernel kernel;
    size_t argument_size;
};

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    ENTER_UNCAPTURED();
    *module = mock_new(sizeof **module);
    if (mock_is_dry()) {
        REQUIRE(memcmp(image, ELFMAG, SELFMAG) == 0);
        REQUIRE(((const Elf64_Ehdr *)image)->e_machine == EM_CUDA);
        mock_note("cubin");
        return CUDA_SUCCESS;
    }
    start_opencl();
    const char *source = image;
    cl_program program = clCreateProgramWithSource(opencl.context, 1, &source, NULL, NULL);
    /* The OpenCL back end's options, so that PoCL's cache serves both. */
    REQUIRE(!clBuildProgram(program, 1, &opencl.device,
                            "-cl-std=CL1.2 -cl-single-precision-constant -w", NULL, NULL));
    (*module)->program = program;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    ENTER_UNCAPTURED();
#define MEASURE(kernel, arguments)                                                                 \
    if (strcmp(name, "px_" #kernel) == 0) hmod->argument_size = sizeof(arguments);
    PX_GPU_KERNELS(MEASURE)
    REQUIRE(hmod->argument_size);
    if (hmod->program) REQUIRE(hmod->kernel = clCreateKernel(hmod->program, name, NULL));
    *hfunc = (CUfunction)hmod;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetModule(CUmodule *hmod, CUfunction hfunc) {
    *hmod = (CUmodule)hfunc;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod) {
    ENTER_UNCAPTURED();
    if (hmod->kernel) clReleaseKernel(hmod->kernel);
    if (hmod->program) clReleaseProgram(hmod->program);
    mock_free(hmod);
    return CUDA_SUCCESS;
}

typedef struct launch {
    CUmodule module;
    size_t group, threads;
    void *blocks[PX_GPU_OPERANDS];
    px_frame frame;
    char arguments[1024];
} launch;

static void run_kernel(const void *arguments) {
    const launch *l = arguments;
    cl_kernel kernel = l->module->kernel;
    for (cl_uint i = 0; i < PX_GPU_OPERANDS; i++) {
        void *buffer = l->blocks[i] ? mock_block_buffer(l->blocks[i]) : NULL;
        REQUIRE(!clSetKernelArg(kernel, i, sizeof buffer, &buffer));
    }
    REQUIRE(!clSetKernelArg(kernel, PX_GPU_OPERANDS, sizeof l->frame, &l->frame));
    REQUIRE(!clSetKernelArg(kernel, PX_GPU_OPERANDS + 1, l->module->argument_size, l->arguments));
    REQUIRE(!clEnqueueNDRangeKernel(opencl.queue, kernel, 1, NULL, &l->threads, &l->group, 0, NULL,
                                    NULL));
    REQUIRE(!clFinish(opencl.queue));
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra) {
    ENTER();
    REQUIRE(gridDimX > 0 && gridDimX <= INT32_MAX && gridDimY * gridDimZ == 1);
    REQUIRE(blockDimY * blockDimZ == 1 && !sharedMemBytes && !extra);
    launch l = {(CUmodule)f, blockDimX, .threads = (size_t)gridDimX * blockDimX};
    REQUIRE(l.module->argument_size <= sizeof l.arguments);
    for (size_t i = 0; i < PX_GPU_OPERANDS; i++) l.blocks[i] = *(void **)kernelParams[i];
    memcpy(&l.frame, kernelParams[PX_GPU_OPERANDS], sizeof l.frame);
    memcpy(l.arguments, kernelParams[PX_GPU_OPERANDS + 1], l.module->argument_size);
    ENQUEUE(hStream, run_kernel, l);
    return CUDA_SUCCESS;
}
