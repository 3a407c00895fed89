/* The inside of a program. */
#ifndef PX_TRAIN_RUNTIME_PROGRAM_H
#define PX_TRAIN_RUNTIME_PROGRAM_H

#include "train/runtime/state.h"

typedef struct px_instruction {
    const px_node *node; /* whose tensors have their places */
    px_kernel kernel;
    double seconds;
    char *text; /* once someone has asked for it */
} px_instruction;

struct px_program {
    px_graph *graph; /* its own copy, as the passes left it */
    px_state *state;
    px_program_options options;
    px_instruction *steps;
    size_t step_count;
    px_tensor *tensors; /* by value; without a block if the program has no use for it */
    bool *unwritten;    /* by value: inputs that a step needs and that nobody has written */
    bool has_run;       /* to its end, the last time */
    bool has_ever_run;
    void *recording;
    void *arena;
    size_t arena_size;
};

/* Allocates the arena, and places the values and the kernels' scratch memory. */
px_status px_program_place(px_program *program, px_error *err);

static inline bool px_has_kernel(const px_instruction *step) {
    return !(step->node->call.op->flags & PX_OP_VIEW);
}

/* Puts the node's layer and op before the error. */
px_status px_fail_at_node(const px_node *node, px_status status, px_error *err);

#endif
