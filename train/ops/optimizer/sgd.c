/* SGD(parameter, gradient, velocity, rate, momentum) gives the next parameter and velocity. */
#include <float.h>

#include "train/graph/op.h"

static px_status infer(const px_call *call, px_error *err) {
    const px_shape *shape = &call->in[0].shape, scalar = {0};
    call->out[0].shape = call->out[1].shape = *shape;
    PX_TRY(px_expect_shape(&call->in[1], shape, "the gradient", err));
    PX_TRY(px_expect_shape(&call->in[2], shape, "the velocity", err));
    PX_TRY(px_expect_shape(&call->in[3], &scalar, "the learning rate", err));
    return px_expect_shape(&call->in[4], &scalar, "the momentum", err);
}

static px_status reference(const px_call *call, px_error *err) {
    (void)err;
    const float *parameter = px_tensor_data(&call->in[0]), *slope = px_tensor_data(&call->in[1]);
    const float *velocity = px_tensor_data(&call->in[2]);
    float rate = *(float *)px_tensor_data(&call->in[3]);
    float momentum = *(float *)px_tensor_data(&call->in[4]);
    float *next = px_tensor_data(&call->out[0]), *next_velocity = px_tensor_data(&call->out[1]);
    float decay = (float)px_attr_real(call, "weight_decay");
    bool nesterov = px_attr_int(call, "nesterov");
    for (size_t i = 0, count = px_tensor_count(call->in); i < count; i++) {
        float pull = slope[i] + decay * parameter[i];
        float speed = momentum * velocity[i] + pull;
        next[i] = parameter[i] - rate * (nesterov ? pull + momentum * speed : speed);
        next_velocity[i] = speed;
    }
    return PX_OK;
}

#define INPUTS(size)                                                                               \
    PX_CONSTANT(size), PX_CONSTANT(size), PX_CONSTANT(size), PX_CONSTANT(0), PX_CONSTANT(0)

static const px_op_case cases[] = {
    {NULL, {INPUTS(13)}},
    {PX_ATTRS(PX_REAL("weight_decay", 0.1), PX_INTS("nesterov", 1)), {INPUTS(40003)}},
};

const px_op px_op_sgd = {
    .name = "SGD",
    .inputs = "fffff",
    .attrs = PX_SPECS(PX_SPEC_REAL("weight_decay", 0, 0, FLT_MAX), PX_SPEC_FLAG("nesterov")),
    .flags = PX_OP_UPDATES,
    .overwrites = PX_OVERWRITES(0, 0) | PX_OVERWRITES(1, 2),
    .count_results = px_two_results,
    .infer = infer,
    .reference = reference,
    PX_CASES(cases),
};
