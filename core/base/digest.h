/* SHA-256, for identities that must not collide whoever writes the input. */
#pragma once

#include <stddef.h>

#include "core/base/arena.h"

struct digest {
    unsigned char bytes[32];
};

struct digest digest_of(const void *bytes, size_t length);
/* The first `digits` (at most 64) hexadecimal digits. */
const char *digest_format(struct arena *arena, struct digest digest, int digits);
