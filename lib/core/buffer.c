#include "lib/core/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "lib/core/base.h"

bool px_grow(void *items, size_t *capacity, size_t needed, size_t item_size) {
    if (needed <= *capacity) return true;
    size_t grown = PX_MAX(needed, *capacity + *capacity / 2 + 16), size;
    if (!px_multiply(grown, item_size, &size) || size == 0 || size > SIZE_MAX / 2) return false;
    void *memory;
    memcpy(&memory, items, sizeof memory);
    memory = realloc(memory, size);
    if (!memory) return false;
    memcpy(items, &memory, sizeof memory);
    *capacity = grown;
    return true;
}

void px_buffer_free(px_buffer *buffer) {
    free(buffer->data);
    *buffer = (px_buffer){0};
}

void px_buffer_clear(px_buffer *buffer) {
    buffer->size = 0;
    buffer->failed = false;
}

uint8_t *px_buffer_extend(px_buffer *buffer, size_t size) {
    /* The spare byte is for px_buffer_text()'s terminator. */
    if (buffer->failed || size > SIZE_MAX / 2 ||
        !px_grow(&buffer->data, &buffer->capacity, buffer->size + size + 1, 1)) {
        buffer->failed = true;
        return NULL;
    }
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

uint8_t *px_buffer_reset(px_buffer *buffer, size_t size) {
    px_buffer_clear(buffer);
    return px_buffer_extend(buffer, size);
}

void px_buffer_append(px_buffer *buffer, const void *data, size_t size) {
    uint8_t *room = px_buffer_extend(buffer, size);
    if (room && size) memcpy(room, data, size);
}

void px_buffer_printf(px_buffer *buffer, const char *format, ...) {
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (length < 0) buffer->failed = true;
    char *room = (char *)px_buffer_extend(buffer, (size_t)length);
    if (!room) return;
    va_start(args, format);
    vsnprintf(room, (size_t)length + 1, format, args);
    va_end(args);
}

const char *px_buffer_text(px_buffer *buffer) {
    if (buffer->failed || !buffer->data) return "";
    buffer->data[buffer->size] = 0;
    return (const char *)buffer->data;
}
