#include "core/cluster/selector.h"

#include "core/base/intern.h"
#include "core/base/text.h"

/* A list of values up to this length is scanned. It keeps its order, which statuses and messages show. */
enum { MOST_VALUES_TO_SCAN = 32 };

void selector_add(struct arena *arena, struct selector *selector, struct requirement requirement)
{
    if (requirement.values.count > MOST_VALUES_TO_SCAN)
        vec_sort(&requirement.values, compare_leading_strings);
    vec_add(arena, &selector->requirements, requirement);
}

static void read_expressions(struct reader *reader, const cJSON *object, const char *path, struct selector *selector)
{
    static const char *const operators[] = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", NULL};

    json_each (expression, read_objects(reader, object, path)) {
        struct requirement requirement = {
            .key = read_required_name(reader, expression, "key"),
            .op = (enum selector_operator)read_choice(reader, expression, "operator", operators, OPERATOR_IN),
            .values = read_names(reader, expression, "values"),
        };
        selector_add(reader->arena, selector, requirement);
    }
}

void selector_require(struct arena *arena, struct selector *selector, const char *key, enum selector_operator op,
                      const char *value)
{
    struct requirement requirement = {.key = key, .op = op};

    vec_add(arena, &requirement.values, value);
    vec_add(arena, &selector->requirements, requirement);
}

struct selector selector_read_map(struct reader *reader, const cJSON *object, const char *path)
{
    struct selector selector = {0};

    json_each (member, read_object(reader, object, path))
        selector_require(reader->arena, &selector, intern_in(reader->arena, member->string), OPERATOR_IN,
                         read_name(reader, member, "", ""));
    return selector;
}

struct selector selector_read(struct reader *reader, const cJSON *object, const char *path)
{
    const cJSON *source = read_object(reader, object, path);
    struct selector selector = selector_read_map(reader, source, "matchLabels");

    read_expressions(reader, source, "matchExpressions", &selector);
    selector.matches_nothing = !source;
    return selector;
}

static bool lists(const struct requirement *requirement, const char *value)
{
    if (requirement->values.count > MOST_VALUES_TO_SCAN)
        return value && vec_find_named(&requirement->values, value);
    return vec_any(listed, &requirement->values, *listed == value);
}

static bool satisfies(const struct requirement *requirement, const char *value)
{
    int64_t number, bound;

    switch (requirement->op) {
    case OPERATOR_IN:
        return lists(requirement, value);
    case OPERATOR_NOT_IN:
        return !lists(requirement, value);
    case OPERATOR_EXISTS:
        return value != NULL;
    case OPERATOR_ABSENT:
        return value == NULL;
    default:
        return requirement->values.count == 1 && text_to_integer(value, &number) &&
               text_to_integer(requirement->values.items[0], &bound) &&
               (requirement->op == OPERATOR_ABOVE ? number > bound : number < bound);
    }
}

bool selector_matches(const struct selector *selector, const struct labels *labels)
{
    vec_each (requirement, &selector->requirements)
        if (!satisfies(requirement, labels_find(labels, requirement->key)))
            return false;
    return !selector->matches_nothing;
}

void selector_print(struct buffer *out, const struct selector *selector)
{
    static const char *const openings[] = {" in (", " notin (", "", "", ">", "<"};

    if (selector->matches_nothing)
        buffer_add_text(out, "<none>");
    vec_each (requirement, &selector->requirements) {
        buffer_printf(out, "%s%s%s%s", requirement == selector->requirements.items ? "" : ",",
                      requirement->op == OPERATOR_ABSENT ? "!" : "", requirement->key, openings[requirement->op]);
        vec_each (value, &requirement->values)
            buffer_printf(out, "%s%s", value == requirement->values.items ? "" : ",", *value);
        if (requirement->op == OPERATOR_IN || requirement->op == OPERATOR_NOT_IN)
            buffer_add_char(out, ')');
    }
}

struct node_selector node_selector_read(struct reader *reader, const cJSON *object, const char *path)
{
    const cJSON *source = read_object(reader, object, path);
    struct node_selector selector = {.present = source != NULL};

    json_each (entry, read_objects(reader, source, "nodeSelectorTerms")) {
        struct node_term term = {0};
        read_expressions(reader, entry, "matchExpressions", &term.labels);
        read_expressions(reader, entry, "matchFields", &term.name);
        /* An empty term matches no node. */
        if (term.labels.requirements.count || term.name.requirements.count)
            vec_add(reader->arena, &selector.terms, term);
    }
    return selector;
}

static bool term_matches(const struct node_term *term, const char *name, const struct labels *labels)
{
    vec_each (requirement, &term->name.requirements)
        if (name && !satisfies(requirement, name))
            return false;
    return selector_matches(&term->labels, labels);
}

bool node_selector_matches(const struct node_selector *selector, const char *name, const struct labels *labels)
{
    vec_each (term, &selector->terms)
        if (term_matches(term, name, labels))
            return true;
    return !selector->present;
}
