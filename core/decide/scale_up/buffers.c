#include "core/decide/scale_up/buffers.h"

#include <string.h>

#include "core/base/text.h"
#include "core/cluster/capacity/pod_template.h"
#include "core/decide/placement/successor.h"
#include "core/decide/scale_up/buffer_allowance.h"
#include "core/decide/scale_up/buffer_targets.h"

/* One buffer, while it is being worked out. */
struct buffer_draft {
    struct placement *placement;
    const struct decision *decision;
    const struct capacity_buffer *buffer;
    const struct buffer_target *target; /* NULL unless it has a scalableRef */
    const struct pod *pod;
    struct plan_buffer report;
};

/* Always false, so that a step can return it. */
#define not_ready(draft, ...) ((draft)->report.not_ready = arena_printf((draft)->decision->out, __VA_ARGS__), false)

static const struct pod_template_object *find_template(const struct buffer_draft *draft, const char *name)
{
    return cluster_find(draft->decision->cluster, KIND_POD_TEMPLATE, draft->buffer->object.namespace, name);
}

/* Sets `pod` from the named PodTemplate, and returns that. NULL if it cannot be used. */
static const struct pod_template_object *use_template(struct buffer_draft *draft, const char *name)
{
    const struct pod_template_object *template = find_template(draft, name);
    const char *unreadable = draft->decision->cluster->unavailable[KIND_POD_TEMPLATE];

    if (template && !template->object.problem) {
        draft->pod = pod_template_imagine(draft->decision->arena, template, "+buffer");
        return template;
    }
    if (template)
        (void)not_ready(draft, "PodTemplate %s: %s", name, template->object.problem);
    else if (unreadable)
        (void)not_ready(draft, "PodTemplates cannot be read: %s", unreadable);
    else
        (void)not_ready(draft, "there is no PodTemplate %s in its namespace", name);
    return NULL;
}

static void set_source(struct buffer_draft *draft, enum kind kind, const char *name, int32_t generation)
{
    const struct decision *decision = draft->decision;
    const char *digest = draft->pod ? digest_format(decision->arena, draft->pod->shape->digest, 16) : "";

    /* A pod's name is left out, so that a new replica that is like the last changes nothing. */
    draft->report.source = (struct buffer_source){
        kind, decision_text(decision, name),
        arena_printf(decision->out, "%s/%s/%d/%s", kinds[kind].name, kind == KIND_POD ? "" : name, generation, digest)};
}

static bool find_source(struct buffer_draft *draft)
{
    const struct capacity_buffer *buffer = draft->buffer;
    const struct buffer_target *target = draft->target;

    if (!target) {
        const struct pod_template_object *template = use_template(draft, buffer->template_name);

        if (template)
            set_source(draft, KIND_POD_TEMPLATE, buffer->template_name, template->generation);
        return template != NULL;
    }
    if (target->newest) {
        draft->pod = target->newest;
        set_source(draft, KIND_POD, target->newest->object.name, 0);
        build_snapshot(draft->placement);
        draft->pod = pod_successor(draft->placement, target->newest);
        return true;
    }
    if (target->kind == KIND_COUNT)
        return not_ready(draft, "%s %s has no pod to copy", buffer->target_kind, buffer->target_name);
    if (!target->workload && !target->owns_replica_sets)
        return not_ready(draft, "there is no %s %s in its namespace", buffer->target_kind, buffer->target_name);
    /* The model may not hold the workload's template, so the id cannot depend on it. */
    set_source(draft, target->kind, buffer->target_name, 0);
    if (target->workload && target->workload->shape && !target->workload->object.problem) {
        struct pod_template_object template = {.object = target->workload->object,
                                               .shape = target->workload->shape,
                                               .pod_labels = target->workload->pod_labels};

        draft->pod = pod_template_imagine(draft->decision->arena, &template, "+buffer");
    }
    return true;
}

/* A pod that exists has passed admission. A template has not, so the daemon creates its pod as a dry run and keeps the
 * result in the buffer's own PodTemplate, which then stands in for the source. */
static bool prefer_own_template(struct buffer_draft *draft)
{
    const struct decision *decision = draft->decision;
    const struct capacity_buffer *buffer = draft->buffer;
    struct plan_buffer *report = &draft->report;
    const char *name = capacity_buffer_own_template(decision->out, buffer);
    const struct pod_template_object *own = find_template(draft, name);

    if (own && !own->object.problem && text_equal(own->owner_uid, buffer->object.uid)) {
        report->template_name = name;
        report->template_generation = own->generation;
        report->copy_is_current = text_equal(own->buffer_source, report->source.id);
    }
    if (report->source.kind == KIND_POD)
        return true;
    if (report->copy_is_current)
        return use_template(draft, name) != NULL;
    report->awaits_copy =
        decision->input->copies_buffer_pods && (!draft->pod || decision->settings->capacity_buffer_pod_dry_run);
    if (report->awaits_copy)
        return not_ready(draft, "its pod has yet to be copied to PodTemplate %s", name);
    return draft->pod || not_ready(draft, "%s %s has no pod to copy", buffer->target_kind, buffer->target_name);
}

/* The larger of `replicas` and the percentage rounded up, but no more pods than fit in `limits`. */
static bool count_pods(struct buffer_draft *draft)
{
    const struct capacity_buffer *buffer = draft->buffer;
    int64_t count = buffer->replicas, fitting = -1;

    if (draft->target && buffer->percentage >= 0)
        count = MAX_OF(count, (buffer_target_replicas(draft->target) * buffer->percentage + 99) / 100);
    vec_each (limit, &buffer->limits) {
        int64_t request = resources_get(&draft->pod->shape->requests, limit->name);
        int64_t total = text_equal(limit->name, "cpu") ? limit->value : limit->value / 1000;

        if (request > 0 && (fitting < 0 || total / request < fitting))
            fitting = total / request;
    }
    if (buffer->has_limits && fitting < 0)
        return not_ready(draft, "spec.limits names no resource that its pod requests");
    if (buffer->has_limits)
        count = count < 0 ? fitting : MIN_OF(count, fitting);
    draft->report.asked = (int)MIN_OF(count, INT32_MAX);
    return true;
}

/* Without --capacity-buffer-controller-enabled, another controller states the pod and the count. */
static bool follow_status(struct buffer_draft *draft)
{
    const struct capacity_buffer *buffer = draft->buffer;

    if (!buffer->status_ready || !buffer->status_template_name || buffer->status_replicas < 0)
        return not_ready(draft, "no buffer controller has made it ready");
    draft->report.lacks_template = !use_template(draft, buffer->status_template_name);
    if (draft->report.lacks_template)
        return false;
    set_source(draft, KIND_POD_TEMPLATE, buffer->status_template_name, 0);
    draft->report.asked = buffer->status_replicas;
    return true;
}

static bool work_out(struct buffer_draft *draft, const struct map *targets, struct buffer_allowance *allowance)
{
    const struct capacity_buffer *buffer = draft->buffer;

    if (++allowance->buffers > MOST_BUFFERS_IN_A_NAMESPACE)
        return not_ready(draft, "only the oldest %d buffers of a namespace count", MOST_BUFFERS_IN_A_NAMESPACE);
    if (buffer->object.problem)
        return not_ready(draft, "%s", buffer->object.problem);
    if (!draft->report.controls)
        return follow_status(draft);
    if (buffer->target_kind)
        draft->target = buffer_target_of(draft->decision->arena, targets, buffer);
    return find_source(draft) && prefer_own_template(draft) && count_pods(draft);
}

/* While the ResourceQuotas cannot be read, a buffer may not grow beyond what its status says that it had. */
static void apply_allowance(struct buffer_draft *draft, struct buffer_allowance *allowance)
{
    const struct decision *decision = draft->decision;
    struct plan_buffer *report = &draft->report;
    int count = report->asked, had = MAX_OF(draft->buffer->status_replicas, 0);
    string_list limits = {0};

    if (decision->cluster->unavailable[KIND_QUOTA] && count > had) {
        count = had;
        vec_add(decision->arena, &limits, "ResourceQuotas that cannot be read");
    }
    report->replicas = buffer_allowance_take(decision->arena, allowance, draft->pod->shape, count, &limits);
    if (limits.count)
        report->limited_by = text_join(decision->out, &limits, ", ");
}

/* Older buffers come first, so that a new one cannot take their share of a ResourceQuota. */
static int compare_buffer_ages(const void *left, const void *right)
{
    const struct capacity_buffer *one = *(const void *const *)left, *other = *(const void *const *)right;

    return one->created != other->created ? COMPARE(one->created, other->created)
                                          : strcmp(one->object.key, other->object.key);
}

static object_list list_buffers(const struct decision *decision)
{
    object_list buffers = {0};

    map_each_value (const struct capacity_buffer, buffer, &decision->cluster->objects[KIND_CAPACITY_BUFFER])
        if (!buffer->deleting && text_equal(buffer->strategy, ACTIVE_CAPACITY))
            vec_add(decision->arena, &buffers, buffer);
    vec_sort(&buffers, compare_buffer_ages);
    return buffers;
}

/* A buffer_allowance for each namespace that has buffers. Pair with map_free. */
static struct map open_allowances(const struct decision *decision, const object_list *buffers)
{
    object_list quotas = cluster_list(decision->arena, decision->cluster, KIND_QUOTA);
    struct map allowances = {0};

    vec_each (each, buffers)
        map_put(&allowances, ((const struct object *)*each)->namespace,
                arena_new(decision->arena, struct buffer_allowance));
    vec_each (each, &quotas) {
        struct buffer_allowance *allowance = map_get(&allowances, ((const struct object *)*each)->namespace);

        if (allowance)
            buffer_allowance_add_quota(decision->arena, allowance, *each);
    }
    return allowances;
}

static struct buffer_room room_of(const struct buffer_draft *draft)
{
    const struct decision *decision = draft->decision;
    struct buffer_room room = {.name = plan_buffer_headroom_name(decision->arena, draft->report.key),
                               .pod = draft->pod,
                               .count = draft->report.replicas};

    if (decision->cluster->unavailable[KIND_QUOTA])
        room.why_not_buy = "no node is bought for it while ResourceQuotas cannot be read";
    else if (decision_is_expendable(decision, draft->pod))
        room.why_not_buy = "no node is bought for a priority below --expendable-pods-priority-cutoff";
    return room;
}

buffer_room_list plan_buffers(struct placement *placement)
{
    const struct decision *decision = placement->decision;
    bool controls = decision->settings->capacity_buffer_controller;
    bool injects = decision->settings->capacity_buffer_pod_injection;
    object_list buffers = controls || injects ? list_buffers(decision) : (object_list){0};
    buffer_room_list rooms = {0};

    if (!buffers.count)
        return rooms;
    const struct map *targets = controls ? buffer_targets_find(decision, &buffers) : NULL;
    struct map allowances = open_allowances(decision, &buffers);

    vec_each (each, &buffers) {
        const struct capacity_buffer *buffer = *each;
        struct buffer_allowance *allowance = map_get(&allowances, buffer->object.namespace);
        struct buffer_draft draft = {.placement = placement,
                                     .decision = decision,
                                     .buffer = buffer,
                                     .report = {.key = decision_text(decision, buffer->object.key),
                                                .generation = buffer->generation,
                                                .controls = controls,
                                                .injects = injects}};

        if (work_out(&draft, targets, allowance))
            apply_allowance(&draft, allowance);
        if (injects && draft.report.replicas)
            vec_add(decision->arena, &rooms, room_of(&draft));
        vec_add(decision->out, &decision->plan->capacity.buffers, draft.report);
    }
    vec_sort(&decision->plan->capacity.buffers, compare_leading_strings);
    map_free(&allowances);
    return rooms;
}
