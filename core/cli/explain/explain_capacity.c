/* What a CapacityBuffer asks for and gets, and what a CapacityQuota has left. */
#include "core/base/output.h"
#include "core/base/text.h"
#include "core/cli/explain/explain.h"
#include "core/cli/plan_table.h"
#include "core/cluster/capacity/capacity_buffer.h"

static void print_buffer(struct options *options, const struct plan *plan, const struct plan_buffer *buffer)
{
    struct arena *arena = &options->arena;
    const char *name = plan_buffer_headroom_name(arena, buffer->key);
    const struct plan_headroom *room = vec_find_named(&plan->savings.headroom, name);

    if (options_want_json(options)) {
        cJSON *json = plan_buffer_to_json(arena, buffer);

        if (room)
            json_put(arena, json, "headroom", plan_headroom_to_json(arena, room));
        print_json(json);
        return;
    }
    if (room)
        print_line("Of its %d pod%s, %d fit on ready nodes and %d on nodes that are coming%s%s.", room->wanted,
                   text_plural(room->wanted), room->ready, room->upcoming, room->detail ? ": " : "",
                   room->detail ? room->detail : "");
    else
        print_line("No room is kept for it%s.",
                   buffer->injects ? "" : " without --capacity-buffer-pod-injection-enabled");
    print_buffers(arena, buffer, 1, NULL);
}

static void print_quota(struct options *options, const struct plan_quota *quota)
{
    struct arena *arena = &options->arena;

    if (options_want_json(options)) {
        print_json(plan_quota_to_json(arena, quota));
        return;
    }
    print_line("CapacityQuota %s matches the new nodes of %s.", quota->name,
               quota->groups.count ? text_join(arena, &quota->groups, ", ") : "no node group");
    print_quotas(arena, quota, 1, NULL);
}

static enum exit_status explain_either(struct options *options, const struct source *source, enum kind kind,
                                       const char *name)
{
    bool is_buffer = kind == KIND_CAPACITY_BUFFER;
    SCOPED(single_decision) decision = {0};

    if (!cluster_get(&source->cluster, kind, name))
        return explain_not_found(&options->arena, &source->cluster, kind, name);
    enum exit_status status = source_decide(source, options, options->settings.policies, &decision);
    if (status != EXIT_DONE)
        return status;
    const struct plan_capacity *capacity = &decision.plan->capacity;
    const void *found = is_buffer ? vec_find_named(&capacity->buffers, name) : vec_find_named(&capacity->quotas, name);
    if (!found)
        return fail_saying(EXIT_USAGE, "%s %s does not count: that takes %s", kinds[kind].name, name,
                           is_buffer ? "--capacity-buffer-controller-enabled and the strategy " ACTIVE_CAPACITY
                                     : "--capacity-quotas-enabled");
    if (is_buffer)
        print_buffer(options, decision.plan, found);
    else
        print_quota(options, found);
    return EXIT_DONE;
}

enum exit_status explain_buffer(struct options *options, const struct source *source, const char *name)
{
    return explain_either(options, source, KIND_CAPACITY_BUFFER, name);
}

enum exit_status explain_quota(struct options *options, const struct source *source, const char *name)
{
    return explain_either(options, source, KIND_CAPACITY_QUOTA, name);
}
