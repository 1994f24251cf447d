/* Growable arrays. A zeroed one is empty. Each grows either on the heap or in one arena, never both. */
#pragma once

#include <stdlib.h>

#include "core/base/arena.h"

#define VEC(type)            \
    struct {                 \
        type *items;         \
        int count, capacity; \
    }

/* Returns `items` with room for one more element. A NULL arena means the heap. */
[[nodiscard]] void *vec_grow(struct arena *arena, void *items, int *capacity, size_t item_size);

#define vec_add(arena, vec, ...)                                                                          \
    do {                                                                                                  \
        if (!(vec)->items || (vec)->count == (vec)->capacity)                                             \
            (vec)->items = vec_grow(arena, (void *)(vec)->items, &(vec)->capacity, sizeof *(vec)->items); \
        (vec)->items[(vec)->count] = (__VA_ARGS__);                                                       \
        (vec)->count++;                                                                                   \
    } while (0)

/* On the heap: pair with vec_free. */
#define vec_push(vec, ...) vec_add(NULL, vec, __VA_ARGS__)
#define vec_free(vec) (free((void *)(vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

/* `item` points at each element in turn. The vector must not grow meanwhile. */
#define vec_each(item, vec) \
    for (__typeof__(*(vec)->items) *item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)

/* Like vec_each, for a vector of pointers: `item` is each element itself, as a pointer to `type`. The inner loop runs
 * once and only declares `item`; a `break` leaves `item##_done` false, which ends the outer loop too. */
#define vec_each_value(type, item, vec)                                                                     \
    for (int item##_index = 0, item##_done = 1; item##_done && item##_index < (vec)->count; item##_index++) \
        for (type *item = (item##_done = 0, (vec)->items[item##_index]); !item##_done; item##_done = 1)
/* Points at the first element for which `condition` is true, or is NULL. `item` points at each in turn. */
#define vec_find(item, vec, condition)                  \
    ({                                                  \
        __typeof__(*(vec)->items) *item##_found = NULL; \
        vec_each (item, vec)                            \
            if (condition) {                            \
                item##_found = item;                    \
                break;                                  \
            }                                           \
        item##_found;                                   \
    })
#define vec_any(item, vec, condition) (vec_find(item, vec, condition) != NULL)

/* Drops the elements for which `condition` is false, and keeps the order of the rest. `item` points at each in turn. */
#define vec_keep(item, vec, condition)               \
    do {                                             \
        int item##_kept = 0;                         \
        vec_each (item, vec)                         \
            if (condition)                           \
                (vec)->items[item##_kept++] = *item; \
        (vec)->count = item##_kept;                  \
    } while (0)
/* Drops `dropped` elements from `index` on, and keeps the order of the rest. */
#define vec_cut(vec, index, dropped)                                                                               \
    ((dropped) > 0 ? (void)memmove((void *)((vec)->items + (index)), (void *)((vec)->items + (index) + (dropped)), \
                                   (size_t)(((vec)->count -= (dropped)) - (index)) * sizeof *(vec)->items)         \
                   : (void)0)
#define vec_sort(vec, compare) \
    ((vec)->count > 1 ? qsort((void *)(vec)->items, (size_t)(vec)->count, sizeof *(vec)->items, compare) : (void)0)

/* In a vector sorted by compare_leading_strings: the element that starts with the string `name`, or NULL. */
#define vec_find_named(vec, name)                                                                              \
    ((vec)->count                                                                                              \
         ? bsearch(&(name), (vec)->items, (size_t)(vec)->count, sizeof *(vec)->items, compare_leading_strings) \
         : NULL)

typedef VEC(const char *) string_list;

bool string_list_has(const string_list *list, const char *text);
/* Adds `text`, which is not copied, unless the list has it already. Returns whether it did. */
bool string_list_add_once(struct arena *arena, string_list *list, const char *text);
int compare_doubles(const void *left, const void *right);
/* For vec_sort on a string_list, or on structs whose first member is a string. */
int compare_leading_strings(const void *left, const void *right);
