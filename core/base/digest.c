#include "core/base/digest.h"

#include <openssl/evp.h>

struct digest digest_of(const void *bytes, size_t length)
{
    /* Fetched once: looking the algorithm up costs more than hashing a pod. */
    static EVP_MD *algorithm;
    struct digest digest;

    if (!algorithm)
        algorithm = EVP_MD_fetch(NULL, "SHA256", NULL);
    if (!algorithm || !EVP_Digest(bytes, length, digest.bytes, NULL, algorithm, NULL))
        mem_exhausted();
    return digest;
}

const char *digest_format(struct arena *arena, struct digest digest, int digits)
{
    char *text = arena_alloc(arena, (size_t)digits + 1);

    for (int i = 0; i < digits; i++)
        text[i] = "0123456789abcdef"[digest.bytes[i / 2] >> (i % 2 ? 0 : 4) & 0xF];
    return text;
}
