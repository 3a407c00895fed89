/* What an op is: a constant descriptor that knows everything about it. */
#ifndef PX_TRAIN_GRAPH_OP_H
#define PX_TRAIN_GRAPH_OP_H

#include <pixmill/graph.h>

#include "lib/core/base.h"
#include "lib/core/shape.h"

/* Row-major, without gaps. A graph's tensors are plain; only a back end asks for other forms. */
typedef struct px_tensor {
    px_dtype dtype; /* 0 for an optional input that is absent */
    px_shape shape;
    void *block; /* from a back end's alloc(); NULL until a program places the tensor */
    size_t offset;
    bool channels_last; /* axis 1 is stored innermost; the shape is as ever */
    const void *known;  /* a constant's contents, in host memory, whatever the device */
} px_tensor;

static inline bool px_is_real(px_dtype dtype) {
    return dtype == PX_F32 || dtype == PX_F64 || dtype == PX_F16 || dtype == PX_BF16;
}

const char *px_dtype_name(px_dtype dtype);

/* 0 if we have no type with that number of ONNX's. */
static inline px_dtype px_dtype_numbered(int64_t number) {
    return number > 0 && number <= PX_BF16 && px_dtype_size((px_dtype)number) ? (px_dtype)number
                                                                              : 0;
}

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
    px_value d_out;         /* the gradient of the first result */
    const px_value *d_outs; /* of each result, with PX_OP_MANY_GRADIENTS; some may be absent */
    const bool *wanted;     /* for each input */
    px_value *d_in;         /* for the rule to set where wanted */
} px_backprop;

/* What a composite op works on. */
typedef struct px_expansion {
    px_graph *graph;
    const px_call *call; /* for the inputs' shapes, the attributes and the number of results */
    const px_value *in;
    px_value *out; /* for the rule to set; the first of several must be a new value */
} px_expansion;

typedef struct px_attr_spec {
    const char *name;
    px_attr_kind kind;
    bool list; /* of any length, and empty by default; otherwise one item */
    double initial, min, max;
    /* For text: the first is the default, and NULL ends them. Without any, all text is allowed. */
    const char *const *choices;
    bool onnx_requires; /* it has no default there */
    bool not_onnx;      /* ONNX's op of the same name lacks it */
    bool internal;      /* only the library may give it */
} px_attr_spec;

/* clang-format off */
#define PX_SPEC_RANGE_(label, type, first, least, most) .name = (label), .kind = (type), .initial = (first), .min = (least), .max = (most)
#define PX_SPEC_INT(name, initial, min, max) {PX_SPEC_RANGE_(name, PX_ATTR_INTS, initial, min, max)}
#define PX_SPEC_INTS(name, min, max) {PX_SPEC_RANGE_(name, PX_ATTR_INTS, 0, min, max), .list = true}
#define PX_SPEC_REAL(name, initial, min, max) {PX_SPEC_RANGE_(name, PX_ATTR_REALS, initial, min, max)}
#define PX_SPEC_REALS(name, min, max) {PX_SPEC_RANGE_(name, PX_ATTR_REALS, 0, min, max), .list = true}
#define PX_SPEC_ANY_TEXT(label) {.name = (label), .kind = PX_ATTR_TEXT}
#define PX_SPEC_TEXT(label, ...) {.name = (label), .kind = PX_ATTR_TEXT, .choices = (const char *const[]){__VA_ARGS__, NULL}}
#define PX_SPEC_REQUIRED_INT(name, initial, min, max) {PX_SPEC_RANGE_(name, PX_ATTR_INTS, initial, min, max), .onnx_requires = true}
#define PX_SPEC_OWN_FLAG(name) {PX_SPEC_RANGE_(name, PX_ATTR_INTS, 0, 0, 1), .not_onnx = true}
#define PX_SPECS(...) ((const px_attr_spec[]){__VA_ARGS__, {0}})
/* clang-format on */
#define PX_SPEC_FLAG(name) PX_SPEC_INT(name, 0, 0, 1)
/* Gradient ops take this, where taking a tensor for its shape would keep the tensor alive. */
#define PX_SPEC_SHAPE PX_SPEC_INTS("shape", 0, PX_MAX_ELEMENTS)

/* How the test harness fills an input. */
typedef enum px_case_fill {
    PX_CASE_NORMAL = 1, /* the first three are f32, and differentiated */
    PX_CASE_RANGE,      /* between `low` and `high` */
    PX_CASE_DISTINCT,   /* well apart from each other and from 0, for ops with kinks */
    PX_CASE_CONSTANT,   /* f32 between 0.5 and 1.5 */
    PX_CASE_INDEX,      /* i64: 0, 1 or 2 */
    PX_CASE_TYPED,      /* of `dtype`, between `low` and `high` */
    PX_CASE_GIVEN,      /* a constant of the graph, of `dtype`, with `values` */
    PX_CASE_ABSENT,
} px_case_fill;

typedef struct px_case_input {
    px_case_fill fill;
    int64_t dims[6]; /* up to the first 0 */
    px_dtype dtype;
    double low, high;
    const double *values;
} px_case_input;

typedef struct px_op_case {
    const px_attr *attrs;
    px_case_input in[8];
} px_op_case;

/* clang-format off */
#define PX_DATA(...) {.fill = PX_CASE_NORMAL, .dims = {__VA_ARGS__}}
#define PX_RANGE(from, to, ...) {.fill = PX_CASE_RANGE, .dims = {__VA_ARGS__}, .low = (from), .high = (to)}
#define PX_DISTINCT(...) {.fill = PX_CASE_DISTINCT, .dims = {__VA_ARGS__}}
#define PX_CONSTANT(...) {.fill = PX_CASE_CONSTANT, .dims = {__VA_ARGS__}}
#define PX_INDICES(...) {.fill = PX_CASE_INDEX, .dims = {__VA_ARGS__}}
#define PX_TYPED(type, from, to, ...) {.fill = PX_CASE_TYPED, .dims = {__VA_ARGS__}, .dtype = (type), .low = (from), .high = (to)}
#define PX_GIVEN(type, ...) {.fill = PX_CASE_GIVEN, .dims = {PX_LIST_(double, __VA_ARGS__)}, .dtype = (type), .values = (const double[]){__VA_ARGS__}}
#define PX_GIVEN_SCALAR(type, value) {.fill = PX_CASE_GIVEN, .dtype = (type), .values = (const double[]){value}}
#define PX_ABSENT {.fill = PX_CASE_ABSENT}
#define PX_THESE_CASES(...) .cases = (const px_op_case[]){__VA_ARGS__}, .case_count = PX_LIST_(px_op_case, __VA_ARGS__)
/* clang-format on */
#define PX_CASES(list) .cases = (list), .case_count = PX_COUNT(list)

enum {
    PX_OP_VIEW = 1 << 0,           /* the result is the first input's memory, so it has no kernel */
    PX_OP_PER_SAMPLE = 1 << 1,     /* may be run on parts of the first axis, and cannot fail */
    PX_OP_GRADIENT = 1 << 2,       /* made by gradient rules, and tested through their ops' cases */
    PX_OP_FLAT = 1 << 3,           /* no gradient passes through it, as with Floor */
    PX_OP_MANY_GRADIENTS = 1 << 4, /* its rule takes the gradient of every result */
    PX_OP_SHAPE_ONLY = 1 << 5, /* it reads its inputs' shapes alone, so its results are constants */
    PX_OP_UPDATES = 1 << 6,  /* results that overwrite stored tensors may be their next contents */
    PX_OP_INTERNAL = 1 << 7, /* made by the library alone, like all with PX_OP_GRADIENT */
    PX_OP_HOSTED = 1 << 8,   /* the graph's px_hosting runs it, even if nothing needs its results */
    PX_OP_NOT_ONNX = 1 << 9, /* ONNX has no op of this name and these inputs */
    PX_OP_CPU_ONLY = 1 << 10, /* it has just its reference kernel, so other devices refuse it */
};

/* The ops of a family reduce to one plan, so a back end needs one kernel for them all. */
typedef enum px_op_family {
    PX_FAMILY_MAP = 1, /* train/ops/elementwise/map.h */
    PX_FAMILY_COPY,    /* train/ops/index/copy.h */
    PX_FAMILY_LOOKUP,  /* train/ops/index/lookup.h */
    PX_FAMILY_REDUCE,  /* train/ops/reduce/reduction.h */
    PX_FAMILY_PRODUCT, /* train/ops/linear/product.h */
} px_op_family;

/* Result `out` may be written over input `in`, if their sizes are equal. */
#define PX_OVERWRITES(out, in) ((uint64_t)1 << (8 * (out) + (in)))

typedef struct px_op {
    const char *name;
    /* For the manual, unless it is internal: its inputs, as in "a, b, c", and one sentence. */
    const char *input_names, *summary;
    /* A letter for each input, and at the end '+' if the last may be repeated.
     *   f: f32    i: i64    x: i32 or i64    b: bool    *: any type
     *   r: any real type    n: any but bool    t: any. All inputs of these three have one type.
     *   k: a constant of any type, which shape rules and kernels read through `known` */
    const char *inputs;
    size_t optional_inputs; /* how many of the last may be absent */
    const px_attr_spec *attrs;
    unsigned flags;
    uint64_t overwrites;
    /* Optional: without it there is one result. */
    size_t (*count_results)(const px_call *call);
    /* Optional: appends other nodes in place of this one. An op that always does needs none of the
     * three functions below. If it sets no result, the node is appended after all. */
    px_status (*expand)(const px_expansion *parts, px_error *err);
    /* Checks the inputs' shapes and sets those of the results, which start as scalars of
     * the type of the r, n and t inputs, or else of f32. */
    px_status (*infer)(const px_call *call, px_error *err);
    /* The specification: plain loops on host memory. */
    px_status (*reference)(const px_call *call, px_error *err);
    /* Optional: appends the nodes that carry the first result's gradient to the inputs. */
    void (*gradient)(const px_backprop *pass);
    const px_op_case *cases;
    size_t case_count;
    px_op_family family; /* or 0 */
    const void *detail;  /* for the functions of a family of ops to tell them apart */
} px_op;

/* Ends with NULL. */
extern const px_op *const px_ops[];

/* NULL if there is none. */
const px_op *px_op_find(const char *name);
const px_op *px_custom_op_find(const char *name);
/* One that users may name, if they may give it these attributes. The error offers the nearest. */
px_status px_op_find_public(const char *name, const px_attr *attrs, const px_op **out,
                            px_error *err);

static inline bool px_op_is_internal(const px_op *op) {
    return op->flags & (PX_OP_GRADIENT | PX_OP_INTERNAL);
}

/* Whether it is imported and exported as it stands. */
static inline bool px_op_is_onnx(const px_op *op) {
    return !px_op_is_internal(op) && !(op->flags & PX_OP_NOT_ONNX);
}

/* As px_graph_op(), but it knows the internal ops too. So does PX_OP() within the library. */
px_value px_graph_append(px_graph *graph, const char *op, const px_attr *attrs,
                         const px_value *inputs, size_t input_count);
#undef PX_OP
#define PX_OP(graph, op, attrs, ...)                                                               \
    px_graph_append(graph, op, attrs, (const px_value[]){__VA_ARGS__},                             \
                    PX_LIST_(px_value, __VA_ARGS__))

/* The letter of `inputs` that applies to an input. */
static inline char px_input_letter(const px_op *op, size_t in) {
    size_t letters = strcspn(op->inputs, "+");
    return op->inputs[PX_MIN(in, letters - 1)];
}

static inline bool px_op_overwrites(const px_op *op, size_t out, size_t in) {
    return out < 8 && in < 8 && (op->overwrites & PX_OVERWRITES(out, in));
}

/* The op must declare the attribute. */
const px_attr *px_attr_of(const px_call *call, const char *name);
int64_t px_attr_int(const px_call *call, const char *name);
double px_attr_real(const px_call *call, const char *name);
bool px_attr_is(const px_call *call, const char *name, const char *text);
bool px_attr_is_default(const px_attr *attr, const px_attr_spec *spec);

static inline px_attr px_shape_attr(const px_shape *shape) {
    return (px_attr){"shape", PX_ATTR_INTS, (size_t)shape->rank, shape->dims};
}

/* Parts of shape rules. The graph adds the layer's name and all the inputs' shapes to errors. */
bool px_broadcasts_to(const px_shape *part, const px_shape *whole);
size_t px_two_results(const px_call *call);
size_t px_three_results(const px_call *call);
px_status px_infer_all_alike(const px_call *call, px_error *err);
px_status px_infer_from_attr(const px_call *call, px_error *err);
px_status px_expect_shape(const px_tensor *tensor, const px_shape *shape, const char *what,
                          px_error *err);
/* The attribute "axis", where negative values count from the end; it must come below `end`. */
px_status px_attr_axis(const px_call *call, int end, int *axis, px_error *err);

#endif
