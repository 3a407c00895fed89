/* cuDNN's recurrent layers, from the equations in its manual. Gradients are finite differences. */
#include <math.h>

#include "tests/gpu/mock/cudnn.h"

enum { WORKSPACE = 700, MOST_HIDDEN = 16 };
enum { X, H0, C0, WEIGHTS, INPUTS, Y = INPUTS, HY, CY, PARTS };

typedef struct rnn {
    cudnnRNNMode_t cell;
    int inputs, hidden, directions, gates, steps, batch;
    size_t counts[PARTS];
    const void *values[PARTS], *gradients[PARTS]; /* any may be NULL */
    void *work, *reserve;
} rnn;

/* The gates lie in the opposite order to their numbers, each with its bias, and with a gap. */
static size_t slot_size(const rnn *r) {
    return (size_t)r->hidden * (PX_MAX(r->inputs, r->hidden) + 1) + 3;
}

static size_t bias_at(const rnn *r, int direction, int number) {
    return r->counts[WEIGHTS] - (size_t)(direction * 2 * r->gates + number + 1) * slot_size(r);
}

static rnn rnn_of(cudnnRNNDescriptor_t descriptor, cudnnRNNDataDescriptor_t x) {
    rnn r = {0};
    cudnnRNNBiasMode_t bias;
    cudnnDirectionMode_t way;
    cudnnRNNInputMode_t input;
    cudnnDataType_t type;
    int projected, layers, width, lengths[64];
    REQUIRE(!cudnnGetRNNDescriptor_v8(descriptor, NULL, &r.cell, &bias, &way, &input, &type, NULL,
                                      NULL, &r.inputs, &r.hidden, &projected, &layers, NULL, NULL));
    REQUIRE(bias == CUDNN_RNN_DOUBLE_BIAS && input == CUDNN_LINEAR_INPUT &&
            type == CUDNN_DATA_FLOAT);
    REQUIRE(projected == r.hidden && layers == 1 && r.hidden <= MOST_HIDDEN);
    r.directions = way == CUDNN_BIDIRECTIONAL ? 2 : 1;
    r.gates = r.cell == CUDNN_LSTM ? 4 : r.cell == CUDNN_GRU ? 3 : 1;
    r.counts[WEIGHTS] = slot_size(&r) * 2 * r.gates * r.directions;
    if (!x) return r;
    cudnnRNNDataLayout_t layout;
    REQUIRE(!cudnnGetRNNDataDescriptor(x, &type, &layout, &r.steps, &r.batch, &width,
                                       PX_COUNT(lengths), lengths, &(double){0}));
    REQUIRE(width == r.inputs && layout != CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED);
    for (int i = 0; i < r.batch; i++) REQUIRE(lengths[i] == r.steps);
    size_t state = (size_t)r.directions * r.batch * r.hidden;
    r.counts[H0] = r.counts[C0] = r.counts[HY] = r.counts[CY] = state;
    r.counts[X] = (size_t)r.steps * r.batch * r.inputs;
    r.counts[Y] = r.steps * state;
    return r;
}

static size_t weights_size(const rnn *r) {
    return r->counts[WEIGHTS] * sizeof(float);
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

/* s[0] has each gate's sums from the input, and s[1] those from the state. */
static void advance(const rnn *r, double s[2][4][MOST_HIDDEN], int k, double *h, double *c) {
#define SUM(gate) (s[0][gate][k] + s[1][gate][k])
    if (r->cell == CUDNN_LSTM) {
        *c = sigmoid(SUM(1)) * *c + sigmoid(SUM(0)) * tanh(SUM(2));
        *h = sigmoid(SUM(3)) * tanh(*c);
    } else if (r->cell == CUDNN_GRU) {
        double update = sigmoid(SUM(1));
        *h = (1 - update) * tanh(s[0][2][k] + sigmoid(SUM(0)) * s[1][2][k]) + update * *h;
    } else {
        *h = r->cell == CUDNN_RNN_TANH ? tanh(SUM(0)) : fmax(SUM(0), 0);
    }
}

static void forwards(const rnn *r, double *const v[PARTS]) {
    memcpy(v[HY], v[H0], r->counts[HY] * sizeof(double));
    memcpy(v[CY], v[C0], r->counts[CY] * sizeof(double));
    for (int i = 0; i < r->directions * r->batch * r->steps; i++) {
        int step = i % r->steps, n = i / r->steps % r->batch, direction = i / r->steps / r->batch;
        size_t row = (size_t)(direction ? r->steps - 1 - step : step) * r->batch + n;
        size_t state = (size_t)(i / r->steps) * r->hidden;
        double sums[2][4][MOST_HIDDEN] = {0}, *h = v[HY] + state;
        for (int number = 0; number < 2 * r->gates; number++) {
            int side = number / r->gates, width = side ? r->hidden : r->inputs;
            const double *bias = v[WEIGHTS] + bias_at(r, direction, number), *w = bias + r->hidden;
            const double *from = side ? h : v[X] + row * r->inputs;
            for (int k = 0; k < r->hidden; k++) {
                double *sum = &sums[side][number % r->gates][k];
                *sum = bias[k];
                for (int j = 0; j < width; j++) *sum += *w++ * from[j];
            }
        }
        for (int k = 0; k < r->hidden; k++) {
            advance(r, sums, k, &h[k], &v[CY][state + k]);
            v[Y][(row * r->directions + direction) * r->hidden + k] = h[k];
        }
    }
}

static float *floats(const rnn *r, int part, const void *address) {
    return address ? mock_memory(address, r->counts[part] * sizeof(float)) : NULL;
}

static void load(const rnn *r, double *v[PARTS]) {
    memset(mock_memory(r->work, WORKSPACE), 0xff, WORKSPACE);
    for (int part = 0; part < PARTS; part++) {
        REQUIRE(r->counts[part] && (v[part] = calloc(r->counts[part], sizeof(double))));
        const float *given = part < INPUTS ? floats(r, part, r->values[part]) : NULL;
        for (size_t i = 0; given && i < r->counts[part]; i++) v[part][i] = given[i];
    }
}

/* The reserve space has the forward call's arguments, and then the weights' gradient. */
static size_t reserve_size(const rnn *r) {
    return sizeof *r + weights_size(r);
}

static void run_forward(const void *arguments) {
    const rnn *r = arguments;
    double *v[PARTS];
    load(r, v);
    forwards(r, v);
    for (int part = 0; part < PARTS; part++) {
        float *result = part < INPUTS ? NULL : floats(r, part, r->values[part]);
        for (size_t i = 0; result && i < r->counts[part]; i++) result[i] = (float)v[part][i];
        free(v[part]);
    }
    if (r->reserve) memcpy(mock_memory(r->reserve, reserve_size(r)), r, sizeof *r);
}

static double weighted_results(const rnn *r, double *const v[PARTS]) {
    double sum = 0;
    forwards(r, v);
    for (int part = INPUTS; part < PARTS; part++) {
        const float *weights = floats(r, part, r->gradients[part]);
        for (size_t i = 0; weights && i < r->counts[part]; i++) sum += weights[i] * v[part][i];
    }
    return sum;
}

static void run_backward_data(const void *arguments) {
    const rnn *r = arguments, *earlier = mock_memory(r->reserve, reserve_size(r));
    for (int part = H0; part <= Y; part++) REQUIRE(earlier->values[part] == r->values[part]);
    double *v[PARTS], step = 1e-6;
    load(earlier, v);
    for (int part = 0; part < INPUTS; part++) {
        float *slopes =
            part == WEIGHTS ? (float *)(earlier + 1) : floats(r, part, r->gradients[part]);
        for (size_t i = 0; slopes && i < r->counts[part]; i++) {
            double kept = v[part][i];
            v[part][i] = kept + step;
            double above = weighted_results(r, v);
            v[part][i] = kept - step;
            slopes[i] = (float)((above - weighted_results(r, v)) / (2 * step));
            v[part][i] = kept;
        }
    }
    for (int part = 0; part < PARTS; part++) free(v[part]);
}

static void run_backward_weights(const void *arguments) {
    const rnn *r = arguments, *earlier = mock_memory(r->reserve, reserve_size(r));
    REQUIRE(earlier->values[X] == r->values[X] && earlier->values[H0] == r->values[H0]);
    REQUIRE(earlier->values[Y] == r->values[Y]);
    float *sums = floats(r, WEIGHTS, r->gradients[WEIGHTS]);
    for (size_t i = 0; i < r->counts[WEIGHTS]; i++) sums[i] += ((const float *)(earlier + 1))[i];
}

cudnnStatus_t cudnnSetDropoutDescriptor(cudnnDropoutDescriptor_t dropoutDesc, cudnnHandle_t handle,
                                        float dropout, void *states, size_t stateSizeInBytes,
                                        unsigned long long seed) {
    REQUIRE(dropoutDesc && handle && dropout == 0 && !states && !stateSizeInBytes && !seed);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetRNNWeightSpaceSize(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc,
                                         size_t *weightSpaceSize) {
    REQUIRE(handle);
    *weightSpaceSize = rnn_of(rnnDesc, NULL).counts[WEIGHTS] * sizeof(float);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetRNNTempSpaceSizes(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc,
                                        cudnnForwardMode_t fwdMode, cudnnRNNDataDescriptor_t xDesc,
                                        size_t *workSpaceSize, size_t *reserveSpaceSize) {
    REQUIRE(handle);
    rnn r = rnn_of(rnnDesc, xDesc);
    *workSpaceSize = WORKSPACE;
    *reserveSpaceSize = fwdMode == CUDNN_FWD_MODE_TRAINING ? reserve_size(&r) : 0;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetRNNWeightParams(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc,
                                      int32_t pseudoLayer, size_t weightSpaceSize,
                                      const void *weightSpace, int32_t linLayerID,
                                      cudnnTensorDescriptor_t mDesc, void **mAddr,
                                      cudnnTensorDescriptor_t bDesc, void **bAddr) {
    rnn r = rnn_of(rnnDesc, NULL);
    REQUIRE(handle && mDesc && bDesc && weightSpaceSize == weights_size(&r));
    REQUIRE(pseudoLayer < r.directions && linLayerID < 2 * r.gates);
    *bAddr = (float *)weightSpace + bias_at(&r, pseudoLayer, linLayerID);
    *mAddr = (float *)*bAddr + r.hidden;
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t start(cudnnHandle_t handle, void (*run)(const void *), const rnn *r,
                           cudnnRNNDataDescriptor_t y, cudnnTensorDescriptor_t h,
                           const size_t sizes[3]) {
    cudnnDataType_t type;
    cudnnRNNDataLayout_t layout;
    int steps, batch, width, lengths[64], rank, dims[3], strides[3];
    REQUIRE(!cudnnGetRNNDataDescriptor(y, &type, &layout, &steps, &batch, &width, PX_COUNT(lengths),
                                       lengths, &(double){0}));
    REQUIRE(steps == r->steps && batch == r->batch && width == r->directions * r->hidden);
    REQUIRE(!cudnnGetTensorNdDescriptor(h, 3, &type, &rank, dims, strides) && rank == 3);
    REQUIRE(dims[0] == r->directions && dims[1] == batch && dims[2] == r->hidden);
    REQUIRE(strides[0] == batch * r->hidden && strides[1] == r->hidden && strides[2] == 1);
    REQUIRE(sizes[0] == weights_size(r) && sizes[1] >= WORKSPACE);
    REQUIRE(sizes[2] >= (r->reserve ? reserve_size(r) : 0));
    REQUIRE(((uintptr_t)r->work | (uintptr_t)r->reserve) % 16 == 0);
    ENQUEUE(handle->stream, run, *r);
    mock_note(run == run_forward ? "rnn" : "rnn_grad");
    return CUDNN_STATUS_SUCCESS;
}

#define PLACE(list, ...) memcpy(list, (const void *[PARTS]){__VA_ARGS__}, sizeof(list))
#define SIZES ((size_t[]){weightSpaceSize, workSpaceSize, reserveSpaceSize})

cudnnStatus_t cudnnRNNForward(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc,
                              cudnnForwardMode_t fwdMode, const int32_t devSeqLengths[],
                              cudnnRNNDataDescriptor_t xDesc, const void *x,
                              cudnnRNNDataDescriptor_t yDesc, void *y,
                              cudnnTensorDescriptor_t hDesc, const void *hx, void *hy,
                              cudnnTensorDescriptor_t cDesc, const void *cx, void *cy,
                              size_t weightSpaceSize, const void *weightSpace, size_t workSpaceSize,
                              void *workSpace, size_t reserveSpaceSize, void *reserveSpace) {
    REQUIRE(!devSeqLengths && cDesc == hDesc && x && y);
    REQUIRE((fwdMode == CUDNN_FWD_MODE_TRAINING) == (reserveSpace != NULL));
    rnn r = rnn_of(rnnDesc, xDesc);
    PLACE(r.values, x, hx, cx, weightSpace, y, hy, cy);
    r.work = workSpace, r.reserve = reserveSpace;
    return start(handle, run_forward, &r, yDesc, hDesc, SIZES);
}

cudnnStatus_t cudnnRNNBackwardData_v8(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc,
                                      const int32_t devSeqLengths[], cudnnRNNDataDescriptor_t yDesc,
                                      const void *y, const void *dy, cudnnRNNDataDescriptor_t xDesc,
                                      void *dx, cudnnTensorDescriptor_t hDesc, const void *hx,
                                      const void *dhy, void *dhx, cudnnTensorDescriptor_t cDesc,
                                      const void *cx, const void *dcy, void *dcx,
                                      size_t weightSpaceSize, const void *weightSpace,
                                      size_t workSpaceSize, void *workSpace,
                                      size_t reserveSpaceSize, void *reserveSpace) {
    REQUIRE(!devSeqLengths && cDesc == hDesc && dx && dy);
    rnn r = rnn_of(rnnDesc, xDesc);
    PLACE(r.values, NULL, hx, cx, weightSpace, y);
    PLACE(r.gradients, dx, dhx, dcx, NULL, dy, dhy, dcy);
    r.work = workSpace, r.reserve = reserveSpace;
    return start(handle, run_backward_data, &r, yDesc, hDesc, SIZES);
}

cudnnStatus_t cudnnRNNBackwardWeights_v8(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc,
                                         cudnnWgradMode_t addGrad, const int32_t devSeqLengths[],
                                         cudnnRNNDataDescriptor_t xDesc, const void *x,
                                         cudnnTensorDescriptor_t hDesc, const void *hx,
                                         cudnnRNNDataDescriptor_t yDesc, const void *y,
                                         size_t weightSpaceSize, void *dweightSpace,
                                         size_t workSpaceSize, void *workSpace,
                                         size_t reserveSpaceSize, void *reserveSpace) {
    REQUIRE(!devSeqLengths && addGrad == CUDNN_WGRAD_MODE_ADD); /* cuDNN has no other */
    rnn r = rnn_of(rnnDesc, xDesc);
    PLACE(r.values, x, hx, [Y] = y);
    r.gradients[WEIGHTS] = dweightSpace;
    r.work = workSpace, r.reserve = reserveSpace;
    return start(handle, run_backward_weights, &r, yDesc, hDesc, SIZES);
}
