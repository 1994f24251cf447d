#include "core/base/base64.h"

#include <limits.h>
#include <openssl/evp.h>
#include <string.h>

const char *base64_decode(struct arena *arena, const char *text, size_t *length)
{
    size_t size = strlen(text);
    int most = 0, last = 0;

    /* OpenSSL would take a dash for the end of a PEM block, and ignore the rest. */
    if (size > INT_MAX || strchr(text, '-'))
        return NULL;
    unsigned char *bytes = arena_alloc(arena, size + 1);
    EVP_ENCODE_CTX *decoder = EVP_ENCODE_CTX_new();
    if (!decoder)
        mem_exhausted();
    EVP_DecodeInit(decoder);
    bool ok = EVP_DecodeUpdate(decoder, bytes, &most, (const unsigned char *)text, (int)size) >= 0 &&
              EVP_DecodeFinal(decoder, bytes + most, &last) > 0;
    EVP_ENCODE_CTX_free(decoder);
    *length = (size_t)most + (size_t)last;
    bytes[*length] = '\0';
    return ok ? (const char *)bytes : NULL;
}
