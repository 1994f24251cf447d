/* Expands a gzip stream that arrives in pieces. ISA-L does so in a fraction of the time of libcurl's zlib, which would
 * be the largest cost of listing a cluster's pods. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum gunzip_status {
    GUNZIP_MORE,    /* ask again */
    GUNZIP_DRAINED, /* all that was fed has been handed out */
    GUNZIP_DAMAGED,
};

/* Free it with free(). */
[[nodiscard]] struct gunzip *gunzip_new(void);
/* `bytes` must last for as long as gunzip_next gives GUNZIP_MORE. */
void gunzip_feed(struct gunzip *gunzip, const char *bytes, size_t length);
/* Writes up to `*length` expanded bytes, and leaves their number there. */
enum gunzip_status gunzip_next(struct gunzip *gunzip, char *out, size_t *length);
/* Whether the whole stream has come, with the right checksum. */
bool gunzip_ended(const struct gunzip *gunzip);
