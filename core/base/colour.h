/* Colour, only for a terminal and never with NO_COLOR. */
#pragma once

#include <stdio.h>

enum colour { COLOUR_PLAIN, COLOUR_BOLD, COLOUR_FAINT, COLOUR_RED, COLOUR_GREEN, COLOUR_YELLOW };

/* What to write to `stream` to change to that colour; "" where there must be none. */
const char *colour_code(FILE *stream, enum colour colour);
