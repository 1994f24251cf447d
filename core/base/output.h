/* Results on standard output: aligned tables, lines and JSON. Control characters from the input are spelt out. */
#pragma once

#include "core/base/json.h"
#include "core/base/vec.h"

/* Set `arena` and zero the rest. */
struct table {
    struct arena *arena;
    VEC(string_list) rows;
};

/* A table with one row, its headings. */
#define table_new(arena, ...) table_start(arena, (const char *const[]){__VA_ARGS__, NULL})
struct table table_start(struct arena *arena, const char *const *headings);
#define table_add(table, ...) table_add_row(table, (const char *const[]){__VA_ARGS__, NULL})
void table_add_row(struct table *table, const char *const *cells);
/* Each line starts with `indent`. */
void table_print(const struct table *table, const char *indent);

/* After a blank line, and a title unless that is NULL. A table that has only its headings is left out. */
void table_print_section(const struct table *table, const char *title);

/* Like printf, with a newline added. */
void print_line(const char *format, ...) PRINTF_LIKE(1);
void print_json(const cJSON *value);
