#include "core/sim/report/chart.h"

#include <math.h>

enum { HEIGHT = 150, LEFT = 46, RIGHT = 14, TOP = 8, BOTTOM = 22 };

void markup_add_text(struct buffer *out, const char *text)
{
    SCOPED(buffer) printable = {0};

    buffer_add_printable(&printable, text);
    for (const char *next = buffer_text(&printable); *next; next++)
        if (*next == '<' || *next == '>' || *next == '&' || *next == '"' || *next == '\'')
            buffer_printf(out, "&#%d;", *next);
        else
            buffer_add_char(out, *next);
}

/* The height of a line in one interval. In a stacked chart it includes the lines below. */
static double level_at(const struct chart *chart, int line, int interval)
{
    double level = 0;

    for (int i = chart->stacked ? 0 : line; i <= line; i++)
        level += chart->lines.items[i].series.values[interval];
    return isfinite(level) ? level : 0;
}

double chart_highest(const struct chart *chart)
{
    double highest = chart->shares;

    for (int line = 0; line < chart->lines.count; line++)
        for (int interval = 0; interval < chart->intervals; interval++)
            highest = fmax(highest, level_at(chart, line, interval));
    return highest;
}

struct frame {
    struct buffer *out;
    int width;
    double top; /* the highest value on the y axis */
};

static double x_at(const struct frame *frame, double share)
{
    return LEFT + share * (frame->width - LEFT - RIGHT);
}

static double y_at(const struct frame *frame, double value)
{
    return HEIGHT - BOTTOM - value / frame->top * (HEIGHT - BOTTOM - TOP);
}

/* The smallest step of at least `least` that is 1, 2 or 5 times a power of ten. */
static double round_step(double least)
{
    double power = pow(10, floor(log10(least))), factor = least / power;
    return power * (factor <= 1 ? 1 : factor <= 2 ? 2 : factor <= 5 ? 5 : 10);
}

static void draw_scale(struct frame *frame, bool shares, double highest)
{
    double step = shares ? 0.25 * ceil(highest) : round_step(fmax(highest, 1e-3) / 4);

    step = highest >= 1 && !shares ? fmax(step, 1) : step;
    int steps = MAX_OF(1, (int)ceil(highest / step - 1e-9));
    frame->top = steps * step;
    for (int i = 0; i <= steps; i++) {
        double y = y_at(frame, i * step);
        buffer_printf(
            frame->out,
            "<path class=\"grid\" d=\"M%d %.1fH%d\"/><text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%g%s</text>", LEFT,
            y, frame->width - RIGHT, LEFT - 6, y + 4, i * step * (shares ? 100 : 1), shares ? "%" : "");
    }
}

static void draw_times(const struct frame *frame, double duration)
{
    static const int steps[] = {1,     10,    60,    300,    900,    1800,    3600,    10800,
                                21600, 43200, 86400, 172800, 604800, 2592000, 15552000};
    const int *step = steps, most = MAX_OF(frame->width / 70, 2);

    while (step + 1 < steps + COUNT_OF(steps) && duration / *step > most)
        step++;
    int unit = *step >= 86400 ? 86400 : *step >= 3600 ? 3600 : *step >= 60 ? 60 : 1;
    const char *letter = unit == 86400 ? "d" : unit == 3600 ? "h" : unit == 60 ? "m" : "s";
    for (int at = 0; at <= duration; at += *step)
        buffer_printf(frame->out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%d%s</text>",
                      x_at(frame, at / duration), HEIGHT - 5, at / unit, at ? letter : "");
}

/* A value that repeats adds no point. */
static void draw_line(const struct frame *frame, const struct chart *chart, int line)
{
    const struct chart_line *drawn = &chart->lines.items[line];
    double last = level_at(chart, line, 0);

    if (drawn->colour < 0)
        buffer_add_text(frame->out, "<path class=\"line base\"");
    else
        buffer_printf(frame->out, "<path class=\"%s c%d\"", chart->stacked ? "area" : "line", drawn->colour);
    buffer_printf(frame->out, " d=\"M%d %.1f", LEFT, y_at(frame, last));
    for (int interval = 1; interval < chart->intervals; interval++) {
        double level = level_at(chart, line, interval), width = 1.0 / chart->intervals;

        if (level == last)
            continue;
        buffer_printf(frame->out, "H%.1fL%.1f %.1f", x_at(frame, (interval - 0.5) * width),
                      x_at(frame, (interval + 0.5) * width), y_at(frame, level));
        last = level;
    }
    buffer_printf(frame->out, "H%d", frame->width - RIGHT);
    if (chart->stacked)
        buffer_printf(frame->out, "V%dH%dZ", HEIGHT - BOTTOM, LEFT);
    buffer_add_text(frame->out, "\"><title>");
    markup_add_text(frame->out, drawn->series.name);
    buffer_add_text(frame->out, "</title></path>");
}

void chart_draw(struct buffer *out, const struct chart *chart, int width, double highest)
{
    struct frame frame = {out, width, 1};

    buffer_printf(out, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"", width, HEIGHT);
    markup_add_text(out, chart->label);
    buffer_add_text(out, "\">");
    draw_scale(&frame, chart->shares, highest > 0 ? highest : 1);
    draw_times(&frame, chart->duration);
    /* Draw a stack from the top down: each area reaches the x axis, so the lower ones must be painted over it. */
    for (int line = chart->lines.count - 1; line >= 0; line--)
        draw_line(&frame, chart, line);
    buffer_add_text(out, "</svg>\n");
}
