#include "core/base/output.h"

#include <stdio.h>
#include <string.h>

#include "core/base/buffer.h"
#include "core/base/colour.h"

enum { MAX_COLUMNS = 8, GAP = 3 };

static const char *printable(struct arena *arena, const char *text)
{
    struct buffer safe = {0};

    buffer_add_printable(&safe, text);
    return buffer_finish(&safe, arena);
}

void table_add_row(struct table *table, const char *const *cells)
{
    string_list row = {0};

    for (; *cells && row.count < MAX_COLUMNS; cells++)
        vec_add(table->arena, &row, printable(table->arena, *cells));
    vec_add(table->arena, &table->rows, row);
}

struct table table_start(struct arena *arena, const char *const *headings)
{
    struct table table = {.arena = arena};

    table_add_row(&table, headings);
    return table;
}

static int count_characters(const char *text)
{
    int count = 0;

    for (; *text; text++)
        count += (*text & 0xC0) != 0x80;
    return count;
}

/* As in kubectl, headings are in capitals. */
static bool is_heading(const string_list *row)
{
    vec_each (cell, row)
        if (strpbrk(*cell, "abcdefghijklmnopqrstuvwxyz"))
            return false;
    return true;
}

void table_print(const struct table *table, const char *indent)
{
    int widths[MAX_COLUMNS] = {0};

    vec_each (row, &table->rows)
        for (int column = 0; column < row->count; column++)
            widths[column] = MAX_OF(widths[column], count_characters(row->items[column]));
    vec_each (row, &table->rows) {
        int padding = 0;
        bool bold = row == table->rows.items && is_heading(row);

        printf("%s%s", indent, bold ? colour_code(stdout, COLOUR_BOLD) : "");
        for (int column = 0; column < row->count; column++) {
            if (*row->items[column]) {
                printf("%*s%s", padding, "", row->items[column]);
                padding = 0;
            }
            padding += widths[column] - count_characters(row->items[column]) + GAP;
        }
        puts(bold ? colour_code(stdout, COLOUR_PLAIN) : "");
    }
}

void table_print_section(const struct table *table, const char *title)
{
    if (table->rows.count < 2)
        return;
    putchar('\n');
    if (title)
        puts(title);
    table_print(table, "  ");
}

void print_line(const char *format, ...)
{
    SCOPED(arena) scratch = {0};

    puts(printable(&scratch, ARENA_FORMAT_ARGUMENTS(&scratch, format)));
}

void print_json(const cJSON *value)
{
    SCOPED(buffer) text = {0};

    json_print_indented(&text, value);
    fputs(buffer_text(&text), stdout);
}
