/* Finding the objects that are node groups. */
#include "providers/clusterapi/clusterapi.h"

#include "core/base/log.h"
#include "core/base/text.h"
#include "providers/clusterapi/api.h"
#include "providers/clusterapi/machines.h"
#include "providers/clusterapi/template.h"

#define SIZE_ANNOTATION "cluster-api-autoscaler-node-group-"

static const char *cluster_name_of(struct cloud_job *job, const cJSON *object)
{
    return json_text_or(object, "spec.clusterName",
                        json_entry(object, "metadata.labels", clusterapi_key(job, "cluster-name")));
}

static bool follows_rule(struct cloud_job *job, const cJSON *object, const cJSON *rule)
{
    json_each (pair, rule) {
        const char *value = json_entry(object, "metadata.labels", pair->string);

        if (text_equal(pair->string, "namespace"))
            value = json_text(object, "metadata.namespace");
        if (text_equal(pair->string, "clusterName"))
            value = cluster_name_of(job, object);
        if (!text_equal(value, pair->valuestring))
            return false;
    }
    return true;
}

static bool is_wanted(struct cloud_job *job, const cJSON *object)
{
    json_each (rule, clusterapi_of(job)->rules)
        if (follows_rule(job, object, rule))
            return true;
    return false;
}

static void read_group(struct cloud_job *job, const cJSON *object, struct cloud_group *group)
{
    group->facts = object;
    group->stated_size = reply_count(object, "spec.replicas");
    /* The controllers write the group's status whenever one of its Machines changes. */
    group->version = json_text(object, "metadata.resourceVersion");
    if (group->stated_size < 0)
        group->problem = "it has no valid spec.replicas";
    else if (json_at(object, "metadata.deletionTimestamp"))
        group->problem = "it is being deleted";
    else if (json_true(object, "spec.paused") || clusterapi_annotation(object, clusterapi_key(job, "paused")))
        group->problem = "it is paused";
}

static void add_group(struct cloud_job *job, const char *kind, const cJSON *object, struct listing *listing)
{
    const char *min = clusterapi_annotation(object, clusterapi_key(job, SIZE_ANNOTATION "min-size"));
    const char *max = clusterapi_annotation(object, clusterapi_key(job, SIZE_ANNOTATION "max-size"));
    const char *namespace = json_text(object, "metadata.namespace"), *name = json_text(object, "metadata.name");
    struct cloud_group group = {.id = namespace && name ? arena_printf(job->arena, "%s/%s/%s", kind, namespace, name)
                                                        : NULL};
    struct bounds bounds;
    struct error err;

    /* A MachineDeployment hands its annotations down to its MachineSets. */
    if (!max || text_equal(max, "0") || clusterapi_owner(object, "MachineDeployment") || !is_wanted(job, object))
        return;
    read_group(job, object, &group);
    if (bounds_parse(min ? min : "0", max, &bounds, &err))
        group.bounds = bounds;
    else
        group.problem = arena_printf(job->arena, "its " SIZE_ANNOTATION "min-size or max-size annotation is wrong: %s",
                                     job_quote(job, err.message));
    listing_add(job, listing, group);
}

/* Pools are optional, so a role may leave them out. */
static bool may_go_without(struct cloud_job *job, const char *kind)
{
    struct clusterapi *clusterapi = clusterapi_of(job);

    if (text_equal(kind, "MachinePool") && job->fault.kind == FAULT_DENIED) {
        if (!clusterapi->pools_hidden)
            log_warning("MachinePools are not scaled: %s", job->fault.message);
        clusterapi->pools_hidden = true;
        return true;
    }
    return !text_equal(kind, "MachineSet") && job->fault.kind == FAULT_MISSING;
}

static bool list_namespace(struct cloud_job *job, const char *namespace, struct listing *listing)
{
    static const char *const KINDS[] = {"MachineDeployment", "MachineSet", "MachinePool"};

    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        const cJSON *objects =
            clusterapi_list(job, (struct object_ref){.kind = KINDS[i], .namespace = namespace}, NULL);
        if (!objects && !may_go_without(job, KINDS[i]))
            return false;
        json_each (object, objects)
            add_group(job, KINDS[i], object, listing);
    }
    return true;
}

static bool list_namespaces(struct cloud_job *job, struct listing *listing)
{
    string_list namespaces = {0};

    json_each (rule, clusterapi_of(job)->rules) {
        const char *namespace = json_text(rule, "namespace");
        if (!namespace)
            return list_namespace(job, NULL, listing);
        string_list_add_once(job->arena, &namespaces, namespace);
    }
    vec_each (namespace, &namespaces)
        if (!list_namespace(job, *namespace, listing))
            return false;
    return true;
}

/* One autoscaler serves one workload cluster, and nothing tells it which one if the groups belong to several. */
static void refuse_several_clusters(struct cloud_job *job, struct listing *listing)
{
    const char *first = NULL, *problem = NULL;

    vec_each (group, &listing->groups) {
        const char *name = cluster_name_of(job, group->facts);
        if (!name || problem)
            continue;
        const char *cluster = arena_printf(job->arena, "%s/%s", json_text(group->facts, "metadata.namespace"), name);
        first = first ? first : cluster;
        if (!text_equal(first, cluster))
            problem = arena_printf(job->arena,
                                   "the groups found belong to several clusters, such as %s and %s; choose one with "
                                   "--node-group-auto-discovery=clusterapi:namespace=NAME,clusterName=NAME",
                                   job_quote(job, first), job_quote(job, cluster));
    }
    for (int i = 0; problem && i < listing->groups.count; i++)
        listing->groups.items[i].problem = problem;
}

static bool list(struct cloud_job *job, struct listing *listing)
{
    if (!list_namespaces(job, listing))
        return false;
    refuse_several_clusters(job, listing);
    return true;
}

static bool describe(struct cloud_job *job, struct cloud_group *group)
{
    const cJSON *object = clusterapi_get(job, clusterapi_ref(job, group));

    if (object)
        read_group(job, object, group);
    return object;
}

static const struct cloud_ops OPS = {
    .group_noun = "Cluster API group",
    .list_call = "the management cluster",
    .size = sizeof(struct clusterapi),
    .list_interval = 10,
    .most_removals = 1,
    .runs_surplus = true,
    .configure = clusterapi_configure,
    .release = clusterapi_release,
    .sign_in = clusterapi_sign_in,
    .send = clusterapi_send,
    .list = list,
    .describe = describe,
    .inspect = clusterapi_inspect,
    .build_template = clusterapi_build_template,
    .grow = clusterapi_grow,
    .remove = clusterapi_remove,
    .shrink = clusterapi_shrink,
};

CLOUD_PROVIDER(clusterapi, OPS, "cluster-api/accelerator");
