/* Add(a, b), with broadcasting. */
#include "train/ops/broadcast.h"

static px_status infer(const px_call *call, px_error *err) {
    if (px_shape_broadcast(&call->in[0].shape, &call->in[1].shape, &call->out[0].shape))
        return PX_OK;
    return px_fail(err, PX_EMISMATCH, "the shapes do not broadcast");
}

static px_status reference(const px_call *call, px_error *err) {
    (void)err;
    const float *a = px_tensor_data(&call->in[0]), *b = px_tensor_data(&call->in[1]);
    float *y = px_tensor_data(call->out);
    px_broadcast in_a = px_broadcast_start(&call->in[0].shape, &call->out[0].shape);
    px_broadcast in_b = px_broadcast_start(&call->in[1].shape, &call->out[0].shape);
    for (size_t i = 0, count = px_tensor_count(call->out); i < count; i++)
        y[i] = a[px_broadcast_next(&in_a)] + b[px_broadcast_next(&in_b)];
    return PX_OK;
}

static void gradient(const px_backprop *pass) {
    for (size_t i = 0; i < 2; i++) {
        const px_shape *shape = &pass->call->in[i].shape;
        pass->d_in[i] = pass->d_out;
        if (pass->wanted[i] && !px_shape_equal(shape, &pass->call->out[0].shape))
            pass->d_in[i] =
                PX_OP(pass->graph, "SumTo", PX_ATTRS(px_shape_attr(shape)), pass->d_out);
    }
}

static const px_op_case cases[] = {
    {NULL, {PX_DATA(5, 4001), PX_DATA(5, 4001)}},
    {NULL, {PX_DATA(2, 1, 4), PX_DATA(3, 1)}},
    {NULL, {PX_DATA(0), PX_DATA(2, 3)}},
};

const px_op px_op_add = {
    .name = "Add",
    .inputs = "ff",
    .overwrites = PX_OVERWRITES(0, 0) | PX_OVERWRITES(0, 1),
    .infer = infer,
    .reference = reference,
    .gradient = gradient,
    PX_CASES(cases),
};
