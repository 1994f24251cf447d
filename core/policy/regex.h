/* Regular expressions in Go's syntax (RE2), matched without backtracking. */
#pragma once

#include "core/base/error.h"

/* Whether the pattern matches anywhere in the text. Fails for a pattern that Go would refuse. */
[[nodiscard]] bool regex_search(const char *pattern, const char *text, size_t length, bool *found, struct error *err);
