#include "transforms/evaluation.h"

#include "transforms/parsed.h"

px_status px_pipeline_for_evaluation(const px_pipeline *training, px_pipeline **out,
                                     px_error *err) {
    *out = NULL;
    px_buffer text = {0};
    for (size_t i = 0; i < training->count; i++) {
        const px_step *step = &training->steps[i];
        if (step->transform->for_evaluation)
            step->transform->for_evaluation(step->args, &text);
        else
            px_step_print(&text, step);
        px_buffer_printf(&text, "\n");
    }
    px_status status = px_buffer_check(&text, err);
    if (status == PX_OK) status = px_pipeline_parse(px_buffer_text(&text), out, err);
    px_buffer_free(&text);
    return status;
}
