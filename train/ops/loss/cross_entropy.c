/* SoftmaxCrossEntropyLoss(scores, labels) gives the loss and the log-probabilities.
 * SoftmaxCrossEntropyLossGrad(log-probabilities, labels, dloss) gives dscores. */
#include <inttypes.h>

#include "train/ops/axis.h"

#define REDUCTION_SPEC PX_SPEC_TEXT("reduction", "mean", "sum", "none")

static px_status find_loss_shape(const px_call *call, px_shape *out, px_error *err) {
    const px_shape *scores = &call->in[0].shape;
    if (scores->rank < 2 || px_shape_count(scores) == 0)
        return px_fail(err, PX_EMISMATCH, "the scores must be batch x classes x any more axes");
    px_shape labels = {scores->rank - 1, {scores->dims[0]}};
    for (int i = 1; i < labels.rank; i++) labels.dims[i] = scores->dims[i + 1];
    *out = px_attr_is(call, "reduction", "none") ? labels : (px_shape){0};
    return px_expect_shape(&call->in[1], &labels, "the labels", err);
}

static px_status infer(const px_call *call, px_error *err) {
    call->out[1].shape = call->in[0].shape;
    return find_loss_shape(call, &call->out[0].shape, err);
}

static double divisor(const px_call *call) {
    return px_attr_is(call, "reduction", "mean") ? (double)px_tensor_count(&call->in[1]) : 1;
}

static px_status reference(const px_call *call, px_error *err) {
    const float *scores = px_tensor_data(&call->in[0]);
    const int64_t *labels = px_tensor_data(&call->in[1]);
    float *loss = px_tensor_data(&call->out[0]), *log_p = px_tensor_data(&call->out[1]);
    bool reduced = !px_attr_is(call, "reduction", "none");
    px_axis axis = px_axis_of(call->in, 1);
    double total = 0;
    for (size_t line = 0; line < axis.outer * axis.inner; line++) {
        if ((uint64_t)labels[line] >= axis.extent)
            return px_fail(err, PX_EINVAL, "the label %" PRId64 " is not one of %zu classes",
                           labels[line], axis.extent);
        double log_total = px_axis_log_sum_exp(axis, scores, line);
        for (size_t i = 0, at = px_axis_index(axis, line, 0); i < axis.extent;
             i++, at += axis.inner)
            log_p[at] = (float)(scores[at] - log_total);
        float own = -log_p[px_axis_index(axis, line, (size_t)labels[line])];
        total += own;
        if (!reduced) loss[line] = own;
    }
    if (reduced) *loss = (float)(total / divisor(call));
    return PX_OK;
}

static void gradient(const px_backprop *pass) {
    pass->d_in[0] = PX_OP(pass->graph, "SoftmaxCrossEntropyLossGrad", pass->call->attrs,
                          pass->out[1], pass->in[1], pass->d_out);
}

static const px_op_case cases[] = {
    {NULL, {PX_DATA(5, 4), PX_INDICES(5)}},
    {PX_ATTRS(PX_TEXT("reduction", "sum")), {PX_DATA(1, 3), PX_INDICES(1)}},
    {PX_ATTRS(PX_TEXT("reduction", "none")), {PX_DATA(2, 3, 4), PX_INDICES(2, 4)}},
};

const px_op px_op_cross_entropy = {
    .name = "SoftmaxCrossEntropyLoss",
    .inputs = "fi",
    .attrs = PX_SPECS(REDUCTION_SPEC),
    .count_results = px_two_results,
    .infer = infer,
    .reference = reference,
    .gradient = gradient,
    PX_CASES(cases),
};

static px_status infer_grad(const px_call *call, px_error *err) {
    px_shape loss;
    PX_TRY(find_loss_shape(call, &loss, err));
    call->out[0].shape = call->in[0].shape;
    return px_expect_shape(&call->in[2], &loss, "the gradient", err);
}

static px_status reference_grad(const px_call *call, px_error *err) {
    (void)err;
    const float *log_p = px_tensor_data(&call->in[0]), *d_loss = px_tensor_data(&call->in[2]);
    const int64_t *labels = px_tensor_data(&call->in[1]);
    float *d_scores = px_tensor_data(call->out);
    bool reduced = !px_attr_is(call, "reduction", "none");
    px_axis axis = px_axis_of(call->in, 1);
    for (size_t line = 0; line < axis.outer * axis.inner; line++) {
        double scale = d_loss[reduced ? 0 : line] / divisor(call);
        for (size_t i = 0, at = px_axis_index(axis, line, 0); i < axis.extent;
             i++, at += axis.inner)
            d_scores[at] = (float)(scale * (exp((double)log_p[at]) - ((int64_t)i == labels[line])));
    }
    return PX_OK;
}

const px_op px_op_cross_entropy_grad = {
    .name = "SoftmaxCrossEntropyLossGrad",
    .inputs = "fif",
    .attrs = PX_SPECS(REDUCTION_SPEC),
    .flags = PX_OP_GRADIENT,
    .overwrites = PX_OVERWRITES(0, 0),
    .infer = infer_grad,
    .reference = reference_grad,
};
