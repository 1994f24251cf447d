#include "core/cluster/vpa/quota.h"

#include <string.h>

#include "core/base/intern.h"
#include "core/base/text.h"

/* Two names can limit one thing, as `cpu` and `requests.cpu` do. The one with less left stands. */
static void note_limit(int64_t *hard, int64_t *used, int64_t other_hard, int64_t other_used)
{
    if (*hard != UNSTATED && *hard - *used <= other_hard - other_used)
        return;
    *hard = other_hard;
    *used = other_used;
}

static int64_t read_amount(struct reader *reader, const cJSON *value)
{
    bool is_cpu = value && text_is_any(value->string, "cpu", "requests.cpu", "limits.cpu");
    int64_t amount = read_quantity(reader, value, "", is_cpu ? QUANTITY_THOUSANDTHS : QUANTITY_UNITS, 0);

    if (amount < 0)
        reader_fail(reader, value, "", "is negative");
    return amount_within(amount, 0, LARGEST_TOTAL);
}

static void read_limit(struct reader *reader, const cJSON *entry, const cJSON *usage, struct quota *quota)
{
    bool of_limits = text_starts_with(entry->string, "limits.");
    bool has_prefix = of_limits || text_starts_with(entry->string, "requests.");
    const char *name = has_prefix ? strchr(entry->string, '.') + 1 : entry->string;
    int64_t hard = read_amount(reader, entry), used = usage ? read_amount(reader, usage) : 0;
    struct size *hards = of_limits ? &quota->hard.limits : &quota->hard.requests;
    struct size *uses = of_limits ? &quota->used.limits : &quota->used.requests;

    if (!of_limits)
        vec_add(reader->arena, &quota->requests_left,
                (struct amount){intern_in(reader->arena, text_equal(name, "count/pods") ? "pods" : name), hard - used});
    sized_each (resource)
        if (text_equal(name, sized_resource_names[resource])) {
            note_limit(&hards->of[resource], &uses->of[resource], hard, used);
            return;
        }
    if (text_is_any(entry->string, "pods", "count/pods"))
        quota->pods_left = MIN_OF(quota->pods_left, hard - used);
    else if (used > hard)
        vec_add(reader->arena, &quota->exceeded, intern_in(reader->arena, name));
}

/* The API server enforces `status.hard`, which a controller soon copies from `spec.hard`. Both count here. */
static void read_limits(struct reader *reader, const cJSON *json, struct quota *quota)
{
    SCOPED(map) usages = {0};

    json_each (usage, read_object(reader, json, "status.used"))
        map_put(&usages, usage->string, usage);
    json_each (entry, read_object(reader, json, "spec.hard"))
        read_limit(reader, entry, map_get(&usages, entry->string), quota);
    json_each (entry, read_object(reader, json, "status.hard"))
        read_limit(reader, entry, map_get(&usages, entry->string), quota);
    vec_sort(&quota->exceeded, compare_leading_strings);
}

static bool is_among(const string_list *sorted, const char *name)
{
    return name && vec_find_named(sorted, name);
}

/* A pod must meet every expression, so several `In` lists allow only the classes that all of them have. */
static void allow_classes(struct quota *quota, string_list classes)
{
    vec_keep(name, &classes, !quota->lists_classes || is_among(&quota->classes, *name));
    vec_sort(&classes, compare_leading_strings);
    quota->classes = classes;
    quota->lists_classes = true;
}

static void read_priority_scope(struct reader *reader, const cJSON *expression, struct quota *quota)
{
    static const char *const operators[] = {"In", "NotIn", "Exists", "DoesNotExist", NULL};
    string_list classes = read_names(reader, expression, "values");

    switch (read_choice(reader, expression, "operator", operators, OPERATOR_EXISTS)) {
    case OPERATOR_IN:
        allow_classes(quota, classes);
        break;
    case OPERATOR_NOT_IN:
        vec_each (name, &classes)
            vec_add(reader->arena, &quota->classes_excluded, *name);
        break;
    case OPERATOR_ABSENT:
        quota->scopes_excluded |= SCOPE_PRIORITY_CLASS;
        break;
    default:
        quota->scopes_required |= SCOPE_PRIORITY_CLASS;
    }
}

/* A scope that is not known here is taken to select every pod, which errs towards smaller pods. */
static void add_scope(struct quota *quota, const char *name)
{
    static const struct {
        const char *name;
        unsigned required, excluded;
    } scopes[] = {
        {"Terminating", SCOPE_TERMINATING, 0},      {"NotTerminating", 0, SCOPE_TERMINATING},
        {"BestEffort", SCOPE_BEST_EFFORT, 0},       {"NotBestEffort", 0, SCOPE_BEST_EFFORT},
        {"PriorityClass", SCOPE_PRIORITY_CLASS, 0}, {"CrossNamespacePodAffinity", SCOPE_CROSS_NAMESPACE_AFFINITY, 0},
    };

    quota->selects_no_pod |= text_equal(name, "VolumeAttributesClass");
    for (size_t i = 0; i < COUNT_OF(scopes); i++)
        if (text_equal(name, scopes[i].name)) {
            quota->scopes_required |= scopes[i].required;
            quota->scopes_excluded |= scopes[i].excluded;
        }
}

void quota_decode(struct reader *reader, const cJSON *json, void *into)
{
    string_list scopes = read_names(reader, json, "spec.scopes");
    struct quota *quota = into;

    quota->hard = (struct pod_size){NO_SIZE, NO_SIZE};
    quota->pods_left = INT64_MAX;
    read_limits(reader, json, quota);
    vec_each (name, &scopes)
        add_scope(quota, *name);
    json_each (expression, read_objects(reader, json, "spec.scopeSelector.matchExpressions")) {
        const char *name = read_required_name(reader, expression, "scopeName");

        if (text_equal(name, "PriorityClass"))
            read_priority_scope(reader, expression, quota);
        else
            add_scope(quota, name);
    }
    vec_sort(&quota->classes_excluded, compare_leading_strings);
}

bool pod_counts_in_quotas(const struct pod *pod, double now)
{
    return !pod_finished(pod) && (pod->deleted == 0 || pod->deleted > now);
}

bool quota_selects(const struct quota *quota, const struct shape *shape, bool best_effort)
{
    unsigned scopes = (shape->has_deadline ? SCOPE_TERMINATING : 0) | (best_effort ? SCOPE_BEST_EFFORT : 0) |
                      (shape->family->priority_class ? SCOPE_PRIORITY_CLASS : 0) |
                      (shape->family->has_cross_namespace_affinity ? SCOPE_CROSS_NAMESPACE_AFFINITY : 0);

    return !quota->selects_no_pod && !(quota->scopes_required & ~scopes) && !(quota->scopes_excluded & scopes) &&
           (!quota->lists_classes || is_among(&quota->classes, shape->family->priority_class)) &&
           !is_among(&quota->classes_excluded, shape->family->priority_class);
}
