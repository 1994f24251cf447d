#include "core/decide/survey/fleets.h"

#include <string.h>

#include "core/base/text.h"
#include "core/cluster/capacity/capacity_quota.h"
#include "core/cluster/offerings.h"
#include "core/decide/survey/limits.h"

enum {
    MOST_REASONS = 10,      /* for one fleet; the rest share one entry */
    FAILURES_TO_GIVE_UP = 8 /* offerings of a zone and capacity type that are backed off at once */
};

static struct plan_fleet start_report(const struct decision *decision, const struct fleet *fleet)
{
    struct plan_fleet report = {
        .name = decision_text(decision, fleet->object.name),
        .problem = decision_text(decision, offerings_problem(decision->cluster, fleet->object.name)),
        .amounts = {{"nodes"}, {"cpu"}, {"memory"}},
    };

    for (size_t i = 0; i < COUNT_OF(report.amounts); i++) {
        const struct amount *limit = amounts_find(&fleet->limits, report.amounts[i].resource);

        report.amounts[i].limit = limit ? limit->value : -1;
    }
    return report;
}

/* `node` is NULL if nothing says how large the machines are. */
static void count_machines(struct plan_fleet *fleet, const struct node *node, int count)
{
    for (size_t i = 0; count && i < COUNT_OF(fleet->amounts); i++) {
        struct plan_fleet_amount *amount = &fleet->amounts[i];
        int64_t added;

        if (__builtin_mul_overflow(capacity_quota_charge(node ? node : &(struct node){0}, amount->resource), count,
                                   &added) ||
            __builtin_add_overflow(amount->used, added, &amount->used))
            amount->used = INT64_MAX;
    }
}

/* Whether one's lack of capacity says something about the other. GPUs run short by themselves. */
static bool run_short_together(const struct known_group *one, const struct known_group *other)
{
    return one->fleet == other->fleet && one->facts.spot == other->facts.spot && one->facts.gpu == other->facts.gpu &&
           text_equal(one->facts.spec->offering->zone, other->facts.spec->offering->zone);
}

/* When a zone has no spot capacity at all, or no capacity at all, trying hundreds of offerings in turn would keep pods
 * waiting for many minutes. So once several have failed, their like become the last resort. */
static void mark_last_resorts(const struct decision *decision, struct known_group *groups)
{
    group_list failed = {0};

    vec_each (group, &decision->groups)
        if ((*group)->fleet && (*group)->facts.backed_off)
            vec_add(decision->arena, &failed, *group);
    for (int i = 0; i < failed.count; i++) {
        int earlier = 0;

        for (int j = 0; j < i && earlier < FAILURES_TO_GIVE_UP; j++)
            earlier += run_short_together(failed.items[j], failed.items[i]);
        for (int j = 0; earlier + 1 == FAILURES_TO_GIVE_UP && j < decision->groups.count; j++)
            groups[j].last_resort |= run_short_together(&groups[j], failed.items[i]);
    }
}

void survey_fleets(const struct decision *decision, struct known_group *groups)
{
    struct plan *plan = decision->plan;
    object_list fleets = cluster_list(decision->arena, decision->cluster, KIND_FLEET);

    if (!fleets.count)
        return;
    vec_each (fleet, &fleets)
        vec_add(decision->out, &plan->fleets, start_report(decision, *fleet));
    for (int i = 0; i < decision->groups.count; i++)
        if (groups[i].facts.spec->offering)
            groups[i].fleet = vec_find_named(&plan->fleets, groups[i].facts.spec->fleet);
    mark_last_resorts(decision, groups);
    vec_each (each, &decision->groups) {
        const struct known_group *group = *each;

        if (!group->fleet)
            continue;
        vec_each (member, &group->members)
            count_machines(group->fleet, limits_size_of(*member), 1);
        count_machines(group->fleet, group->facts.template, group->unregistered);
        if (!group->facts.spec->offering->closed) {
            group->fleet->offerings++;
            group->fleet->backed_off += group->facts.backed_off;
        }
    }
}

bool is_unused_offering(const struct decision *decision, const struct known_group *group)
{
    const struct group_history *past = group->past;

    return group->facts.spec->offering && !group->facts.size && !group->members.count &&
           !group->facts.spec->instances.count && past->backoff_until <= decision->now && past->awaiting_since == 0 &&
           !past->order_in_doubt && !text_equal(group->name, decision->input->explained_group);
}

void omit_unused_offerings(const struct decision *decision)
{
    struct plan *plan = decision->plan;

    if (!decision->cluster->offerings)
        return;
    /* A new list, since each group's `status` points into the old one. */
    memset(&plan->groups, 0, sizeof plan->groups);
    vec_each (group, &decision->groups)
        if (!is_unused_offering(decision, *group))
            vec_add(decision->out, &plan->groups, *(*group)->status);
    vec_keep(setting, &plan->group_settings, vec_find_named(&plan->groups, setting->group));
}

void add_group_reason(const struct decision *decision, group_reason_list *reasons, const struct known_group *group,
                      const char *reason)
{
    const char *fleet = text_equal(group->name, decision->input->explained_group) ? NULL : group->facts.spec->fleet;
    size_t prefix = fleet ? strlen(fleet) + 1 : 0; /* the fleet's name and a slash */
    int entries = 0;

    /* The names of a fleet's offerings sort together, so the fleet's entries are the last of the list. */
    for (int i = reasons->count - 1; fleet && i >= 0 && strncmp(reasons->items[i].group, group->name, prefix) == 0;
         i--) {
        struct group_reason *entry = &reasons->items[i];

        if (text_equal(entry->reason, reason)) {
            entry->more++;
            return;
        }
        entries++;
    }
    if (entries > MOST_REASONS && !text_equal(vec_last(reasons)->group, decision->input->explained_group))
        vec_last(reasons)->more++;
    else
        vec_add(decision->out, reasons,
                (struct group_reason){group->status->name,
                                      entries < MOST_REASONS ? decision_text(decision, reason) : "other reasons", 0});
}
