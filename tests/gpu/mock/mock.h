/* A stand-in for NVIDIA's driver, NVRTC, cuBLAS and cuDNN, in one library under their names. It
 * aborts where a caller breaks their documented rules, and computes from what it was told alone.
 * Work is put off until the host waits for it, so a missing wait gives wrong numbers.
 *
 * MOCK_CUDA_VERSION, _DEVICES and _ARCHITECTURE change what the driver reports. Each process has a
 * GPU of its own, unless MOCK_CUDA_SHARED is 1. With MOCK_CUDA_DRY nothing is computed, and all
 * that is read is 0: that is for full sizes, with the real NVRTC and the real cuDNN's plans.
 *
 * When the context ends, a line on standard error counts what happened. */
#ifndef PX_TESTS_MOCK_H
#define PX_TESTS_MOCK_H

#pragma GCC visibility push(default)
#include <cublas_v2.h>
#include <cuda.h>
#include <cudnn.h>
#include <nvrtc.h>
#pragma GCC visibility pop

#include "train/graph/element.h"

_Noreturn void mock_fail(const char *function, const char *rule);
#define REQUIRE(rule) ((rule) ? (void)0 : mock_fail(__func__, #rule))

enum { MOCK_DEVICE = 7 /* a handle, and so not the device's number */ };
#define MOCK_MEMORY ((size_t)64 << 30)

bool mock_is_dry(void);
bool mock_is_shared(void);
int mock_architecture(void);

/* The context is current on this thread; and for the second, no stream is being captured. */
void mock_enter(const char *function);
void mock_enter_uncaptured(const char *function);
#define ENTER() mock_enter(__func__)
#define ENTER_UNCAPTURED() mock_enter_uncaptured(__func__)

/* Zeroed memory for a handle, which must be freed before the context ends. */
void *mock_new(size_t size);
void mock_free(void *handle);
void mock_count_handle(int change);
void mock_note(const char *event);

/* Device addresses are not readable. This gives the bytes behind a part of a live block. */
void *mock_memory(const void *address, size_t size);
void *mock_block_buffer(const void *start); /* its cl_mem */

/* `run` gets a copy of the arguments when the stream reaches it, at each launch of a graph too. */
void mock_enqueue(CUstream stream, void (*run)(const void *), const void *arguments, size_t size);
#define ENQUEUE(stream, run, arguments) mock_enqueue(stream, run, &(arguments), sizeof(arguments))

void *mock_opencl_buffer(void *memory, size_t size);
void mock_opencl_release(void *buffer);

/* As tensor cores see an f32. */
double mock_tf32(double value);

#endif
