/* Charts of series over time, as SVG for a page that has report.c's styles. */
#pragma once

#include "core/sim/play/outcome.h"

enum { CHART_COLOURS = 10 };

struct chart_line {
    struct series series;
    int colour; /* below CHART_COLOURS, or -1 for a dashed line that is there to compare with */
};

struct chart {
    const char *label; /* for those who cannot see it */
    VEC(struct chart_line) lines;
    bool stacked, shares; /* the second: values are from 0 to 1 */
    int intervals;
    double duration; /* seconds */
};

double chart_highest(const struct chart *chart);
/* `highest` is the least that the scale must show, so that charts side by side can share one. */
void chart_draw(struct buffer *out, const struct chart *chart, int width, double highest);

/* Text that stays text, in an element or in a quoted attribute. */
void markup_add_text(struct buffer *out, const char *text);
