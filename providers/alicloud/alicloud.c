/* Reading and resizing scaling groups. A group either keeps an expected number of instances, and then retries a failed
 * order by itself, or has no target but the instances that it holds. */
#include "providers/alicloud/alicloud.h"

#include <strings.h>

#include "core/base/text.h"
#include "providers/alicloud/api.h"
#include "providers/alicloud/drift.h"
#include "providers/alicloud/template.h"

enum { IDS_A_CALL = 20, PAGE_SIZE = 50 };

/* Every page of Describe<THING>s, as an object keyed by <id_key>. Pages are numbered, so a change while they are read
 * can hide an item; the count then differs from the total, and the reading is refused. */
static cJSON *describe_all(struct cloud_job *job, const char *thing, const char *id_key, const char *selection)
{
    const char *action = arena_printf(job->arena, "Describe%ss", thing);
    const char *path = arena_printf(job->arena, "%ss.%s", thing, thing);
    cJSON *all = json_object(job->arena);

    for (int number = 1, count = 0;; number++) {
        const char *form = selection;
        form_add_number(job, &form, "PageNumber", number);
        form_add_number(job, &form, "PageSize", PAGE_SIZE);
        const cJSON *page = alicloud_call(job, ALICLOUD_ESS, CALL_READ, action, form);
        int total = reply_count(page, "TotalCount"), before = count;

        if (!page)
            return NULL;
        json_each (item, json_at(page, path)) {
            const char *id = json_text(item, id_key);
            if (text_empty(id) || json_member(all, id))
                continue;
            json_set(job->arena, all, id, json_copy(job->arena, item));
            count++;
        }
        if (count == total)
            return all;
        if (count == before || count > total)
            return job_fail_null(job, FAULT_UNANSWERED, "%s: the pages hold %d items, but TotalCount is %d", action,
                                 count, total);
    }
}

static bool keeps_a_target(const cJSON *description)
{
    return json_at(description, "EnableDesiredCapacity") ? json_true(description, "EnableDesiredCapacity")
                                                         : json_at(description, "DesiredCapacity") != NULL;
}

static int capacity(const cJSON *description, const char *key)
{
    return MAX_OF(reply_count(description, key), 0);
}

static int serving_count(const cJSON *description)
{
    return capacity(description, "ActiveCapacity") + capacity(description, "ProtectedCapacity") +
           capacity(description, "StandbyCapacity");
}

/* The API reference spells a process both as ScaleOut and as scaleout. */
static bool is_suspended(const cJSON *description, const char *name)
{
    json_each (process, json_at(description, "SuspendedProcesses.SuspendedProcess"))
        if (process->valuestring && strcasecmp(process->valuestring, name) == 0)
            return true;
    return false;
}

static struct cloud_group read_group(struct cloud_job *job, const cJSON *description)
{
    struct cloud_group group = {.id = description->string, .facts = description};
    const char *state = json_text(description, "LifecycleState");
    int total = reply_count(description, "TotalCapacity");
    int steady = serving_count(description);
    int coming = capacity(description, "InitCapacity") + capacity(description, "PendingCapacity") +
                 capacity(description, "PendingWaitCapacity");

    group.stated_size = keeps_a_target(description) ? reply_count(description, "DesiredCapacity") : steady + coming;
    group.cloud_min = capacity(description, "MinSize");
    group.whole = !total && !coming && !group.stated_size;
    group.version = arena_printf(job->arena, "%d %d %d %d %d %d %d", group.stated_size, total, steady, coming,
                                 capacity(description, "ProtectedCapacity"), capacity(description, "StandbyCapacity"),
                                 is_suspended(description, "ScaleIn"));
    if (capacity(description, "InitCapacity"))
        group.busy = "an instance is being created";
    if (group.stated_size < 0 || total < 0 || reply_count(description, "ActiveCapacity") < 0 || !state)
        group.problem = "DescribeScalingGroups: the group's capacities or state are garbled";
    else if (!text_equal(state, "Active"))
        group.problem = arena_printf(job->arena, "the scaling group is %s; enable it", job_quote(job, state));
    json_each (override, json_at(description, "LaunchTemplateOverrides.LaunchTemplateOverride"))
        if (reply_number(override, "WeightedCapacity", 1) != 1)
            total = -1;
    if (!group.problem && (total < 0 || reply_number(description, "TotalInstanceCount", total) != total))
        group.problem = "its capacity is not a number of instances; remove the weights from its instance types";
    return group;
}

static bool describe_groups(struct cloud_job *job, const char *selection, struct listing *listing)
{
    const cJSON *descriptions = describe_all(job, "ScalingGroup", "ScalingGroupId", selection);

    json_each (description, descriptions)
        listing_add(job, listing, read_group(job, description));
    return descriptions;
}

static bool list(struct cloud_job *job, struct listing *listing)
{
    bool ok = alicloud_locate(job);

    for (int first = 0; ok && first < job->cloud->named.count; first += IDS_A_CALL)
        ok = describe_groups(job, cloud_named_form(job, "ScalingGroupId", first, IDS_A_CALL), listing);
    return ok;
}

static bool describe(struct cloud_job *job, struct cloud_group *group)
{
    struct listing listing = {0};

    return describe_groups(job, call_url(job, "", "ScalingGroupId.1=%s", group->id), &listing) &&
           listing_pick(job, &listing, group);
}

static const char *group_form(struct cloud_job *job, const struct cloud_group *group)
{
    return call_url(job, "", "ScalingGroupId=%s", group->id);
}

static const char *why_kept(const struct cloud_group *group, const cJSON *instance)
{
    if (is_suspended(group->facts, "ScaleIn"))
        return "the group's ScaleIn process is suspended";
    if (text_equal(json_text(instance, "LifecycleState"), "Standby"))
        return "the instance is on standby";
    if (text_equal(json_text(instance, "LifecycleState"), "Protected"))
        return "the instance is protected";
    if (text_equal(json_text(instance, "CreationType"), "Attached") && !json_true(instance, "Entrusted"))
        return "the instance was attached by hand and is not entrusted to the group, so ESS would leave it running";
    return NULL;
}

/* The first of the scaling activities that `form` selects, which is the newest. Sets `answered`. */
static const cJSON *newest_activity(struct cloud_job *job, const char *form, bool *answered)
{
    const cJSON *reply = alicloud_call(job, ALICLOUD_ESS, CALL_READ, "DescribeScalingActivities", form);

    *answered = reply;
    return json_first(json_at(reply, "ScalingActivities.ScalingActivity"));
}

/* Has no message unless the activity failed. */
static struct fault failure_of(struct cloud_job *job, const cJSON *activity)
{
    const char *status = json_text(activity, "StatusCode"), *code = json_text(activity, "ErrorCode");
    const char *words =
        json_text(activity, text_empty(json_text(activity, "ErrorMessage")) ? "StatusMessage" : "ErrorMessage");

    /* Warning means that only some of the instances were created or removed. */
    if (!text_is_any(status, "Failed", "Rejected", "Warning"))
        return (struct fault){0};
    return (struct fault){.kind = text_starts_with(code, "Throttling") ? FAULT_THROTTLED : FAULT_REFUSED,
                          .code = job_quote(job, text_or(code, status)),
                          .message = job_quote(job, text_or(words, status))};
}

/* An order's own activity may only change the expected number. ESS then creates the instances in later activities, of
 * which the newest tells how that is going. If it cannot be read, a failure shows as a timeout. */
static void explain_missing_instances(struct cloud_job *job, struct cloud_group *group)
{
    bool answered;

    if (is_suspended(group->facts, "ScaleOut")) {
        group->order_error = (struct fault){.code = "ScaleOutSuspended",
                                            .message = "the group's ScaleOut process is suspended; resume it"};
        return;
    }
    if (json_true(group->facts, "SystemSuspended")) {
        group->order_error = (struct fault){
            .code = "SystemSuspended",
            .message = "ESS has stopped scaling the group after days of failures; correct its scaling configuration"};
        return;
    }
    struct fault failure =
        failure_of(job, newest_activity(job, call_url(job, group_form(job, group), "&PageSize=1"), &answered));
    if (!fault_is_delay(&failure))
        group->order_error = failure;
}

static bool inspect(struct cloud_job *job, struct cloud_group *group, double)
{
    const cJSON *instances = describe_all(job, "ScalingInstance", "InstanceId", group_form(job, group));

    json_each (instance, instances) {
        const char *state = json_text(instance, "LifecycleState");
        /* A group in recycling mode keeps stopped instances for later, outside its capacity. */
        if (text_equal(state, "Stopped"))
            continue;
        vec_add(job->arena, &group->machines,
                (struct cloud_machine){
                    .provider_id = arena_printf(job->arena, "%s.%s", alicloud_of(job)->region, instance->string),
                    .handle = instance->string,
                    .origin = alicloud_origin_of(job, instance),
                    .deletion_blocked = why_kept(group, instance),
                    .state = text_starts_with(state, "Removing")  ? MACHINE_DELETING
                             : text_starts_with(state, "Pending") ? MACHINE_CREATING
                                                                  : MACHINE_RUNNING,
                });
    }
    /* Cancelling the order for an instance that exists would make ESS delete one of its own choosing. */
    if (group_live_count(group) < serving_count(group->facts) && !group->busy)
        group->busy = "the group counts more instances than it lists";
    if (instances && keeps_a_target(group->facts) && group_live_count(group) < group->stated_size)
        explain_missing_instances(job, group);
    return instances;
}

/* The operation's handle is the form with which `follow` asks for its scaling activity. */
static bool start_activity(struct cloud_job *job, const struct cloud_group *group, const char *action, const char *form,
                           struct group_write *change)
{
    const cJSON *reply = alicloud_call(job, ALICLOUD_ESS, CALL_WRITE, action, form);
    const char *activity = json_text(reply, "ScalingActivityId");

    if (!text_empty(activity))
        change->operation = call_url(job, group_form(job, group), "&ScalingActivityId.1=%s", activity);
    return reply;
}

static bool follow(struct cloud_job *job, const char *form, enum progress *progress)
{
    bool answered;
    const cJSON *activity = newest_activity(job, form, &answered);
    struct fault failure = failure_of(job, activity);

    if (text_equal(json_text(activity, "StatusCode"), "Successful"))
        *progress = PROGRESS_DONE;
    if (failure.message) {
        *progress = PROGRESS_FAILED;
        job->fault = failure;
    }
    return answered;
}

static bool grow(struct cloud_job *job, const struct cloud_group *group, struct group_write *change)
{
    const char *form = group_form(job, group);
    /* Without a target, a total would depend on which states ESS counts. An increase can never delete anything. */
    bool total = keeps_a_target(group->facts);

    form_add(job, &form, "AdjustmentType", total ? "TotalCapacity" : "QuantityChangeInCapacity");
    form_add_number(job, &form, "AdjustmentValue",
                    change->size - (total ? 0 : MAX_OF(group->stated_size, group_live_count(group))));
    form_add(job, &form, "SyncActivity", "true");
    form_add(job, &form, "ClientToken", change->token);
    return start_activity(job, group, "ScaleWithAdjustment", form, change);
}

static bool shrink(struct cloud_job *job, const struct cloud_group *group, struct group_write *change)
{
    const char *form = group_form(job, group);

    if (!keeps_a_target(group->facts))
        return job_fail(job, FAULT_BUSY, "%s has yet to list the instances on order", group->id);
    form_add_number(job, &form, "DesiredCapacity", change->size);
    return alicloud_call(job, ALICLOUD_ESS, CALL_WRITE, "ModifyScalingGroup", form);
}

static bool remove_instances(struct cloud_job *job, const struct cloud_group *group, struct group_write *change)
{
    const char *form = group_form(job, group);

    vec_each (machine, &change->machines)
        if (machine->deletion_blocked)
            return job_fail(job, FAULT_REFUSED, "%s: %s", machine->handle, machine->deletion_blocked);
    for (int i = 0; i < change->machines.count; i++)
        form_add(job, &form, arena_printf(job->arena, "InstanceId.%d", i + 1), change->machines.items[i].handle);
    return start_activity(job, group, "RemoveInstances", form, change);
}

static const struct cloud_ops OPS = {
    .group_noun = "scaling group",
    .list_call = "DescribeScalingGroups",
    .size = sizeof(struct alicloud),
    .list_interval = 60,
    .most_removals = IDS_A_CALL,
    .configure = alicloud_configure,
    .sign_in = alicloud_sign_in,
    .sign = alicloud_sign,
    .read_error = alicloud_read_error,
    .list = list,
    .describe = describe,
    .inspect = inspect,
    .build_template = alicloud_build_template,
    .judge_drift = alicloud_judge_drift,
    .grow = grow,
    .remove = remove_instances,
    .shrink = shrink,
    .follow = follow,
};

CLOUD_PROVIDER(alicloud, OPS, "aliyun.accelerator/nvidia_name");
