/* Interned strings: one counted copy of each, so that equal strings are equal pointers. NULL stays NULL. */
#pragma once

#include "core/base/arena.h"

/* Takes a reference; pair with intern_release. */
[[nodiscard]] const char *intern(const char *text);
void intern_release(const char *interned);
/* The arena holds the reference. */
[[nodiscard]] const char *intern_in(struct arena *arena, const char *text);
/* Takes no reference. NULL if nothing holds that string. */
const char *intern_find(const char *text);
size_t intern_count(void);
