/* SumTo(x): `scale` times the sums that undo a broadcast from `shape`. */
#include <float.h>

#include "train/ops/broadcast.h"

static px_status infer(const px_call *call, px_error *err) {
    PX_TRY(px_infer_from_attr(call, err));
    if (px_broadcasts_to(&call->out[0].shape, &call->in[0].shape)) return PX_OK;
    return px_fail(err, PX_EMISMATCH, "it is no broadcast of %s",
                   PX_SHAPE_TEXT(&call->out[0].shape));
}

static px_status reference(const px_call *call, px_error *err) {
    (void)err;
    const float *x = px_tensor_data(call->in);
    float *y = memset(px_tensor_data(call->out), 0, px_tensor_size(call->out));
    float scale = (float)px_attr_real(call, "scale");
    px_broadcast in_y = px_broadcast_start(&call->out[0].shape, &call->in[0].shape);
    for (size_t i = 0, count = px_tensor_count(call->in); i < count; i++)
        y[px_broadcast_next(&in_y)] += scale * x[i];
    return PX_OK;
}

const px_op px_op_sum_to = {
    .name = "SumTo",
    .inputs = "f",
    .attrs = PX_SPECS(PX_SPEC_SHAPE, PX_SPEC_REAL("scale", 1, -FLT_MAX, FLT_MAX)),
    .flags = PX_OP_GRADIENT,
    .infer = infer,
    .reference = reference,
};
