#include "providers/aws/fleets.h"

#include <string.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/offerings.h"
#include "core/net/crypto.h"
#include "providers/aws/api.h"
#include "providers/aws/fleet_catalog.h"
#include "providers/aws/fleet_machines.h"
#include "providers/aws/fleet_tags.h"
#include "providers/common/table.h"

/* Seconds. A refresh waits CATALOG_WAIT for the first catalog, since a command such as `plan` has only one refresh. */
enum { LIST_INTERVAL = 60, CATALOG_WAIT = 20 };
static const double POLL_INTERVAL = 0.02;
enum { LONGEST_CLUSTER_NAME = 100 };

struct aws_fleets {
    struct region region;
    struct fleet_holds holds;
    struct fleet_orders orders;
    struct fleet_machines machines;

    struct callback refreshed;
    struct arena arena;          /* holds `groups_fault` */
    struct fault groups_fault;   /* of the refresh of Auto Scaling groups, if it has a message */
    bool looked;                 /* EC2 has answered a listing, if only by denying it */
    bool listed;                 /* a listing has worked */
    double list_at, catalogs_at; /* when each is next due */
    uint64_t catalog_sources;    /* the sum of the revisions that the catalogs were made from */
    struct map catalogs;         /* the names of the Fleets that have one */
};

/* A grow or a remove, in its task's arena. */
struct fleet_write {
    struct aws *aws;
    struct callback callback;
    int count;
    const char *group;
    const char *provider_id; /* NULL for a grow */
};

void aws_open_fleets(struct aws *aws)
{
    aws->fleets = arena_new(&aws->cloud.arena, struct aws_fleets);
}

void aws_close_fleets(struct cloud *cloud)
{
    struct aws_fleets *fleets = ((struct aws *)cloud)->fleets;

    if (!fleets)
        return;
    region_free(&fleets->region);
    fleet_holds_free(&fleets->holds);
    fleet_orders_free(&fleets->orders);
    fleet_machines_free(&fleets->machines);
    map_free_values(&fleets->catalogs);
    arena_free(&fleets->arena);
}

/* Why no machine can be told to be this cluster's, or NULL. */
static const char *judge_cluster_name(const char *name)
{
    static const char ALLOWED[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";

    if (text_empty(name))
        return "--cluster-name is not set, and a Fleet's machines are known only by a tag with that name";
    if (name[strspn(name, ALLOWED)] || strlen(name) > LONGEST_CLUSTER_NAME)
        return "--cluster-name goes in tags, so it must be up to 100 letters, digits and - _ .";
    return NULL;
}

static bool has_groups(const struct cloud *cloud)
{
    return cloud->named.count || cloud->env->node_group_auto_discovery.count;
}

/* Otherwise --cluster-name may be set for another purpose, and the permissions for Fleets are not needed. */
static bool uses_fleets(const struct aws *aws)
{
    const struct cluster *cluster = aws->cloud.env->cluster;

    return !has_groups(&aws->cloud) || cluster->objects[KIND_FLEET].count || aws->fleets->machines.by_id.count ||
           aws->fleets->orders.all.count;
}

/* The valid Fleets, which the job's arena holds. */
static object_list hold_fleets(struct cloud_job *job)
{
    object_list all = cluster_list(job->arena, job->cloud->env->cluster, KIND_FLEET), valid = {0};

    vec_each (fleet, &all)
        if (!((const struct object *)*fleet)->problem) {
            arena_defer(job->arena, object_release, object_retain(*fleet));
            vec_add(job->arena, &valid, *fleet);
        }
    return valid;
}

/* False if the Fleet has been edited or deleted while the job waited. */
static bool is_current(const struct cloud_job *job, const struct fleet *fleet)
{
    return cluster_get(job->cloud->env->cluster, KIND_FLEET, fleet->object.key) == fleet;
}

static void publish_machines(struct cloud_job *job)
{
    struct aws_fleets *fleets = aws_of(job)->fleets;

    if (fleet_machines_publish(job, &fleets->machines, &fleets->orders))
        fleets->list_at = 0;
}

/* Catalogs */

static uint64_t catalog_sources(const struct aws *aws)
{
    const struct aws_fleets *fleets = aws->fleets;

    return aws->cloud.env->cluster->kind_revision[KIND_FLEET] + fleets->region.revision + fleets->holds.revision;
}

static void publish_catalog(struct cloud_job *job, const struct fleet *fleet)
{
    struct aws_fleets *fleets = aws_of(job)->fleets;
    const char *name = fleet->object.name, *problem = judge_cluster_name(job->cloud->env->cluster_name);
    struct fleet_launch launch = {0};
    bool found = !problem && fleet_launch_find(job, fleet, &launch);

    if (!is_current(job, fleet))
        return;
    if (!problem && !found) {
        problem = job->fault.message;
        if (fault_is_delay(&job->fault))
            fleets->catalogs_at = 0;
    }
    problem = problem ? problem : fleets->machines.doubt;
    problem = problem ? problem : region_problem(&fleets->region);
    problem = problem ? problem : fleet_holds_find(&fleets->holds, name, NULL, 0);
    cJSON *catalog = fleet_catalog_new(job->arena, name, problem);
    if (found)
        fleet_catalog_fill(job, catalog, &launch, &fleets->region, &fleets->holds);
    fleet_machines_set_origin(&fleets->machines, name, found ? launch.origin : NULL);
    table_publish_catalog(job->cloud->table, catalog);
    if (!map_get(&fleets->catalogs, name))
        map_add_block(&fleets->catalogs, 0, name);
}

static void publish_catalogs(struct cloud_job *job)
{
    struct aws_fleets *fleets = aws_of(job)->fleets;
    object_list valid = hold_fleets(job);
    string_list deleted = {0};

    fleets->catalog_sources = catalog_sources(aws_of(job));
    fleets->catalogs_at = clock_steady() + LIST_INTERVAL;
    vec_each (fleet, &valid)
        publish_catalog(job, *fleet);
    map_each (each, &fleets->catalogs)
        if (!cluster_get(job->cloud->env->cluster, KIND_FLEET, each->key))
            vec_add(job->arena, &deleted, each->key);
    vec_each (name, &deleted) {
        table_publish_catalog(job->cloud->table, fleet_catalog_new(job->arena, *name, NULL));
        fleet_machines_set_origin(&fleets->machines, *name, NULL);
        free(map_remove(&fleets->catalogs, *name));
    }
}

/* Refreshing */

/* Without a Fleet, one listing still looks for the machines of a Fleet that was deleted before this process started. */
static bool listing_is_due(const struct aws *aws)
{
    const struct aws_fleets *fleets = aws->fleets;

    if (judge_cluster_name(aws->cloud.env->cluster_name))
        return false;
    return uses_fleets(aws) ? !fleets->listed || clock_steady() >= fleets->list_at
                            : !fleets->looked && clock_steady() >= fleets->list_at;
}

static bool list_machines(struct cloud_job *job)
{
    struct aws *aws = aws_of(job);
    struct aws_fleets *fleets = aws->fleets;
    bool changed, doubted = fleets->machines.doubt;

    if (!fleet_orders_load(job, &fleets->orders, &changed))
        log_detail(1, "%s", job->fault.message); /* an order reads it again, and is refused */
    fleets->list_at = clock_steady() + LIST_INTERVAL;
    bool listed = fleet_machines_list(job, &fleets->machines, &fleets->orders, &fleets->holds);
    fleets->looked |= listed || job->fault.kind == FAULT_DENIED;
    if (!listed && !uses_fleets(aws))
        return true;
    if (!listed)
        fleets->list_at = 0;
    /* Throttling says nothing about the machines, so the last listing stands. */
    if (!listed && fleets->listed && fault_is_delay(&job->fault))
        return true;
    fleets->listed |= listed;
    free(fleets->machines.doubt);
    fleets->machines.doubt = listed ? NULL : mem_strdup(job->fault.message);
    if (doubted == listed)
        fleets->catalogs_at = 0;
    return listed;
}

static void refresh_fleets(struct cloud_task *task, void *argument)
{
    struct aws *aws = argument;
    struct aws_fleets *fleets = aws->fleets;
    const struct provider_env *env = aws->cloud.env;
    struct cloud_job job = job_in(&aws->cloud, task);
    struct fault fault = fleets->groups_fault;

    while (env->watches_settled && !env->watches_settled(env->context))
        task_sleep(task, POLL_INTERVAL);
    double deadline = fleets->region.client ? 0 : clock_steady() + CATALOG_WAIT;
    if (env->cluster->objects[KIND_FLEET].count && !judge_cluster_name(env->cluster_name))
        region_update(&fleets->region, &aws->cloud);
    bool changed = listing_is_due(aws);
    /* Beside Auto Scaling groups, a failure here stops only the Fleets. */
    if (changed && !list_machines(&job) && !has_groups(&aws->cloud))
        fault = job.fault;
    while (fleets->region.reading && clock_steady() < deadline)
        task_sleep(task, POLL_INTERVAL);
    fleet_holds_expire(&fleets->holds);
    if (fleets->catalog_sources != catalog_sources(aws) || clock_steady() >= fleets->catalogs_at) {
        publish_catalogs(&job);
        changed = true;
    }
    if (changed)
        publish_machines(&job);
    table_report(aws->cloud.table, fleets->refreshed, fault.message ? &fault : NULL);
}

static void on_groups_refreshed(void *context, const struct provider_result *result)
{
    struct aws *aws = context;
    struct aws_fleets *fleets = aws->fleets;
    struct fault fault = {.kind = result->outcome == PROVIDER_LATER ? FAULT_BUSY : FAULT_REFUSED,
                          .code = result->code,
                          .message = result->message};

    arena_free(&fleets->arena);
    fleets->groups_fault = fault_copy(&fleets->arena, &fault);
    task_start(&aws->cloud.tasks, refresh_fleets, aws);
}

void aws_refresh(struct provider *provider, provider_done *done, void *context)
{
    ((struct aws *)provider)->fleets->refreshed = (struct callback){done, context};
    cloud_refresh(provider, on_groups_refreshed, provider);
}

/* Buying */

/* One order. Its strings live in the job's arena. */
struct fleet_purchase {
    const char *group, *fleet, *token;
    struct machine_offer offer;
    struct fleet_launch launch;
    double cpus;
    int count;
};

/* The catalog that the decision saw may be out of date, so the offering is checked against today's facts. */
static bool prepare(struct cloud_job *job, struct fleet_purchase *purchase)
{
    struct aws_fleets *fleets = aws_of(job)->fleets;
    const struct offering *offering = offering_find(job->cloud->env->cluster, purchase->group);
    bool changed;

    if (!offering || offering->closed)
        return job_fail(job, FAULT_BUSY, "%s cannot grow: %s", purchase->group,
                        offering ? offering->closed : "it is no longer offered");
    const struct fleet *fleet = offering->fleet;
    arena_defer(job->arena, object_release, object_retain(fleet));
    purchase->fleet = fleet->object.name;
    purchase->offer = (struct machine_offer){.instance_type = arena_strdup(job->arena, offering->instance_type),
                                             .zone = arena_strdup(job->arena, offering->zone),
                                             .spot = offering->spot};
    if (!fleet_launch_find(job, fleet, &purchase->launch)) {
        fleets->catalogs_at = 0;
        job->fault.kind = FAULT_BUSY;
        return false;
    }
    if (!fleet_orders_load(job, &fleets->orders, &changed))
        return false;
    if (changed)
        return job_fail(job, FAULT_BUSY, "an earlier process has placed orders that the decision did not know of");

    const cJSON *type = map_get(&fleets->region.lists[REGION_TYPES].rows.by_key, purchase->offer.instance_type);
    if (!is_current(job, fleet) || !fleet_catalog_boots(&purchase->launch, type) ||
        !json_member(purchase->launch.subnets, purchase->offer.zone)) {
        fleets->catalogs_at = 0;
        return job_fail(job, FAULT_BUSY, "Fleet %s or its image has just changed", purchase->fleet);
    }
    /* Otherwise the new machines could seem drifted until the next catalog. */
    fleet_machines_set_origin(&fleets->machines, purchase->fleet, purchase->launch.origin);
    purchase->cpus = json_number(type, "cpus", 0);
    const char *held = fleet_holds_find(&fleets->holds, purchase->fleet, NULL, 0);
    held = held ? held : fleet_holds_find(&fleets->holds, purchase->fleet, &purchase->offer, purchase->cpus);
    return !held || job_fail(job, FAULT_REFUSED, "%s", held);
}

/* Records the machines that the reply names, and returns their number. A 200 may hold errors beside them. */
static int take_answer(struct cloud_job *job, const struct fleet_purchase *purchase, const cJSON *reply)
{
    const cJSON *error = json_first(json_at(reply, "errorSet"));
    const char *code = job_quote(job, json_text(error, "errorCode"));
    const char *words = job_quote(job, json_text(error, "errorMessage"));
    int launched = 0;

    json_each (instances, json_at(reply, "fleetInstanceSet"))
        json_each (id, json_at(instances, "instanceIds"))
            if (is_name_part(id->valuestring)) {
                fleet_machines_add(&aws_of(job)->fleets->machines, id->valuestring, purchase->group, purchase->token,
                                   purchase->launch.origin);
                launched++;
            }
    if (launched >= purchase->count)
        return launched;
    /* With no error to explain them, the missing machines may exist. */
    job_fail(job, aws_code_is_throttling(code) ? FAULT_THROTTLED : FAULT_REFUSED,
             "CreateFleet launched %d of %d: %s: %s", launched, purchase->count,
             code ? code : "the reply names no error", words ? words : "no reason is given");
    job->fault.code = code;
    job->fault.maybe_done = text_empty(code);
    return launched;
}

static bool buy(struct cloud_job *job, const char *group, int count)
{
    struct aws_fleets *fleets = aws_of(job)->fleets;
    struct fleet_purchase purchase = {.group = group, .token = crypto_uuid(job->arena), .count = count};

    if (count < 1)
        return job_fail(job, FAULT_REFUSED, "%s cannot change by %d machines", group, count);
    if (!prepare(job, &purchase))
        return false;
    fleet_orders_add(&fleets->orders, purchase.token, group, count);
    if (!fleet_orders_save(job, &fleets->orders)) {
        fleet_orders_settle(&fleets->orders, purchase.token, 0);
        return false;
    }
    const char *form = fleet_launch_form(job, purchase.fleet, &purchase.launch, &purchase.offer, count, purchase.token);
    const cJSON *reply = aws_write_idempotently(job, "CreateFleet", form);
    int launched = reply ? take_answer(job, &purchase, reply) : 0;
    bool filled = launched >= count;

    fleet_orders_settle(&fleets->orders, purchase.token, !filled && job->fault.maybe_done ? count : launched);
    fleet_holds_note(&fleets->holds, purchase.fleet, &purchase.offer, purchase.cpus, filled ? NULL : &job->fault);
    return filled;
}

static void run_write(struct cloud_task *task, void *argument)
{
    struct fleet_write *write = argument;
    struct cloud_job job = job_in(&write->aws->cloud, task);
    struct aws_fleets *fleets = write->aws->fleets;
    uint64_t holds = fleets->holds.revision;
    bool ok = write->provider_id
                  ? fleet_machines_terminate(&job, &fleets->machines, &fleets->orders, write->group, write->provider_id)
                  : buy(&job, write->group, write->count);
    struct fault fault = job.fault;
    /* The core decides again as soon as it hears of a failure, and must know by then what else is held back. */
    if (!ok && fleets->holds.revision != holds)
        publish_catalogs(&job);
    publish_machines(&job);
    table_report(job.cloud->table, write->callback, ok ? NULL : &fault);
    /* If this fails, a process that starts soon after waits for machines that were never launched. */
    if (!write->provider_id && !fleet_orders_save(&job, &fleets->orders))
        log_detail(1, "%s", job.fault.message);
}

static void start_write(struct aws *aws, const char *group, int count, const char *provider_id,
                        struct callback callback)
{
    struct arena arena = {0};
    struct fleet_write write = {aws, callback, count, arena_strdup(&arena, group), arena_strdup(&arena, provider_id)};

    task_start_with(&aws->cloud.tasks, run_write, arena_copy(&arena, &write, sizeof write), &arena);
}

/* An offering may have left the catalog since the decision, so one without machines is told by its Fleet's name. */
static bool is_offering(const struct cloud *cloud, const char *group)
{
    const struct table_entry *entry = map_get(&cloud->table->entries, group);

    if (entry)
        return entry->is_offering;
    map_each (fleet, &((const struct aws *)cloud)->fleets->catalogs)
        if (text_starts_with(group, fleet->key) && group[strlen(fleet->key)] == '/')
            return true;
    return false;
}

void aws_grow(struct provider *provider, const char *group, int count, provider_done *done, void *context)
{
    if (is_offering((struct cloud *)provider, group))
        start_write((struct aws *)provider, group, count, NULL, (struct callback){done, context});
    else
        cloud_grow(provider, group, count, done, context);
}

void aws_remove(struct provider *provider, const char *group, const char *provider_id, provider_done *done,
                void *context)
{
    if (is_offering((struct cloud *)provider, group))
        start_write((struct aws *)provider, group, 0, provider_id, (struct callback){done, context});
    else
        cloud_remove(provider, group, provider_id, done, context);
}

void aws_cancel(struct provider *provider, const char *group, int count, provider_done *done, void *context)
{
    struct cloud *cloud = (struct cloud *)provider;
    const struct table_entry *entry = map_get(&cloud->table->entries, group);
    struct fault in_doubt = {FAULT_BUSY, .message = "its machines may exist, and EC2 may yet list them"};

    if (is_offering(cloud, group))
        table_report(cloud->table, (struct callback){done, context},
                     entry && entry->group.target > group_live_count(&entry->group) ? &in_doubt : NULL);
    else
        cloud_cancel(provider, group, count, done, context);
}

/* Rehearsing. The calls' outcomes are recorded by call_send. */

static void dry_run(struct cloud_job *job, const char *action, const char *form)
{
    form_add(job, &form, "DryRun", "true");
    if (aws_query(job, AWS_EC2, CALL_READ, action, form))
        log_warning("%s: the server did not treat the call as a dry run", action);
}

/* CreateFleet calls RunInstances as us, so that is tried too: it needs the rights to tag and to pass the node's role.
 */
static void rehearse_purchase(struct cloud_job *job, const struct fleet *fleet, const struct fleet_launch *launch)
{
    const struct cluster *cluster = job->cloud->env->cluster;
    const char *token = crypto_uuid(job->arena), *form = "MinCount=1&MaxCount=1";
    struct machine_offer offer = {0};

    map_each_value (const struct node_group, group, &cluster->objects[KIND_NODE_GROUP]) {
        const struct offering *offering = group->offering;

        if (!offer.zone && offering && offering->fleet == fleet && !offering->closed)
            offer = (struct machine_offer){.instance_type = arena_strdup(job->arena, offering->instance_type),
                                           .zone = arena_strdup(job->arena, offering->zone),
                                           .spot = offering->spot};
    }
    if (!offer.zone)
        return;
    dry_run(job, "CreateFleet", fleet_launch_form(job, fleet->object.name, launch, &offer, 1, token));
    form_add(job, &form, "LaunchTemplate.LaunchTemplateId", launch->template_id);
    form_add(job, &form, "LaunchTemplate.Version", launch->version);
    form_add(job, &form, "InstanceType", offer.instance_type);
    form_add(job, &form, "SubnetId", json_text(json_member(launch->subnets, offer.zone), ""));
    fleet_launch_add_tags(job, &form, 1, "instance", fleet->object.name, launch, token);
    fleet_launch_add_tags(job, &form, 2, "volume", fleet->object.name, launch, token);
    dry_run(job, "RunInstances", form);
}

void aws_rehearse_fleets(struct cloud_job *job)
{
    struct aws_fleets *fleets = aws_of(job)->fleets;
    object_list valid = hold_fleets(job);
    const char *form = NULL;

    if (judge_cluster_name(job->cloud->env->cluster_name) || !uses_fleets(aws_of(job)))
        return;
    if (valid.count)
        region_update(&fleets->region, job->cloud);
    if (fleet_machines_list(job, &fleets->machines, &fleets->orders, &fleets->holds))
        map_each (each, &fleets->machines.by_id)
            if (!form && ((const struct fleet_machine *)each->value)->state < EC2_SHUTTING_DOWN)
                form_add(job, &form, "InstanceId.1", each->key);
    if (form)
        dry_run(job, "TerminateInstances", form);
    vec_each (fleet, &valid) {
        struct fleet_launch launch;

        if (fleet_launch_find(job, *fleet, &launch))
            rehearse_purchase(job, *fleet, &launch);
    }
    while (fleets->region.reading)
        task_sleep(job->task, POLL_INTERVAL);
}
