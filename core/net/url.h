/* Building and taking apart http and https URLs. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

/* Percent-encodes everything but RFC 3986's unreserved characters: right for path segments, queries and forms. */
const char *url_encode(struct arena *arena, const char *text);
/* Like printf with only %s and %%, each argument percent-encoded. */
const char *url_vformat(struct arena *arena, const char *format, va_list arguments);

struct url {
    const char *scheme;
    const char *host; /* an IPv6 address keeps its brackets */
    const char *port; /* the scheme's own if none is written */
    const char *rest; /* the path and query, as written; may be empty */
    bool has_login;   /* user:password@ */
};

/* The error does not quote the text, which may hold a password. */
[[nodiscard]] bool url_parse(struct arena *arena, const char *text, struct url *url, struct error *err);
bool url_is_loopback(const struct url *url);
