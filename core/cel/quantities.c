#include "core/cel/quantities.h"

#include <ctype.h>
#include <string.h>

#include "core/base/text.h"
#include "core/cel/functions.h"

enum { NANO_DIGITS = 9, MOST_DIGITS = 37, BILLION = 1000000000 };
enum outcome { PARSED, MALFORMED, TOO_LARGE };

/* whole.fraction × 10^exponent × 2^shift */
struct spelling {
    const char *whole, *fraction;
    int whole_digits, fraction_digits;
    int64_t exponent;
    int shift;
};

static cel_nanos power_of_ten(int exponent)
{
    cel_nanos power = 1;

    while (exponent-- > 0)
        power *= 10;
    return power;
}

static bool is_in_range(cel_nanos nanos)
{
    const cel_nanos limit = (cel_nanos)10 * BILLION * BILLION * BILLION * BILLION;

    return nanos < limit && nanos > -limit;
}

static bool read_spelling(const char *text, struct spelling *number)
{
    static const char decimal[] = "num kMGTPE", binary[] = "KMGTPE", digits[] = "0123456789";

    number->whole = text + strspn(text, "0");
    number->whole_digits = (int)strspn(number->whole, digits);
    text = number->whole + number->whole_digits;
    number->fraction = text + (*text == '.');
    number->fraction_digits = (int)strspn(number->fraction, digits);
    const char *suffix = number->fraction + number->fraction_digits;
    if (!*suffix)
        return true;
    if (!suffix[1] && *suffix != ' ' && strchr(decimal, *suffix))
        number->exponent = 3 * (strchr(decimal, *suffix) - decimal) - NANO_DIGITS;
    else if (text_equal(suffix + 1, "i") && strchr(binary, *suffix))
        number->shift = 10 * (int)(strchr(binary, *suffix) - binary + 1);
    else
        return (*suffix == 'e' || *suffix == 'E') && !isspace((unsigned char)suffix[1]) &&
               text_to_integer(suffix + 1, &number->exponent) && number->exponent == (int32_t)number->exponent;
    return true;
}

static int digit_at(const struct spelling *number, int64_t index)
{
    if (index < 0 || index >= number->whole_digits + number->fraction_digits)
        return 0;
    return (index < number->whole_digits ? number->whole[index] : number->fraction[index - number->whole_digits]) - '0';
}

/* The amount in billionths, rounded up, or -1 if it is out of range. The digits below a billionth are multiplied by
 * the binary unit from the right, as on paper, so that any number of them is exact. */
static cel_nanos count_nanos(const struct spelling *number)
{
    int64_t digits = number->whole_digits + number->fraction_digits;
    int64_t point = number->whole_digits + number->exponent + NANO_DIGITS;
    cel_nanos nanos = 0, unit = (cel_nanos)1 << number->shift;
    uint64_t carry = 0;
    bool inexact = false;

    for (int64_t i = digits - 1; i >= point && (i >= 0 || carry); i--) {
        carry += (uint64_t)digit_at(number, i) << number->shift;
        inexact |= carry % 10 != 0;
        carry /= 10;
    }
    for (int64_t i = 0; i < point && (i < digits || nanos); i++)
        if (!is_in_range(nanos = nanos * 10 + digit_at(number, i) * unit))
            return -1;
    return nanos + carry + inexact;
}

/* Kubernetes holds a quantity in 64 bits only if its number of digits shows that it fits. */
static bool is_big(const struct spelling *number)
{
    int whole_digits = MAX_OF(number->whole_digits, 1);

    if (number->shift)
        return number->fraction_digits || whole_digits + number->shift * 3 / 10 > 14;
    return whole_digits + number->fraction_digits > 18 || number->exponent - number->fraction_digits < -NANO_DIGITS;
}

static enum outcome parse(const char *text, struct cel_quantity *quantity)
{
    const cel_nanos binary_limit = (cel_nanos)INT64_MAX * BILLION;
    struct spelling number = {0};

    if (!*text || !read_spelling(text + (*text == '-' || *text == '+'), &number))
        return MALFORMED;
    cel_nanos nanos = count_nanos(&number);
    if (number.shift && (nanos < 0 || nanos > binary_limit))
        nanos = binary_limit;
    if (nanos < 0)
        return TOO_LARGE;
    *quantity = (struct cel_quantity){.nanos = *text == '-' ? -nanos : nanos, .is_big = is_big(&number)};
    quantity->scale = quantity->is_big
                          ? -NANO_DIGITS
                          : (int)MIN_OF(number.exponent - number.fraction_digits, MOST_DIGITS - NANO_DIGITS);
    return PARSED;
}

static const char *complaint(enum outcome outcome)
{
    return outcome == TOO_LARGE ? "is too large: a quantity must be below 1e28"
                                : "is not a quantity such as 500m or 4Gi";
}

bool cel_quantity_parse(const char *text, struct cel_quantity *quantity, struct error *err)
{
    enum outcome outcome = parse(text, quantity);

    return outcome == PARSED || error_set(err, "\"%.80s\" %s", text, complaint(outcome));
}

static enum outcome parse_argument(const struct cel_call *call, struct cel_quantity *quantity)
{
    size_t length = (size_t)call->arguments[0].length;
    const char *text = arena_strndup(call->run->arena, call->arguments[0].text, length);

    return strlen(text) == length ? parse(text, quantity) : MALFORMED;
}

static struct cel_value keep(struct cel_run *run, struct cel_quantity quantity)
{
    cel_spend(run, sizeof quantity);
    return cel_quantity(arena_copy(run->arena, &quantity, sizeof quantity));
}

static struct cel_value from_string(const struct cel_call *call)
{
    struct cel_quantity quantity;
    enum outcome outcome = parse_argument(call, &quantity);

    if (outcome != PARSED)
        return cel_fail(call->run, "%s %s", cel_describe(call->run, call->arguments[0]), complaint(outcome));
    return keep(call->run, quantity);
}

static struct cel_value is_quantity(const struct cel_call *call)
{
    struct cel_quantity quantity;

    return cel_bool(parse_argument(call, &quantity) != MALFORMED);
}

/* The variant is the order to test for, or 0 to return the order. */
static struct cel_value compare(const struct cel_call *call)
{
    int order = COMPARE(call->arguments[0].quantity->nanos, call->arguments[1].quantity->nanos);

    return call->variant ? cel_bool(order == call->variant) : cel_int(order);
}

static struct cel_value sign(const struct cel_call *call)
{
    return cel_int(COMPARE(call->arguments[0].quantity->nanos, 0));
}

static bool fits_64_bits(cel_nanos number)
{
    return number == (int64_t)number;
}

static struct cel_value is_integer(const struct cel_call *call)
{
    const struct cel_quantity *quantity = call->arguments[0].quantity;

    return cel_bool(!quantity->is_big && quantity->scale >= 0 && fits_64_bits(quantity->nanos / BILLION));
}

static struct cel_value as_integer(const struct cel_call *call)
{
    if (!is_integer(call).integer)
        return cel_fail(call->run, "the quantity is not an integer for Kubernetes; see isInteger()");
    return cel_int((int64_t)(call->arguments[0].quantity->nanos / BILLION));
}

/* The digits as written, without the power of ten. */
static cel_nanos written_digits(const struct cel_quantity *quantity)
{
    return quantity->nanos / power_of_ten(quantity->scale + NANO_DIGITS);
}

static struct cel_value as_double(const struct cel_call *call)
{
    const struct cel_quantity *quantity = call->arguments[0].quantity;
    double power = (double)power_of_ten(abs(quantity->scale));

    return cel_double((double)written_digits(quantity) * (quantity->scale < 0 ? 1 / power : power));
}

/* The variant is the sign of the second operand. The sum has the finer scale of the operands that are not zero. */
static struct cel_value add(const struct cel_call *call)
{
    struct cel_value operand = call->arguments[1];
    struct cel_quantity left = *call->arguments[0].quantity;
    struct cel_quantity right = operand.type == CEL_INT
                                    ? (struct cel_quantity){.nanos = (cel_nanos)operand.integer * BILLION}
                                    : *operand.quantity;
    struct cel_quantity sum = {.nanos = left.nanos + call->variant * right.nanos, .is_sum = true};

    if (!is_in_range(sum.nanos))
        return cel_fail(call->run, "the result %s", complaint(TOO_LARGE));
    sum.scale = !right.nanos ? left.scale : !left.nanos ? right.scale : MIN_OF(left.scale, right.scale);
    sum.is_big = left.is_big || right.is_big || !fits_64_bits(written_digits(&sum));
    return keep(call->run, sum);
}

const struct cel_function cel_quantity_functions[] = {
    {"quantity", "s", from_string, 0},
    {"isQuantity", "s", is_quantity, 0},
    {"compareTo", ".qq", compare, 0},
    {"isLessThan", ".qq", compare, -1},
    {"isGreaterThan", ".qq", compare, 1},
    {"sign", "q", sign, 0},
    {"sign", ".q", sign, 0},
    {"isInteger", ".q", is_integer, 0},
    {"asInteger", ".q", as_integer, 0},
    {"asApproximateFloat", ".q", as_double, 0},
    {"add", ".qq", add, 1},
    {"add", ".qi", add, 1},
    {"sub", ".qq", add, -1},
    {"sub", ".qi", add, -1},
    {0},
};
