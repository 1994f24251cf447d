/* libcsv cuts the text into cells. The rest works out what an export does not state: the separator, where the title
 * and headings end, which column holds the time, and which mark is the decimal one. */
#include "core/sim/scenario/csv.h"

#include <csv.h>
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "core/base/input.h"
#include "core/base/text.h"
#include "core/base/times.h"

enum { MAX_BYTES = 64 << 20 };
#define DIGITS "0123456789"

struct row {
    int line;
    string_list cells;
};

struct sheet {
    struct arena *arena;
    char separator;
    string_list headings;
    VEC(struct row) rows; /* from the first that holds data */
    struct row open_row;  /* the one being parsed; its line is 0 between rows */
    int bad_quote_line;   /* where parsing stopped; 0 if it did not */
    int time_column, value_column;
    char decimal_mark; /* 0 if no value shows which it is */
};

/* H:MM or H:MM:SS */
static bool parse_clock(const char *text, double *seconds)
{
    int parts = 0;

    for (*seconds = 0; parts < 3 && isdigit((unsigned char)*text); text += *text == ':' && text[1]) {
        char *end;
        double part = (double)strtol(text, &end, 10);

        if (parts && (part >= 60 || end - text != 2))
            return false;
        *seconds += part * pow(60, 2 - parts++);
        text = end;
    }
    return parts >= 2 && !*text;
}

/* RFC 3339, but a space may stand for the T, and the seconds and the zone may be left out. */
static bool parse_date(struct arena *arena, const char *text, double *seconds)
{
    static const char midnight[] = "0000-00-00T00:00:00Z";
    size_t length = strlen(text), day = strlen("0000-00-00");

    if (length < day || text[4] != '-')
        return false;
    const char *rest = length < strlen(midnight) ? midnight + length : strpbrk(text + day, "Zz+-") ? "" : "Z";
    char *whole = arena_printf(arena, "%s%s", text, rest);
    whole[day] = whole[day] == ' ' ? 'T' : whole[day];
    return timestamp_parse(whole, seconds, IGNORE_ERROR);
}

static bool parse_time(struct arena *arena, const char *text, double *seconds)
{
    /* Read as Unix seconds, a number this large would be past the year 5000, so it must be milliseconds. */
    const double least_milliseconds = 1e11;
    char *plain = arena_strdup(arena, text), *comma = strchr(plain, ',');

    if (comma)
        *comma = '.';
    if (!isdigit((unsigned char)*plain))
        return false;
    if (!plain[strspn(plain, DIGITS ".")] && text_to_number(plain, seconds)) {
        *seconds /= *seconds >= least_milliseconds ? 1000 : 1;
        return *seconds < least_milliseconds;
    }
    return parse_clock(plain, seconds) || parse_date(arena, plain, seconds) ||
           duration_parse(plain, seconds, IGNORE_ERROR);
}

/* A good time or a good value is enough, so that a first row with a fault is reported, and not skipped as a title. */
static bool looks_like_data(struct arena *arena, const string_list *cells)
{
    double ignored;

    return cells->count > 1 && isdigit((unsigned char)*cells->items[0]) &&
           (strchr(DIGITS "-.,", *cells->items[1]) || parse_time(arena, cells->items[0], &ignored));
}

/* A heading that wraps in its cell is named on one line, so each run of blanks and line breaks becomes one space. */
static char *on_one_line(struct arena *arena, const char *text)
{
    char *line = text_trim(arena, text), *end = line;

    for (const char *next = line; *next; next++)
        if (!isspace((unsigned char)*next))
            *end++ = *next;
        else if (!isspace((unsigned char)next[1]))
            *end++ = ' ';
    *end = '\0';
    return line;
}

static void take_cell(void *text, size_t, void *context)
{
    struct sheet *sheet = context;

    vec_add(sheet->arena, &sheet->open_row.cells, on_one_line(sheet->arena, text));
}

/* Rows before the first that holds data are titles, and the last of them with several cells has the headings. */
static void take_row(int, void *context)
{
    struct sheet *sheet = context;
    struct row row = sheet->open_row;

    sheet->open_row = (struct row){0};
    while (row.cells.count && !**vec_last(&row.cells))
        row.cells.count--;
    if (!row.cells.count || *row.cells.items[0] == '#')
        return;
    if (sheet->rows.count || looks_like_data(sheet->arena, &row.cells))
        vec_add(sheet->arena, &sheet->rows, row);
    else if (row.cells.count > 1)
        sheet->headings = row.cells;
}

enum { LENIENT = CSV_APPEND_NULL | CSV_REPALL_NL, STRICT = LENIENT | CSV_STRICT | CSV_STRICT_FINI };

/* Parsing is strict, since a quoted cell that is not closed properly would swallow the rows after it. But a quote
 * within an unquoted cell, as in `5" disk`, is plain text to a spreadsheet, so that one byte is parsed leniently. */
static bool parse_line(struct csv_parser *parser, const char *text, const char *end, struct sheet *sheet)
{
    while ((text += csv_parse(parser, text, (size_t)(end - text), take_cell, take_row, sheet)) < end) {
        if (*text != '"')
            return false;
        csv_set_opts(parser, LENIENT);
        csv_parse(parser, text++, 1, take_cell, take_row, sheet);
        csv_set_opts(parser, STRICT);
    }
    return true;
}

/* libcsv counts no lines, so it is given one at a time. */
static struct sheet parse_sheet(struct arena *arena, const char *text, char separator)
{
    struct sheet sheet = {.arena = arena, .separator = separator};
    struct csv_parser parser;
    bool ok = true;

    csv_init(&parser, STRICT);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_realloc_func(&parser, mem_resize);
    for (int line = 1; ok && *text; line++) {
        const char *end = text + strcspn(text, "\r\n");

        end += (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        if (sheet.open_row.line || *text != '#') {
            sheet.open_row.line = sheet.open_row.line ? sheet.open_row.line : line;
            ok = parse_line(&parser, text, end, &sheet);
        }
        text = end;
    }
    if (!ok || csv_fini(&parser, take_cell, take_row, &sheet) != 0)
        sheet.bad_quote_line = sheet.open_row.line;
    csv_free(&parser);
    return sheet;
}

/* Takes the first separator that gives a row of data. A comma may be a decimal mark, so it is tried last. */
static bool find_rows(struct arena *arena, const char *text, struct sheet *sheet, struct error *err)
{
    int bad_quote_line = 0;

    for (const char *separator = "\t;,"; *separator && !sheet->rows.count; separator++) {
        if (!strchr(text, *separator))
            continue;
        *sheet = parse_sheet(arena, text, *separator);
        /* A wrong separator stumbles on quotes too, but no later than the right one. */
        bad_quote_line = sheet->rows.count ? sheet->bad_quote_line : MAX_OF(bad_quote_line, sheet->bad_quote_line);
    }
    if (bad_quote_line)
        return error_set(err, "line %d: a cell starts with a quote, but does not end with one", bad_quote_line);
    return sheet->rows.count ||
           error_set(err, "no row has a time and a value, separated by a comma, a semicolon or a tab");
}

static const char *cell_in(const struct row *row, int column)
{
    return column < row->cells.count ? row->cells.items[column] : "";
}

static bool holds_rising_times(const struct sheet *sheet, int column)
{
    double last = -INFINITY, time;

    vec_each (row, &sheet->rows) {
        if (!parse_time(sheet->arena, cell_in(row, column), &time) || time <= last)
            return false;
        last = time;
    }
    return true;
}

/* Whether a column's heading or first cell shows that it holds times. A small number could as well be a load or a row
 * number, and among several columns a duration could be a latency. */
static bool shows_times(const struct sheet *sheet, int column, int width)
{
    const double least_unix_time = 1e9;
    const char *heading = sheet->headings.count ? sheet->headings.items[column] : "";
    const char *cell = cell_in(sheet->rows.items, column);
    double time;

    if (!parse_time(sheet->arena, cell, &time))
        return false;
    if (!strcasecmp(heading, "time") || !strcasecmp(heading, "timestamp") || !strcasecmp(heading, "seconds"))
        return true;
    if (!cell[strspn(cell, DIGITS ".,")])
        return column == 0 && time >= least_unix_time;
    return column == 0 || width == 2 || strpbrk(cell, ":-");
}

/* The first column that shows times, or else the first of all. `wanted` is the heading of the values, or NULL. */
static int find_time_column(const struct sheet *sheet, const char *wanted, int width)
{
    for (int column = 0; column < width; column++) {
        if (wanted && text_equal(sheet->headings.items[column], wanted))
            continue;
        /* A clock that starts again each day does not displace seconds that keep rising. */
        if (shows_times(sheet, column, width) &&
            (column == 0 || holds_rising_times(sheet, column) || !holds_rising_times(sheet, 0)))
            return column;
    }
    return wanted && width == 2 && text_equal(sheet->headings.items[0], wanted);
}

static bool find_columns(struct sheet *sheet, const char *wanted, struct error *err)
{
    int width = sheet->headings.count ? sheet->headings.count : 2;
    string_list choices = {0};

    vec_each (row, &sheet->rows)
        if (row->cells.count > width)
            return error_set(err, "line %d: %d cells where %d are expected; %s", row->line, row->cells.count, width,
                             sheet->separator == ','
                                 ? "with decimal commas, separate cells by semicolons; with more columns, add headings"
                                 : "give each column a heading");
    if (wanted && !sheet->headings.count)
        return error_set(err, "there is no row of headings in which to find \"%s\"", wanted);
    sheet->time_column = find_time_column(sheet, wanted, width);
    for (int column = 0; column < width; column++) {
        if (column == sheet->time_column)
            continue;
        sheet->value_column = column;
        if (wanted ? text_equal(sheet->headings.items[column], wanted) : width == 2)
            return true;
        vec_add(sheet->arena, &choices, sheet->headings.items[column]);
    }
    const char *listed = text_join(sheet->arena, &choices, ", ");
    return wanted ? error_set(err, "there is no column \"%s\"; it has %s", wanted, listed)
                  : error_set(err, "it has several columns; choose one of %s with `column`", listed);
}

/* The decimal mark that a value proves, or 0: 1,234 could be either. */
static char decimal_mark_of(const char *value)
{
    const char *comma = strrchr(value, ','), *point = strrchr(value, '.');
    const char *last = !point || (comma && comma > point) ? comma : point;

    if (!last || (comma && point))
        return last ? *last : 0;
    if (strchr(value, *last) != last)
        return *last == ',' ? '.' : ',';
    return strspn(last + 1, DIGITS) == 3 && !last[4] && last > value && last - value <= 3 && *value != '0' ? 0 : *last;
}

static bool find_decimal_mark(struct sheet *sheet, struct error *err)
{
    const struct row *doubtful = NULL;

    vec_each (row, &sheet->rows) {
        const char *value = cell_in(row, sheet->value_column);

        if (!sheet->decimal_mark)
            sheet->decimal_mark = decimal_mark_of(value);
        /* Locales that write 1.200 for 1200 never separate cells by commas, so there a point is a decimal point. */
        if (!doubtful && strpbrk(value, sheet->separator == ',' ? "," : ",."))
            doubtful = row;
    }
    if (!sheet->decimal_mark && doubtful)
        return error_set(err,
                         "line %d: \"%s\" could have decimals or thousands; save it without thousands separators, "
                         "or with other than three decimals",
                         doubtful->line, cell_in(doubtful, sheet->value_column));
    return true;
}

/* The length of the thousands separator at `text`, or 0. */
static size_t thousands_mark_at(const char *text, char decimal_mark)
{
    /* The last is a no-break space in Windows-1252, in which Excel saves a plain CSV file. */
    const char *const marks[] = {decimal_mark == '.' ? "," : ".", " ", "\u00A0", "\u202F", "'", "\u2019", "\xA0"};

    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (text_starts_with(text, marks[i]))
            return strlen(marks[i]);
    return 0;
}

static bool parse_value(const struct sheet *sheet, const char *text, double *value)
{
    char decimal = sheet->decimal_mark ? sheet->decimal_mark : '.';
    char *plain = arena_strdup(sheet->arena, text), *end = plain;
    const char *fraction = strchrnul(text, decimal);

    for (const char *next = text; *next;) {
        size_t mark = isdigit((unsigned char)*next) ? 0 : thousands_mark_at(next, decimal);

        if (!mark)
            *end++ = *next == decimal ? '.' : *next;
        else if (next == text || next > fraction || strspn(next + mark, DIGITS) != 3)
            return false;
        next += mark ? mark : 1;
    }
    *end = '\0';
    return !plain[strspn(plain, DIGITS ".eE+-")] && text_to_number(plain, value) && *value >= 0 && *value < 1e15;
}

static bool read_rows(const struct sheet *sheet, struct arena *arena, point_list *points, struct error *err)
{
    double first = NAN, last = -INFINITY;

    vec_each (row, &sheet->rows) {
        const char *when = cell_in(row, sheet->time_column), *value = cell_in(row, sheet->value_column);
        struct point point;

        if (!parse_time(sheet->arena, when, &point.at))
            return error_set(err, "line %d: \"%.60s\" is not a time such as 90, 1h30m, 14:30 or 2026-01-05 14:30",
                             row->line, when);
        if (point.at <= last)
            return error_set(err, "line %d: %s is not later than the row before", row->line, when);
        last = point.at;
        if (!*value)
            continue; /* a gap in the export, through which the last value holds */
        if (!parse_value(sheet, value, &point.value))
            return error_set(err, "line %d: \"%.60s\" is not a number of 0 or more%s", row->line, value,
                             sheet->decimal_mark == ',' ? " with a decimal comma" : "");
        first = isnan(first) ? point.at : first;
        point.at -= first;
        vec_add(arena, points, point);
    }
    return points->count || error_set(err, "the column has no values");
}

bool csv_read_points(struct arena *arena, const char *path, const char *column, point_list *points, struct error *err)
{
    SCOPED(arena) scratch = {0};
    struct sheet sheet = {0};
    const char *text = input_load_text(&scratch, path, MAX_BYTES, err);
    column = column ? on_one_line(&scratch, column) : NULL;
    return text && ((find_rows(&scratch, text, &sheet, err) && find_columns(&sheet, column, err) &&
                     find_decimal_mark(&sheet, err) && read_rows(&sheet, arena, points, err)) ||
                    error_prefix(err, "%s", path));
}
