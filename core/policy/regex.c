/* PCRE2's DFA matcher, which never backtracks. docs/performance.md says why this is not RE2. */
#include "core/policy/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

#include "core/base/map.h"
#include "core/base/text.h"

enum { CACHE_BYTES = 1 << 20, WORKSPACE_INTS = 32 * 1024 };

static bool report(int code, struct error *err)
{
    PCRE2_UCHAR message[160];

    pcre2_get_error_message(code, message, sizeof message);
    return error_set(err, "%s", (const char *)message);
}

/* Go takes the hyphen in [\w-.] as itself. PCRE2 stops at it, so it is escaped and `pattern` is replaced. */
static pcre2_code *compile_with(struct arena *arena, const char **pattern, uint32_t options, int *code)
{
    options |= PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C | PCRE2_ALT_CIRCUMFLEX | PCRE2_DUPNAMES;
    for (;;) {
        size_t offset;
        pcre2_code *compiled = pcre2_compile((PCRE2_SPTR)*pattern, PCRE2_ZERO_TERMINATED, options, code, &offset, NULL);

        if (compiled || *code != PCRE2_ERROR_CLASS_INVALID_RANGE || (*pattern)[offset] != '-')
            return compiled;
        *pattern = arena_printf(arena, "%.*s\\%s", (int)offset, *pattern, *pattern + offset);
    }
}

struct features {
    const char *pattern;
    bool looks_around, is_multiline;
};

static int note_item(pcre2_callout_enumerate_block *block, void *context)
{
    struct features *features = context;
    const char *item = features->pattern + block->pattern_position;

    if (text_starts_with(item, "(?")) {
        const char *rest = item + strlen("(?");
        features->looks_around |= strspn(rest + (*rest == '<'), "=!") > 0;
        features->is_multiline |= rest[strspn(rest, "isU")] == 'm';
    }
    return 0;
}

/* With automatic callouts PCRE2 lists the items of a pattern, so that an escaped or quoted ( is not taken for one. */
static struct features find_features(struct arena *arena, const char *pattern)
{
    struct features features = {.pattern = pattern};
    int code;
    pcre2_code *listing =
        strstr(pattern, "(?") ? compile_with(arena, &features.pattern, PCRE2_AUTO_CALLOUT, &code) : NULL;

    if (listing)
        pcre2_callout_enumerate(listing, note_item, &features);
    pcre2_code_free(listing);
    return features;
}

static pcre2_code *compile(const char *pattern, struct error *err)
{
    SCOPED(arena) scratch = {0};
    struct features features = find_features(&scratch, pattern);
    uint32_t back_references = 0;
    int code;
    /* As in Go, $ must not match before a last newline. The DFA matcher would apply that option under (?m) too. */
    pcre2_code *compiled = compile_with(&scratch, &pattern, features.is_multiline ? 0 : PCRE2_DOLLAR_ENDONLY, &code);

    if (!compiled) {
        report(code, err);
        return NULL;
    }
    pcre2_pattern_info(compiled, PCRE2_INFO_BACKREFMAX, &back_references);
    if (!back_references && !features.looks_around)
        return compiled;
    error_set(err, "Go's syntax has no %s", back_references ? "back-references" : "look-around");
    pcre2_code_free(compiled);
    return NULL;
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
