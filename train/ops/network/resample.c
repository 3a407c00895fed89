#include "train/ops/network/resample.h"

#include "train/graph/element.h"

px_value px_resample(px_graph *graph, px_value x, int axis, int64_t extent, int64_t taps,
                     px_tap_rule *rule, const void *context) {
    int rank = px_graph_shape(graph, x, NULL);
    px_dtype dtype = px_graph_dtype(graph, x);
    if (rank >= PX_MAX_RANK) px_graph_fail(graph, PX_ELIMIT, "the input has too many axes");
    if (taps > 1 && !px_is_real(dtype))
        px_graph_fail(graph, PX_EUNSUPPORTED, "only real types can be interpolated");
    if ((double)extent * (double)taps > 1 << 24)
        px_graph_fail(graph, PX_ELIMIT, "an axis would need more than 2^24 taps");
    if (graph->error.status) return PX_NO_VALUE;

    /* The taps come first, so that summing them adds whole rows. */
    px_shape table = taps > 1 ? (px_shape){2, {taps, extent}} : (px_shape){1, {extent}};
    px_shape column = table;
    for (int after = axis + 1; after < rank; after++) column.dims[column.rank++] = 1;
    px_value sources, weights;
    int64_t *all_sources = px_new_constant(graph, PX_I64, &table, &sources);
    void *all_weights = px_new_constant(graph, dtype, &column, &weights);
    int64_t *own_sources = px_graph_alloc(graph, (size_t)taps, sizeof *own_sources);
    double *own_weights = px_graph_alloc(graph, (size_t)taps, sizeof *own_weights);
    if (!all_sources || !all_weights || !own_sources || !own_weights) return PX_NO_VALUE;
    for (int64_t position = 0; position < extent; position++) {
        memset(own_weights, 0, (size_t)taps * sizeof *own_weights);
        rule(context, position, own_sources, own_weights);
        for (int64_t tap = 0; tap < taps; tap++) {
            all_sources[tap * extent + position] = own_sources[tap];
            px_store_real(dtype, all_weights, (size_t)(tap * extent + position), own_weights[tap]);
        }
    }
    px_value picked = PX_OP(graph, "Gather", PX_ATTRS(PX_INTS("axis", axis)), x, sources);
    if (taps == 1) return picked;
    px_value terms = PX_OP(graph, "Mul", NULL, picked, weights);
    return PX_OP(graph, "ReduceSum", PX_ATTRS(PX_INTS("keepdims", 0)), terms, PX_I64S(graph, axis));
}
