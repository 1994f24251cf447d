#include "core/base/digest.h"

#include <openssl/evp.h>

struct digest digest_of(const void *bytes, size_t length)
{
    /* Made once: looking the algorithm up and setting it up cost more than hashing a pod. */
    static EVP_MD_CTX *hasher;
    struct digest digest;

    if (!hasher && (!(hasher = EVP_MD_CTX_new()) || !EVP_DigestInit_ex2(hasher, EVP_sha256(), NULL)))
        mem_exhausted();
    if (!EVP_DigestInit_ex2(hasher, NULL, NULL) || !EVP_DigestUpdate(hasher, bytes, length) ||
        !EVP_DigestFinal_ex(hasher, digest.bytes, NULL))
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
