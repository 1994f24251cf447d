#include "core/plan/rotation_summary.h"

#include "core/base/map.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/plan/wording.h"

enum { MOST_NAMES = 3 };

struct rotation_tally {
    int due;
    string_list reasons, replacing;
    const struct plan_node *first_replaced, *first_held;
};

static void count_node(struct arena *arena, struct rotation_tally *tally, const struct plan_node *node)
{
    tally->due += node->due.reason != NULL;
    if (node->due.reason)
        string_list_add_once(arena, &tally->reasons, node->due.reason);
    if (node->swap) {
        vec_add(arena, &tally->replacing, node->name);
        tally->first_replaced = tally->first_replaced ? tally->first_replaced : node;
    } else if (!tally->first_held && node->unreplaced.reason &&
               !text_is_any(node->unreplaced.reason, "RotationUnderWay", "NotTried")) {
        tally->first_held = node;
    }
}

static const char *describe_progress(const struct plan_node *node)
{
    if (node->swap->step == SWAP_START)
        return "its replacement begins";
    if (node->swap->step == SWAP_DRAIN && node->awaits_moved_pods)
        return "it is being drained, and goes once the moved pods are ready";
    return node->detail ? node->detail : "it is being removed";
}

static const char *describe(struct arena *arena, const struct rotation_summary *summary,
                            const struct rotation_tally *tally)
{
    const char *due = !tally->due
                          ? "no node is due"
                          : arena_printf(arena, "%d node%s due (%s)", tally->due, tally->due == 1 ? " is" : "s are",
                                         describe_names(arena, &tally->reasons, MOST_NAMES));

    if (summary->stopped && summary->retry_at != 0)
        return arena_printf(arena, "%s; stopped until %s: %s", due, timestamp_format(arena, summary->retry_at, 0),
                            summary->stopped);
    if (summary->stopped)
        return arena_printf(arena, "%s; stopped until it is resumed: %s", due, summary->stopped);
    if (tally->first_replaced)
        return arena_printf(arena, "%s; %d being replaced; %s: %s", due, tally->replacing.count,
                            tally->first_replaced->name, describe_progress(tally->first_replaced));
    if (summary->held_node)
        return arena_printf(arena, "%s; %s is held up: %s (%s)", due, summary->held_node, summary->hold.detail,
                            summary->hold.reason);
    return arena_printf(arena, "%s; the next wave has yet to start", due);
}

static struct rotation_summary summarize(struct arena *arena, const struct plan_group *group,
                                         const struct rotation_tally *tally)
{
    struct rotation_summary summary = {.group = arena_strdup(arena, group->name),
                                       .due = tally->due,
                                       .replacing = tally->replacing.count,
                                       .stopped = arena_strdup(arena, group->rotation_stop.why),
                                       .retry_at = group->rotation_stop.retry_at};

    if (tally->first_held && !summary.replacing && !summary.stopped) {
        struct swap_obstacle hold = tally->first_held->unreplaced;

        summary.held_node = arena_strdup(arena, tally->first_held->name);
        summary.hold = (struct swap_obstacle){arena_strdup(arena, hold.reason), arena_strdup(arena, hold.detail),
                                              arena_strdup(arena, hold.policy)};
    }
    summary.description = describe(arena, &summary, tally);
    return summary;
}

rotation_summary_list summarize_rotations(struct arena *arena, const struct plan *plan)
{
    static const struct rotation_tally nothing;
    rotation_summary_list summaries = {0};
    SCOPED(arena) scratch = {0};
    SCOPED(map) tallies = {0};

    vec_each (node, &plan->nodes)
        if (node->group && (node->due.reason || (node->swap && node->swap->reason)))
            count_node(&scratch, map_ensure(&scratch, &tallies, node->group, struct rotation_tally), node);
    vec_each (group, &plan->groups) {
        const struct rotation_tally *tally = map_get(&tallies, group->name);

        if (tally || group->rotation_stop.why)
            vec_add(arena, &summaries, summarize(arena, group, tally ? tally : &nothing));
    }
    return summaries;
}

cJSON *rotation_summary_to_json(struct arena *arena, const struct rotation_summary *summary)
{
    cJSON *json = json_object(arena);

    json_put_text(arena, json, "nodeGroup", summary->group);
    json_put_number(arena, json, "due", summary->due);
    json_put_number(arena, json, "replacing", summary->replacing);
    json_put(arena, json, "heldBy", swap_obstacle_to_json(arena, summary->hold));
    json_put_text(arena, json, "heldBy.node", summary->held_node);
    json_put_text(arena, json, "stopped.detail", summary->stopped);
    if (summary->stopped && summary->retry_at != 0)
        json_put_text(arena, json, "stopped.retryAt", timestamp_format(arena, summary->retry_at, 0));
    json_put_text(arena, json, "description", summary->description);
    return json;
}
