#include "train/graph/op.h"

#define OPS(X)                                                                                     \
    X(add)                                                                                         \
    X(average_pool)                                                                                \
    X(average_pool_grad)                                                                           \
    X(batch_norm)                                                                                  \
    X(batch_norm_grad)                                                                             \
    X(constant)                                                                                    \
    X(conv)                                                                                        \
    X(conv_grad_input)                                                                             \
    X(conv_grad_weights)                                                                           \
    X(cross_entropy)                                                                               \
    X(cross_entropy_grad)                                                                          \
    X(dropout)                                                                                     \
    X(flatten)                                                                                     \
    X(gemm)                                                                                        \
    X(global_average_pool)                                                                         \
    X(global_average_pool_grad)                                                                    \
    X(max_pool)                                                                                    \
    X(max_pool_grad)                                                                               \
    X(relu)                                                                                        \
    X(relu_grad)                                                                                   \
    X(reshape_to)                                                                                  \
    X(sgd)                                                                                         \
    X(softmax)                                                                                     \
    X(softmax_grad)                                                                                \
    X(sum_to)

#define DECLARE(name) extern const px_op px_op_##name;
#define ADDRESS(name) &px_op_##name,

OPS(DECLARE)
const px_op *const px_ops[] = {OPS(ADDRESS) NULL};
