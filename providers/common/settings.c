#include "providers/common/settings.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>

#include "core/base/input.h"
#include "core/base/text.h"
#include "core/net/url.h"

enum { LARGEST_INI = 1 << 20, LARGEST_GROUP = 1000000 };

const char *setting_among(const char *const *names)
{
    for (; *names; names++) {
        const char *value = getenv(*names);
        if (!text_empty(value))
            return value;
    }
    return NULL;
}

bool setting_is_true(const char *value)
{
    return value && (strcasecmp(value, "true") == 0 || text_equal(value, "1"));
}

/* The metadata services and credential agents of AWS, Google, Azure and Alibaba. They are served by the machine
 * itself or by its hypervisor, and speak only plain http. */
static bool is_link_local_agent(const struct url *url)
{
    unsigned char address[4];

    if (inet_pton(AF_INET, url->host, address) == 1 && address[0] == 169 && address[1] == 254)
        return true;
    return text_is_any(url->host, "[fd00:ec2::254]", "[fd00:ec2::23]", "[fd20:ce::254]", "metadata.google.internal",
                       "metadata.google.internal.", "100.100.100.200");
}

bool endpoint_check(struct arena *arena, const char *place, const char *text, enum endpoint_kind kind,
                    struct error *err)
{
    struct url url;
    bool ok = url_parse(arena, text, &url, err);

    if (ok && url.has_login)
        ok = error_set(err, "the URL must not hold a user name or password");
    if (ok && !text_equal(url.scheme, "https") && !url_is_loopback(&url) &&
        !(kind == ENDPOINT_METADATA && is_link_local_agent(&url)))
        ok = error_set(err, "plain http would expose credentials on the way to %s; use https", url.host);
    return ok || error_prefix(err, "%s", place);
}

const char *endpoint_parse(struct arena *arena, const char *place, const char *text, enum endpoint_kind kind,
                           struct error *err)
{
    const char *scheme = strstr(text, "://") ? "" : kind == ENDPOINT_METADATA ? "http://" : "https://";
    char *whole = arena_printf(arena, "%s%s", scheme, text);

    if (!endpoint_check(arena, place, whole, kind, err))
        return NULL;
    if (text_ends_with(whole, "/"))
        whole[strlen(whole) - 1] = '\0';
    return whole;
}

const char *endpoint_setting(struct arena *arena, const char *variable, const char *fallback, enum endpoint_kind kind,
                             struct error *err)
{
    const char *value = setting(variable);
    return endpoint_parse(arena, variable, value ? value : fallback, kind, err);
}

bool is_host_label(const char *text)
{
    return !text_empty(text) && !text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-")];
}

cJSON *pairs_parse(struct arena *arena, const char *text, char separator)
{
    cJSON *pairs = json_object(arena);
    string_list parts = text_split(arena, text, separator);

    vec_each (part, &parts) {
        const char *equals = strchrnul(*part, '=');
        const char *key = text_trim(arena, arena_strndup(arena, *part, (size_t)(equals - *part)));
        if (*key || *equals)
            json_set(arena, pairs, key,
                     *equals ? json_from_text(arena, text_trim(arena, equals + 1)) : json_null(arena));
    }
    return pairs;
}

cJSON *discovery_parse(struct arena *arena, const char *flag, const char *prefix, const char *form, struct error *err)
{
    cJSON *pairs = text_starts_with(flag, prefix) ? pairs_parse(arena, flag + strlen(prefix), ',') : NULL;

    json_each (pair, pairs)
        if (!*pair->string)
            pairs = NULL;
    if (json_first(pairs))
        return pairs;
    error_set(err, "--node-group-auto-discovery=%s: expected %s%s", flag, prefix, form);
    return NULL;
}

static bool size_parse(const char *what, const char *text, int *size, struct error *err)
{
    int64_t number;

    if (!text_to_integer(text, &number) || number < 0 || number > LARGEST_GROUP)
        return error_set(err, "the %s size \"%s\" is not a whole number from 0 to %d", what, text ? text : "",
                         LARGEST_GROUP);
    *size = (int)number;
    return true;
}

bool bounds_parse(const char *min, const char *max, struct bounds *bounds, struct error *err)
{
    if (!size_parse("minimum", min, &bounds->min, err) || !size_parse("maximum", max, &bounds->max, err))
        return false;
    return bounds->min <= bounds->max ||
           error_set(err, "the minimum size %d is above the maximum %d", bounds->min, bounds->max);
}

bool nodes_flag_parse(struct arena *arena, const char *flag, struct bounds *bounds, const char **name,
                      struct error *err)
{
    string_list parts = text_split(arena, flag, ':');

    *name = parts.count < 3 ? "" : flag + strlen(parts.items[0]) + strlen(parts.items[1]) + 2;
    if (!**name)
        return error_set(err, "expected MIN:MAX:GROUP");
    return bounds_parse(parts.items[0], parts.items[1], bounds, err);
}

/* Strips an INI value's quotes. From an unquoted value, strips a comment that follows a space. */
static const char *ini_value(struct arena *arena, const char *text)
{
    char *value = text_trim(arena, text), *quote = *value == '"' ? strrchr(value + 1, '"') : NULL;

    if (!quote) {
        for (char *next = value; *next; next++)
            if (isspace((unsigned char)next[0]) && (next[1] == ';' || next[1] == '#'))
                next[1] = '\0';
        return text_trim(arena, value);
    }
    *quote = '\0';
    char *end = value;
    for (const char *next = value + 1; *next; next++)
        *end++ = next[0] == '\\' && (next[1] == '"' || next[1] == '\\') ? *++next : *next;
    *end = '\0';
    return value;
}

cJSON *ini_load(struct arena *arena, const char *path, struct error *err)
{
    const char *text = input_load_text(arena, path, LARGEST_INI, err);
    string_list lines = text_split(arena, text, '\n');
    cJSON *ini = json_object(arena), *section = NULL;

    for (int i = 0; i < lines.count; i++) {
        char *line = text_trim(arena, lines.items[i]), *end = strchrnul(line, *line == '[' ? ']' : '=');

        if (!*line || *line == '#' || *line == ';')
            continue;
        if (*line == '[' ? !*end : !section) {
            error_set(err, "%s: line %d: expected a [section]", path, i + 1);
            return NULL;
        }
        /* A key with no value means true. */
        const char *written = *end ? end + 1 : "true";
        *end = '\0';
        if (*line == '[') {
            section = json_set(arena, ini, text_trim(arena, line + 1), json_object(arena));
            continue;
        }
        for (char *next = line; *next; next++)
            *next = (char)tolower((unsigned char)*next);
        const char *key = text_trim(arena, line);
        /* The quotes of a command belong to its words. */
        const char *value = text_equal(key, "credential_process") ? written : ini_value(arena, written);
        json_set(arena, section, key, json_from_text(arena, value));
    }
    return text ? ini : NULL;
}
