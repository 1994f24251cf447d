#include "core/cli/daemon/quarantine.h"

#include <math.h>
#include <stdio.h>

#include "core/base/metrics.h"
#include "core/base/text.h"
#include "core/base/times.h"

static const double FIRST_SECONDS = 30, LONGEST_SECONDS = 15 * 60;

struct quarantined {
    const char *policy;
    enum hook hook;
    char message[512];
    double seconds, until; /* `until` is on the steady clock, and 0 once that has been noticed to pass */
};

static struct metric overrun_count = {.name = "autoscaler_policy_overruns_total",
                                      .type = METRIC_COUNTER,
                                      .labels = {"hook", "policy"},
                                      .help = "Times that a hook was stopped for its time or memory, or crashed."};

static struct quarantined *find_or_add(struct quarantine *quarantine, const struct policy_error *overrun)
{
    vec_each (known, &quarantine->hooks)
        if (known->hook == overrun->hook && text_equal(known->policy, overrun->policy))
            return known;
    vec_add(&quarantine->arena, &quarantine->hooks,
            (struct quarantined){.policy = arena_strdup(&quarantine->arena, overrun->policy), .hook = overrun->hook});
    return vec_last(&quarantine->hooks);
}

void quarantine_add(struct quarantine *quarantine, const policy_error_list *overruns)
{
    vec_each (overrun, overruns) {
        struct quarantined *entry = find_or_add(quarantine, overrun);

        metric_add(&overrun_count, 1, hook_names[overrun->hook], overrun->policy);
        snprintf(entry->message, sizeof entry->message, "%s", overrun->message);
        if (clock_steady() >= entry->until)
            entry->seconds = fmin(fmax(2 * entry->seconds, FIRST_SECONDS), LONGEST_SECONDS);
        entry->until = clock_steady() + entry->seconds;
    }
}

policy_error_list quarantine_list(struct arena *arena, const struct quarantine *quarantine)
{
    policy_error_list list = {0};

    vec_each (entry, &quarantine->hooks)
        if (clock_steady() < entry->until)
            vec_add(arena, &list, (struct policy_error){entry->policy, entry->hook, entry->message});
    return list;
}

bool quarantine_has_ended(struct quarantine *quarantine)
{
    bool ended = false;

    vec_each (entry, &quarantine->hooks)
        if (entry->until != 0 && entry->until <= clock_steady()) {
            entry->until = 0;
            ended = true;
        }
    return ended;
}

void quarantine_clear(struct quarantine *quarantine)
{
    arena_free(&quarantine->arena);
    *quarantine = (struct quarantine){0};
}
