/* For a dry run, the real cuDNN ranks its engines and makes its plans. It does that without a
 * device if it is given the properties of one, in place of a handle. */
#include "tests/gpu/mock/cudnn.h"

static const char h100[] =
    "{\"deviceName\": \"NVIDIA H100 80GB HBM3\", \"deviceVer\": 900, \"driverVer\": 13000,"
    "\"cudaDeviceId\": 0, \"pciDeviceId\": 0, \"isTccDriver\": 0, \"supportCoopLaunch\": 1,"
    "\"multiProcessorCount\": 132, \"smClockRateKHz\": 1980000, \"memClockRateKHz\": 2619000,"
    "\"totalGlobalMem\": 85029158912, \"l2CacheSize\": 52428800, \"warpSize\": 32,"
    "\"maxSharedMemoryPerBlock\": 49152, \"maxSharedMemoryPerBlockOptin\": 232448,"
    "\"reservedSharedMemoryPerBlock\": 1024, \"oversizedSharedMemoryPerBlock\": 0,"
    "\"maxRegistersPerSM\": 65536, \"regsPerBlock\": 65536, \"maxCtasPerSM\": 32,"
    "\"maxThreadsPerBlock\": 1024, \"maxThreadsPerSM\": 2048,"
    "\"maxBlockSize\": [1024, 1024, 64], \"maxGridSize\": [2147483647, 65535, 65535]}";

static cudnnStatus_t name_device(cudnnBackendDescriptor_t user, cudnnBackendAttributeName_t name) {
    static cudnnBackendDescriptor_t device;
    if (!device) {
        REQUIRE(!REAL(cudnnBackendCreateDescriptor)(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &device));
        REQUIRE(!REAL(cudnnBackendSetAttribute)(device, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION,
                                                CUDNN_TYPE_CHAR, sizeof h100, h100));
        REQUIRE(!REAL(cudnnBackendFinalize)(device));
    }
    return REAL(cudnnBackendSetAttribute)(user, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &device);
}

cudnnStatus_t set_without_device(cudnnBackendDescriptor_t real, cudnnBackendAttributeName_t name,
                                 cudnnBackendAttributeType_t type, int64_t count,
                                 const void *values) {
    if (name == CUDNN_ATTR_OPERATIONGRAPH_HANDLE) return CUDNN_STATUS_SUCCESS;
    if (name == CUDNN_ATTR_EXECUTION_PLAN_HANDLE)
        return name_device(real, CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP);
    if (name == CUDNN_ATTR_ENGINEHEUR_MODE)
        REQUIRE(!name_device(real, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP));
    return REAL(cudnnBackendSetAttribute)(real, name, type, count, values);
}
