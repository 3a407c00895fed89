#include "train/loop/history.h"

#include <math.h>

#include "lib/core/text.h"
#include "train/loop/options.h"

static double score_of(const px_train_result *row, px_target_kind kind) {
    if (kind == PX_TARGET_FLOATS) return row->val_loss;
    return kind == PX_TARGET_CLASS ? row->val_accuracy : row->val_f1;
}

px_train_result px_history_result(const px_history *self) {
    px_train_result result = {sizeof result, .epochs = self->epochs, .kind = self->kind,
                              .best_score = NAN};
    double best_loss = NAN;
    px_train_result_read(NULL, &result);
    while ((size_t)result.epoch < json_array_size(self->rows)) {
        px_train_result_read(json_array_get(self->rows, (size_t)result.epoch++), &result);
        const double score = score_of(&result, self->kind);
        const bool by_loss = self->kind == PX_TARGET_FLOATS || score == result.best_score;
        const bool better = by_loss ? result.val_loss < best_loss : score > result.best_score;
        if (isnan(score) || (result.best_epoch && !better)) continue;
        result.best_epoch = result.epoch;
        result.best_score = score;
        best_loss = result.val_loss;
    }
    return result;
}

void px_history_table(const px_history *self, px_buffer *csv) {
    const px_train_result latest = px_history_result(self);
    px_buffer_printf(csv, "epoch");
    for (const px_train_figure *figure = px_train_figures; figure->name; figure++)
        if (!isnan(px_figure_of(&latest, figure))) px_buffer_printf(csv, ",%s", figure->name);
    for (size_t i = 0; i < json_array_size(self->rows); i++) {
        px_train_result row;
        px_train_result_read(json_array_get(self->rows, i), &row);
        px_buffer_printf(csv, "\n%zu", i + 1);
        for (const px_train_figure *figure = px_train_figures; figure->name; figure++) {
            if (isnan(px_figure_of(&latest, figure))) continue;
            px_buffer_printf(csv, ",");
            if (!isnan(px_figure_of(&row, figure)))
                px_append_float(csv, (float)px_figure_of(&row, figure));
        }
    }
    px_buffer_printf(csv, "\n");
}
