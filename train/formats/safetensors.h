/* A model's parameters and buffers in the safetensors format: the length of a JSON header as 64
 * bits, the header, then the tensors' bytes. */
#ifndef PX_TRAIN_FORMATS_SAFETENSORS_H
#define PX_TRAIN_FORMATS_SAFETENSORS_H

#include <pixmill/graph.h>

#include "lib/core/buffer.h"

/* Replaces the contents of `out`. PX_ENUMERIC if a value is not finite. */
px_status px_safetensors_encode(const px_state *state, px_buffer *out, px_error *err);
/* The file must have exactly the state's parameters and buffers, in their shapes. */
px_status px_safetensors_decode(px_bytes file, px_state *state, px_error *err);

#endif
