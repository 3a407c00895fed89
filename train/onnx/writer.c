#include "train/onnx/writer.h"

void px_onnx_put_text(px_buffer *out, uint64_t tag, const char *text) {
    px_put_bytes(out, tag, px_bytes_of_text(text));
}

void px_onnx_put_message(px_buffer *out, uint64_t tag, px_buffer *message) {
    out->failed |= message->failed;
    px_put_bytes(out, tag, px_buffer_bytes(message));
    px_buffer_free(message);
}

void px_onnx_put_tensor_head(px_buffer *out, uint64_t tag, const char *name, px_dtype dtype,
                             const px_shape *shape) {
    px_buffer head = {0};
    size_t size = px_shape_count(shape) * px_dtype_size(dtype);
    for (int i = 0; i < shape->rank; i++)
        px_put_number(&head, PX_ONNX_TENSOR_DIMS, (uint64_t)shape->dims[i]);
    px_put_number(&head, PX_ONNX_TENSOR_TYPE, (uint64_t)dtype);
    if (name) px_onnx_put_text(&head, PX_ONNX_TENSOR_NAME, name);
    px_put_varint(&head, PX_ONNX_TENSOR_RAW);
    px_put_varint(&head, size);
    px_put_varint(out, tag);
    px_put_varint(out, head.size + size);
    px_buffer_append(out, head.data, head.size);
    out->failed |= head.failed;
    px_buffer_free(&head);
}

px_status px_onnx_check_size(size_t size, px_error *err) {
    if (size <= INT32_MAX) return PX_OK;
    return px_fail(err, PX_ELIMIT, "the model passes the 2 GB that an ONNX file can hold");
}

px_status px_onnx_wrap_graph(px_buffer *graph, px_buffer *other_fields, px_error *err) {
    size_t size = graph->size;
    px_put_varint(other_fields, PX_ONNX_MODEL_GRAPH);
    px_put_varint(other_fields, size);
    PX_TRY(px_onnx_check_size(other_fields->size + size, err));
    if (other_fields->failed || !px_buffer_extend(graph, other_fields->size))
        return px_fail_memory(err);
    memmove(graph->data + other_fields->size, graph->data, size);
    memcpy(graph->data, other_fields->data, other_fields->size);
    return PX_OK;
}

static void copy_fields_except(px_bytes message, uint64_t tag, px_buffer *out) {
    px_field field;
    for (px_bytes before = message; px_take_field(&message, &field); before = message)
        if (field.tag != tag) px_buffer_append(out, before.data, before.size - message.size);
}

static px_status gather_initializers(const px_onnx *model, px_buffer *out, px_error *err) {
    px_bytes graph = model->graph;
    const px_onnx_slot *slot = model->slots + 1; /* the initialisers come first, in order */
    for (px_field field; px_take_tagged(&graph, PX_ONNX_GRAPH_INITIALIZER, &field); slot++) {
        const px_onnx_data *data = slot->data;
        if (!data->dtype || !px_find_field(field.bytes, PX_ONNX_TENSOR_IS_EXTERNAL).value) {
            px_put_bytes(out, field.tag, field.bytes);
            continue;
        }
        size_t size = px_shape_count(&data->shape) * px_dtype_size(data->dtype);
        PX_TRY(px_onnx_check_size(out->size + size, err));
        px_buffer name = {0}; /* the slot's may have been changed */
        px_bytes given = px_find_field(field.bytes, PX_ONNX_TENSOR_NAME).bytes;
        px_buffer_append(&name, given.data, given.size);
        px_onnx_put_tensor_head(out, field.tag, px_buffer_text(&name), data->dtype, &data->shape);
        px_buffer_append(out, data->values, size);
        out->failed |= name.failed;
        px_buffer_free(&name);
    }
    return PX_OK;
}

/* A node's own tensor may be external too, and would be left behind. */
static px_status check_whole(px_bytes file, const char *path, px_error *err) {
    px_onnx *copy;
    bool whole = !px_onnx_parse(file, path, &copy, NULL) && !copy->data_file_count;
    px_onnx_close(copy);
    if (whole) return PX_OK;
    return px_fail(err, PX_EUNSUPPORTED, "a Constant node has external data: save it as one file");
}

px_status px_onnx_copy(const px_onnx *model, const char *path, px_error *err) {
    if (!model->data_file_count) return px_replace_file(path, model->bytes, err);
    px_buffer file = {0}, other_fields = {0};
    copy_fields_except(model->bytes, PX_ONNX_MODEL_GRAPH, &other_fields);
    copy_fields_except(model->graph, PX_ONNX_GRAPH_INITIALIZER, &file);
    px_status status = gather_initializers(model, &file, err);
    if (!status) status = px_onnx_wrap_graph(&file, &other_fields, err);
    if (!status) status = check_whole(px_buffer_bytes(&file), path, err);
    if (status) px_error_prefix(err, "%s", model->path);
    if (!status) status = px_replace_file(path, px_buffer_bytes(&file), err);
    px_buffer_free(&other_fields);
    px_buffer_free(&file);
    return status;
}
