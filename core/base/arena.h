/* Arenas: many allocations that are freed together. A zeroed struct is an empty arena. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "core/base/memory.h"

struct arena {
    struct arena_block *blocks; /* newest first */
    struct arena_cleanup *cleanups;
    char *next, *end;
    bool fixed; /* lives in the caller's memory and cannot grow */
};

/* An arena inside `memory`, which the caller still owns. The process aborts if the arena fills up. */
struct arena arena_within(void *memory, size_t size);

/* Zeroed, and aligned for pointers, int64_t and double. */
[[nodiscard]] void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
[[nodiscard]] void *arena_alloc_unzeroed(struct arena *arena, size_t size) __attribute__((returns_nonnull));
#define arena_new(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
#define arena_array(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (size_t)(count)))

[[nodiscard]] void *arena_copy(struct arena *arena, const void *source, size_t size);
/* NULL gives NULL. */
[[nodiscard]] char *arena_strdup(struct arena *arena, const char *text);
[[nodiscard]] char *arena_strndup(struct arena *arena, const char *text, size_t length);
[[nodiscard]] char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
[[nodiscard]] char *arena_vprintf(struct arena *arena, const char *format, va_list arguments);
/* In a function whose last parameters are `format` and `...`: the text that they make. */
#define ARENA_FORMAT_ARGUMENTS(arena, format)                   \
    ({                                                          \
        va_list arguments_;                                     \
        va_start(arguments_, format);                           \
        char *text_ = arena_vprintf(arena, format, arguments_); \
        va_end(arguments_);                                     \
        text_;                                                  \
    })

/* Calls release(thing) at the next reset or free, last added first. */
void arena_defer(struct arena *arena, void (*release)(const void *thing), const void *thing);

/* Frees every allocation, but keeps one block for reuse. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);
