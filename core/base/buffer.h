/* Growable bytes on the heap, always NUL-terminated. A zeroed struct is empty. */
#pragma once

#include "core/base/arena.h"

struct buffer {
    char *bytes; /* NULL until something is added; see buffer_text */
    size_t length, capacity;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t length);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_char(struct buffer *buffer, char character);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
/* Adds text with control characters and invalid UTF-8 spelt as \xNN, so that it stays on one line of a terminal. */
void buffer_add_printable(struct buffer *buffer, const char *text);

/* Never NULL. Valid until the buffer changes. */
const char *buffer_text(const struct buffer *buffer);
void buffer_truncate(struct buffer *buffer, size_t length);
/* Moves the text into `arena` and frees the buffer. */
char *buffer_finish(struct buffer *buffer, struct arena *arena);
void buffer_free(struct buffer *buffer);
