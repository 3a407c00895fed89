/* NCCL for ranks that all have the same values, so that an average is what it started from. Nothing
 * passes between them. */
#include "tests/gpu/mock/mock.h"

#if __has_include(<nccl.h>)
#pragma GCC visibility push(default)
#include <nccl.h>
#pragma GCC visibility pop

static const ncclUniqueId the_id = {"mock"};

const char *ncclGetErrorString(ncclResult_t result) {
    return result ? "an error" : "no error";
}

const char *ncclGetLastError(ncclComm_t comm) {
    (void)comm;
    return "";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId) {
    *uniqueId = the_id;
    return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank) {
    ENTER_UNCAPTURED();
    REQUIRE(rank >= 0 && rank < nranks && memcmp(&commId, &the_id, sizeof the_id) == 0);
    REQUIRE(!mock_is_shared());
    *comm = mock_new(1);
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    mock_free(comm);
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    mock_note("nccl_abort");
    return ncclCommDestroy(comm);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError) {
    REQUIRE(comm);
    *asyncError = ncclSuccess;
    return ncclSuccess;
}

typedef struct average {
    void *values;
    size_t size;
} average;

static void run_average(const void *arguments) {
    const average *self = arguments;
    mock_memory(self->values, self->size);
    mock_note("nccl_average");
}

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
    ENTER_UNCAPTURED();
    REQUIRE(comm && sendbuff == recvbuff && op == ncclAvg);
    REQUIRE(datatype == ncclFloat32 || datatype == ncclFloat16 || datatype == ncclBfloat16);
    REQUIRE(datatype == ncclFloat32 || count % 4 == 0); /* or the results may not repeat */
    const average work = {recvbuff, count * (datatype == ncclFloat32 ? 4 : 2)};
    ENQUEUE(stream, run_average, work);
    return ncclSuccess;
}
#endif
