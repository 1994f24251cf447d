/* Aligned tables on standard output. Cells are shown as text, whatever they hold. */
#pragma once

#include "core/base/vec.h"

/* Set `arena` and zero the rest. */
struct table {
    struct arena *arena;
    VEC(string_list) rows;
};

#define table_add(table, ...) table_add_row(table, (const char *const[]){__VA_ARGS__, NULL})
void table_add_row(struct table *table, const char *const *cells);
/* Each line starts with `indent`. */
void table_print(const struct table *table, const char *indent);

/* Like printf with a newline added, but control characters in the result are spelt out. */
void print_line(const char *format, ...) PRINTF_LIKE(1);
