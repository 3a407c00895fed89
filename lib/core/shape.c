#include "lib/core/shape.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/core/base.h"

px_status px_shape_make(size_t rank, const int64_t *dims, px_shape *out, px_error *err) {
    if (rank > PX_MAX_RANK)
        return px_fail(err, PX_ELIMIT, "a tensor may have %d axes at most", PX_MAX_RANK);
    px_shape shape = {.rank = (int)rank};
    size_t count = 1;
    for (size_t i = 0; i < rank; i++) {
        if (dims[i] < 0) return px_fail(err, PX_EINVAL, "an extent is %" PRId64, dims[i]);
        if (!px_multiply(count, (size_t)PX_MAX(dims[i], 1), &count) || count > PX_MAX_ELEMENTS)
            return px_fail(err, PX_ELIMIT, "a tensor may have 2^40 elements at most");
        shape.dims[i] = dims[i];
    }
    *out = shape;
    return PX_OK;
}

size_t px_shape_product(const px_shape *shape, int first, int end) {
    size_t product = 1;
    for (int i = first; i < end; i++) product *= (size_t)shape->dims[i];
    return product;
}

bool px_shape_equal(const px_shape *a, const px_shape *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims) == 0;
}

bool px_shape_broadcast(const px_shape *a, const px_shape *b, px_shape *out) {
    const px_shape *shorter = a->rank < b->rank ? a : b;
    px_shape result = a->rank < b->rank ? *b : *a;
    int64_t *tail = result.dims + (result.rank - shorter->rank);
    for (int i = 0; i < shorter->rank; i++) {
        if (tail[i] == 1) tail[i] = shorter->dims[i];
        if (shorter->dims[i] != 1 && shorter->dims[i] != tail[i]) return false;
    }
    *out = result;
    return true;
}

px_shape_text px_shape_format(const px_shape *shape) {
    px_shape_text out = {"["};
    for (int i = 0; i <= shape->rank; i++) {
        size_t used = strlen(out.text), room = sizeof out.text - used;
        if (i == shape->rank)
            snprintf(out.text + used, room, "]");
        else
            snprintf(out.text + used, room, "%s%" PRId64, i ? ", " : "", shape->dims[i]);
    }
    return out;
}
