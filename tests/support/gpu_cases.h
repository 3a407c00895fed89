/* What GPUs are checked with besides the ops' own cases. It needs no test framework. */
#ifndef PX_TESTS_GPU_CASES_H
#define PX_TESTS_GPU_CASES_H

#include "tests/support/op_harness.h"

/* The limits that the manual states. */
bool is_known_refusal(px_status status, const px_error *err);
/* `inside` also rounds what lies between the parts of an op, which a program would keep in f32. */
bool exceeds_f16_inside(const px_op *op);

typedef struct extra_case {
    const char *op;
    px_op_case data;
} extra_case;

px_status check_extra_case(const extra_case *extra, const op_setting *setting, px_error *err);

#define VECTORS(size) PX_DATA(size), PX_DATA(size), PX_CONSTANT(size), PX_CONSTANT(size)
#define TRAINING PX_ATTRS(PX_INTS("training_mode", 1))
#define PADDED PX_INTS("pads", 1, 1, 1, 1)
#define HALVING PX_INTS("strides", 2, 2)

/* Sizes at which plans change: several groups and parts, packs, squares, and rounds of samples. */
extern const extra_case large_cases[];
extern const size_t large_case_count;

#endif
