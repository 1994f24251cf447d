/* Finding, reading and resizing Auto Scaling groups. */
#include "providers/aws/aws.h"

#include <string.h>

#include "core/base/log.h"
#include "core/base/metrics.h"
#include "core/base/system_clock.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "providers/aws/api.h"
#include "providers/aws/credentials.h"
#include "providers/aws/drift.h"
#include "providers/aws/fleets.h"
#include "providers/aws/interruptions.h"
#include "providers/aws/template.h"

enum { GROUPS_A_PAGE = 100, ACTIVITIES_READ = 20 };
/* Seconds. An older failure says little about capacity now, and an older launch is not about to finish. */
enum { FAILURE_COUNTS_FOR = 900, LAUNCH_TAKES_AT_MOST = 300 };

static bool configure(struct cloud *cloud, struct error *err)
{
    struct aws *aws = (struct aws *)cloud;
    cJSON *wanted = json_object(&cloud->arena);

    vec_each (flag, &cloud->env->node_group_auto_discovery) {
        const cJSON *tags = discovery_parse(&cloud->arena, *flag, "asg:tag=", "KEY,KEY=VALUE,...", err);
        if (!tags)
            return false;
        json_each (tag, tags)
            json_set(&cloud->arena, wanted, tag->string, json_copy(&cloud->arena, tag));
    }
    aws->wanted_tags = wanted;
    aws_open_fleets(aws);
    if (text_empty(cloud->env->cluster_name) && !cloud_needs_groups(cloud, err))
        return error_set(err, "--cloud-provider=aws needs --nodes or --node-group-auto-discovery, to know its groups, "
                              "or --cluster-name, to buy for Fleets");
    return aws_configure_endpoints(aws, err) && aws_configure_interruptions(aws, err);
}

static bool read_instance(struct cloud_job *job, const cJSON *instance, struct cloud_group *group)
{
    const char *id = json_text(instance, "InstanceId"), *zone = json_text(instance, "AvailabilityZone");
    const char *state = json_text(instance, "LifecycleState");

    if (text_empty(id) || text_empty(zone) || text_empty(state))
        return false;
    /* Warm-pool, detached and standby instances are outside the desired capacity, and are not ours to delete. */
    if (text_starts_with(state, "Warmed") || text_starts_with(state, "Detach") || text_ends_with(state, "Standby"))
        return true;
    vec_add(job->arena, &group->machines,
            (struct cloud_machine){
                .provider_id = arena_printf(job->arena, "aws:///%s/%s", zone, id),
                .handle = id,
                .zone = zone,
                .origin = aws_origin_of(job, instance),
                .state = text_starts_with(state, "Terminat")  ? MACHINE_DELETING
                         : text_starts_with(state, "Pending") ? MACHINE_CREATING
                                                              : MACHINE_RUNNING,
            });
    return true;
}

static bool counts_instances(const cJSON *description)
{
    const char *unit = json_text(description, "DesiredCapacityType");

    json_each (override, json_at(description, "MixedInstancesPolicy.LaunchTemplate.Overrides"))
        if (reply_number(override, "WeightedCapacity", 1) != 1)
            return false;
    return text_empty(unit) || text_equal(unit, "units");
}

static bool is_suspended(const cJSON *description, const char *name)
{
    return json_find(json_at(description, "SuspendedProcesses"), "ProcessName", name);
}

static struct cloud_group read_group(struct cloud_job *job, const cJSON *description)
{
    struct cloud_group group = {
        .id = json_text(description, "AutoScalingGroupName"),
        .stated_size = reply_count(description, "DesiredCapacity"),
        .facts = description,
    };
    struct bounds bounds = {reply_count(description, "MinSize"), reply_count(description, "MaxSize")};
    bool sound =
        group.stated_size >= 0 && bounds.min >= 0 && bounds.max >= bounds.min && json_at(description, "Instances");

    json_each (instance, json_at(description, "Instances"))
        sound = read_instance(job, instance, &group) && sound;
    if (sound) {
        group.bounds = bounds;
        group.cloud_min = bounds.min;
    }
    if (!sound)
        group.problem = "DescribeAutoScalingGroups: the group's sizes or instances are garbled";
    else if (!text_empty(json_text(description, "Status")))
        group.problem = "the Auto Scaling group is being deleted";
    else if (!counts_instances(description))
        group.problem = "its desired capacity is not a number of instances; remove the weights from its instance types";
    if (!is_suspended(description, "AZRebalance"))
        group.rebalancing = "another zone of the group has more instances, so AWS would terminate one there without a "
                            "drain; suspend the group's AZRebalance process";
    group.whole = group.stated_size <= group_live_count(&group);
    return group;
}

static bool describe_groups(struct cloud_job *job, const char *selection, struct listing *listing)
{
    static const char ACTION[] = "DescribeAutoScalingGroups";
    struct pager pager = {0};
    const cJSON *page;

    do {
        const char *form = selection;
        form_add_number(job, &form, "MaxRecords", GROUPS_A_PAGE);
        form_add(job, &form, "NextToken", pager.token);
        if (!(page = aws_query(job, AWS_AUTOSCALING, CALL_READ, ACTION, form)))
            return false;
        if (!json_at(page, "AutoScalingGroups"))
            return job_garbled(job, ACTION, "list of groups");
        json_each (description, json_at(page, "AutoScalingGroups"))
            listing_add(job, listing, read_group(job, description));
    } while (pager_advance(job, &pager, ACTION, json_text(page, "NextToken")));
    return !pager.failed;
}

static const char *tag_filters(struct cloud_job *job)
{
    const char *form = NULL;
    int number = 0;

    json_each (tag, aws_of(job)->wanted_tags) {
        bool any_value = text_empty(tag->valuestring);
        number++;
        form_add(job, &form, arena_printf(job->arena, "Filters.member.%d.Name", number),
                 any_value ? "tag-key" : arena_printf(job->arena, "tag:%s", tag->string));
        form_add(job, &form, arena_printf(job->arena, "Filters.member.%d.Values.member.1", number),
                 any_value ? tag->string : tag->valuestring);
    }
    return form;
}

static bool list(struct cloud_job *job, struct listing *listing)
{
    const char *filters = tag_filters(job);

    if (!aws_locate(job))
        return false;
    for (int first = 0; first < job->cloud->named.count; first += GROUPS_A_PAGE)
        if (!describe_groups(job, cloud_named_form(job, "AutoScalingGroupNames.member", first, GROUPS_A_PAGE), listing))
            return false;
    return !filters || describe_groups(job, filters, listing);
}

static bool describe(struct cloud_job *job, struct cloud_group *group)
{
    struct listing listing = {0};
    const char *form = NULL;

    form_add(job, &form, "AutoScalingGroupNames.member.1", group->id);
    return describe_groups(job, form, &listing) && listing_pick(job, &listing, group);
}

/* The group's latest scaling activities, newest first. */
static const cJSON *recent_activities(struct cloud_job *job, const struct cloud_group *group, int count)
{
    const char *form = NULL;

    form_add(job, &form, "AutoScalingGroupName", group->id);
    form_add_number(job, &form, "MaxRecords", count);
    return aws_query(job, AWS_AUTOSCALING, CALL_READ, "DescribeScalingActivities", form);
}

static double start_of(const cJSON *activity)
{
    return json_time(activity, "StartTime");
}

static bool names_a_listed_instance(const struct cloud_group *group, const char *description)
{
    return vec_any(machine, &group->machines, strstr(description, machine->handle));
}

/* EC2 throttles Auto Scaling too, which then tries again by itself. */
static bool was_throttled(const char *words)
{
    return words && (strcasestr(words, "Request limit exceeded") || strcasestr(words, "Rate exceeded"));
}

/* A launch into the warm pool says nothing about an order. A launch from the pool does. */
static bool fills_warm_pool(const cJSON *activity)
{
    const char *description = json_text(activity, "Description"), *cause = json_text(activity, "Cause");
    return (description && strstr(description, "into warm pool")) || (cause && strstr(cause, "warm pool size"));
}

/* An activity has no error code of its own, only words. */
static const char *code_of_failure(const char *words)
{
    if (strcasestr(words, "limit") || strcasestr(words, "quota") || strcasestr(words, "MaxSpotInstanceCount"))
        return "QuotaExceeded";
    return strcasestr(words, "capacity") ? "InsufficientInstanceCapacity" : "LaunchFailed";
}

/* Says why instances are missing. `watermark` is the start of the newest activity before our last order. */
static bool inspect(struct cloud_job *job, struct cloud_group *group, double watermark)
{
    if (is_suspended(group->facts, "Launch")) {
        group->order_error =
            (struct fault){.code = "LaunchSuspended", .message = "the group's Launch process is suspended; resume it"};
        return true;
    }

    const cJSON *reply = recent_activities(job, group, ACTIVITIES_READ);
    /* Without this permission a failure shows only as a timeout, which is better than a group that cannot scale. */
    if (!reply && job->fault.kind == FAULT_DENIED) {
        log_warning("%s", job->fault.message);
        return true;
    }
    bool decided = false;
    json_each (activity, json_at(reply, "Activities")) {
        const char *description = json_text(activity, "Description"), *status = json_text(activity, "StatusCode");
        const char *words = job_quote(job, json_text(activity, "StatusMessage"));
        double age = clock_system() - start_of(activity);

        if (!text_starts_with(description, "Launching") || was_throttled(words) || fills_warm_pool(activity))
            continue;
        if (text_is_any(status, "Failed", "Cancelled")) {
            if (!decided && start_of(activity) > watermark && age < FAILURE_COUNTS_FOR)
                group->order_error = (struct fault){.code = code_of_failure(words ? words : ""),
                                                    .message = words ? words : job_quote(job, description)};
            decided = true;
        } else if (text_equal(status, "Successful")) {
            decided = true;
        } else if (!names_a_listed_instance(group, description) && age < LAUNCH_TAKES_AT_MOST) {
            group->busy = "an instance is being launched";
        }
    }
    return reply;
}

static bool set_desired_capacity(struct cloud_job *job, const struct cloud_group *group, struct group_write *change)
{
    const char *form = NULL;

    form_add(job, &form, "AutoScalingGroupName", group->id);
    form_add_number(job, &form, "DesiredCapacity", change->size - change->surplus);
    form_add(job, &form, "HonorCooldown", "false");
    return aws_query(job, AWS_AUTOSCALING, CALL_WRITE, "SetDesiredCapacity", form);
}

static bool grow(struct cloud_job *job, const struct cloud_group *group, struct group_write *change)
{
    /* The watermark is on AWS's clock where possible, so that an earlier order's failure is never taken for this
     * one's. */
    const cJSON *reply = recent_activities(job, group, 1);

    *change->watermark = reply ? start_of(json_first(json_at(reply, "Activities"))) : clock_system();
    return set_desired_capacity(job, group, change);
}

static bool terminate(struct cloud_job *job, const struct cloud_group *, struct group_write *change)
{
    const char *form = NULL;

    form_add(job, &form, "InstanceId", change->machines.items[0].handle);
    form_add(job, &form, "ShouldDecrementDesiredCapacity", "true");
    if (aws_query(job, AWS_AUTOSCALING, CALL_WRITE, "TerminateInstanceInAutoScalingGroup", form))
        return true;
    /* The instance has gone since it was listed, which the next attempt will see. */
    if (text_equal(job->fault.code, "ValidationError") && strstr(job->fault.message, "not found"))
        job->fault.kind = FAULT_BUSY;
    return false;
}

static void measure(const char *call, double seconds, const char *code)
{
    static const double bounds[] = {0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 2, 5, 10, 20, 30, 60};
    static struct metric durations = {.name = "cluster_autoscaler_aws_request_duration_seconds",
                                      .help = "The time that calls to AWS take, by action and outcome.",
                                      .type = METRIC_HISTOGRAM,
                                      .labels = {"endpoint", "status"},
                                      .buckets = bounds,
                                      .bucket_count = COUNT_OF(bounds)};

    metric_observe(&durations, seconds, call, code ? code : "success");
}

static const struct cloud_ops OPS = {
    .group_noun = "Auto Scaling group",
    .list_call = "DescribeAutoScalingGroups",
    .size = sizeof(struct aws),
    .list_interval = 60,
    .most_removals = 1,
    .removal_is_not_idempotent = true,
    .runs_surplus = true,
    .configure = configure,
    .release = aws_close_fleets,
    .sign_in = aws_sign_in,
    .sign = aws_sign,
    .error_header = "x-amzn-ErrorType",
    .read_error = aws_read_error,
    .measure = measure,
    .list = list,
    .describe = describe,
    .inspect = inspect,
    .build_template = aws_build_template,
    .judge_drift = aws_judge_drift,
    .grow = grow,
    .remove = terminate,
    .shrink = set_desired_capacity,
    .rehearse = aws_rehearse_fleets,
};

extern const struct provider_type aws_provider;

static struct provider *open_aws(const struct provider_env *env, struct error *err)
{
    return cloud_open(&aws_provider, &OPS, env, err);
}

const struct provider_type aws_provider = {
    .name = "aws",
    .gpu_label = "k8s.amazonaws.com/accelerator",
    .buys_fleets = true,
    .open = open_aws,
    .close = cloud_close,
    .refresh = aws_refresh,
    .rehearse = cloud_rehearse,
    .grow = aws_grow,
    .remove = aws_remove,
    .cancel = aws_cancel,
};
