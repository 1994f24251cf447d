/* Turns the source of a selector into a program. */
#pragma once

#include "core/cel/cel.h"

/* The program lives in `arena` and keeps no pointer into `source`. Returns NULL, with the column and the cause in
 * `err`, on bad syntax, an unknown name, a function that is not supported, or source past a limit. */
[[nodiscard]] const struct cel_program *cel_compile(struct arena *arena, const char *source, struct error *err);
