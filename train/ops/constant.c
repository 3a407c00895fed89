/* Constant(): an f32 scalar. */
#include <float.h>

#include "train/graph/op.h"

static px_status infer(const px_call *call, px_error *err) {
    (void)err;
    call->out[0].shape.rank = 0;
    return PX_OK;
}

static px_status reference(const px_call *call, px_error *err) {
    (void)err;
    *(float *)px_tensor_data(call->out) = (float)px_attr_real(call, "value_float");
    return PX_OK;
}

static const px_op_case cases[] = {{.attrs = PX_ATTRS(PX_REAL("value_float", 2.5))}};

const px_op px_op_constant = {
    .name = "Constant",
    .inputs = "",
    .attrs = PX_SPECS(PX_SPEC_REAL("value_float", 0, -FLT_MAX, FLT_MAX)),
    .infer = infer,
    .reference = reference,
    PX_CASES(cases),
};
