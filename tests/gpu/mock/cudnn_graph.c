/* cuDNN's graph API, for single convolutions. Most of its engines are unfit in some way. */
#include "tests/gpu/mock/cudnn.h"

/* In the order in which they are ranked. The last is the fallback. */
typedef enum engine {
    UNREPEATABLE,
    UNFINISHED,  /* its plan is refused */
    GREEDY,      /* for workspace */
    TENSOR_CORE, /* running is refused unless the channels come in fours */
    PLAIN,       /* not offered where the padding is wider than the input */
} engine;

enum { WORKSPACE = 1000 };

typedef struct attribute {
    cudnnBackendAttributeName_t name;
    int64_t count, values[5]; /* each widened to 64 bits; floats are as they came */
} attribute;

typedef struct node {
    cudnnBackendDescriptorType_t type;
    cudnnBackendDescriptor_t real; /* for the types that need no device */
    bool finalized;
    attribute attributes[8];
    const struct node *operation; /* these two from the heuristics on */
    engine engine;
} node;

static const attribute *attribute_of(const node *d, int name) {
    for (const attribute *a = d->attributes; a->count; a++)
        if ((int)a->name == name) return a;
    mock_fail("cudnnBackendFinalize", "all attributes");
}

#define VALUES(d, name) (attribute_of(d, CUDNN_ATTR_##name)->values)

static void *pointer_in(const int64_t *value) {
    void *pointer;
    memcpy(&pointer, value, sizeof pointer);
    return pointer;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t descriptorType,
                                           cudnnBackendDescriptor_t *descriptor) {
    if (mock_is_dry()) return REAL(cudnnBackendCreateDescriptor)(descriptorType, descriptor);
    node *d = *descriptor = mock_new(sizeof *d);
    d->type = descriptorType;
    switch (descriptorType) {
    case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:
    case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR:
    case CUDNN_BACKEND_ENGINECFG_DESCRIPTOR:
    case CUDNN_BACKEND_ENGINE_DESCRIPTOR:
    case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR: return CUDNN_STATUS_SUCCESS;
    default: return REAL(cudnnBackendCreateDescriptor)(descriptorType, &d->real);
    }
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
    if (mock_is_dry()) return REAL(cudnnBackendDestroyDescriptor)(descriptor);
    node *d = descriptor;
    if (d->real) REAL(cudnnBackendDestroyDescriptor)(d->real);
    d->finalized = false;
    mock_free(d);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t elementCount, const void *arrayOfElements) {
    if (mock_is_dry())
        return set_without_device(descriptor, attributeName, attributeType, elementCount,
                                  arrayOfElements);
    node *d = descriptor;
    attribute *a = d->attributes;
    while (a->count) a++;
    REQUIRE(!d->finalized && elementCount > 0 && elementCount <= 5 && a < d->attributes + 7);
    *a = (attribute){attributeName, elementCount, {0}};
    bool wide = attributeType == CUDNN_TYPE_INT64 || attributeType == CUDNN_TYPE_VOID_PTR ||
                attributeType == CUDNN_TYPE_HANDLE ||
                attributeType == CUDNN_TYPE_BACKEND_DESCRIPTOR;
    REQUIRE(wide || elementCount == 1);
    memcpy(a->values, arrayOfElements, wide ? (size_t)elementCount * 8 : 4);
    if (attributeType == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
        const node *part = pointer_in(a->values);
        REQUIRE(elementCount == 1 && part->finalized);
        d->operation = d->type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR ? part : part->operation;
        d->engine = part->engine;
        arrayOfElements = &part->real;
    }
    REQUIRE(!d->real || !REAL(cudnnBackendSetAttribute)(d->real, attributeName, attributeType,
                                                        elementCount, arrayOfElements));
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
    if (mock_is_dry()) return REAL(cudnnBackendFinalize)(descriptor);
    node *d = descriptor;
    REQUIRE(!d->real || !REAL(cudnnBackendFinalize)(d->real));
    if (d->type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
        REQUIRE(d->operation && *VALUES(d, OPERATIONGRAPH_HANDLE));
    if (d->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) {
        ENTER_UNCAPTURED();
        REQUIRE(d->operation && *VALUES(d, EXECUTION_PLAN_HANDLE));
        if (d->engine == UNFINISHED) return CUDNN_STATUS_NOT_SUPPORTED_SHAPE;
    }
    d->finalized = true;
    return CUDNN_STATUS_SUCCESS;
}

enum { X, W, Y };

typedef struct convolution {
    tensor tensors[3];
    slide slide;
    int written;
    bool tf32;
    void *workspace;
} convolution;

/* Without a pack it has no addresses. */
static convolution convolution_of(const node *operation, const node *pack) {
#define NAMES(pass, x, w, y)                                                                       \
    {                                                                                              \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_##x,                                             \
            CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_##w,                                         \
            CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_##y,                                         \
            CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_CONV_DESC,                                   \
            CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_ALPHA,                                       \
            CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_BETA                                         \
    }
    static const int all_names[][6] = {NAMES(BWD_DATA, DX, W, DY), NAMES(BWD_FILTER, X, DW, DY),
                                       NAMES(FORWARD, X, W, Y)};
    convolution c = {.slide = {.strides = {1}, .dilations = {1}}};
    c.written = operation->type == CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR ? Y
                : operation->type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR
                    ? X
                    : W;
    const int *names = all_names[c.written];
    REQUIRE(*attribute_of(operation, names[4])->values == 0x3f800000);
    REQUIRE(*attribute_of(operation, names[5])->values == 0);
    for (int i = X; i <= Y; i++) {
        const node *t = pointer_in(attribute_of(operation, names[i])->values);
        void *address = NULL;
        for (int k = 0; pack && k < 3; k++)
            if (VALUES(pack, VARIANT_PACK_UNIQUE_IDS)[k] == *VALUES(t, TENSOR_UNIQUE_ID))
                address = pointer_in(VALUES(pack, VARIANT_PACK_DATA_POINTERS) + k);
        REQUIRE(t->finalized && (intptr_t)address % *VALUES(t, TENSOR_BYTE_ALIGNMENT) == 0);
        const attribute *dims = attribute_of(t, CUDNN_ATTR_TENSOR_DIMENSIONS);
        c.tensors[i] = tensor_of(address, (cudnnDataType_t)*VALUES(t, TENSOR_DATA_TYPE),
                                 dims->count, dims->values, VALUES(t, TENSOR_STRIDES));
    }
    const node *geometry = pointer_in(attribute_of(operation, names[3])->values);
    REQUIRE(*VALUES(geometry, CONVOLUTION_CONV_MODE) == CUDNN_CROSS_CORRELATION);
    for (int64_t axes = *VALUES(geometry, CONVOLUTION_SPATIAL_DIMS), d = 0; d < axes; d++) {
        c.slide.pads[d + 3 - axes] = VALUES(geometry, CONVOLUTION_PRE_PADDINGS)[d];
        c.slide.strides[d + 3 - axes] = VALUES(geometry, CONVOLUTION_FILTER_STRIDES)[d];
        c.slide.dilations[d + 3 - axes] = VALUES(geometry, CONVOLUTION_DILATIONS)[d];
        REQUIRE(VALUES(geometry, CONVOLUTION_POST_PADDINGS)[d] == c.slide.pads[d + 3 - axes]);
    }
    memcpy(c.slide.sizes, c.tensors[W].dims + 2, sizeof c.slide.sizes);
    slide_check(&c.slide, &c.tensors[X], &c.tensors[Y]);
    REQUIRE(c.tensors[W].dims[0] == c.tensors[Y].dims[1]);
    REQUIRE(c.tensors[W].dtype == c.tensors[Y].dtype);
    return c;
}

static int64_t advise(const node *d, int64_t room, node *const *configurations) {
    convolution c = convolution_of(d->operation, NULL);
    bool fallback = *VALUES(d, ENGINEHEUR_MODE) == CUDNN_HEUR_MODE_FALLBACK;
    int64_t count = fallback ? c.slide.pads[2] <= c.tensors[X].dims[4] : PLAIN;
    for (int64_t i = 0; i < PX_MIN(room, count); i++) {
        REQUIRE(configurations[i]->type == CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
        configurations[i]->operation = d->operation;
        configurations[i]->engine = fallback ? PLAIN : (engine)i;
        configurations[i]->finalized = true;
    }
    return count;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t const descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t requestedElementCount, int64_t *elementCount,
                                       void *arrayOfElements) {
    if (mock_is_dry())
        return REAL(cudnnBackendGetAttribute)(descriptor, attributeName, attributeType,
                                              requestedElementCount, elementCount, arrayOfElements);
    const node *d = descriptor;
    REQUIRE(d->finalized);
    *elementCount = 1;
    if (attributeName == CUDNN_ATTR_ENGINEHEUR_RESULTS) {
        REQUIRE(attributeType == CUDNN_TYPE_BACKEND_DESCRIPTOR);
        *elementCount = advise(d, requestedElementCount, arrayOfElements);
    } else if (attributeName == CUDNN_ATTR_ENGINECFG_ENGINE) {
        node *inner = *(node **)arrayOfElements;
        REQUIRE(attributeType == CUDNN_TYPE_BACKEND_DESCRIPTOR && requestedElementCount == 1);
        REQUIRE(inner->type == CUDNN_BACKEND_ENGINE_DESCRIPTOR);
        inner->engine = d->engine;
        inner->finalized = true;
    } else if (attributeName == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE) {
        REQUIRE(attributeType == CUDNN_TYPE_NUMERICAL_NOTE && requestedElementCount >= 2);
        cudnnBackendNumericalNote_t *notes = arrayOfElements;
        notes[0] = CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP;
        if (d->engine == UNREPEATABLE)
            notes[(*elementCount)++] = CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC;
        if (d->engine == TENSOR_CORE) notes[(*elementCount)++] = CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
    } else {
        REQUIRE(attributeName == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE &&
                attributeType == CUDNN_TYPE_INT64);
        *(int64_t *)arrayOfElements = d->engine == GREEDY ? (int64_t)20 << 30 : WORKSPACE;
    }
    return CUDNN_STATUS_SUCCESS;
}

static double *widen(const tensor *t, bool written, bool tf32) {
    double *values = calloc((size_t)tensor_count(t, 0), sizeof *values);
    REQUIRE(values);
    for (size_t i = 0; !written && i < (size_t)tensor_count(t, 0); i++) {
        values[i] = px_load_real(t->dtype, t->data, i);
        if (tf32) values[i] = mock_tf32(values[i]);
    }
    return values;
}

static void run_convolution(const void *arguments) {
    const convolution *c = arguments;
    tensor t[3];
    double *values[3];
    memset(mock_memory(c->workspace, WORKSPACE), 0xff, WORKSPACE);
    for (int i = X; i <= Y; i++) {
        t[i] = tensor_open(c->tensors[i]);
        values[i] = widen(&t[i], i == c->written, c->tf32);
    }
    int64_t channels = t[W].dims[1], filters = t[W].dims[0], taps = tensor_count(&t[W], 2);
    int64_t group_filters = filters / (t[X].dims[1] / channels), pixels = tensor_count(&t[Y], 2);
    for (int64_t i = 0; i < t[Y].dims[0] * pixels * taps; i++) {
        int64_t n = i / taps / pixels, pixel = i / taps % pixels, tap = i % taps;
        int64_t source = slide_source(&c->slide, &t[X], &t[Y], pixel, tap);
        if (source < 0) continue;
        double *xs = values[X] + tensor_index(&t[X], n, 0, source);
        double *ws = values[W] + tensor_index(&t[W], 0, 0, tap);
        double *ys = values[Y] + tensor_index(&t[Y], n, 0, pixel);
        for (int64_t k = 0; k < filters; k++) {
            for (int64_t j = 0, first = k / group_filters * channels; j < channels; j++) {
                double *at[] = {xs + (first + j) * t[X].strides[1],
                                ws + k * t[W].strides[0] + j * t[W].strides[1],
                                ys + k * t[Y].strides[1]};
                *at[c->written] += *at[(c->written + 1) % 3] * *at[(c->written + 2) % 3];
            }
        }
    }
    const tensor *result = &t[c->written];
    for (size_t i = 0; i < (size_t)tensor_count(result, 0); i++)
        px_store_real(result->dtype, result->data, i, values[c->written][i]);
    for (int i = X; i <= Y; i++) free(values[i]);
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
                                  cudnnBackendDescriptor_t variantPack) {
    if (mock_is_dry()) return CUDNN_STATUS_SUCCESS;
    const node *plan = executionPlan, *pack = variantPack;
    REQUIRE(plan->finalized && pack->finalized && plan->engine != GREEDY);
    convolution c = convolution_of(plan->operation, pack);
    if (plan->engine == TENSOR_CORE && c.tensors[W].dims[1] % 4) return CUDNN_STATUS_NOT_SUPPORTED;
    c.tf32 = plan->engine == TENSOR_CORE && c.tensors[X].dtype == PX_F32;
    c.workspace = pointer_in(VALUES(pack, VARIANT_PACK_WORKSPACE));
    REQUIRE((uintptr_t)c.workspace % 128 == 0);
    ENQUEUE(handle->stream, run_convolution, c);
    mock_note(plan->engine == UNREPEATABLE ? "unrepeatable_conv" : c.tf32 ? "tf32_conv" : "conv");
    return CUDNN_STATUS_SUCCESS;
}
