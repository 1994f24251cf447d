#include "core/daemon/overrun_backoff.h"

#include <math.h>

#include "core/base/metrics.h"
#include "core/base/text.h"
#include "core/base/times.h"

static const double FIRST_SECONDS = 30, LONGEST_SECONDS = 15 * 60;

struct overrun_entry {
    struct arena arena; /* holds the overrun's text */
    struct overrun overrun;
    double seconds, until; /* `until` is on the steady clock */
    bool ended;            /* `until` has been noticed to pass */
};

static struct metric overrun_count =
    COUNTER_OF("autoscaler_policy_overruns_total", "Times that a hook was stopped for its time or memory, or crashed.",
               "hook", "policy");

static struct overrun_entry *find_or_add(struct overrun_backoff *backoff, const struct overrun *overrun)
{
    vec_each (known, &backoff->entries)
        if (known->overrun.hook == overrun->hook && text_equal(known->overrun.policy, overrun->policy) &&
            text_equal(known->overrun.charged_to, overrun->charged_to))
            return known;
    vec_push(&backoff->entries, (struct overrun_entry){0});
    return vec_last(&backoff->entries);
}

/* Nodes and workloads come and go, so an entry is dropped once its backoff has long expired. */
static void drop_old_entries(struct overrun_backoff *backoff)
{
    int kept = 0;

    vec_each (entry, &backoff->entries)
        if (clock_steady() < entry->until + LONGEST_SECONDS)
            backoff->entries.items[kept++] = *entry;
        else
            arena_free(&entry->arena);
    backoff->entries.count = kept;
}

void overrun_backoff_add(struct overrun_backoff *backoff, const overrun_list *overruns)
{
    drop_old_entries(backoff);
    vec_each (overrun, overruns) {
        struct overrun_entry *entry = find_or_add(backoff, overrun);

        metric_add(&overrun_count, 1, hook_names[overrun->hook], overrun->policy);
        arena_reset(&entry->arena);
        entry->overrun = overrun_copy(&entry->arena, overrun);
        entry->overrun.inherited = true;
        if (clock_steady() >= entry->until)
            entry->seconds = fmin(fmax(2 * entry->seconds, FIRST_SECONDS), LONGEST_SECONDS);
        entry->until = clock_steady() + entry->seconds;
        entry->ended = false;
    }
}

overrun_list overrun_backoff_list(struct arena *arena, const struct overrun_backoff *backoff)
{
    overrun_list list = {0};

    vec_each (entry, &backoff->entries)
        if (clock_steady() < entry->until)
            vec_add(arena, &list, entry->overrun);
    return list;
}

bool overrun_backoff_has_ended(struct overrun_backoff *backoff)
{
    bool ended = false;

    vec_each (entry, &backoff->entries)
        if (!entry->ended && entry->until <= clock_steady())
            ended = entry->ended = true;
    return ended;
}

void overrun_backoff_clear(struct overrun_backoff *backoff)
{
    vec_each (entry, &backoff->entries)
        arena_free(&entry->arena);
    vec_free(&backoff->entries);
}
