/* The driver's context: memory, streams, events and graphs. */
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>

#include "lib/core/buffer.h"
#include "tests/gpu/mock/mock.h"

#define FREE_MEMORY (MOCK_MEMORY / 2)

typedef struct work {
    void (*run)(const void *arguments);
    void *arguments;
    size_t size;
} work;

struct CUgraph_st {
    work *items;
    size_t count, capacity;
};

struct CUstream_st {
    struct CUgraph_st queue, *capture;
    size_t done;
};

struct CUevent_st {
    CUstream stream; /* NULL until it is recorded */
    size_t position;
};

typedef struct block {
    char *address, *bytes;
    size_t size;
    void *buffer;
} block;

static struct CUctx_st {
    int users, captures;
    atomic_int handles;
    block *blocks;
    size_t block_count, block_capacity, in_use, pending;
    struct {
        const char *event;
        size_t count;
    } notes[32];
} context;

static _Thread_local CUcontext current;

void mock_fail(const char *function, const char *rule) {
    fprintf(stderr, "mock: %s requires %s\n", function, rule);
    abort();
}

void mock_enter(const char *function) {
    if (!current || !context.users) mock_fail(function, "a current context");
}

void mock_enter_uncaptured(const char *function) {
    mock_enter(function);
    if (context.captures) mock_fail(function, "that no stream is being captured");
}

void mock_count_handle(int change) {
    context.handles += change;
}

void *mock_new(size_t size) {
    void *handle = calloc(1, size);
    REQUIRE(handle);
    mock_count_handle(1);
    return handle;
}

void mock_free(void *handle) {
    REQUIRE(handle);
    mock_count_handle(-1);
    free(handle);
}

void mock_note(const char *event) {
    size_t i = 0;
    while (context.notes[i].event && strcmp(context.notes[i].event, event) != 0) i++;
    context.notes[i].event = event;
    context.notes[i].count++;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    REQUIRE(dev == MOCK_DEVICE);
    context.users++;
    *pctx = &context;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
    REQUIRE(dev == MOCK_DEVICE && context.users > 0);
    if (--context.users) return CUDA_SUCCESS;
    REQUIRE(context.handles == 0 && context.block_count == 0);
    for (size_t i = 0; context.notes[i].event; i++)
        fprintf(stderr, "mock: %s %zu\n", context.notes[i].event, context.notes[i].count);
    memset(context.notes, 0, sizeof context.notes);
    current = NULL;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
    REQUIRE(ctx == &context);
    current = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    ENTER();
    *device = MOCK_DEVICE;
    return CUDA_SUCCESS;
}

static block *find_block(const void *address, size_t size) {
    for (block *b = context.blocks; b < context.blocks + context.block_count; b++)
        if ((uintptr_t)address - (uintptr_t)b->address < b->size &&
            size <= (size_t)(b->address + b->size - (const char *)address))
            return b;
    mock_fail("an access", "an address within a live block");
}

void *mock_memory(const void *address, size_t size) {
    const block *b = find_block(address, size);
    return b->bytes + ((const char *)address - b->address);
}

void *mock_block_buffer(const void *start) {
    block *b = find_block(start, 1);
    REQUIRE(b->address == start);
    if (!b->buffer) b->buffer = mock_opencl_buffer(b->bytes, b->size);
    return b->buffer;
}

static void *pointer_to(CUdeviceptr address) {
    void *pointer;
    memcpy(&pointer, &address, sizeof pointer);
    return pointer;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    ENTER_UNCAPTURED();
    REQUIRE(bytesize > 0);
    if (bytesize > FREE_MEMORY - context.in_use) return CUDA_ERROR_OUT_OF_MEMORY;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    block made = {mmap(NULL, bytesize, PROT_NONE, flags, -1, 0),
                  mmap(NULL, bytesize, PROT_READ | PROT_WRITE, flags, -1, 0), bytesize, NULL};
    REQUIRE(made.address != MAP_FAILED && made.bytes != MAP_FAILED);
    REQUIRE(
        px_grow(&context.blocks, &context.block_capacity, context.block_count + 1, sizeof made));
    memset(made.bytes, 0xff, PX_MIN(bytesize, 1 << 16));
    context.blocks[context.block_count++] = made;
    context.in_use += bytesize;
    *dptr = (CUdeviceptr)made.address;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr) {
    ENTER_UNCAPTURED();
    block *b = find_block(pointer_to(dptr), 1);
    REQUIRE(b->address == pointer_to(dptr));
    if (b->buffer) mock_opencl_release(b->buffer);
    munmap(b->address, b->size);
    munmap(b->bytes, b->size);
    context.in_use -= b->size;
    *b = context.blocks[--context.block_count];
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags) {
    ENTER();
    REQUIRE(bytesize > 0 && Flags == 0);
    *pp = px_alloc_aligned(bytesize, 1);
    mock_count_handle(1);
    return *pp ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFreeHost(void *p) {
    ENTER();
    mock_free(p);
    return CUDA_SUCCESS;
}

static void append(CUgraph list, work item) {
    REQUIRE(px_grow(&list->items, &list->capacity, list->count + 1, sizeof item));
    void *copy = malloc(item.size);
    REQUIRE(copy);
    item.arguments = memcpy(copy, item.arguments, item.size);
    list->items[list->count++] = item;
}

void mock_enqueue(CUstream stream, void (*run)(const void *), const void *arguments, size_t size) {
    ENTER();
    REQUIRE(stream && (stream->capture || !context.captures));
    if (mock_is_dry()) return;
    append(stream->capture ? stream->capture : &stream->queue,
           (work){run, (void *)arguments, size});
    context.pending += !stream->capture;
}

static void reach(const void *arguments) {
    const struct CUevent_st *event = arguments;
    for (CUstream stream = event->stream; stream && stream->done < event->position;) {
        work item = stream->queue.items[stream->done++];
        item.run(item.arguments);
        free(item.arguments);
        context.pending--;
    }
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
    ENTER_UNCAPTURED();
    REQUIRE(Flags == CU_STREAM_NON_BLOCKING); /* the null stream is not mocked */
    *phStream = mock_new(sizeof **phStream);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream hStream) {
    ENTER_UNCAPTURED();
    reach(&(struct CUevent_st){hStream, hStream->queue.count});
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream) {
    cuStreamSynchronize(hStream);
    free(hStream->queue.items);
    mock_free(hStream);
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
    ENTER_UNCAPTURED();
    REQUIRE(Flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING));
    *phEvent = mock_new(sizeof **phEvent);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent) {
    ENTER();
    mock_free(hEvent);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
    ENTER_UNCAPTURED();
    *hEvent = (struct CUevent_st){hStream, hStream->queue.count};
    return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent hEvent) {
    ENTER_UNCAPTURED();
    bool waits = hEvent->stream && hEvent->stream->done < hEvent->position;
    reach(hEvent);
    if (waits && context.pending) mock_note("overlap");
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
    ENTER_UNCAPTURED();
    REQUIRE(Flags == 0);
    ENQUEUE(hStream, reach, *hEvent);
    return CUDA_SUCCESS;
}

typedef struct transfer {
    void *to;
    const void *from; /* NULL for zeros */
    size_t size;
    bool to_device, from_device;
} transfer;

static void run_transfer(const void *arguments) {
    const transfer *t = arguments;
    char *to = t->to_device ? mock_memory(t->to, t->size) : t->to;
    const char *from = t->from_device ? mock_memory(t->from, t->size) : t->from;
    REQUIRE(!from || to + t->size <= from || from + t->size <= to);
    if (from)
        memcpy(to, from, t->size);
    else
        memset(to, 0, t->size);
}

static CUresult start_transfer(CUstream stream, transfer t) {
    REQUIRE(t.to_device + t.from_device == 2 || !t.from || !stream->capture);
    ENQUEUE(stream, run_transfer, t);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream) {
    return start_transfer(hStream,
                          (transfer){pointer_to(dstDevice), srcHost, ByteCount, true, false});
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream) {
    if (mock_is_dry()) memset(dstHost, 0, ByteCount);
    return start_transfer(hStream,
                          (transfer){dstHost, pointer_to(srcDevice), ByteCount, false, true});
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream) {
    return start_transfer(
        hStream, (transfer){pointer_to(dstDevice), pointer_to(srcDevice), ByteCount, true, true});
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
    REQUIRE(uc == 0);
    return start_transfer(hStream, (transfer){pointer_to(dstDevice), NULL, N, true, false});
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
    ENTER_UNCAPTURED();
    REQUIRE(mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    hStream->capture = mock_new(sizeof *hStream->capture);
    context.captures++;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph) {
    ENTER();
    REQUIRE(hStream->capture);
    *phGraph = hStream->capture;
    hStream->capture = NULL;
    context.captures--;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags) {
    ENTER_UNCAPTURED();
    REQUIRE(flags == 0);
    CUgraph copy = mock_new(sizeof *copy);
    for (size_t i = 0; i < hGraph->count; i++) append(copy, hGraph->items[i]);
    *phGraphExec = (CUgraphExec)copy;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
    ENTER_UNCAPTURED();
    REQUIRE(hGraphExec);
    CUgraph graph = (CUgraph)hGraphExec;
    for (const work *item = graph->items; item < graph->items + graph->count; item++)
        mock_enqueue(hStream, item->run, item->arguments, item->size);
    mock_note("replay");
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph) {
    ENTER();
    for (size_t i = 0; i < hGraph->count; i++) free(hGraph->items[i].arguments);
    free(hGraph->items);
    mock_free(hGraph);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
    return cuGraphDestroy((CUgraph)hGraphExec);
}
