/* The scanner's bit masks, against its rules applied a byte at a time. */
#include <stdlib.h>

#include "core/base/json_scan.h"
#include "spec/unit/harness.h"

static bool step(struct json_scan *scan, char byte, int floor, int ceiling)
{
    bool escaped = scan->escaped;

    scan->escaped = !escaped && byte == '\\';
    if (escaped)
        return false;
    scan->in_string ^= byte == '"';
    if (scan->in_string)
        return byte == '\n';
    scan->newlines += byte == '\n';
    if (byte == '{' || byte == '[')
        return ++scan->depth > ceiling || scan->depth <= floor;
    return (byte == '}' || byte == ']') && --scan->depth <= floor;
}

TEST(any_text_halts_where_the_rules_say)
{
    static const char alphabet[] = "{[]}\"\"\\\\\n;=\xDB\xFD  abcdefgh";
    unsigned seed = 1;

    for (int round = 0; round < 20000; round++) {
        char text[150];
        int length = rand_r(&seed) % (int)sizeof text, floor = -(rand_r(&seed) % 6), ceiling = rand_r(&seed) % 6;
        struct json_scan fast = {0}, plain = {0};

        for (int i = 0; i < length; i++)
            text[i] = alphabet[rand_r(&seed) % (int)(sizeof alphabet - 1)];
        for (const char *next = text; next < text + length;) {
            const char *end = next + 1 + rand_r(&seed) % (text + length - next);
            bool halted, expected = false;
            const char *stop = json_scan(&fast, next, end, floor, ceiling, &halted);

            while (next < end && !expected)
                expected = step(&plain, *next++, floor, ceiling);
            if (!CHECK(stop == next && halted == expected && fast.depth == plain.depth &&
                       fast.newlines == plain.newlines && fast.in_string == plain.in_string &&
                       fast.escaped == plain.escaped))
                return;
        }
    }
}
