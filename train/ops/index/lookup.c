#include "train/ops/index/lookup.h"

#include <inttypes.h>

#include "train/graph/element.h"

static const px_formula *find_combination(const px_call *call) {
    static const struct {
        const char *name;
        px_formula_id id;
    } known[] = {{"add", PX_FORMULA_add}, {"sub", PX_FORMULA_sub}, {"mul", PX_FORMULA_mul},
                 {"div", PX_FORMULA_div}, {"max", PX_FORMULA_max}, {"min", PX_FORMULA_min}};
    for (size_t i = 0; i < PX_COUNT(known); i++)
        if (px_attr_is(call, "reduction", known[i].name)) return &px_formulas[known[i].id];
    return NULL;
}

px_lookup px_lookup_of(const px_call *call) {
    px_lookup plan = {PX_NEW_WALK, PX_NEW_WALK, .scatters = call->in_count == 3};
    px_shape items;
    ((const px_lookup_rule *)call->op->detail)->plan(call, &plan, &items, NULL);
    if (plan.scatters) plan.combine = find_combination(call);
    return plan;
}

static px_status add_indices(const px_lookup *plan, const px_tensor *indices, size_t first,
                             size_t *place, px_error *err) {
    for (int i = 0; i < plan->depth; i++) {
        int64_t index = px_get_integer(indices, first + (size_t)i), extent = plan->extents[i];
        if (index < -extent || index >= extent)
            return px_fail(err, PX_EINVAL, "index %" PRId64 " is outside an axis of %" PRId64,
                           index, extent);
        *place += (size_t)((index < 0 ? index + extent : index) * plan->steps[i]);
    }
    return PX_OK;
}

static void update(const px_formula *combine, const px_tensor *y, size_t place,
                   const px_tensor *updates, size_t item) {
    if (!combine) {
        px_copy_element(y, place, updates, item);
    } else if (px_is_real(y->dtype)) {
        const double operands[PX_TRACKS] = {px_get(y, place), px_get(updates, item)};
        px_set(y, place, combine->real(operands, 0, 0));
    } else {
        const int64_t operands[PX_TRACKS] = {px_get_integer(y, place),
                                             px_get_integer(updates, item)};
        px_set_integer(y, place, combine->integer(operands, 0, 0));
    }
}

px_status px_run_lookup(const px_call *call, px_error *err) {
    px_lookup plan = px_lookup_of(call);
    if (plan.scatters)
        memmove(px_tensor_data(call->out), px_tensor_data(call->in), px_tensor_size(call->out));
    for (size_t pick = 0; plan.lanes.count && pick < plan.picks.count; pick++) {
        for (size_t lane = 0; lane < plan.lanes.count; lane++) {
            size_t at[PX_LOOKUP_INDEX + 1];
            for (int track = 0; track <= PX_LOOKUP_INDEX; track++)
                at[track] =
                    px_walk_at(&plan.picks, track, pick) + px_walk_at(&plan.lanes, track, lane);
            PX_TRY(add_indices(&plan, &call->in[1], at[PX_LOOKUP_INDEX], &at[PX_LOOKUP_DATA], err));
            if (plan.scatters)
                update(plan.combine, call->out, at[PX_LOOKUP_DATA], &call->in[2],
                       at[PX_LOOKUP_ITEM]);
            else
                px_copy_element(call->out, at[PX_LOOKUP_ITEM], call->in, at[PX_LOOKUP_DATA]);
        }
    }
    return PX_OK;
}
