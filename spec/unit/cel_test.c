#include <string.h>

#include "core/base/buffer.h"
#include "core/cel/compile.h"
#include "core/cel/evaluate.h"
#include "spec/unit/cel_device.h"
#include "spec/unit/harness.h"

#define GPU "device.attributes['gpu.example.com']"
#define MEMORY "device.capacity['gpu.example.com'].memory"

/* "true", "false", or the error after the stage that gave it. */
static const char *outcome_on(const struct cel_device *device, const char *source)
{
    struct error err;
    bool matches;
    const struct cel_program *program = cel_compile(test_arena, source, &err);

    if (!program)
        return arena_printf(test_arena, "compiling: %s", err.message);
    if (!cel_evaluate(program, device, &matches, &err))
        return arena_printf(test_arena, "evaluating: %s", err.message);
    return matches ? "true" : "false";
}

static const char *outcome(const char *source)
{
    return outcome_on(sample_device(test_arena), source);
}

/* Each source must be true, and its negation false. */
static void check_truths(const char *const *sources, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *negation = arena_printf(test_arena, "!(%s\n)", sources[i]);

        test_check_text(__FILE__, __LINE__, sources[i], outcome(sources[i]), "true");
        test_check_text(__FILE__, __LINE__, negation, outcome(negation), "false");
    }
}

static const char *repeated(const char *before, const char *middle, const char *after, int count)
{
    struct buffer source = {0};

    for (int i = 0; i < 2 * count + 1; i++)
        buffer_add_text(&source, i < count ? before : i == count ? middle : after);
    return buffer_finish(&source, test_arena);
}

TEST(reads_literals)
{
    static const char *const truths[] = {
        "0x1F == 31 && 017 == 17 && 7u == 0x7U && -9223372036854775808 < 0 && 18446744073709551615u > 0u",
        "1.5e3 == 1500.0 && .5 == 0.5 && 1e2 == 100.0 && -2.5E-1 == -0.25",
        "'\\x41\\101\\u0041\\U00000041' == \"AAAA\" && '\\xe9' == 'é' && size('\\U0001F600') == 1",
        "'\\a\\b\\f\\n\\r\\t\\v\\\\\\?\\\"\\'\\`' == '\\007\\010\\014\\012\\015\\011\\013\\134?\\042\\047\\140'",
        "r'\\n' == '\\\\n' && '''it's''' == \"it's\" && R\"\"\"a\"\\b\"\"\" == 'a\"\\\\b' && '' == \"\"",
        "size(b'\\xff\\377é') == 4 && br'\\x' == b'\\\\x' && null == null // a comment",
        "[1, 2,] == [1, 2] && {'a': 1,} == {'a': 1} && {'a-b': 1}['a-b'] == 1",
    };
    check_truths(truths, COUNT_OF(truths));
}

TEST(applies_operators)
{
    static const char *const truths[] = {
        "1 + 2 * 3 - 4 / 2 == 5 && (1 + 2) * 3 == 9 && -7 / 2 == -3 && -7 % 2 == -1 && 1 - -1 == 2 &&"
        " --1 == 1",
        "7u / 2u == 3u && 7u % 2u == 1u && 1.0 / 4.0 + 1.0 - 0.5 * 2.0 == 0.25 && 1.0 / 0.0 > 1e308",
        "1 < 1.5 && 2u > 1 && -1 < 0u && 2.0 >= 2u && dyn(1) == 1.0 && dyn(1u) == 1 &&"
        " dyn(-1) != 18446744073709551615u",
        "'a' < 'b' && 'a' <= 'ab' && b'b' > b'a' && false < true && !!true && 0.0 / 0.0 != 0.0 / 0.0",
        "'a' + 'b' == 'ab' && [1] + [2] == [1, 2] && b'a' + b'b' == b'ab' && [1, 2] != [2, 1]",
        "2 in [1, 2] && !(3 in [1, 2]) && 'a' in {'a': 1} && {'a': 1, 'b': 2} == {'b': 2, 'a': 1} &&"
        " {'a': 1} != {'a': 2}",
        "(false ? 1 : true ? 2 : 3) == 2 && (true || false && false) && [4, 5][1] == 5 && {1: 2}[1] == 2",
    };
    check_truths(truths, COUNT_OF(truths));
}

TEST(discards_errors_that_do_not_matter)
{
    static const char *const truths[] = {
        "1 / 0 == 1 || true",
        "!(1 / 0 == 1 && false)",
        "true ? true : 1 / 0 == 1",
        "[0, 1].exists(x, 1 / x == 1) && ![0, 1].all(x, 1 / x == 2)",
        "cel.bind(x, " GPU ".absent, true) && optional.of(1).orValue(1 / 0) == 1",
    };
    check_truths(truths, COUNT_OF(truths));
}

TEST(expands_macros)
{
    static const char *const truths[] = {
        "[1, 2].all(x, x > 0) && ![1, 2].all(x, x > 1) && [1, 2].exists(x, x == 2) &&"
        " ![1].exists(x, x == 2)",
        "[1, 2].exists_one(x, x > 1) && ![1, 2].exists_one(x, x > 0) && {'a': 1}.all(k, k == 'a')",
        "[1, 2].map(x, x * 2) == [2, 4] && [1, 2].map(x, x > 1, x * 2) == [4] &&"
        " [1, 2].filter(x, x < 2) == [1]",
        "[5, 6].all(i, v, v == i + 5) && {'a': 1}.exists(k, v, k == 'a' && v == 1) &&"
        " [5, 5].existsOne(i, v, i == 1)",
        "[5, 6].transformList(i, v, i + v) == [5, 7] && [5, 6].transformMap(i, v, i > 0, v) == {1: 6}",
        "{'a': 1, 'b': 2}.transformMapEntry(k, v, {v: k}) == {1: 'a', 2: 'b'} &&"
        " ['bb', 'c'].sortBy(s, size(s)) == ['c', 'bb']",
        "cel.bind(x, 1, cel.bind(x, x + 1, x) + x) == 3 && [1, 2].filter(x, [7].all(x, x == 7)) == [1, 2]",
    };
    check_truths(truths, COUNT_OF(truths));
}

TEST(reads_the_device)
{
    static const char *const truths[] = {
        "device.driver == 'gpu.example.com' && device.allowMultipleAllocations && " GPU ".ecc &&"
        " " GPU "['index'] == 3",
        GPU ".model == 'Acme A100' && device.attributes['pci.example.com'].root == 'pci0' &&"
            " " GPU ".index != '3'",
        "has(" GPU ".model) && !has(" GPU ".root) && 'ecc' in " GPU " && size(" GPU ") == 5 &&"
        " " GPU ".exists(name, name == 'links')",
        "device.attributes['other'] == {} && !has(device.capacity['other'].memory) &&"
        " !('other' in device.attributes)",
        "size(device.attributes) == 2 && [device.attributes].all(all, size(all['other']) == 0)",
        "cel.bind(gpu, " GPU ", gpu.index == 3 && gpu.firmware.isLessThan(semver('1.2.3')))",
        GPU ".links.includes(7) && !" GPU ".links.includes(5) && " GPU ".index.includes(3) && " GPU ".links[0] == 4",
        MEMORY " == quantity('40960Mi') && " MEMORY ".isGreaterThan(quantity('42G')) &&"
               " " GPU ".firmware != '1.2.3-rc.1'",
    };
    check_truths(truths, COUNT_OF(truths));
}

TEST(handles_optionals)
{
    static const char *const truths[] = {
        GPU ".?absent.orValue(1) == 1 && " GPU "[?'index'].value() == 3 && !" GPU ".?absent.hasValue() &&"
            " ![1][?1].hasValue()",
        "{'a': {'b': 1}}.?a.b == optional.of(1) && {'a': {'b': 1}}.?a.c == optional.none() &&"
        " !has({'a': {'b': 1}}.?z.b)",
        "[?optional.none(), ?optional.of(1)] == [1] && {?'a': [1][?5], ?'b': optional.of(2)} == {'b': 2}",
        "optional.none().or(optional.of(2)).optMap(x, x + 1).optFlatMap(x, optional.of(x * 2)).value() == 6",
        "!optional.ofNonZeroValue('').hasValue() && [1, 2].first().value() == 1 &&"
        " [1, 2].last().value() == 2",
        "optional.unwrap([optional.of(1), optional.none()]) == [1] && [optional.of(1)].unwrapOpt() == [1]",
    };
    check_truths(truths, COUNT_OF(truths));
}

TEST(converts)
{
    static const char *const truths[] = {
        "int('-12') == -12 && int(-2.9) == -2 && int(3u) == 3 && uint('7') == 7u && uint(2.9) == 2u &&"
        " double('1e3') == 1000.0",
        "string(-1) == '-1' && string(1u) == '1' && string(true) == 'true' && string(b'a') == 'a' &&"
        " bytes('é') == b'\\xc3\\xa9'",
        "string(0.1) == '0.1' && string(100.0) == '100' && string(1234567.0) == '1.234567e+06' &&"
        " string(1e-5) == '1e-05'",
        "bool('true') && !bool('0') && double(1) == 1.0 && type(" GPU ".index) == int && type([]) == list &&"
        " type(int) == type",
    };
    check_truths(truths, COUNT_OF(truths));
}

TEST(handles_strings)
{
    static const char *const truths[] = {
        "size('añb') == 3 && 'añb'.charAt(1) == 'ñ' && 'añb'.charAt(3) == '' &&"
        " 'añbc'.substring(1, 3) == 'ñb' && 'ab'.substring(2) == ''",
        "'abc'.contains('bc') && 'abc'.startsWith('ab') && 'abc'.endsWith('bc') && !'c'.endsWith('bc') &&"
        " !'abc'.startsWith('b')",
        "'ñaña'.indexOf('a') == 1 && 'ñaña'.indexOf('a', 2) == 3 && 'ñaña'.lastIndexOf('a') == 3 &&"
        " 'ñaña'.lastIndexOf('a', 2) == 1",
        "'AÑz'.lowerAscii() == 'aÑz' && 'añZ'.upperAscii() == 'AñZ' &&"
        " ' \\u00a0a b\\n\\u3000'.trim() == 'a b'",
        "'a,b,'.split(',') == ['a', 'b', ''] && 'a,b,c'.split(',', 2) == ['a', 'b,c'] &&"
        " 'añ'.split('') == ['a', 'ñ']",
        "'aaa'.replace('a', 'bb', 2) == 'bbbba' && 'añ'.replace('', '-') == '-a-ñ-' &&"
        " ['a', 'b'].join('-') == 'a-b'",
        "strings.quote('a\"\\n') == r'\"a\\\"\\n\"' && ['a', 'b'].join() == 'ab'",
    };
    check_truths(truths, COUNT_OF(truths));
}

TEST(matches_patterns_as_go_does)
{
    static const char *const truths[] = {
        GPU ".model.matches('(?i)a100$') && !" GPU ".model.matches('^A100') && matches('ñ', '^.$') &&"
            " 'ab'.matches(" GPU ".ecc ? 'b' : 'c')",
        "!'a\\n'.matches('a$') && 'a\\nb'.matches('(?m)a$') && 'a-b'.matches(r'^[\\w-.]+$') &&"
        " !'\\n'.matches(r'\\v')",
        "'ab12c3'.find('[0-9]+') == '12' && 'ab'.find('a|ab') == 'a' && 'ab'.find('c') == '' &&"
        " '(?='.matches(r'\\(\\?=|[(?=]')",
        "'a1b22'.findAll(r'\\d+') == ['1', '22'] && 'a1b2'.findAll(r'\\d', 1) == ['1'] &&"
        " 'ñab'.findAll('a*') == ['', 'a', '']",
    };
    check_truths(truths, COUNT_OF(truths));
}

TEST(handles_lists_and_sets)
{
    static const char *const truths[] = {
        "[1, 2, 2].isSorted() && ![2, 1].isSorted() && [1, 2].sum() == 3 && [0.5, 1.0].sum() == 1.5 &&"
        " [2, 1, 3].min() == 1",
        "[2, 3, 1].max() == 3 && [1, 2, 1].indexOf(1) == 0 && [1, 2, 1].lastIndexOf(1) == 2 &&"
        " [1].indexOf(2) == -1",
        "[3, 1, 2].sort() == [1, 2, 3] && [1, 2, 3].slice(1, 2) == [2] && [1, 2].reverse() == [2, 1] &&"
        " lists.range(2) == [0, 1]",
        "[1, 2, 1].distinct() == [1, 2] && [[1], [2, 3]].flatten() == [1, 2, 3] &&"
        " [[[1]]].flatten() == [[1]]",
        "sets.contains([1, 2], [2]) && !sets.contains([2], [1, 2]) && sets.equivalent([1, 2, 1], [2, 1])",
        "!sets.equivalent([1, 2], [1]) && sets.intersects([1, 2], [2, 3]) && !sets.intersects([1], [2])",
    };
    check_truths(truths, COUNT_OF(truths));
}

TEST(handles_quantities)
{
    static const char *const truths[] = {
        "quantity('1.5Gi') == quantity('1536Mi') && quantity('1e3') == quantity('1k') &&"
        " quantity('0.1n') == quantity('1n')",
        "quantity('1u').compareTo(quantity('2u')) == -1 && quantity('100E').isGreaterThan(quantity('99E'))",
        "quantity('1k').add(1).sub(quantity('2')).asInteger() == 999 && sign(quantity('-1m')) == -1",
        "quantity('1.5G').isInteger() && !quantity('1.5Gi').isInteger() &&"
        " !quantity('1000m').isInteger() && !quantity('10E').isInteger()",
        "quantity('250m').asApproximateFloat() == 0.25 && isQuantity('1Ki') && !isQuantity('1KB') &&"
        " !isQuantity('')",
    };
    check_truths(truths, COUNT_OF(truths));
}

TEST(handles_versions)
{
    static const char *const truths[] = {
        "semver('1.10.0').isGreaterThan(semver('1.9.0')) && semver('1.0.0+a') == semver('1.0.0+b')",
        "semver('1.0.0-2').isLessThan(semver('1.0.0-10')) &&"
        " semver('1.0.0-10').isLessThan(semver('1.0.0-a'))",
        "semver('1.0.0-a').compareTo(semver('1.0.0-a.1')) == -1 &&"
        " semver('1.0.0').compareTo(semver('1.0.0-z')) == 1",
        GPU ".firmware.major() == 1 && " GPU ".firmware.minor() == 2 && " GPU ".firmware.patch() == 3",
        "!isSemver('1.2') && !isSemver('01.2.3') && !isSemver('1.2.3-') && isSemver('v1', true) &&"
        " semver('v01.2', true) == semver('1.2.0')",
    };
    check_truths(truths, COUNT_OF(truths));
}

TEST(refuses_what_it_cannot_compile)
{
    static const char *const cases[][2] = {
        {"1 +", "column 4: expected a value but found the end"},
        {"true false", "column 6: expected an operator but found false"},
        {"(true", "column 6: expected ) but found the end"},
        {"'é' = 1", "column 5: unexpected character ="},
        {"'abc", "column 1: the string has no closing quote"},
        {"'a\\q'", "column 3: invalid escape sequence"},
        {"'\\ud800'", "column 2: the escape sequence is not a Unicode character"},
        {"9223372036854775808 > 0", "column 1: the number is out of range"},
        {"18446744073709551616u > 0u", "column 1: the number is out of range"},
        {"devise.driver == ''", "column 1: unknown variable devise"},
        {"[1].all(x, true) && x", "column 21: unknown variable x"},
        {"[1].all(1, true)", "column 9: all() needs the name of a new variable here"},
        {"[1].all(x, x, true)", "column 12: all() needs the name of a new variable here"},
        {"has(device)", "column 1: has() needs a field, as in has(a.b)"},
        {"'a'.contains()", "column 5: contains() is not a method with 0 arguments"},
        {"true || url('https://a').getHost() == 'a'", "column 9: the function url() is not supported"},
        {"ip.isCanonical('::1')", "column 4: the function ip.isCanonical() is not supported"},
        {"'%d'.format([1]) == '1'", "column 6: the function format() is not supported"},
        {"duration('1s') > duration('0s')", "column 1: the function duration() is not supported"},
        {"'a'.matches('(')", "column 13: invalid regular expression: missing closing parenthesis"},
        {"'a'.matches('(?=a)')", "column 13: the regular expression \"(?=a)\" is not in RE2's syntax"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_TEXT(outcome(cases[i][0]), arena_printf(test_arena, "compiling: %s", cases[i][1]));
}

TEST(names_the_place_and_cause_of_an_error)
{
    static const char *const cases[][2] = {
        {"device.attributes['a'].b", "column 24: no such key: \"b\""},
        {"{'a': true}['x\\ny']", "column 12: no such key: \"x\\x0ay\""},
        {"dyn({'a': 1})[?[1]].hasValue()", "column 14: a key must be a bool, a number or a string, not list"},
        {"quantity('2') == quantity('1').add(1)",
         "column 15: Kubernetes fails on add() or sub() to the right of ==; use compareTo()"},
        {"dyn(semver('1.0.0')) in ['1.0.0']", "column 22: cannot compare semver with string"},
        {"[true][1]", "column 7: index 1 is out of range"},
        {"[true][-1]", "column 7: index -1 is out of range"},
        {"device.driver", "column 8: expected bool but found string"},
        {"1 / 0 == 1 && true", "column 3: division by zero"},
        {"false || 1 % 0 == 1", "column 12: division by zero"},
        {"[0, 1].exists_one(x, 1 / x == 1)", "column 24: division by zero"},
        {"9223372036854775807 + 1 > 0", "column 21: integer overflow"},
        {"-9223372036854775808 / -1 > 0", "column 22: integer overflow"},
        {"-(-9223372036854775808) > 0", "column 1: integer overflow"},
        {"0u - 1u > 0u", "column 4: integer overflow"},
        {"18446744073709551615u * 18446744073709551615u > 0u", "column 23: integer overflow"},
        {"dyn(1) + 1.0 > 0.0", "column 8: + does not apply to (int, double)"},
        {"int(1e19) > 0", "column 1: cannot convert 1e+19 to int"},
        {"uint('-1') > 0u", "column 1: cannot convert \"-1\" to uint"},
        {"string(b'\\xff') == ''", "column 1: the bytes are not valid UTF-8"},
        {"'a'.charAt(2) == ''", "column 5: the position is out of range for \"a\""},
        {"optional.none().value()", "column 17: the optional has no value"},
        {"dyn(semver('1.0.0')) == '1.0.0'", "column 22: cannot compare semver with string"},
        {"dyn(quantity('1')) > 0", "column 20: cannot order quantity and int; use compareTo()"},
        {"quantity('1.5').asInteger() > 0",
         "column 17: the quantity is not an integer for Kubernetes; see isInteger()"},
        {"quantity('1e28') == quantity('1')", "column 1: \"1e28\" is too large: a quantity must be below 1e28"},
        {"[1, 2].transformMapEntry(i, v, {'k': v}) == {}", "column 8: the key \"k\" is repeated"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_TEXT(outcome(cases[i][0]), arena_printf(test_arena, "evaluating: %s", cases[i][1]));
}

TEST(counts_lines_and_refuses_invalid_text)
{
    CHECK_TEXT(outcome("true &&\n  x"), "compiling: line 2, column 3: unknown variable x");
    CHECK_TEXT(outcome("'a\xff' == ''"), "compiling: column 3: invalid UTF-8");
}

TEST(serves_many_devices_with_one_program)
{
    const struct cel_entry bad_version = {"a", "v", cel_version("1.2")};
    const struct cel_device bare = {.driver = "a"},
                            odd = {.driver = "a", .attributes = &bad_version, .attribute_count = 1};
    char source[] = "has(" GPU ".model) && device.driver.matches('^gpu')";
    struct error err;
    bool matches;
    const struct cel_program *program = cel_compile(test_arena, source, &err);

    REQUIRE(program);
    memset(source, 0, sizeof source);
    CHECK(cel_evaluate(program, &bare, &matches, &err) && !matches);
    CHECK(cel_evaluate(program, sample_device(test_arena), &matches, &err) && matches);
    CHECK_TEXT(outcome_on(&bare, "device.attributes == {} && !device.allowMultipleAllocations"), "true");
    CHECK_CONTAINS(outcome_on(&odd, "device.attributes['a'].v != 1"),
                   "column 24: the attribute is not a semantic version");
}

TEST(limits_length_and_depth)
{
    CHECK_TEXT(outcome(repeated(" ", "true", "", CEL_MAX_LENGTH - 4)), "true");
    CHECK_CONTAINS(outcome(repeated(" ", "true", "", CEL_MAX_LENGTH - 3)), "longer than 10240 bytes");
    CHECK_TEXT(outcome(repeated("false||", "true", "", 1400)), "true");
    CHECK_TEXT(outcome(repeated("(", "true", ")", CEL_MAX_DEPTH - 1)), "true");
    CHECK_TEXT(outcome(repeated("[1].all(i, v, ", "true", ")", CEL_MAX_DEPTH - 2)), "true");
    CHECK_CONTAINS(outcome(repeated("(", "true", ")", CEL_MAX_DEPTH)), "nested more than 250 levels deep");
    CHECK_CONTAINS(outcome(repeated("[", "", "", 5000)), "nested more than 250 levels deep");
    CHECK_CONTAINS(outcome(repeated("1+", "1", "", 5000)), "nested more than 250 levels deep");
    CHECK_CONTAINS(outcome(repeated("", "device", ".a", 5000)), "nested more than 250 levels deep");
}

TEST(limits_cost_even_where_an_error_would_be_discarded)
{
    const char *const costly[] = {
        repeated("[1, 2].all(x, ", "true", ")", 40),
        "size(lists.range(9223372036854775807)) > 0",
        "size(lists.range(100000).distinct()) > 0",
        "lists.range(20).all(x, !'a'.matches(r'(?i)[\\x{100}-\\x{10ffff}]' + string(x)))",
        arena_printf(test_arena, "cel.bind(s, 'a', %s)", repeated("cel.bind(s, s + s, ", "s == ''", ")", 60)),
        arena_printf(test_arena, "cel.bind(l, [1], %s)", repeated("cel.bind(l, [l, l], ", "l == l", ")", 60)),
        arena_printf(test_arena, "'%s!'.matches('^(a|aa)+$')", repeated("a", "", "", 60)),
    };
    for (size_t i = 0; i < COUNT_OF(costly); i++)
        CHECK_CONTAINS(outcome(arena_printf(test_arena, "%s || true", costly[i])),
                       "the cost limit of 1000000 is exceeded");
    CHECK_TEXT(outcome("lists.range(400).all(x, lists.range(300).all(y, x + y >= 0))"), "true");
}
