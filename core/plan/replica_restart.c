#include "core/plan/replica_restart.h"

#include <math.h>

/* A stored time may lie in the future if another leader's clock was ahead. It must not prolong a wait. */
static void restore_entries(struct arena *arena, dated_count_list *into, const dated_count_list *stored, double now)
{
    vec_each (entry, stored)
        vec_add(arena, into, (struct dated_count){fmin(entry->at, now), entry->count});
}

struct hpa_past hpa_past_restore(struct arena *arena, const struct hpa *hpa, int32_t replicas, double now)
{
    const struct stored_history *stored = hpa->stored_history;
    struct hpa_past past = {.kind = hpa->kind, .replicas = replicas, .metrics_hash = hpa->metrics_hash};
    bool is_current = false;

    if (stored) {
        restore_entries(arena, &past.proposals, &stored->earlier_proposals, now);
        restore_entries(arena, &past.changes, &stored->changes, now);
        /* The latest proposal may have been repeated until a moment ago. */
        if (stored->proposal >= 0)
            vec_add(arena, &past.proposals, (struct dated_count){now, stored->proposal});
        past.attempt = stored->attempt;
        past.attempt.at = fmin(past.attempt.at, now);
        past.failing_since = fmin(stored->failing_since, now);
        vec_each (since, &stored->idle_since)
            vec_add(arena, &past.idle_since, fmin(*since, now));
        is_current = replicas == stored->replicas || (stored->attempt.at != 0 && replicas == stored->attempt.to);
    }
    /* The proposals that led to the present size are unknown, so that size stands for them for a whole window. */
    if (!is_current)
        vec_add(arena, &past.proposals, (struct dated_count){now, replicas});
    return past;
}

/* Selects the proposals worth storing, oldest first: those that can still be the highest in the scale-down window or
 * the lowest in the scale-up window. A proposal cannot be the highest once a later one is at least as high, and
 * likewise for the lowest. The proposal that is still being made is stored apart. */
static dated_count_list select_proposals(struct arena *arena, const struct hpa_past *past, double down_since,
                                         double up_since)
{
    int count = past->proposals.count, first = count;
    struct dated_count *selected = arena_array(arena, struct dated_count, count);
    int32_t highest = -1, lowest = INT32_MAX;

    for (int i = count - 1; i >= 0; i--) {
        struct dated_count entry = past->proposals.items[i];
        bool counts = (entry.count > highest && entry.at > down_since) || (entry.count < lowest && entry.at > up_since);

        if (counts && !(past->proposing && i == count - 1))
            selected[--first] = entry;
        highest = MAX_OF(highest, entry.count);
        lowest = MIN_OF(lowest, entry.count);
    }
    return (dated_count_list){selected + first, count - first, count - first};
}

/* Replaces the oldest proposals by their highest and lowest, at the latest of their times. That only prolongs waits. */
static void shorten_proposals(dated_count_list *list)
{
    for (; list->count > MAX_STORED_ENTRIES; list->items++, list->count--) {
        struct dated_count *oldest = list->items;
        int32_t highest = MAX_OF(oldest[0].count, MAX_OF(oldest[1].count, oldest[2].count));
        int32_t lowest = MIN_OF(oldest[0].count, MIN_OF(oldest[1].count, oldest[2].count));

        oldest[1] = (struct dated_count){oldest[2].at, highest};
        oldest[2].count = lowest;
    }
}

static int32_t longest_period(const struct hpa *hpa)
{
    int32_t longest = 0;

    vec_each (limit, &hpa->up.limits)
        longest = MAX_OF(longest, limit->period);
    vec_each (limit, &hpa->down.limits)
        longest = MAX_OF(longest, limit->period);
    return hpa->has_behavior ? longest : 0;
}

/* The changes after `since`. If there are too many, the oldest are added up, at the latest of their times. */
static dated_count_list select_changes(struct arena *arena, const struct hpa_past *past, double since)
{
    dated_count_list list = {0};

    vec_each (change, &past->changes)
        if (change->at > since)
            vec_add(arena, &list, *change);
    for (; list.count > MAX_STORED_ENTRIES; list.items++, list.count--) {
        int64_t sum = (int64_t)list.items[0].count + list.items[1].count;
        list.items[1].count = (int32_t)MAX_OF(-INT32_MAX, MIN_OF(sum, INT32_MAX));
    }
    return list;
}

const char *hpa_past_format(struct arena *arena, const struct hpa_past *past, const struct hpa *hpa,
                            const struct settings *settings, double now)
{
    struct stored_history stored = {.replicas = past->replicas,
                                    .proposal = -1,
                                    .changes = select_changes(arena, past, now - longest_period(hpa)),
                                    .attempt = past->attempt,
                                    .failing_since = hpa->fallback_replicas ? past->failing_since : 0,
                                    .idle_since = past->idle_since};

    while (stored.idle_since.count && *vec_last(&stored.idle_since) == 0)
        stored.idle_since.count--;
    if (past->proposals.count) {
        stored.proposal = past->proposing ? vec_last(&past->proposals)->count : -1;
        stored.earlier_proposals =
            select_proposals(arena, past, now - hpa_down_window(hpa, settings), now - hpa->up.window);
        shorten_proposals(&stored.earlier_proposals);
    }
    return stored_history_format(arena, &stored);
}
