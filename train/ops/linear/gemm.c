/* Gemm(a, b, c?): alpha a b + beta c, where a and b may be transposed and c is broadcast. */
#include <float.h>

#include "train/ops/broadcast.h"

static px_status infer(const px_call *call, px_error *err) {
    const px_shape *a = &call->in[0].shape, *b = &call->in[1].shape;
    if (a->rank != 2 || b->rank != 2) return px_fail(err, PX_EMISMATCH, "it takes two matrices");
    int64_t turn_a = px_attr_int(call, "transA"), turn_b = px_attr_int(call, "transB");
    if (a->dims[!turn_a] != b->dims[turn_b])
        return px_fail(err, PX_EMISMATCH, "the inner extents differ");
    call->out[0].shape = (px_shape){2, {a->dims[turn_a], b->dims[!turn_b]}};
    if (px_broadcasts_to(&call->in[2].shape, &call->out[0].shape)) return PX_OK;
    return px_fail(err, PX_EMISMATCH, "the bias does not broadcast to %s",
                   PX_SHAPE_TEXT(&call->out[0].shape));
}

static px_status reference(const px_call *call, px_error *err) {
    (void)err;
    const float *a = px_tensor_data(&call->in[0]), *b = px_tensor_data(&call->in[1]);
    const float *c = px_optional_data(&call->in[2]);
    float *y = px_tensor_data(call->out);
    bool turn_a = px_attr_int(call, "transA"), turn_b = px_attr_int(call, "transB");
    double alpha = px_attr_real(call, "alpha"), beta = px_attr_real(call, "beta");
    int64_t rows = call->out[0].shape.dims[0], columns = call->out[0].shape.dims[1];
    int64_t depth = call->in[0].shape.dims[!turn_a];
    px_broadcast in_c = px_broadcast_start(&call->in[2].shape, &call->out[0].shape);
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = 0; j < columns; j++) {
            double sum = 0;
            for (int64_t k = 0; k < depth; k++)
                sum += (double)a[turn_a ? k * rows + i : i * depth + k] *
                       b[turn_b ? j * depth + k : k * columns + j];
            *y++ = (float)(alpha * sum + (c ? beta * c[px_broadcast_next(&in_c)] : 0));
        }
    }
    return PX_OK;
}

static px_value multiply(const px_backprop *pass, px_value a, bool turn_a, px_value b,
                         bool turn_b) {
    const px_attr *attrs = PX_ATTRS(PX_INTS("transA", turn_a), PX_INTS("transB", turn_b),
                                    *px_attr_of(pass->call, "alpha"));
    return PX_OP(pass->graph, "Gemm", attrs, a, b);
}

static void gradient(const px_backprop *pass) {
    const px_call *call = pass->call;
    bool turn_a = px_attr_int(call, "transA"), turn_b = px_attr_int(call, "transB");
    px_value a = pass->in[0], b = pass->in[1], dy = pass->d_out;
    if (pass->wanted[0])
        pass->d_in[0] =
            turn_a ? multiply(pass, b, turn_b, dy, true) : multiply(pass, dy, false, b, !turn_b);
    if (pass->wanted[1])
        pass->d_in[1] =
            turn_b ? multiply(pass, dy, true, a, turn_a) : multiply(pass, a, !turn_a, dy, false);
    const px_attr *attrs =
        PX_ATTRS(px_shape_attr(&call->in[2].shape), PX_REAL("scale", px_attr_real(call, "beta")));
    if (pass->wanted[2]) pass->d_in[2] = PX_OP(pass->graph, "SumTo", attrs, dy);
}

static const px_op_case cases[] = {
    {NULL, {PX_DATA(3, 5), PX_DATA(5, 4)}},
    {PX_ATTRS(PX_INTS("transB", 1)), {PX_DATA(70, 150), PX_DATA(45, 150), PX_DATA(45)}},
    {PX_ATTRS(PX_INTS("transA", 1), PX_REAL("alpha", 0.5), PX_REAL("beta", -2)),
     {PX_DATA(90, 37), PX_DATA(90, 131), PX_DATA(37, 1)}},
    {PX_ATTRS(PX_INTS("transA", 1), PX_INTS("transB", 1)),
     {PX_DATA(5, 3), PX_DATA(4, 5), PX_DATA(3, 4)}},
};

const px_op px_op_gemm = {
    .name = "Gemm",
    .inputs = "fff",
    .optional_inputs = 1,
    .attrs = PX_SPECS(PX_SPEC_FLAG("transA"), PX_SPEC_FLAG("transB"),
                      PX_SPEC_REAL("alpha", 1, -FLT_MAX, FLT_MAX),
                      PX_SPEC_REAL("beta", 1, -FLT_MAX, FLT_MAX)),
    .infer = infer,
    .reference = reference,
    .gradient = gradient,
    PX_CASES(cases),
};
