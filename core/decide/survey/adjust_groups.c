#include "core/decide/survey/adjust_groups.h"

#include <math.h>

#include "core/base/text.h"
#include "core/policy/group_settings.h"

static double chosen_or(const struct group_settings *settings, enum group_setting setting, double own)
{
    return settings->policies[setting] ? settings->values[setting] : own;
}

static void apply(struct decision *decision, struct known_group *group, const struct group_settings *settings)
{
    struct group_facts *facts = &group->facts;
    struct group_options *options = &facts->options;
    struct node_group *spec = arena_copy(decision->arena, facts->spec, sizeof *spec);
    double least = spec->min_size, most = spec->max_size;

    spec->max_size = (int32_t)fmax(least, fmin(chosen_or(settings, SETTING_MAX_SIZE, most), most));
    spec->min_size = (int32_t)fmax(least, fmin(chosen_or(settings, SETTING_MIN_SIZE, least), spec->max_size));
    options->unneeded_time = chosen_or(settings, SETTING_UNNEEDED_TIME, options->unneeded_time);
    options->utilization_threshold = chosen_or(settings, SETTING_UTILIZATION_THRESHOLD, options->utilization_threshold);
    facts->price = chosen_or(settings, SETTING_PRICE, facts->price);
    facts->spec = spec;
    facts->settings = settings;
    group->status->min_size = spec->min_size;
    group->status->max_size = spec->max_size;
    group->status->price = facts->price;

    const double in_force[GROUP_SETTING_COUNT] = {spec->min_size, spec->max_size, options->unneeded_time,
                                                  options->utilization_threshold, facts->price};
    for (enum group_setting setting = 0; setting < GROUP_SETTING_COUNT; setting++)
        if (settings->policies[setting])
            vec_add(decision->out, &decision->plan->group_settings,
                    (struct plan_setting){group->status->name, group_setting_names[setting], in_force[setting],
                                          decision_text(decision, settings->policies[setting])});
}

/* The survey plans repairs before any policy is asked, and each of them lowers the group's target. */
static void drop_repairs(struct plan *plan, const struct known_group *group)
{
    vec_keep(repair, &plan->repairs, !text_equal(repair->group, group->name));
}

void adjust_groups(struct decision *decision)
{
    struct host *host = decision->env->host;

    if (!policies_have_hook(host, HOOK_GROUP_SETTINGS))
        return;
    /* Every group is asked about before any changes, so that the order of groups and policies makes no difference. */
    const struct group_settings **answers =
        arena_array(decision->arena, const struct group_settings *, decision->groups.count);
    vec_each (group, &decision->groups)
        answers[(*group)->index] = policies_group_settings(host, &(*group)->facts);
    vec_each (group, &decision->groups)
        if (answers[(*group)->index])
            apply(decision, (struct known_group *)*group, answers[(*group)->index]);
    vec_each (group, &decision->groups)
        if (group_settings_failure(&(*group)->facts))
            drop_repairs(decision->plan, *group);
    host->views++;
}

static bool has_policy_minimum(const struct group_facts *group)
{
    return group_has_setting(group, SETTING_MIN_SIZE) && group->settings->values[SETTING_MIN_SIZE] > 0;
}

int group_enforced_minimum(const struct decision *decision, const struct known_group *group)
{
    bool enforced = decision->settings->enforce_node_group_min_size || has_policy_minimum(&group->facts);

    return enforced ? group->facts.spec->min_size : 0;
}

const char *group_minimum_policy(const struct decision *decision, const struct known_group *group)
{
    return has_policy_minimum(&group->facts)
               ? decision_text(decision, group->facts.settings->policies[SETTING_MIN_SIZE])
               : NULL;
}
