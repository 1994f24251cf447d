#include "core/base/vec.h"

#include <string.h>

void *vec_grow(struct arena *arena, void *items, int *capacity, size_t item_size)
{
    size_t held = (size_t)*capacity * item_size;

    *capacity = *capacity ? *capacity * 2 : 2;
    if (!arena)
        return mem_resize(items, (size_t)*capacity * item_size);
    void *larger = arena_alloc_unzeroed(arena, (size_t)*capacity * item_size);
    return held ? memcpy(larger, items, held) : larger;
}

bool string_list_has(const string_list *list, const char *text)
{
    return vec_any(item, list, strcmp(*item, text) == 0);
}

bool string_list_add_once(struct arena *arena, string_list *list, const char *text)
{
    if (string_list_has(list, text))
        return false;
    vec_add(arena, list, text);
    return true;
}

int compare_doubles(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

int compare_leading_strings(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}
