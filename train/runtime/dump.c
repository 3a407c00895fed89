/* A program's steps as text:
 *     %7 f32[8, 32, 28, 28] last @4096 = Conv(%1 images, %3 conv1.weight) pads=1,1,1,1 */
#include "lib/core/api.h"
#include "lib/core/buffer.h"
#include "train/runtime/program.h"

static void print_attr(px_buffer *text, const px_attr *attr) {
    px_buffer_printf(text, " %s=%s", attr->name,
                     attr->kind == PX_ATTR_TEXT ? (const char *)attr->data : "");
    for (size_t i = 0; attr->kind != PX_ATTR_TEXT && i < attr->count; i++)
        px_buffer_printf(text, i ? ",%.9g" : "%.9g",
                         attr->kind == PX_ATTR_INTS ? (double)((const int64_t *)attr->data)[i]
                                                    : ((const double *)attr->data)[i]);
}

static void print_step(px_buffer *text, const px_program *program, const px_node *node) {
    const px_call *call = &node->call;
    for (size_t i = 0; i < call->out_count; i++) {
        const px_tensor *result = &call->out[i];
        px_buffer_printf(text, "%s%%%u %s%s%s", i ? ", " : "", node->out[i],
                         px_dtype_name(result->dtype), PX_SHAPE_TEXT(&result->shape),
                         result->channels_last ? " last" : "");
        if (result->block == program->arena) px_buffer_printf(text, " @%zu", result->offset);
    }
    px_buffer_printf(text, " = %s(", call->op->name);
    for (size_t i = 0; i < call->in_count; i++) {
        const char *name = program->graph->values[node->in[i]]->name;
        if (node->in[i])
            px_buffer_printf(text, "%s%%%u%s%s", i ? ", " : "", node->in[i], name ? " " : "",
                             name ? name : "");
    }
    px_buffer_printf(text, ")");
    for (size_t i = 0; call->attrs[i].name; i++)
        if (!px_attr_is_default(&call->attrs[i], &call->op->attrs[i]))
            print_attr(text, &call->attrs[i]);
}

px_status px_program_step(px_program *program, size_t index, px_step *step, px_error *err) {
    PX_TRY(px_check_result(step, err));
    if (index >= program->step_count)
        return px_fail(err, PX_ERANGE, "the program has %zu steps", program->step_count);
    px_instruction *own = &program->steps[index];
    if (!own->text) {
        px_buffer text = {0};
        print_step(&text, program, own->node);
        own->text = text.failed ? NULL : strdup(px_buffer_text(&text));
        px_buffer_free(&text);
        if (!own->text) return px_fail_memory(err);
    }
    const px_node *node = own->node;
    px_step whole = {sizeof whole, node->call.op->name, node->layer ? node->layer : "", own->text,
                     own->seconds};
    px_give_result(step, &whole, sizeof whole);
    return PX_OK;
}
