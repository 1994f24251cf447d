#include "core/base/base64.h"

#include <string.h>

const char *base64_decode(struct arena *arena, const char *text, size_t *length)
{
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *decoded = arena_alloc(arena, strlen(text) + 1), *out = decoded;
    unsigned bits = 0, held = 0;

    for (; *text; text++) {
        const char *digit = strchr(alphabet, *text);
        if (!digit && !strchr("= \t\r\n", *text))
            return NULL;
        if (!digit)
            continue;
        bits = bits << 6 | (unsigned)(digit - alphabet);
        held += 6;
        if (held >= 8) {
            held -= 8;
            *out++ = (char)(bits >> held);
        }
    }
    *length = (size_t)(out - decoded);
    return decoded;
}
