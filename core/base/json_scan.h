/* Follows the brackets and strings of JSON text that arrives in pieces, and nothing else of its syntax. */
#pragma once

#include <stdbool.h>

/* Zeroed, it stands before a text. */
struct json_scan {
    int depth, newlines;
    bool in_string, escaped;
};

/* Advances until just after a bracket that closes down to `floor` or opens past `ceiling`, or a line break in a string,
 * and then sets `halted`; or else to `end`. Returns where it stopped. */
const char *json_scan(struct json_scan *scan, const char *next, const char *end, int floor, int ceiling, bool *halted);
