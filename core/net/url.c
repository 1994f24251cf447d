#include "core/net/url.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>

#include "core/base/text.h"

/* Not curl_easy_escape, which fails on text as long as a reply may hold. */
static void add_encoded(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;
        if (byte < 0x80 && (isalnum(byte) || strchr("-._~", byte)))
            buffer_add_char(out, *text);
        else
            buffer_printf(out, "%%%02X", byte);
    }
}

const char *url_encode(struct arena *arena, const char *text)
{
    struct buffer encoded = {0};
    add_encoded(&encoded, text);
    return buffer_finish(&encoded, arena);
}

const char *url_vformat(struct arena *arena, const char *format, va_list arguments)
{
    struct buffer text = {0};

    for (; *format; format++) {
        if (format[0] == '%' && format[1] == 's') {
            add_encoded(&text, va_arg(arguments, const char *));
            format++;
        } else {
            buffer_add_char(&text, *format);
            format += format[0] == '%' && format[1] == '%';
        }
    }
    return buffer_finish(&text, arena);
}

static bool split_host(struct arena *arena, const char *authority, struct url *url, struct error *err)
{
    const char *bracket = *authority == '[' ? strchr(authority, ']') : NULL;
    const char *end = bracket ? bracket + 1 : strchrnul(authority, ':');
    int64_t port;

    url->host = arena_strndup(arena, authority, (size_t)(end - authority));
    if (!*url->host || (*authority == '[' && !bracket))
        return error_set(err, "the URL has no valid host");
    if (!*end) {
        url->port = text_equal(url->scheme, "https") ? "443" : "80";
        return true;
    }
    url->port = end + 1;
    if (*end != ':' || !isdigit((unsigned char)end[1]) || !text_to_integer(url->port, &port) || !port || port > 65535)
        return error_set(err, "the URL's port is not a number from 1 to 65535");
    return true;
}

bool url_parse(struct arena *arena, const char *text, struct url *url, struct error *err)
{
    *url = (struct url){0};
    for (const char *next = text; *next; next++)
        if ((unsigned char)*next <= ' ' || *next == 0x7F)
            return error_set(err, "the URL holds a space or a control character");
    if (strncasecmp(text, "https://", strlen("https://")) == 0)
        url->scheme = "https";
    else if (strncasecmp(text, "http://", strlen("http://")) == 0)
        url->scheme = "http";
    else
        return error_set(err, "the URL must start with https:// or http://");

    text += strlen(url->scheme) + strlen("://");
    size_t length = strcspn(text, "/?#");
    const char *authority = arena_strndup(arena, text, length), *login_end = strrchr(authority, '@');
    url->rest = arena_strdup(arena, text + length);
    url->has_login = login_end != NULL;
    return split_host(arena, login_end ? login_end + 1 : authority, url, err);
}

bool url_is_loopback(const struct url *url)
{
    unsigned char address[4];
    return text_is_any(url->host, "localhost", "[::1]") ||
           (inet_pton(AF_INET, url->host, address) == 1 && address[0] == 127);
}
