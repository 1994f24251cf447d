#include "providers/externalgrpc/template.h"

#include <math.h>

#include "core/base/times.h"
#include "core/cluster/names.h"
#include "providers/externalgrpc/api.h"
#include "providers/externalgrpc/nodes.h"

enum { FACTS_LIFETIME = 60, HOUR = 3600 }; /* seconds */
static const double NANOS = 1e9;

/* A duration option has two forms on the wire. `name` is the new form's, and the option's in a NodeGroup. */
static const struct {
    const char *name, *old_name;
    size_t offset; /* in struct group_options */
    bool may_be_zero;
} DURATIONS[] = {
    {"scaleDownUnneededTime", "oldUnneeded", offsetof(struct group_options, unneeded_time), true},
    {"scaleDownUnreadyTime", "oldUnready", offsetof(struct group_options, unready_time), true},
    /* A server that does not know this option sends 0, which would have every starting machine deleted. */
    {"maxNodeProvisionTime", "oldProvision", offsetof(struct group_options, provision_time), false},
};

static double default_duration(const struct cloud_job *job, size_t index)
{
    return *(const double *)((const char *)&job->cloud->env->group_defaults + DURATIONS[index].offset);
}

static cJSON *call_optional(struct cloud_job *job, enum method_id method, const cJSON *request)
{
    cJSON *reply = externalgrpc_call(job, method, request);
    return !reply && job->fault.kind == FAULT_MISSING ? json_object(job->arena) : reply;
}

static cJSON *remembered(struct cloud_job *job, const char *what, const char *group, memo_loader *load,
                         const void *argument)
{
    return memo_get(job, arena_printf(job->arena, "%s %s", what, group), FACTS_LIFETIME, load, argument);
}

static cJSON *load_options(struct cloud_job *job, const void *group)
{
    const struct group_options *flags = &job->cloud->env->group_defaults;
    struct arena *arena = job->arena;
    cJSON *request = externalgrpc_request(job, group), *defaults = json_ensure_object(arena, request, "defaults");

    json_put_number(arena, defaults, "scaleDownUtilizationThreshold", flags->utilization_threshold);
    json_put_number(arena, defaults, "scaleDownGpuUtilizationThreshold", flags->gpu_utilization_threshold);
    json_put_bool(arena, defaults, "ignoreDaemonSetsUtilization", flags->ignore_daemonsets_utilization > 0);
    for (size_t i = 0; i < COUNT_OF(DURATIONS); i++) {
        double seconds = default_duration(job, i);
        cJSON *duration = json_ensure_object(arena, defaults, DURATIONS[i].name);

        json_put_number(arena, duration, "seconds", floor(seconds));
        json_put_number(arena, duration, "nanos", floor((seconds - floor(seconds)) * NANOS));
        json_put_number(arena, json_ensure_object(arena, defaults, DURATIONS[i].old_name), "nanos", seconds * NANOS);
    }
    return call_optional(job, METHOD_OPTIONS, request);
}

const cJSON *externalgrpc_options(struct cloud_job *job, const char *group)
{
    const cJSON *reply = remembered(job, "options", group, load_options, group), *options = json_at(reply, "options");

    /* A plain error is how many servers say that a group has no options. Silence is not: the options may be what keeps
     * the group's nodes. */
    if (!reply && job->fault.kind != FAULT_REFUSED)
        return NULL;
    return options ? options : json_object(job->arena);
}

static void take_options(struct cloud_job *job, const cJSON *options, struct template *template)
{
    static const char *const THRESHOLDS[] = {"scaleDownUtilizationThreshold", "scaleDownGpuUtilizationThreshold"};
    const char *ignore = "ignoreDaemonSetsUtilization";

    if (!json_first(options))
        return;
    for (size_t i = 0; i < COUNT_OF(THRESHOLDS); i++)
        template_option(template, THRESHOLDS[i],
                        arena_printf(job->arena, "%.15g", json_number(options, THRESHOLDS[i], 0)));
    template_option(template, ignore, json_true(options, ignore) ? "true" : "false");
    for (size_t i = 0; i < COUNT_OF(DURATIONS); i++) {
        const cJSON *current = json_at(options, DURATIONS[i].name);
        const cJSON *duration = current ? current : json_at(options, DURATIONS[i].old_name);
        double seconds = json_number(duration, "seconds", 0) + json_number(duration, "nanos", 0) / NANOS;

        if (duration && (seconds != 0 || DURATIONS[i].may_be_zero))
            template_option(template, DURATIONS[i].name, arena_printf(job->arena, "%.12gs", seconds));
    }
}

static cJSON *load_node(struct cloud_job *job, const void *group)
{
    return call_optional(job, METHOD_TEMPLATE, externalgrpc_request(job, group));
}

static cJSON *load_price(struct cloud_job *job, const void *short_node)
{
    cJSON *request = json_object(job->arena);
    double now = floor(clock_wall());

    json_put(job->arena, request, "node", json_copy(job->arena, short_node));
    json_put_number(job->arena, request, "start.seconds", now);
    json_put_number(job->arena, request, "end.seconds", now + HOUR);
    cJSON *reply = externalgrpc_call(job, METHOD_NODE_PRICE, request);
    if (reply && !json_at(reply, "price"))
        json_put_number(job->arena, reply, "price", 0);
    return !reply && job->fault.kind == FAULT_MISSING ? json_object(job->arena) : reply;
}

/* Asks for the price of the template, or else of a member. */
static void take_price(struct cloud_job *job, const struct cloud_group *group, const cJSON *metadata,
                       struct template *template)
{
    const struct node *member =
        !metadata && group->machines.count ? externalgrpc_find_node(job, group->machines.items[0].provider_id) : NULL;
    const cJSON *node = member ? externalgrpc_short_node(job->arena, member) : metadata;

    if (!node)
        return;
    const cJSON *reply = remembered(job, "price", group->id, load_price, node);
    if (!reply)
        template_complain(template, "the price is unknown: %s", job->fault.message);
    else if (json_at(reply, "price"))
        template_price(template, arena_printf(job->arena, "%.15g", json_number(reply, "price", 0)));
}

static bool take_node(struct cloud_job *job, const cJSON *given, struct template *template)
{
    struct arena *arena = job->arena;
    cJSON *node = json_copy(arena, given), *metadata = json_ensure_object(arena, node, "metadata");
    cJSON *labels = json_at(metadata, "labels");

    if (!json_at(node, "status.allocatable"))
        json_put(arena, node, "status.allocatable", json_copy(arena, json_at(given, "status.capacity")));
    if (!json_at(node, "status.allocatable.cpu") || !json_at(node, "status.allocatable.memory"))
        return job_fail(job, FAULT_REFUSED, "NodeGroupTemplateNodeInfo: the Node has no cpu or no memory");
    /* Servers make up a new name for every answer, which would look like a change of the template. */
    json_detach(metadata, json_member(metadata, "name"));
    if (labels)
        json_detach(labels, json_member(labels, LABEL_HOSTNAME));
    json_set(arena, template->spec, "template", node);
    return true;
}

bool externalgrpc_build_template(struct cloud_job *job, const struct cloud_group *group, struct template *template)
{
    const cJSON *options = externalgrpc_options(job, group->id);

    if (!options) {
        job->fault.kind = FAULT_BUSY; /* keeps the options that were last published */
        return false;
    }
    take_options(job, options, template);
    const cJSON *reply = remembered(job, "template", group->id, load_node, group->id), *node = json_at(reply, "node");
    if (!reply)
        return false;
    take_price(job, group, json_at(node, "metadata"), template);
    return !json_first(node) || take_node(job, node, template);
}
