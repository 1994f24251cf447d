/* An amount over time: constant, a daily wave, or a column of a CSV file. */
#pragma once

#include "core/base/reader.h"
#include "core/sim/scenario/csv.h"

struct curve {
    enum { CURVE_CONSTANT, CURVE_DAILY, CURVE_POINTS } form;
    double low, high; /* a constant is `high`; with points, it multiplies each */
    double peak;      /* seconds after midnight UTC */
    point_list points;
    double period; /* after which the points start again; infinity for never */
};

/* A file's name is relative to `folder`. */
struct curve curve_read(struct reader *reader, const cJSON *value, const char *folder);
/* `since` is when it took effect. */
double curve_at(const struct curve *curve, double since, double now);
/* The first instant after `now` at which to look at it again; infinity if it never changes. */
double curve_next_change(const struct curve *curve, double since, double now, double resolution);
double curve_highest(const struct curve *curve);

/* Seconds that are not negative. Beyond Go's syntax, it may start with days: "7d", "1d12h". */
double read_span(struct reader *reader, const cJSON *object, const char *path, double fallback);
