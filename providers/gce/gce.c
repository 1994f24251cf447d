/* Finding, reading and resizing managed instance groups. Every machine is ordered by name, so every order has its
 * machines listed, and a group is never resized by count. */
#include "providers/gce/gce.h"

#include <math.h>
#include <string.h>

#include "core/base/digest.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/policy/regex.h"
#include "providers/gce/api.h"
#include "providers/gce/credentials.h"
#include "providers/gce/drift.h"
#include "providers/gce/template.h"

enum { OPERATION_TIMEOUT = 120 }; /* seconds; an operation ends when its work is scheduled, not done */
enum { MOST_IN_A_CALL = 1000 };   /* machines to create or delete */

/* `rest` is empty, or a method and its query. */
static const char *group_url(struct cloud_job *job, const struct cloud_group *group, const char *rest)
{
    struct gce_place place = gce_place_of(job->arena, group->id);
    const char *url = call_url(job, gce_of(job)->compute_url, "/projects/%s/zones/%s/instanceGroupManagers/%s",
                               place.project, place.zone, place.name);
    return arena_printf(job->arena, "%s%s", url, rest);
}

static void read_group(struct cloud_job *job, const cJSON *manager, struct cloud_group *group)
{
    const cJSON *actions = json_at(manager, "currentActions");
    bool stable = json_true(manager, "status.isStable");

    group->facts = manager;
    group->stated_size = reply_count(manager, "targetSize");
    group->whole = stable && !group->stated_size;
    if (stable && actions)
        group->version = arena_printf(job->arena, "%d %s", group->stated_size, json_to_text(job->arena, actions));
    if (group->stated_size < 0 || text_empty(json_text(manager, "baseInstanceName")))
        group->problem = "instanceGroupManagers: the group's targetSize or baseInstanceName is garbled";
    else if (json_number(manager, "targetStoppedSize", 0) > 0 || json_number(manager, "targetSuspendedSize", 0) > 0)
        group->problem = "it keeps a standby pool, whose machines cannot be told from nodes; remove the pool";
}

/* A zone to list. */
struct gce_zone {
    struct gce_place place;
    bool discover;
};

typedef VEC(struct gce_zone) zone_list;

static bool rule_matches(const struct gce_rule *rule, const char *name)
{
    struct error err;
    bool found;

    if (!rule->pattern)
        return text_equal(name, rule->name);
    return name && regex_search(rule->pattern, name, strlen(name), &found, &err) && found;
}

static const struct gce_rule *rule_for(const struct gce *gce, const char *name)
{
    return vec_find(rule, &gce->rules, rule_matches(rule, name));
}

static bool list_zone(struct cloud_job *job, const struct gce_zone *zone, struct listing *listing)
{
    static const char METHOD[] = "instanceGroupManagers.list";
    struct gce_place place = zone->place;
    const char *url = call_url(job, gce_of(job)->compute_url, "/projects/%s/zones/%s/instanceGroupManagers",
                               place.project, place.zone);
    struct pager pager = {0};
    const cJSON *page;

    do {
        if (!(page = gce_get(job, METHOD, pager.token ? call_url(job, url, "?pageToken=%s", pager.token) : url)))
            return false;
        /* An empty list has no items, so only `kind` tells it from a reply that was cut short. */
        if (!text_equal(json_text(page, "kind"), "compute#instanceGroupManagerList"))
            return job_garbled(job, METHOD, "kind");
        json_each (manager, json_at(page, "items")) {
            place.name = json_text(manager, "name");
            struct cloud_group group = {.id = gce_is_name(place.name) ? gce_id_of(job->arena, place) : NULL};
            const struct gce_rule *rule = zone->discover ? rule_for(gce_of(job), place.name) : NULL;

            if (group.id && !rule && !cloud_named(job->cloud, group.id))
                continue;
            if (rule)
                group.bounds = rule->bounds;
            read_group(job, manager, &group);
            listing_add(job, listing, group);
        }
    } while (pager_advance(job, &pager, METHOD, json_text(page, "nextPageToken")));
    return !pager.failed;
}

static void add_zone(struct cloud_job *job, zone_list *zones, struct gce_zone zone)
{
    vec_each (known, zones)
        if (text_equal(known->place.project, zone.place.project) && text_equal(known->place.zone, zone.place.zone))
            return;
    vec_add(job->arena, zones, zone);
}

static cJSON *load_metadata(struct cloud_job *job, const void *path)
{
    cJSON *reply = gce_metadata(job, path, true);

    return job_require(job, reply, gce_is_name(last_segment(json_text(reply, ""))) ? reply : NULL,
                       "the metadata server", path);
}

static const char *own_setting(struct cloud_job *job, const char *key, const char *metadata_path)
{
    const char *value = json_text(gce_of(job)->config, key);

    if (text_empty(value))
        value = last_segment(json_text(memo_get(job, metadata_path, MEMO_FIXED, load_metadata, metadata_path), ""));
    return value
               ? value
               : job_fail_null(job, FAULT_REFUSED, "where to discover groups is unknown (%s); set %s in --cloud-config",
                               job->fault.message, key);
}

static cJSON *load_zones(struct cloud_job *job, const void *url)
{
    const cJSON *region = gce_get(job, "regions.get", url);
    cJSON *zones = json_at(region, "zones");
    bool valid = json_first(zones);

    json_each (zone, zones)
        valid = valid && gce_is_name(last_segment(zone->valuestring));
    return job_require(job, region, valid ? zones : NULL, "regions.get", "zones");
}

static bool add_discovery_zones(struct cloud_job *job, zone_list *zones)
{
    const char *project = own_setting(job, "project-id", "project/project-id");
    const char *own = project ? own_setting(job, "local-zone", "instance/zone") : NULL;

    if (!own)
        return false;
    add_zone(job, zones, (struct gce_zone){{.project = project, .zone = own}, true});
    if (!job->cloud->env->regional)
        return true;
    const char *url =
        call_url(job, gce_of(job)->compute_url, "/projects/%s/regions/%s", project, gce_region_of(job->arena, own));
    const cJSON *urls = memo_get(job, url, MEMO_FIXED, load_zones, url);
    json_each (zone, urls)
        add_zone(job, zones, (struct gce_zone){{.project = project, .zone = last_segment(zone->valuestring)}, true});
    return urls;
}

static bool list(struct cloud_job *job, struct listing *listing)
{
    zone_list zones = {0};
    bool any = false;

    if (gce_of(job)->rules.count && !add_discovery_zones(job, &zones))
        return false;
    vec_each (named, &job->cloud->named)
        add_zone(job, &zones, (struct gce_zone){gce_place_of(job->arena, named->id), false});
    /* One zone's outage must not keep the others from taking its load. */
    vec_each (zone, &zones) {
        if (list_zone(job, zone, listing))
            any = true;
        else if (fault_is_delay(&job->fault))
            return false;
        else
            listing->incomplete = arena_printf(job->arena, "zone %s: %s", zone->place.zone, job->fault.message);
    }
    return any;
}

static bool describe(struct cloud_job *job, struct cloud_group *group)
{
    const cJSON *manager = gce_get(job, "instanceGroupManagers.get", group_url(job, group, ""));

    if (manager)
        read_group(job, manager, group);
    return manager;
}

/* The first error in a list of {code, message}. */
static struct fault first_error(struct cloud_job *job, const cJSON *errors)
{
    const char *code = job_quote(job, json_text(json_first(errors), "code"));
    const char *words = job_quote(job, json_text(json_first(errors), "message"));
    bool passing = text_is_any(code, "RATE_LIMIT_EXCEEDED", "RESOURCE_OPERATION_RATE_EXCEEDED", "RESOURCE_NOT_READY");

    return (struct fault){.kind = passing ? FAULT_BUSY : FAULT_REFUSED, .code = code, .message = words ? words : code};
}

/* A group may be named with its project's number, but nodes and instance URLs carry the project's ID. */
static const char *project_of(struct cloud_job *job, const cJSON *instance, const char *fallback)
{
    string_list parts = text_split(job->arena, json_text(instance, "instance"), '/');

    for (int i = 0; i + 2 < parts.count; i++)
        if (text_equal(parts.items[i], "projects") && text_equal(parts.items[i + 2], "zones"))
            return parts.items[i + 1];
    return fallback;
}

static bool add_machine(struct cloud_job *job, struct cloud_group *group, const cJSON *instance)
{
    struct gce_place place = gce_place_of(job->arena, group->id);
    const char *name = last_segment(json_text(instance, "instance")), *action = json_text(instance, "currentAction");
    struct cloud_machine machine = {.state = MACHINE_RUNNING, .origin = gce_origin_of(job, instance)};

    /* A machine that a resize request has queued has a name, but no URL yet. */
    if (text_empty(name)) {
        name = json_text(instance, "name");
        action = text_equal(action, "DELETING") ? action : "CREATING";
        machine.deletion_blocked = "it is queued by a resize request; cancel that request";
    }
    if (text_empty(name) || !action)
        return false;
    machine.provider_id =
        arena_printf(job->arena, "gce://%s/%s/%s", project_of(job, instance, place.project), place.zone, name);
    machine.handle = arena_printf(job->arena, "zones/%s/instances/%s", place.zone, name);
    if (text_is_any(action, "DELETING", "ABANDONING"))
        machine.state = MACHINE_DELETING;
    if (text_is_any(action, "CREATING", "CREATING_WITHOUT_RETRIES", "RECREATING")) {
        struct fault error = first_error(job, json_at(instance, "lastAttempt.errors.errors"));
        machine.state = MACHINE_CREATING;
        /* The errors of an earlier attempt stay listed while a later one succeeds. */
        if (!fault_is_delay(&error) && !text_equal(json_text(instance, "instanceStatus"), "RUNNING"))
            machine.error = error;
    }
    vec_add(job->arena, &group->machines, machine);
    return true;
}

static bool inspect(struct cloud_job *job, struct cloud_group *group, double)
{
    const char *url = group_url(job, group, "/listManagedInstances");
    struct call call = {
        .name = "instanceGroupManagers.listManagedInstances",
        .permission = "compute.instanceGroupManagers.list",
        .method = "POST",
    };
    struct pager pager = {0};
    const cJSON *page;

    do {
        call.url = pager.token ? call_url(job, url, "?pageToken=%s", pager.token) : url;
        if (!(page = call_send(job, &call)))
            return false;
        json_each (instance, json_at(page, "managedInstances"))
            if (!add_machine(job, group, instance))
                return job_garbled(job, call.name, "instance");
    } while (pager_advance(job, &pager, call.name, json_text(page, "nextPageToken")));
    /* An empty group's reply is {}, so only the group's own description can tell it from a reply that was cut short. */
    if (!pager.failed && !group->machines.count && json_true(group->facts, "status.isStable"))
        return job_garbled(job, call.name, "instance");
    return !pager.failed;
}

static bool await_operation(struct cloud_job *job, const struct cloud_group *group, const char *method,
                            const cJSON *operation)
{
    struct gce_place place = gce_place_of(job->arena, group->id);
    const char *name = json_text(operation, "name");
    double give_up_at = clock_steady() + OPERATION_TIMEOUT;

    if (text_empty(name))
        return job_garbled(job, method, "operation");
    const char *url =
        call_url(job, gce_of(job)->compute_url, "/projects/%s/zones/%s/operations/%s", place.project, place.zone, name);
    for (int polls = 0; !text_equal(json_text(operation, "status"), "DONE"); polls++) {
        if (clock_steady() > give_up_at)
            return job_fail(job, FAULT_UNANSWERED, "%s: the operation %s has not ended", method, name);
        task_sleep(job->task, fmin(0.25 * (polls + 1), 3));
        if (!(operation = gce_get(job, "zoneOperations.get", url)))
            return job_fail(job, FAULT_UNANSWERED, "%s: %s", method, job->fault.message);
    }
    struct fault error = first_error(job, json_at(operation, "error.errors"));
    if (!error.message)
        return true;
    job_fail(job, error.kind, "%s: %s", method, error.message);
    job->fault.code = error.code;
    return false;
}

static bool change_group(struct cloud_job *job, const struct cloud_group *group, const char *verb, const cJSON *body,
                         const char *request_id)
{
    struct call call = {
        .name = arena_printf(job->arena, "instanceGroupManagers.%s", verb),
        .permission = "compute.instanceGroupManagers.update",
        .kind = CALL_WRITE,
        .method = "POST",
        .url = group_url(job, group, call_url(job, "", "/%s?requestId=%s", verb, request_id)),
        .json = body,
    };
    const cJSON *operation = call_send(job, &call);

    return operation && await_operation(job, group, call.name, operation);
}

/* The name is made from the change's token, so that a repeated call asks for the same names. */
static const char *instance_name(struct cloud_job *job, const struct cloud_group *group, const char *token, int number)
{
    const char *seed = arena_printf(job->arena, "%s %d", token, number);
    struct digest digest = digest_of(seed, strlen(seed));
    const char *base = json_text(group->facts, "baseInstanceName"), *counter = strstr(base, "-#");
    char suffix[5] = "";

    for (size_t i = 0; i < sizeof suffix - 1; i++)
        suffix[i] = "0123456789bcdfghjklmnpqrstvwxz"[digest.bytes[i] % 30];
    /* In a base name such as "vm-###", the suffix takes the counter's place. */
    return arena_printf(job->arena, "%s-%s", counter ? arena_strndup(job->arena, base, (size_t)(counter - base)) : base,
                        suffix);
}

/* Each call of one order has its own request id: the order's token, with the call's number as its last four digits. */
static bool create_instances(struct cloud_job *job, const struct cloud_group *group, const char *token,
                             const string_list *names)
{
    for (int first = 0; first < names->count; first += MOST_IN_A_CALL) {
        cJSON *body = json_object(job->arena), *instances = json_ensure_array(job->arena, body, "instances");
        const char *request_id = arena_printf(job->arena, "%.32s%04x", token, (unsigned)(first / MOST_IN_A_CALL));

        for (int i = first; i < MIN_OF(names->count, first + MOST_IN_A_CALL); i++)
            json_put_text(job->arena, json_append(instances, json_object(job->arena)), "name", names->items[i]);
        if (change_group(job, group, "createInstances", body, request_id))
            continue;
        /* Part of the order stands, so the group must be read to learn its size. */
        if (first)
            job->fault.kind = FAULT_UNANSWERED;
        return false;
    }
    return true;
}

static bool grow(struct cloud_job *job, const struct cloud_group *group, struct group_write *change)
{
    string_list taken = {0}, names = {0};

    vec_each (machine, &group->machines)
        vec_add(job->arena, &taken, last_segment(machine->handle));
    for (int number = 0, missing = change->size - group->target; missing > 0; number++) {
        const char *name = instance_name(job, group, change->token, number);
        if (string_list_has(&taken, name))
            continue;
        vec_add(job->arena, &taken, name);
        vec_add(job->arena, &names, name);
        missing--;
    }
    return create_instances(job, group, change->token, &names);
}

static bool delete_instances(struct cloud_job *job, const struct cloud_group *group, struct group_write *change)
{
    cJSON *body = json_object(job->arena);

    json_put(job->arena, body, "instances", change_handles(job, change));
    json_put_bool(job->arena, body, "skipInstancesOnValidationError", true);
    return change_group(job, group, "deleteInstances", body, change->token);
}

static const struct cloud_ops OPS = {
    .group_noun = "managed instance group",
    .list_call = "instanceGroupManagers.list",
    .size = sizeof(struct gce),
    .list_interval = 60,
    .most_removals = MOST_IN_A_CALL,
    .configure = gce_configure,
    .group_id = gce_group_id,
    .sign_in = gce_sign_in,
    .sign = call_sign_with_bearer,
    .read_error = gce_read_error,
    .measure = gce_measure,
    .list = list,
    .describe = describe,
    .inspect = inspect,
    .build_template = gce_build_template,
    .judge_drift = gce_judge_drift,
    .grow = grow,
    .remove = delete_instances,
};

CLOUD_PROVIDER(gce, OPS, "cloud.google.com/gke-accelerator");
