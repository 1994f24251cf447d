/* Heap allocation that ends the process when memory runs out, so that callers need no failure path. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for sorting. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
/* The type of a local arena, buffer or map that is freed when its block is left, after any `return` has its value.
 * An error raised by Lua skips that, so C code that Lua can unwind through must not own one. */
#define SCOPED(type) __attribute__((cleanup(type##_free))) struct type
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Each result is released with free(). */
[[nodiscard]] void *mem_zeroed(size_t size) __attribute__((returns_nonnull));
[[nodiscard]] void *mem_resize(void *memory, size_t size) __attribute__((returns_nonnull));
/* NULL gives NULL. */
[[nodiscard]] char *mem_strdup(const char *text);
/* Frees `*held`, and puts a copy of `text` in its place. */
void mem_replace_text(char **held, const char *text);

_Noreturn void mem_exhausted(void);
