/* PCRE2's DFA matcher does the work. Its syntax is wider than Go's and differs in places, so each pattern is first
 * rewritten, and whatever Go lacks is refused on the way. */
#include "core/policy/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>
#include <string.h>

#include "core/base/buffer.h"
#include "core/base/map.h"
#include "core/base/text.h"

enum { MAX_REPEAT = 1000, CACHE_BYTES = 1 << 20, WORKSPACE_INTS = 32 * 1024 };
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

struct rewriter {
    const char *next;
    struct buffer out;
    struct error *err;
};

static bool copy(struct rewriter *rewriter, size_t length)
{
    buffer_add(&rewriter->out, rewriter->next, length);
    rewriter->next += length;
    return true;
}

static bool replace(struct rewriter *rewriter, size_t length, const char *text)
{
    buffer_add_text(&rewriter->out, text);
    rewriter->next += length;
    return true;
}

static bool refuse(const struct rewriter *rewriter, int length, const char *what)
{
    return error_set(rewriter->err, "Go's syntax has no %s: %.*s", what, length, rewriter->next);
}

static bool copy_through(struct rewriter *rewriter, const char *end, const char *what)
{
    const char *found = strstr(rewriter->next + 2, end);

    return found ? copy(rewriter, (size_t)(found - rewriter->next) + strlen(end)) : refuse(rewriter, 20, what);
}

static bool rewrite_number(struct rewriter *rewriter)
{
    const char *digits = rewriter->next + 1;
    size_t count = MIN_OF(strspn(digits, "01234567"), 3);

    if (count < 2 && *digits != '0')
        return refuse(rewriter, 2, "back-references");
    buffer_printf(&rewriter->out, "\\o{%.*s}", (int)count, digits);
    return replace(rewriter, 1 + count, "");
}

static bool rewrite_escape(struct rewriter *rewriter, bool in_class)
{
    const char *rest = rewriter->next + 2;
    unsigned char letter = (unsigned char)rewriter->next[1];

    if (!letter)
        return error_set(rewriter->err, "it ends in a backslash");
    if (isdigit(letter))
        return rewrite_number(rewriter);
    if (strchr("pPx", letter) && *rest == '{')
        return copy_through(rewriter, "}", "such escape");
    if (letter == 'x' && strspn(rest, HEX_DIGITS) >= 2)
        return copy(rewriter, 4);
    if (letter == 'v')
        return replace(rewriter, 2, "\\x0B");
    if (letter == 's') /* without the vertical tab */
        return replace(rewriter, 2, in_class ? "\\t\\n\\f\\r\\x20" : "[\\t\\n\\f\\r ]");
    if (letter == 'S')
        return replace(rewriter, 2, in_class ? "\\x0B\\S" : "[\\x0B\\S]");
    if (letter == 'Q' && !in_class)
        return strstr(rest, "\\E") ? copy_through(rewriter, "\\E", "") : copy(rewriter, strlen(rewriter->next));
    if (strchr("AbBz", letter) && !in_class) {
        buffer_printf(&rewriter->out, "(?:\\%c)", letter); /* so that it may be repeated */
        return replace(rewriter, 2, "");
    }
    if (strchr("afnrtdDwWpP", letter) || (letter < 128 && !isalnum(letter)))
        return copy(rewriter, 2);
    return refuse(rewriter, 2, strchr("gk", letter) ? "back-references" : "such escape");
}

static bool rewrite_class(struct rewriter *rewriter)
{
    copy(rewriter, rewriter->next[1] == '^' ? 2 : 1);
    if (*rewriter->next && strchr("]:.=", *rewriter->next)) {
        buffer_add_char(&rewriter->out, '\\');
        copy(rewriter, 1);
    }
    while (*rewriter->next != ']') {
        const char *at = rewriter->next;
        bool is_named = text_starts_with(at, "[:") && strstr(at + 2, ":]");
        bool is_set = is_named || (*at == '\\' && at[1] && strchr("dDsSwW", at[1]));

        if (!*at)
            return error_set(rewriter->err, "a [ is never closed");
        if (!(*at == '\\'  ? rewrite_escape(rewriter, true)
              : is_named   ? copy_through(rewriter, ":]", "")
              : *at == '[' ? replace(rewriter, 1, "\\[")
                           : copy(rewriter, 1)))
            return false;
        if (is_set && *rewriter->next == '-') /* a set starts no range */
            replace(rewriter, 1, "\\-");
    }
    return copy(rewriter, 1);
}

static bool rewrite_group(struct rewriter *rewriter)
{
    const char *rest = rewriter->next + 1;

    if (*rest == '*')
        return error_set(rewriter->err, "the * after ( has nothing to repeat");
    if (*rest++ != '?')
        return copy(rewriter, 1);
    if (text_starts_with(rest, "=") || text_starts_with(rest, "!") || text_starts_with(rest, "<=") ||
        text_starts_with(rest, "<!"))
        return refuse(rewriter, *rest == '<' ? 4 : 3, "look-around");

    if (text_starts_with(rest, "P<") || *rest == '<') {
        const char *name = strchr(rest, '<') + 1, *end = name;
        while (isalnum((unsigned char)*end) || *end == '_')
            end++;
        return end > name && *end == '>' ? replace(rewriter, (size_t)(end + 1 - rewriter->next), "(?:")
                                         : refuse(rewriter, 20, "such group name");
    }
    size_t flags = strspn(rest, "imsU-");
    if ((rest[flags] == ':' || rest[flags] == ')') && rest[(int)flags - 1] != '-')
        return copy(rewriter, flags + 3);
    return refuse(rewriter, (int)flags + 3, "such group or flag");
}

/* The length of the repetition at `text`, or 0. Other braces are plain text. */
static size_t repetition_length(const char *text)
{
    if (*text && strchr("*+?", *text))
        return 1;
    if (*text != '{' || !isdigit((unsigned char)text[1]))
        return 0;
    size_t length = 1 + strspn(text + 1, DIGITS);
    if (text[length] == ',')
        length += 1 + strspn(text + length + 1, DIGITS);
    return text[length] == '}' ? length + 1 : 0;
}

static bool rewrite_repetition(struct rewriter *rewriter)
{
    const char *at = rewriter->next;
    size_t length = repetition_length(at);

    for (size_t i = 0; i < length; i++)
        if (strchr("{,", at[i]) && strtol(at + i + 1, NULL, 10) > MAX_REPEAT)
            return refuse(rewriter, (int)length, "count above 1000");
    length += at[length] == '?';
    if (repetition_length(at + length))
        return refuse(rewriter, (int)(length + repetition_length(at + length)), "possessive or doubled repetition");
    return copy(rewriter, length);
}

static bool rewrite_next(struct rewriter *rewriter)
{
    if (repetition_length(rewriter->next))
        return rewrite_repetition(rewriter);
    switch (*rewriter->next) {
    case '\\':
        return rewrite_escape(rewriter, false);
    case '[':
        return rewrite_class(rewriter);
    case '(':
        return rewrite_group(rewriter);
    case '{':
        return replace(rewriter, 1, "\\{");
    case '^':
        return replace(rewriter, 1, "(?:^)");
    case '$': /* PCRE2's would match before a last newline too. The ^ holds only under (?m). */
        return replace(rewriter, 1, "(?:\\z|(?=\\n^))");
    default:
        return copy(rewriter, 1);
    }
}

static bool report(int code, struct error *err)
{
    PCRE2_UCHAR message[160];

    pcre2_get_error_message(code, message, sizeof message);
    return error_set(err, "%s", (const char *)message);
}

static pcre2_code *compile(const char *pattern, struct error *err)
{
    struct rewriter rewriter = {.next = pattern, .err = err};
    pcre2_code *compiled = NULL;
    bool ok = true;
    size_t offset;
    int code;

    while (ok && *rewriter.next)
        ok = rewrite_next(&rewriter);
    if (ok)
        compiled = pcre2_compile((PCRE2_SPTR)buffer_text(&rewriter.out), rewriter.out.length,
                                 PCRE2_UTF | PCRE2_ALT_CIRCUMFLEX, &code, &offset, NULL);
    if (ok && !compiled)
        report(code, err);
    buffer_free(&rewriter.out);
    return compiled;
}

static void forget_all(struct map *cache)
{
    map_each (entry, cache) {
        free((void *)entry->key);
        pcre2_code_free(entry->value);
    }
    map_free(cache);
}

/* A policy tries the same patterns on every group, node or pod. */
static const pcre2_code *compile_cached(const char *pattern, struct error *err)
{
    static struct map cache;
    static size_t cached_bytes;
    pcre2_code *compiled = map_get(&cache, pattern);
    size_t size;

    if (compiled || !(compiled = compile(pattern, err)))
        return compiled;
    if (cached_bytes > CACHE_BYTES) {
        forget_all(&cache);
        cached_bytes = 0;
    }
    pcre2_pattern_info(compiled, PCRE2_INFO_SIZE, &size);
    cached_bytes += size + strlen(pattern);
    map_put(&cache, mem_strdup(pattern), compiled);
    return compiled;
}

bool regex_search(const char *pattern, const char *text, size_t length, bool *found, struct error *err)
{
    static int workspace[WORKSPACE_INTS];
    const pcre2_code *compiled = compile_cached(pattern, err);

    if (!compiled)
        return false;
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    int code = pcre2_dfa_match(compiled, (PCRE2_SPTR)text, length, 0, PCRE2_DFA_SHORTEST, match, NULL, workspace,
                               WORKSPACE_INTS);
    pcre2_match_data_free(match);
    *found = code >= 0;
    return *found || code == PCRE2_ERROR_NOMATCH || report(code, err);
}
