/* Which of our ops and attributes are ONNX's too. */
#ifndef PX_TRAIN_ONNX_STANDARD_H
#define PX_TRAIN_ONNX_STANDARD_H

#include "lib/core/base.h"

enum { PX_ONNX_EXPORT_OPSET = 20, PX_ONNX_EXPORT_IR_VERSION = 9 };

/* As of the opset that we export. Lists are of words, with spaces between. */
typedef struct px_onnx_op {
    const char *name;
    const char *attrs;
    const char *required; /* those of them that have no default */
    size_t outputs;       /* at most; 0 for any number */
} px_onnx_op;

/* Ends with a NULL name. */
extern const px_onnx_op px_onnx_ops[];

/* NULL if there is none. */
const px_onnx_op *px_onnx_op_find(const char *name);
/* `list` may be NULL. */
bool px_onnx_lists(const char *list, const char *word);

#endif
