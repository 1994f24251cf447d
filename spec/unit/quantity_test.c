#include "core/base/quantity.h"
#include "spec/unit/harness.h"

static int64_t parsed(const char *text, enum quantity_scale scale)
{
    struct error err;
    int64_t value = -1;
    CHECK_TEXT(quantity_parse(text, scale, &value, &err) ? NULL : err.message, NULL);
    return value;
}

TEST(reads_every_suffix)
{
    static const struct {
        const char *text;
        int64_t units;
    } cases[] = {
        {"0", 0},           {"+7", 7},          {"2k", 2000},       {"3M", 3000000},       {"1.5G", 1500000000},
        {"1Ki", 1024},      {"1.5Mi", 3 << 19}, {"8Gi", 8LL << 30}, {"1T", 1000000000000}, {"2Ti", 2LL << 40},
        {"1Pi", 1LL << 50}, {"7Ei", 7LL << 60}, {"12e3", 12000},    {"1E3", 1000},         {"1E", 1000000000000000000},
        {".5Ki", 512},      {"5.", 5},          {"2000m", 2},       {"300e-2", 3},         {"-1Ki", -1024},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_INT(parsed(cases[i].text, QUANTITY_UNITS), cases[i].units);
}

TEST(is_exact_where_a_double_is_not)
{
    CHECK_INT(parsed("0.07", QUANTITY_THOUSANDTHS), 70);
    CHECK_INT(parsed("1.1", QUANTITY_THOUSANDTHS), 1100);
    CHECK_INT(parsed("9007199254740993", QUANTITY_UNITS), 9007199254740993);
}

TEST(rounds_away_from_zero)
{
    CHECK_INT(parsed("1n", QUANTITY_THOUSANDTHS), 1);
    CHECK_INT(parsed("1001u", QUANTITY_THOUSANDTHS), 2);
    CHECK_INT(parsed("-1500m", QUANTITY_UNITS), -2);
    CHECK_INT(parsed("0.1Ki", QUANTITY_UNITS), 103);
    CHECK_INT(parsed("1.000000000000000000000000001", QUANTITY_UNITS), 2);
    CHECK_INT(parsed("1e-2000000000", QUANTITY_UNITS), 1);
}

TEST(sticks_at_the_limits)
{
    CHECK_INT(parsed("9223372036854775807", QUANTITY_UNITS), INT64_MAX);
    CHECK_INT(parsed("8Ei", QUANTITY_UNITS), INT64_MAX);
    CHECK_INT(parsed("99999999999999999999999Ei", QUANTITY_THOUSANDTHS), INT64_MAX);
    CHECK_INT(parsed("-1e2000000000", QUANTITY_UNITS), -INT64_MAX);
    CHECK_INT(parsed("0e2000000000", QUANTITY_UNITS), 0);
}

TEST(refuses_what_is_no_quantity)
{
    static const char *const texts[] = {"", "-", ".", "Gi", "1K", "1GB", "1gi", "1 ", " 1", "1e", "1e1.5", "1.2.3"};

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct error err = {""};
        int64_t value;
        CHECK(!quantity_parse(texts[i], QUANTITY_UNITS, &value, &err));
        CHECK_CONTAINS(err.message, arena_printf(test_arena, "\"%s\" is not a quantity", texts[i]));
    }
}

TEST(formats)
{
    CHECK_TEXT(quantity_format_thousandths(test_arena, 1500), "1500m");
    CHECK_TEXT(quantity_format_thousandths(test_arena, -2000), "-2");
    CHECK_TEXT(quantity_format_bytes(test_arena, 1023), "1023");
    CHECK_TEXT(quantity_format_bytes(test_arena, 512 << 20), "512Mi");
    CHECK_TEXT(quantity_format_bytes(test_arena, 3LL << 29), "1.5Gi");
}
