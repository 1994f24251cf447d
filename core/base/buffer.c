#include "core/base/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"

static void reserve(struct buffer *buffer, size_t more)
{
    size_t needed = buffer->length + more + 1;

    if (buffer->bytes && needed <= buffer->capacity)
        return;
    buffer->capacity = MAX_OF(needed + 64, buffer->capacity * 2);
    buffer->bytes = mem_resize(buffer->bytes, buffer->capacity);
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t length)
{
    reserve(buffer, length);
    if (length)
        memcpy(buffer->bytes + buffer->length, bytes, length);
    buffer->length += length;
    buffer->bytes[buffer->length] = '\0';
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_add_char(struct buffer *buffer, char character)
{
    buffer_add(buffer, &character, 1);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        mem_exhausted();
    buffer_add(buffer, text, (size_t)length);
    free(text);
}

void buffer_add_printable(struct buffer *buffer, const char *text)
{
    while (*text) {
        unsigned char byte = (unsigned char)*text;
        int length = text_utf8_length(text);
        bool c1_control = length == 2 && byte == 0xC2 && (unsigned char)text[1] < 0xA0;

        if (!length || byte < ' ' || byte == 0x7F || c1_control) {
            buffer_printf(buffer, "\\x%02x", byte);
            text++;
        } else {
            buffer_add(buffer, text, (size_t)length);
            text += length;
        }
    }
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->bytes ? buffer->bytes : "";
}

void buffer_truncate(struct buffer *buffer, size_t length)
{
    if (length >= buffer->length)
        return;
    buffer->length = length;
    buffer->bytes[length] = '\0';
}

char *buffer_finish(struct buffer *buffer, struct arena *arena)
{
    char *text = arena_strndup(arena, buffer_text(buffer), buffer->length);
    buffer_free(buffer);
    return text;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
