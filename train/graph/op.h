/* What an op is: a constant descriptor that knows everything about it. */
#ifndef PX_TRAIN_GRAPH_OP_H
#define PX_TRAIN_GRAPH_OP_H

#include <pixmill/graph.h>

#include "lib/core/base.h"
#include "lib/core/shape.h"

/* Row-major, without gaps. */
typedef struct px_tensor {
    px_dtype dtype; /* 0 for an optional input that is absent */
    px_shape shape;
    void *block; /* from a back end's alloc(); NULL until a program places the tensor */
    size_t offset;
} px_tensor;

static inline size_t px_tensor_count(const px_tensor *tensor) {
    return px_shape_count(&tensor->shape);
}

static inline size_t px_tensor_size(const px_tensor *tensor) {
    return px_tensor_count(tensor) * px_dtype_size(tensor->dtype);
}

/* Only where blocks are host memory. */
static inline void *px_tensor_data(const px_tensor *tensor) {
    return (char *)tensor->block + tensor->offset;
}

/* The same, but NULL for an input that is absent. */
static inline void *px_optional_data(const px_tensor *tensor) {
    return tensor->dtype ? px_tensor_data(tensor) : NULL;
}

/* A node as shape rules and kernels see it. */
typedef struct px_call {
    const struct px_op *op;
    const px_attr *attrs; /* all of the op's, with defaults filled in */
    px_tensor *in, *out;
    size_t in_count, out_count; /* absent inputs are counted */
} px_call;

/* What a gradient rule works on. */
typedef struct px_backprop {
    px_graph *graph;
    const px_call *call; /* for shapes and attributes */
    const px_value *in, *out;
    px_value d_out;     /* the gradient of the first result */
    const bool *wanted; /* for each input */
    px_value *d_in;     /* for the rule to set where wanted */
} px_backprop;

typedef struct px_attr_spec {
    const char *name;
    px_attr_kind kind;
    bool list; /* of any length, and empty by default; otherwise one item */
    double initial, min, max;
    const char *const *choices; /* for text; the first is the default, and NULL ends them */
} px_attr_spec;

/* clang-format off */
#define PX_SPEC_INT(name, initial, min, max) {name, PX_ATTR_INTS, false, initial, min, max, NULL}
#define PX_SPEC_INTS(name, min, max) {name, PX_ATTR_INTS, true, 0, min, max, NULL}
#define PX_SPEC_REAL(name, initial, min, max) {name, PX_ATTR_REALS, false, initial, min, max, NULL}
#define PX_SPEC_TEXT(name, ...) {name, PX_ATTR_TEXT, false, 0, 0, 0, (const char *const[]){__VA_ARGS__, NULL}}
#define PX_SPECS(...) ((const px_attr_spec[]){__VA_ARGS__, {0}})
/* clang-format on */
#define PX_SPEC_FLAG(name) PX_SPEC_INT(name, 0, 0, 1)
/* Gradient ops take this, where taking a tensor for its shape would keep the tensor alive. */
#define PX_SPEC_SHAPE PX_SPEC_INTS("shape", 0, PX_MAX_ELEMENTS)

/* How the test harness fills an input. */
typedef enum px_case_fill {
    PX_CASE_NORMAL = 1, /* these two are differentiated */
    PX_CASE_DISTINCT,   /* well apart from each other and from 0, for ops with kinks */
    PX_CASE_CONSTANT,   /* between 0.5 and 1.5 */
    PX_CASE_INDEX,      /* i64: 0, 1 or 2 */
} px_case_fill;

typedef struct px_op_case {
    const px_attr *attrs;
    struct {
        px_case_fill fill;
        int64_t dims[6]; /* up to the first 0 */
    } in[5];
} px_op_case;

/* clang-format off */
#define PX_DATA(...) {PX_CASE_NORMAL, {__VA_ARGS__}}
#define PX_DISTINCT(...) {PX_CASE_DISTINCT, {__VA_ARGS__}}
#define PX_CONSTANT(...) {PX_CASE_CONSTANT, {__VA_ARGS__}}
#define PX_INDICES(...) {PX_CASE_INDEX, {__VA_ARGS__}}
/* clang-format on */
#define PX_CASES(list) .cases = (list), .case_count = PX_COUNT(list)

enum {
    PX_OP_VIEW = 1 << 0,       /* the result is the first input's memory, so it has no kernel */
    PX_OP_PER_SAMPLE = 1 << 1, /* may be run on parts of the first axis, and cannot fail */
    PX_OP_GRADIENT = 1 << 2,   /* made by gradient rules, and tested through their ops' cases */
};

/* Result `out` may be written over input `in`, if their sizes are equal. */
#define PX_OVERWRITES(out, in) ((uint64_t)1 << (8 * (out) + (in)))

typedef struct px_op {
    const char *name;
    /* A letter for each input: 'f' for f32, 'i' for i64, '*' for any type. */
    const char *inputs;
    size_t optional_inputs; /* how many of the last may be absent */
    const px_attr_spec *attrs;
    unsigned flags;
    uint64_t overwrites;
    /* Optional: without it there is one result. */
    size_t (*count_results)(const px_call *call);
    /* Checks the inputs' shapes and sets those of the results, which start as f32 scalars. */
    px_status (*infer)(const px_call *call, px_error *err);
    /* The specification: plain loops on host memory. */
    px_status (*reference)(const px_call *call, px_error *err);
    /* Optional: appends the nodes that carry the first result's gradient to the inputs. */
    void (*gradient)(const px_backprop *pass);
    const px_op_case *cases;
    size_t case_count;
} px_op;

/* Ends with NULL. */
extern const px_op *const px_ops[];

static inline bool px_op_overwrites(const px_op *op, size_t out, size_t in) {
    return out < 8 && in < 8 && (op->overwrites & PX_OVERWRITES(out, in));
}

/* The op must declare the attribute. */
const px_attr *px_attr_of(const px_call *call, const char *name);
int64_t px_attr_int(const px_call *call, const char *name);
double px_attr_real(const px_call *call, const char *name);
bool px_attr_is(const px_call *call, const char *name, const char *text);

static inline px_attr px_shape_attr(const px_shape *shape) {
    return (px_attr){"shape", PX_ATTR_INTS, (size_t)shape->rank, shape->dims};
}

/* Parts of shape rules. The graph adds the layer's name and all the inputs' shapes to errors. */
size_t px_two_results(const px_call *call);
px_status px_infer_all_alike(const px_call *call, px_error *err);
px_status px_infer_from_attr(const px_call *call, px_error *err);
px_status px_expect_shape(const px_tensor *tensor, const px_shape *shape, const char *what,
                          px_error *err);
/* The attribute "axis", where negative values count from the end; it must come below `end`. */
px_status px_attr_axis(const px_call *call, int end, int *axis, px_error *err);

#endif
