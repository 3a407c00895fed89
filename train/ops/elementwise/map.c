#include "train/ops/elementwise/map.h"

#include <math.h>

#include "train/graph/element.h"

typedef double real;
typedef int64_t integer;
typedef uint64_t natural;

/* clang-format off */
static PX_WHOLE_POWER

#define EVALUATE(name, type, formula)                                                              \
    static type name(const type operands[PX_TRACKS], double p, double q) {                         \
        type a = operands[0], b = operands[1], c = operands[2], d = operands[3];                   \
        (void)a, (void)b, (void)c, (void)d, (void)p, (void)q;                                      \
        return (formula);                                                                          \
    }
#define PX_FORMULA(id, of_reals, of_integers, ...)                                                 \
    EVALUATE(id##_real, real, of_reals) EVALUATE(id##_integer, integer, of_integers)
#include "train/ops/elementwise/formulas.def"

const px_formula px_formulas[PX_FORMULA_COUNT] = {
#define PX_FORMULA(id, of_reals, of_integers, ...)                                                 \
    {PX_FORMULA_##id, PX_TEXT_OF(of_reals), PX_TEXT_OF(of_integers), id##_real, id##_integer},
#include "train/ops/elementwise/formulas.def"
};
/* clang-format on */

static double parameter(const px_call *call, size_t index) {
    const px_attr *attr = &call->attrs[index];
    if (!call->attrs[0].name || !attr->name) return 0;
    if (attr->kind == PX_ATTR_REALS) return *(const double *)attr->data;
    if (attr->kind == PX_ATTR_INTS) return (double)*(const int64_t *)attr->data;
    int choice = 0;
    while (strcmp(call->op->attrs[index].choices[choice], attr->data) != 0) choice++;
    return choice;
}

px_map px_map_of(const px_call *call) {
    px_map map = {call->op->detail, false, parameter(call, 0), parameter(call, 1), PX_NEW_WALK};
    const px_shape *shape = &call->out[0].shape;
    for (size_t i = 0; i < call->in_count; i++) map.real |= px_is_real(call->in[i].dtype);
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t steps[PX_TRACKS] = {0};
        for (size_t i = 0; i < call->in_count; i++)
            steps[i] = px_broadcast_stride(&call->in[i].shape, shape->rank, axis);
        px_walk_nest(&map.walk, shape->dims[axis], steps);
    }
    return map;
}

px_status px_infer_map(const px_call *call, px_error *err) {
    for (size_t i = 0; i < call->in_count; i++)
        if (!px_shape_broadcast(&call->out[0].shape, &call->in[i].shape, &call->out[0].shape))
            return px_fail(err, PX_EMISMATCH, "the shapes do not broadcast");
    return PX_OK;
}

px_status px_run_map(const px_call *call, px_error *err) {
    (void)err;
    px_map map = px_map_of(call);
    double reals[PX_TRACKS] = {0};
    int64_t integers[PX_TRACKS] = {0};
    for (size_t index = 0; index < map.walk.count; index++) {
        for (int i = 0; i < (int)call->in_count; i++) {
            size_t at = px_walk_at(&map.walk, i, index);
            if (map.real)
                reals[i] = px_get(&call->in[i], at);
            else
                integers[i] = px_get_integer(&call->in[i], at);
        }
        if (map.real)
            px_set(call->out, index, map.formula->real(reals, map.p, map.q));
        else
            px_set_integer(call->out, index, map.formula->integer(integers, map.p, map.q));
    }
    return PX_OK;
}
