#include "core/sim/scenario/curve.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/base/times.h"

static const double DAY = 86400;

double read_span(struct reader *reader, const cJSON *object, const char *path, double fallback)
{
    const cJSON *value = json_at(object, path);
    const char *text = cJSON_GetStringValue(value), *unit = text ? strchr(text, 'd') : NULL;
    double days = 0, rest = 0;

    if (!value || (cJSON_IsNumber(value) && value->valuedouble == 0))
        return value ? 0 : fallback;
    if (!text) {
        reader_fail(reader, object, path, "needs a unit, as in 90s, 1h30m or 7d");
        return fallback;
    }
    const char *hours = unit ? unit + 1 : text;
    if ((unit && !text_to_number(arena_strndup(reader->arena, text, (size_t)(unit - text)), &days)) ||
        ((*hours || !unit) && !duration_parse(hours, &rest, IGNORE_ERROR)) || !(days < 1e5)) {
        reader_fail(reader, object, path, "\"%s\" is not a duration such as 90s, 1h30m or 7d", text);
        return fallback;
    }
    if (days < 0 || rest < 0)
        reader_fail(reader, object, path, "\"%s\" is negative", text);
    return days * DAY + rest;
}

/* A number, or a quantity such as 500m or 2Gi. */
static double read_amount(struct reader *reader, const cJSON *object, const char *path, double fallback)
{
    const cJSON *value = json_at(object, path);

    if (!value && isnan(fallback))
        reader_fail(reader, object, path, "is required");
    if (!value)
        return fallback;
    double amount = cJSON_IsNumber(value) ? value->valuedouble
                                          : (double)read_quantity(reader, object, path, QUANTITY_THOUSANDTHS, 0) / 1000;
    if (!(amount >= 0 && amount < 1e15))
        reader_fail(reader, object, path, amount < 0 ? "is negative" : "is too large");
    return amount;
}

static struct curve read_daily(struct reader *reader, const cJSON *daily)
{
    struct curve curve = {.form = CURVE_DAILY};

    read_expect_keys(reader, daily, "low", "high", "peakAt");
    curve.low = read_amount(reader, daily, "low", NAN);
    curve.high = read_amount(reader, daily, "high", NAN);
    curve.peak = read_span(reader, daily, "peakAt", 14 * 3600);
    if (curve.low > curve.high)
        reader_fail(reader, daily, "low", "is above high");
    return curve;
}

static struct curve read_points(struct reader *reader, const cJSON *value, const char *folder)
{
    const char *name = read_required_name(reader, value, "csv"), *column = read_borrowed(reader, value, "column");
    struct curve curve = {.form = CURVE_POINTS,
                          .high = read_amount(reader, value, "times", 1),
                          .period = read_span(reader, value, "repeatEvery", INFINITY)};
    struct error err;

    if (curve.period < 1)
        reader_fail(reader, value, "repeatEvery", "must be at least 1s");
    if (!reader->failed &&
        !csv_read_points(reader->arena, *name == '/' ? name : arena_printf(reader->arena, "%s%s", folder, name), column,
                         &curve.points, &err))
        reader_fail(reader, value, "csv", "%s", err.message);
    return curve;
}

struct curve curve_read(struct reader *reader, const cJSON *value, const char *folder)
{
    if (!cJSON_IsObject(value))
        return (struct curve){.high = read_amount(reader, value, "", NAN)};
    if (json_at(value, "daily")) {
        read_expect_keys(reader, value, "daily");
        return read_daily(reader, read_object(reader, value, "daily"));
    }
    read_expect_keys(reader, value, "daily", "csv", "column", "times", "repeatEvery");
    return read_points(reader, value, folder);
}

/* The index of the last point at or before `elapsed`. The first point is at time 0. */
static int point_at(const point_list *points, double elapsed)
{
    int low = 0, high = points->count;

    while (high - low > 1) {
        int middle = (low + high) / 2;
        *(points->items[middle].at <= elapsed ? &low : &high) = middle;
    }
    return low;
}

double curve_at(const struct curve *curve, double since, double now)
{
    if (curve->form == CURVE_POINTS)
        return curve->high * curve->points.items[point_at(&curve->points, fmod(now - since, curve->period))].value;
    if (curve->form == CURVE_DAILY)
        return curve->low + (curve->high - curve->low) * (1 + cos(2 * M_PI * fmod(now - curve->peak, DAY) / DAY)) / 2;
    return curve->high;
}

double curve_next_change(const struct curve *curve, double since, double now, double resolution)
{
    if (curve->form != CURVE_POINTS)
        return curve->form == CURVE_DAILY ? (floor(now / resolution) + 1) * resolution : INFINITY;
    double elapsed = fmod(now - since, curve->period);
    int next = point_at(&curve->points, elapsed) + 1;
    return now - elapsed + fmin(next < curve->points.count ? curve->points.items[next].at : INFINITY, curve->period);
}

double curve_highest(const struct curve *curve)
{
    double highest = curve->form != CURVE_POINTS;

    vec_each (point, &curve->points)
        highest = fmax(highest, point->value);
    return highest * curve->high;
}
