#include "core/cluster/fleet.h"

#include <ctype.h>
#include <string.h>

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/cluster/names.h"

enum { LONGEST_LABEL_VALUE = 63, LONGEST_LABEL_PREFIX = 253, MOST_LABELS = 100, MOST_TAINTS = 100 };
enum { MOST_REQUIREMENTS = 100, DIGEST_DIGITS = 16 };

static const char *const requirement_keys[] = {LABEL_INSTANCE_TYPE, LABEL_INSTANCE_FAMILY,
                                               LABEL_INSTANCE_CPU,  LABEL_INSTANCE_MEMORY,
                                               LABEL_ZONE,          LABEL_ARCH,
                                               LABEL_CAPACITY_TYPE, NULL};

static bool is_label_part(const char *text, size_t length, size_t longest)
{
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)text[i]) && (i == 0 || i == length - 1 || !strchr("-_.", text[i])))
            return false;
    return length > 0 && length <= longest;
}

bool is_label_value(const char *text)
{
    return is_label_part(text, strlen(text), LONGEST_LABEL_VALUE);
}

void expect_label_value(struct reader *reader, const cJSON *object, const char *path, const char *text)
{
    if (!is_label_value(text))
        reader_fail(reader, object, path,
                    "\"%.70s\" cannot be a label's value, which has up to 63 letters, digits and inner - _ .", text);
}

/* A key's prefix is a DNS name in lower case. */
static bool is_label_prefix(const char *text, size_t length)
{
    for (size_t start = 0, part; start <= length; start += part + 1) {
        part = strspn(text + start, "abcdefghijklmnopqrstuvwxyz0123456789-");
        if (!is_label_part(text + start, part, LONGEST_LABEL_PREFIX) ||
            (start + part < length && text[start + part] != '.'))
            return false;
    }
    return length <= LONGEST_LABEL_PREFIX;
}

/* A machine is paid for before its Node is written, so labels and taints must be what the API server accepts. */
static void expect_label(struct reader *reader, const cJSON *object, const char *path, struct label label)
{
    const char *slash = strchr(label.key, '/'), *name = slash ? slash + 1 : label.key;

    if (!is_label_part(name, strlen(name), LONGEST_LABEL_VALUE) ||
        (slash && !is_label_prefix(label.key, (size_t)(slash - label.key))))
        reader_fail(reader, object, path, "\"%.70s\" is not a valid key", label.key);
    if (*label.value)
        expect_label_value(reader, object, path, label.value);
}

const struct labels *read_new_node_labels(struct reader *reader, const cJSON *object, const char *path)
{
    const struct labels *labels = labels_read_held(reader, object, path);

    if (labels && labels->count > MOST_LABELS)
        reader_fail(reader, object, path, "has more than %d labels", MOST_LABELS);
    for (int i = 0; labels && i < labels->count; i++) {
        const char *key = labels->items[i].key;

        expect_label(reader, object, path, labels->items[i]);
        if (text_among(key, requirement_keys) || text_is_any(key, LABEL_FLEET, LABEL_HOSTNAME))
            reader_fail(reader, object, path, "%s differs between machines, and is set for you", key);
    }
    return labels;
}

static void read_requirement(struct reader *reader, const cJSON *json, struct fleet *fleet)
{
    static const char *const operator_names[] = {"In", "NotIn", "Gt", "Lt", NULL};
    static const enum selector_operator operators[] = {OPERATOR_IN, OPERATOR_NOT_IN, OPERATOR_ABOVE, OPERATOR_BELOW};
    struct requirement requirement = {.key = read_required_name(reader, json, "key"),
                                      .op = operators[read_choice(reader, json, "operator", operator_names, 0)],
                                      .values = read_names(reader, json, "values")};
    bool is_numeric = text_is_any(requirement.key, LABEL_INSTANCE_CPU, LABEL_INSTANCE_MEMORY);
    bool compares = requirement.op == OPERATOR_ABOVE || requirement.op == OPERATOR_BELOW;
    int64_t number;

    read_expect_keys(reader, json, "key", "operator", "values");
    read_choice(reader, json, "key", requirement_keys, 0);
    if (compares && !is_numeric)
        reader_fail(reader, json, "operator", "%s is not a number; use In or NotIn", requirement.key);
    if (!requirement.values.count || (compares && requirement.values.count > 1))
        reader_fail(reader, json, "values", "needs %s value", compares ? "exactly one" : "at least one");
    vec_each (value, &requirement.values) {
        if (is_numeric && !text_to_integer(*value, &number))
            reader_fail(reader, json, "values", "\"%.70s\" is not a whole number of %s", *value,
                        text_equal(requirement.key, LABEL_INSTANCE_CPU) ? "cores" : "MiB");
        if (text_equal(requirement.key, LABEL_CAPACITY_TYPE) && !text_is_any(*value, "spot", "on-demand"))
            reader_fail(reader, json, "values", "\"%.70s\" is neither spot nor on-demand", *value);
    }
    selector_add(reader->arena, &fleet->requirements, requirement);
}

static void require_by_default(struct arena *arena, struct fleet *fleet, const char *key, const char *value)
{
    vec_each (requirement, &fleet->requirements.requirements)
        if (text_equal(requirement->key, key))
            return;
    selector_require(arena, &fleet->requirements, intern_in(arena, key), OPERATOR_IN, intern_in(arena, value));
}

static void read_taints(struct reader *reader, const cJSON *spec, struct fleet *fleet)
{
    json_each (entry, read_objects(reader, spec, "taints")) {
        read_expect_keys(reader, entry, "key", "value", "effect");
        struct taint taint = taint_read(reader, entry);
        expect_label(reader, entry, "", (struct label){taint.key, taint.value});
        /* With one of these, no node would ever count as ready, and another would be bought in its place. */
        if (text_is_any(taint.key, TAINT_FLEET_STARTUP, TAINT_TO_BE_DELETED, TAINT_INTERRUPTED))
            reader_fail(reader, entry, "key", "%s is the autoscaler's own taint", taint.key);
        vec_each (earlier, &fleet->taints)
            if (text_equal(earlier->key, taint.key) && earlier->effect == taint.effect)
                reader_fail(reader, entry, "key", "%.70s is listed twice with one effect", taint.key);
        if (fleet->taints.count < MOST_TAINTS)
            vec_add(reader->arena, &fleet->taints, taint);
        else
            reader_fail(reader, spec, "taints", "has more than %d taints", MOST_TAINTS);
    }
}

static void read_limits(struct reader *reader, const cJSON *limits, struct fleet *fleet)
{
    read_expect_keys(reader, limits, "nodes", "cpu", "memory");
    for (const char *const *name = (const char *const[]){"cpu", "memory", "nodes", NULL}; *name; name++) {
        enum quantity_scale scale = text_equal(*name, "cpu") ? QUANTITY_THOUSANDTHS : QUANTITY_UNITS;
        int64_t limit = text_equal(*name, "nodes") ? read_count(reader, limits, *name, 0)
                                                   : read_quantity(reader, limits, *name, scale, 0);

        if (limit < 0)
            reader_fail(reader, limits, *name, "is negative");
        if (json_at(limits, *name))
            vec_add(reader->arena, &fleet->limits, (struct amount){intern_in(reader->arena, *name), limit});
    }
}

static struct launch_template read_launch_template(struct reader *reader, const cJSON *json)
{
    struct launch_template template = {read_name(reader, json, "name", NULL), read_name(reader, json, "id", NULL),
                                       read_name(reader, json, "version", NULL)};

    read_expect_keys(reader, json, "name", "id", "version");
    if (json && !template.name == !template.id)
        reader_fail(reader, json, "", "needs exactly one of name and id");
    return template;
}

/* Machines keep this digest in a tag, so what it is made from must never change. */
static const char *digest_fleet(struct arena *arena, const struct fleet *fleet)
{
    const char *template[] = {fleet->launch_template.name, fleet->launch_template.id, fleet->launch_template.version};
    SCOPED(buffer) text = {0};

    for (size_t i = 0; i < COUNT_OF(template); i++)
        buffer_printf(&text, "%s\n", template[i] ? template[i] : "");
    for (int i = 0; fleet->labels && i < fleet->labels->count; i++)
        buffer_printf(&text, "%s=%s\n", fleet->labels->items[i].key, fleet->labels->items[i].value);
    vec_each (taint, &fleet->taints)
        buffer_printf(&text, "%s=%s:%s\n", taint->key, taint->value, taint_effect_names[taint->effect]);
    return digest_format(arena, digest_of(text.bytes, text.length), DIGEST_DIGITS);
}

void fleet_decode(struct reader *reader, const cJSON *json, void *into)
{
    struct fleet *fleet = into;
    const cJSON *spec = read_object(reader, json, "spec");

    read_expect_keys(reader, json, "apiVersion", "kind", "metadata", "spec", "status");
    read_expect_keys(reader, spec, "requirements", "launchTemplate", "subnets", "labels", "taints", "limits");
    expect_label_value(reader, json, "metadata.name", fleet->object.name);
    json_each (entry, read_objects(reader, spec, "requirements"))
        read_requirement(reader, entry, fleet);
    if (fleet->requirements.requirements.count > MOST_REQUIREMENTS)
        reader_fail(reader, spec, "requirements", "has more than %d requirements", MOST_REQUIREMENTS);
    /* Pods seldom say that their images need amd64, or that they cannot bear an interruption. */
    require_by_default(reader->arena, fleet, LABEL_ARCH, "amd64");
    require_by_default(reader->arena, fleet, LABEL_CAPACITY_TYPE, "on-demand");
    fleet->launch_template = read_launch_template(reader, read_object(reader, spec, "launchTemplate"));
    fleet->subnets = read_names(reader, spec, "subnets");
    fleet->labels = read_new_node_labels(reader, spec, "labels");
    read_taints(reader, spec, fleet);
    read_limits(reader, read_object(reader, spec, "limits"), fleet);
    fleet->digest = digest_fleet(reader->arena, fleet);
}
