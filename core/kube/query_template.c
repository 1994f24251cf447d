#include "core/kube/query_template.h"

#include <ctype.h>
#include <string.h>

#include "core/base/text.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define NAMESPACE "namespace"

struct template_part {
    const char *text;        /* the PromQL before the placeholder */
    const char *placeholder; /* NULL in the last part */
    bool in_regex;
};

/* Just enough of PromQL's syntax to tell where a placeholder stands. */
struct scanner {
    char quote; /* that opened the present string, or 0 */
    bool escaped, in_comment, in_braces;
    char last; /* outside strings and comments, the last character that is not a space */
};

static void scan(struct scanner *scanner, char next)
{
    if (scanner->in_comment) {
        scanner->in_comment = next != '\n' && next != '\r';
    } else if (scanner->escaped) {
        scanner->escaped = false;
    } else if (scanner->quote) {
        scanner->escaped = next == '\\' && scanner->quote != '`';
        if (next == scanner->quote)
            *scanner = (struct scanner){.in_braces = scanner->in_braces, .last = next};
    } else if (next == '"' || next == '\'' || next == '`') {
        scanner->quote = next;
    } else if (next == '#') {
        scanner->in_comment = true;
    } else if (!isspace((unsigned char)next)) {
        scanner->in_braces = next == '{' || (scanner->in_braces && next != '}');
        scanner->last = next;
    }
}

static bool is_in_matcher_value(const struct scanner *scanner)
{
    return scanner->quote == '"' && !scanner->escaped && scanner->in_braces &&
           (scanner->last == '=' || scanner->last == '~');
}

static bool takes(const struct query_template *template, const char *placeholder)
{
    return vec_any(part, &template->parts, text_equal(part->placeholder, placeholder));
}

static bool parse_query(struct arena *arena, const char *query, struct query_template *template, struct error *err)
{
    struct scanner scanner = {0};
    const char *start = query;

    for (const char *at = query; *at;) {
        if (!text_starts_with(at, "${")) {
            scan(&scanner, *at++);
            continue;
        }
        size_t length = strspn(at + 2, NAME_CHARACTERS);
        if (!length || at[2 + length] != '}')
            return error_set(err, "\"${\" must be followed by a name and \"}\"");
        struct template_part part = {arena_strndup(arena, start, (size_t)(at - start)),
                                     arena_strndup(arena, at + 2, length), scanner.last == '~'};
        if (!is_in_matcher_value(&scanner))
            return error_set(err, "${%s} must be inside the double quotes of a label matcher's value",
                             part.placeholder);
        vec_add(arena, &template->parts, part);
        start = at += length + strlen("${}");
    }
    if (scanner.quote)
        return error_set(err, "a string is not closed");
    if (template->parts.count && !takes(template, NAMESPACE))
        return error_set(err, "it takes args but has no ${" NAMESPACE "}, so a tenant could pick another's series");
    vec_add(arena, &template->parts, (struct template_part){.text = arena_strdup(arena, start)});
    return true;
}

static const struct query_template *find_template(const query_template_list *templates, const char *name)
{
    return vec_find(template, templates, text_equal(template->name, name));
}

bool query_templates_parse(struct arena *arena, const string_list *definitions, query_template_list *templates,
                           struct error *err)
{
    vec_each (definition, definitions) {
        size_t length = strspn(*definition, NAME_CHARACTERS);
        struct query_template template = {.name = arena_strndup(arena, *definition, length)};

        if (!length || (*definition)[length] != '=' || !(*definition)[length + 1])
            return error_set(err, "\"%.60s\" is not NAME=PROMQL", *definition);
        if (find_template(templates, template.name))
            return error_set(err, "%s is defined twice", template.name);
        if (!parse_query(arena, *definition + length + 1, &template, err))
            return error_prefix(err, "%s", template.name);
        vec_add(arena, templates, template);
    }
    return true;
}

static void add_escaped(struct buffer *query, const char *value, bool in_regex)
{
    for (const unsigned char *at = (const unsigned char *)value; *at; at++) {
        /* The string's own escapes are undone first, which leaves the regular expression one backslash. */
        if (in_regex && *at < 0x80 && ispunct(*at))
            buffer_add_text(query, "\\\\");
        if (*at == '"' || *at == '\\')
            buffer_printf(query, "\\%c", *at);
        else if (*at < ' ')
            buffer_printf(query, "\\x%02x", *at);
        else
            buffer_add_char(query, (char)*at);
    }
}

static const char *find_value(const char *placeholder, const char *namespace, const struct hpa_metric *metric)
{
    if (text_equal(placeholder, NAMESPACE))
        return namespace;
    vec_each (arg, &metric->args)
        if (text_equal(arg->name, placeholder))
            return arg->value;
    return NULL;
}

static bool check_args(const struct query_template *template, const struct hpa_metric *metric, struct error *err)
{
    vec_each (arg, &metric->args)
        if (text_equal(arg->name, NAMESPACE) || !takes(template, arg->name))
            return error_set(err, "the template %s takes no args.%.60s", template->name, arg->name);
    vec_each (part, &template->parts)
        if (part->placeholder && !find_value(part->placeholder, "", metric))
            return error_set(err, "the template %s needs args.%s", template->name, part->placeholder);
    return true;
}

const char *query_template_fill(struct arena *arena, const query_template_list *templates, const char *namespace,
                                const struct hpa_metric *metric, struct error *err)
{
    const struct query_template *template = find_template(templates, metric->template);
    struct buffer query = {0};

    if (!template)
        error_set(err, "no --prometheus-query-template is named %.60s", metric->template);
    if (!template || !check_args(template, metric, err))
        return NULL;
    vec_each (part, &template->parts) {
        buffer_add_text(&query, part->text);
        if (part->placeholder)
            add_escaped(&query, find_value(part->placeholder, namespace, metric), part->in_regex);
    }
    return buffer_finish(&query, arena);
}
