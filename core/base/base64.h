#pragma once

#include "core/base/arena.h"

/* White space is skipped. A NUL follows the bytes. NULL if the text is not base64. */
[[nodiscard]] const char *base64_decode(struct arena *arena, const char *text, size_t *length);
