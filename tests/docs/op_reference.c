/* Prints docs/ops.md from the ops' descriptors. */
#include <math.h>
#include <stdio.h>

#include "tests/support/op_harness.h"

static const char introduction[] =
    "# Ops\n"
    "\n"
    "<!-- `make docs` writes this page from the ops' descriptors. -->\n"
    "\n"
    "These are the ops that `px_graph_op()` appends to a [graph](graph.md). An op that ONNX has\n"
    "too keeps its name, inputs, attributes and meaning in the newest opset, unless its line\n"
    "says otherwise. A program's steps may show other ops, which are the library's own and may\n"
    "change from one release to the next.\n"
    "\n"
    "- **Inputs.** `[x]` is optional, and `x...` is one or more. Inputs that are marked *real*\n"
    "  (f16, bf16, f32, f64), *number* (those, u8, i32, i64) or not at all must have one type;\n"
    "  *any* is free of that, and *index* is i32 or i64. A *constant* must be known when the\n"
    "  node is appended, since it decides a shape.\n"
    "- **Broadcasting.** Element-wise ops follow NumPy: a vector is added to each row of a\n"
    "  matrix, and a tensor of shape `[rows, 1]` to each column.\n"
    "- **Integers** are exact, and wrap around on overflow.\n"
    "- **Axes and indices** count from the end if they are negative. An index out of range\n"
    "  makes the run fail with `PX_EINVAL`.\n"
    "- **Types** in the attributes `to` and `dtype` are `px_dtype`s, whose numbers are ONNX's.\n"
    "  A `dtype` of 0 is the input's, or else f32.\n"
    "- **Random ops** take an input that ONNX lacks: `key`, two i64, a seed and a step. Their\n"
    "  numbers are a function of it and of the integer attribute `seed`, so give each node a\n"
    "  `seed` of its own.\n"
    "- **Gradients.** Equal maxima or minima share a gradient, as in PyTorch. None passes\n"
    "  through an op without \"yes\" in the last column. One that would have to pass through the\n"
    "  statistics of BatchNormalization, or the `weights` or log-probabilities of a loss that\n"
    "  takes class numbers, is refused by name.\n"
    "\n"
    "| For | Use |\n"
    "|---|---|\n"
    "| Row maxima | ReduceMax with the axes `[-1]` |\n"
    "| L1 and L2 norms | ReduceL1, ReduceL2 |\n"
    "| Batched GEMM | MatMul |\n"
    "| Rounding halves to even | Round |\n"
    "| mshadow's `mat_choose_row_element` | ChooseRowElement |\n"
    "| ND4J's scatter update | ScatterUpdate; the reduction `none` assigns |\n"
    "\n"
    "## All ops\n"
    "\n"
    "| Op | Inputs | Attributes, with the default first | Result | Gradient |\n"
    "|---|---|---|---|---|\n";

static const char *describe_letter(char letter) {
    static const char letters[] = "fixb*rnk";
    static const char *const kinds[] = {"f32", "i64",  "index",  "bool",
                                        "any", "real", "number", "constant"};
    const char *found = strchr(letters, letter);
    return found ? kinds[found - letters] : NULL;
}

/* False unless the op has a name for each input. */
static bool print_inputs(const px_op *op) {
    const char *names = op->input_names;
    size_t count = strcspn(op->inputs, "+");
    for (size_t i = 0; i < count; i++) {
        int length = (int)strcspn(names, ",");
        if (!length) return false;
        bool optional = i >= count - op->optional_inputs, repeats = op->inputs[i + 1] == '+';
        printf("%s`%s%.*s%s%s`", i ? ", " : "", optional ? "[" : "", length, names,
               repeats ? "..." : "", optional ? "]" : "");
        const char *kind = describe_letter(op->inputs[i]);
        if (kind) printf(" *%s*", kind);
        names += length;
        names += strspn(names, ", ");
    }
    return !*names;
}

static void print_attr(const px_attr_spec *spec) {
    printf("`%s`", spec->name);
    if (spec->list)
        printf(" (list)");
    else if (spec->kind == PX_ATTR_INTS)
        printf(" %.0f", spec->initial);
    else if (spec->kind == PX_ATTR_REALS)
        printf(spec->initial == floor(spec->initial) ? " %.1f" : " %g", spec->initial);
    else if (!spec->choices)
        printf(" (text)");
    for (size_t i = 0; spec->choices && spec->choices[i]; i++)
        printf("%s%s", i ? " / " : " ", spec->choices[i]);
}

static bool print_op(const px_op *op) {
    printf("| %s | ", op->name);
    if (!op->input_names || !op->summary || strchr(op->summary, '|') || !print_inputs(op))
        return false;
    printf(" | ");
    for (const px_attr_spec *spec = op->attrs; spec && spec->name; spec++) {
        if (spec->internal) continue;
        if (spec != op->attrs) printf(", ");
        print_attr(spec);
    }
    printf(" | %s%s | %s |\n", op->summary, op->flags & PX_OP_CPU_ONLY ? " On the CPU only." : "",
           op_has_gradient(op) ? "yes" : "");
    return true;
}

/* The public op whose name comes next in the alphabet. */
static const px_op *find_next(const char *name) {
    const px_op *next = NULL;
    for (const px_op *const *op = px_ops; *op; op++)
        if (!px_op_is_internal(*op) && strcmp((*op)->name, name) > 0 &&
            (!next || strcmp((*op)->name, next->name) < 0))
            next = *op;
    return next;
}

int main(void) {
    fputs(introduction, stdout);
    for (const px_op *op = find_next(""); op; op = find_next(op->name)) {
        if (print_op(op)) continue;
        fprintf(stderr, "%s needs a name for each input, and a summary without a bar\n", op->name);
        return 1;
    }
    return fflush(stdout) != 0;
}
