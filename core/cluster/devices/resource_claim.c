#include "core/cluster/devices/resource_claim.h"

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/cluster/shape_decode.h"

/* The API's limits. */
enum { MOST_REQUESTS = 32, MOST_ALTERNATIVES = 8, MOST_SELECTORS = 32, MOST_TOLERATIONS = 16, MOST_CAPACITIES = 32 };

static string_list read_selectors(struct reader *reader, const cJSON *json)
{
    string_list expressions = {0};

    json_each (selector, read_few_objects(reader, json, "selectors", MOST_SELECTORS))
        vec_add(reader->arena, &expressions, read_required_name(reader, selector, "cel.expression"));
    return expressions;
}

void device_class_decode(struct reader *reader, const cJSON *json, void *into)
{
    struct device_class *class = into;
    const cJSON *spec = read_object(reader, json, "spec");

    class->selectors = read_selectors(reader, spec);
    class->extended_resource = read_name(reader, spec, "extendedResourceName", NULL);
    class->created = read_timestamp(reader, json, "metadata.creationTimestamp");
}

static capacity_amounts read_capacity_amounts(struct reader *reader, const cJSON *json, const char *path)
{
    capacity_amounts list = {0};

    json_each (member, read_few_members(reader, json, path, MOST_CAPACITIES))
        vec_add(reader->arena, &list,
                (struct capacity_amount){qualified_name_from(reader->arena, member->string),
                                         read_device_amount(reader, member, "", 0)});
    return list;
}

static struct subrequest read_subrequest(struct reader *reader, const cJSON *json, const char *name)
{
    static const char *const modes[] = {"ExactCount", "All", NULL}, *const operators[] = {"Equal", "Exists", NULL};
    struct subrequest subrequest = {
        .name = name,
        .class_name = read_required_name(reader, json, "deviceClassName"),
        .selectors = read_selectors(reader, json),
        .all = read_choice(reader, json, "allocationMode", modes, 0) == 1,
        .count = read_count(reader, json, "count", 1),
        .admin_access = read_bool(reader, json, "adminAccess", false),
        .capacity = read_capacity_amounts(reader, json, "capacity.requests"),
    };

    subrequest.count = MAX_OF(subrequest.count, 1); /* the API server reads 0 as absent */
    json_each (entry, read_few_objects(reader, json, "derivedAttributes", MOST_CLAIM_CONSTRAINTS))
        vec_add(
            reader->arena, &subrequest.derived,
            (struct derived_attribute){qualified_name_from(reader->arena, read_required_name(reader, entry, "name")),
                                       read_required_name(reader, entry, "expression")});
    json_each (entry, read_few_objects(reader, json, "tolerations", MOST_TOLERATIONS)) {
        bool any_value = read_choice(reader, entry, "operator", operators, 0) == 1;

        if (text_equal(json_text(entry, "effect"), "None"))
            continue;
        struct toleration toleration = {
            .key = read_name(reader, entry, "key", NULL),
            .value = any_value ? NULL : read_name(reader, entry, "value", ""),
            .effect = (enum taint_effect)read_choice(reader, entry, "effect", taint_effect_names, EFFECT_ANY),
        };
        vec_add(reader->arena, &subrequest.tolerations, toleration);
    }
    return subrequest;
}

/* A constraint covers the requests and subrequests that it names, or all of them if it names none. */
static uint32_t find_constraints(const string_list *covered, int count, const char *request, const char *subrequest)
{
    uint32_t bits = 0;

    for (int i = 0; i < count; i++)
        if (!covered[i].count || vec_find_named(&covered[i], request) || vec_find_named(&covered[i], subrequest))
            bits |= 1U << i;
    return bits;
}

static struct device_request read_request(struct reader *reader, const cJSON *json, const string_list *covered,
                                          int constraint_count)
{
    struct arena *arena = reader->arena;
    const char *name = read_required_name(reader, json, "name");
    const cJSON *exactly = read_object(reader, json, "exactly");
    struct device_request request = {0};

    json_each (entry, read_few_objects(reader, json, "firstAvailable", MOST_ALTERNATIVES)) {
        const char *full_name = arena_printf(arena, "%s/%s", name, read_required_name(reader, entry, "name"));
        vec_add(arena, &request.alternatives, read_subrequest(reader, entry, intern_in(arena, full_name)));
    }
    request.prioritized = request.alternatives.count > 0;
    /* v1beta1 has the fields of `exactly` in the request itself. */
    if (!request.alternatives.count)
        vec_add(arena, &request.alternatives, read_subrequest(reader, exactly ? exactly : json, name));
    vec_each (subrequest, &request.alternatives)
        subrequest->constraints = find_constraints(covered, constraint_count, name, subrequest->name);
    return request;
}

static struct claim_spec read_spec(struct reader *reader, const cJSON *devices)
{
    string_list covered[MOST_CLAIM_CONSTRAINTS] = {0};
    struct claim_spec spec = {0};
    SCOPED(buffer) text = {0};

    json_each (entry, read_few_objects(reader, devices, "constraints", MOST_CLAIM_CONSTRAINTS)) {
        bool distinct = json_at(entry, "distinctAttribute") != NULL;
        const char *attribute = read_required_name(reader, entry, distinct ? "distinctAttribute" : "matchAttribute");

        covered[spec.constraints.count] = read_names(reader, entry, "requests");
        vec_sort(&covered[spec.constraints.count], compare_leading_strings);
        vec_add(reader->arena, &spec.constraints,
                (struct device_constraint){qualified_name_from(reader->arena, attribute), distinct});
    }
    json_each (entry, read_few_objects(reader, devices, "requests", MOST_REQUESTS))
        vec_add(reader->arena, &spec.requests, read_request(reader, entry, covered, spec.constraints.count));
    json_print(&text, json_at(devices, "requests"));
    json_print(&text, json_at(devices, "constraints"));
    spec.digest = digest_of(text.bytes, text.length);
    return spec;
}

static void read_status(struct reader *reader, const cJSON *status, struct resource_claim *claim)
{
    const cJSON *allocation = read_object(reader, status, "allocation");

    claim->allocated = allocation != NULL;
    claim->nodes = node_selector_read(reader, allocation, "nodeSelector");
    json_each (entry, read_objects(reader, allocation, "devices.results")) {
        struct allocation_result result = {
            .driver = read_required_name(reader, entry, "driver"),
            .pool = read_required_name(reader, entry, "pool"),
            .device = read_required_name(reader, entry, "device"),
            .admin_access = read_bool(reader, entry, "adminAccess", false),
            .is_share = read_borrowed(reader, entry, "shareID") != NULL,
            .consumed = read_capacity_amounts(reader, entry, "consumedCapacity"),
        };
        vec_add(reader->arena, &claim->results, result);
    }
    json_each (entry, read_few_objects(reader, status, "reservedFor", MOST_CLAIM_CONSUMERS)) {
        bool is_pod = text_equal(json_text(entry, "resource"), "pods") && text_empty(json_text(entry, "apiGroup"));

        if (text_equal(json_text(entry, "resource"), "podgroups"))
            claim->pod_group = read_name(reader, entry, "name", NULL);
        vec_add(reader->arena, &claim->reserved_for,
                (struct claim_consumer){is_pod ? read_name(reader, entry, "name", NULL) : NULL,
                                        read_name(reader, entry, "uid", "")});
    }
}

void resource_claim_decode(struct reader *reader, const cJSON *json, void *into)
{
    struct resource_claim *claim = into;
    struct owner owner = owner_read(reader, json);

    claim->spec = read_spec(reader, read_object(reader, json, "spec.devices"));
    claim->owner_uid = owner.uid;
    claim->pod_group = text_equal(owner.kind, "PodGroup") ? owner.name : NULL;
    claim->deleting = read_timestamp(reader, json, "metadata.deletionTimestamp") != 0;
    read_status(reader, read_object(reader, json, "status"), claim);
}

void claim_template_decode(struct reader *reader, const cJSON *json, void *into)
{
    struct claim_template *template = into;

    template->spec = read_spec(reader, read_object(reader, json, "spec.spec.devices"));
}
