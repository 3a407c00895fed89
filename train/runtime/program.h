/* The inside of a program, and the passes that compile it. */
#ifndef PX_TRAIN_RUNTIME_PROGRAM_H
#define PX_TRAIN_RUNTIME_PROGRAM_H

#include "train/runtime/state.h"

typedef struct px_instruction {
    const px_node *node;
    px_call call; /* the node's, with tensors of its own that have their places */
    px_kernel kernel;
} px_instruction;

struct px_program {
    const px_graph *graph;
    px_state *state;
    px_instruction *steps;
    size_t step_count;
    px_tensor *tensors; /* by value; without a block if the program has no use for it */
    size_t value_count; /* the graph may have grown since */
    bool *unwritten;    /* by value: inputs that a step needs and that nobody has written */
    bool *readable;     /* by value */
    bool has_run;
    void *arena;
    size_t arena_size;
};

/* Sets the steps' nodes: those that outputs and updates need, in the order of running. */
px_status px_program_order(px_program *program, px_error *err);
/* Allocates the arena, and places the values and the kernels' scratch memory. */
px_status px_program_place(px_program *program, px_error *err);

#endif
