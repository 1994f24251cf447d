#include <time.h>

#include "core/base/times.h"
#include "spec/unit/harness.h"

static double parsed(bool (*parse)(const char *, double *, struct error *), const char *text)
{
    struct error err;
    double seconds = -1;
    CHECK_TEXT(parse(text, &seconds, &err) ? NULL : err.message, NULL);
    return seconds;
}

static void check_refused(bool (*parse)(const char *, double *, struct error *), const char *text)
{
    struct error err = {""};
    double seconds;
    CHECK(!parse(text, &seconds, &err));
    CHECK_CONTAINS(err.message, arena_printf(test_arena, "\"%s\" is not a", text));
}

TEST(reads_durations)
{
    CHECK_NEAR(parsed(duration_parse, "0"), 0, 0);
    CHECK_NEAR(parsed(duration_parse, "1h30m15s"), 5415, 0);
    CHECK_NEAR(parsed(duration_parse, "-1.5h"), -5400, 0);
    CHECK_NEAR(parsed(duration_parse, ".5m"), 30, 0);
    CHECK_NEAR(parsed(duration_parse, "1ms2µs3ns"), 0.001002003, 1e-15);
}

TEST(refuses_what_is_no_duration)
{
    static const char *const texts[] = {"", "10", "1d", "s", ".s", "1h 5m", "1h30", "--1s", "1e3s", "9999999h"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        check_refused(duration_parse, texts[i]);
}

TEST(formats_durations)
{
    CHECK_TEXT(duration_format(test_arena, 0), "0s");
    CHECK_TEXT(duration_format(test_arena, 0.25), "250ms");
    CHECK_TEXT(duration_format(test_arena, 1.5), "1.5s");
    CHECK_TEXT(duration_format(test_arena, 59.99), "1m");
    CHECK_TEXT(duration_format(test_arena, 3605), "1h5s");
    CHECK_TEXT(duration_format(test_arena, -5400), "-1h30m");
}

TEST(formats_no_duration_with_an_exponent)
{
    CHECK_TEXT(duration_format(test_arena, 0.9999), "1s");
    CHECK_TEXT(duration_format(test_arena, 1e-9), "0ms");
}

TEST(reads_timestamps)
{
    CHECK_NEAR(parsed(timestamp_parse, "1970-01-01T00:00:00Z"), 0, 0);
    CHECK_NEAR(parsed(timestamp_parse, "1970-01-01t02:00:00.25+01:30"), 1800.25, 0);
    CHECK_NEAR(parsed(timestamp_parse, "2000-02-29T00:00:00-01:00"), 951786000, 0);
    CHECK_NEAR(parsed(timestamp_parse, "0001-01-01T00:00:00Z"), -62135596800, 0);
}

TEST(agrees_with_libc_on_every_day_of_three_centuries)
{
    for (time_t instant = -2208988800; instant < 7258118400; instant += 86399)
        CHECK_INT(parsed(timestamp_parse, timestamp_format(test_arena, (double)instant, 0)), instant);
}

TEST(refuses_what_is_no_timestamp)
{
    static const char *const texts[] = {"",
                                        "2026",
                                        "2026-01-02",
                                        "2026-01-02T03:04:05",
                                        "2026-01-02 03:04:05Z",
                                        "2100-02-29T00:00:00Z",
                                        "2026-13-01T00:00:00Z",
                                        "2026-04-31T00:00:00Z",
                                        "2026-01-02T24:00:00Z",
                                        "2026-01-02T03:04:05.Z",
                                        "2026-01-02T03:04:05+1",
                                        "2026-01-02T03:04:05Zx"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        check_refused(timestamp_parse, texts[i]);
}

TEST(formats_fractions_of_a_second)
{
    CHECK_TEXT(timestamp_format(test_arena, -62135596800, 0), "0001-01-01T00:00:00Z"); /* Go's zero time */
    CHECK_TEXT(timestamp_format(test_arena, 1.0625, 6), "1970-01-01T00:00:01.062500Z");
    CHECK_TEXT(timestamp_format(test_arena, 59.9999, 3), "1970-01-01T00:00:59.999Z");
}
