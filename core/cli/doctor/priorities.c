#include "core/cli/doctor/priorities.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "core/cluster/config_map.h"
#include "core/cluster/names.h"

#define VARIABLE "CLUSTER_AUTOSCALER_PRIORITY_CONFIG"

struct tier {
    long priority;
    bool called_highest, names_spot;
};
typedef VEC(struct tier) tier_list;

static bool claims_first_place(const char *comment)
{
    static const char *const claims[] = {"highest", "top priority", "most preferred", "first choice", "最高"};

    for (size_t i = 0; i < COUNT_OF(claims); i++)
        if (strcasestr(comment, claims[i]))
            return true;
    return false;
}

static tier_list scan_tiers(struct arena *arena, const char *text)
{
    string_list lines = text_split(arena, text, '\n');
    tier_list tiers = {0};

    vec_each (line, &lines) {
        const char *comment = strchrnul(*line, '#');
        const char *code = text_trim(arena, arena_strndup(arena, *line, (size_t)(comment - *line)));
        char *end;
        long priority = strtol(code, &end, 10);

        if (end != code && *end == ':')
            vec_add(arena, &tiers, (struct tier){.priority = priority});
        /* A comment on a line of its own may be about any tier, or about all. */
        else if (!tiers.count || *code != '-')
            continue;
        vec_last(&tiers)->called_highest |= claims_first_place(comment);
        vec_last(&tiers)->names_spot |= strcasestr(code, "spot") || strcasestr(code, "preemptible");
    }
    return tiers;
}

static void check_order(struct doctor *doctor, const char *place, const char *text)
{
    const char *remedy = "the highest number wins: give it to the groups that you want first";
    tier_list tiers = scan_tiers(doctor->arena, text);
    const struct tier *lowest = tiers.items, *highest = tiers.items;

    vec_each (tier, &tiers) {
        lowest = tier->priority < lowest->priority ? tier : lowest;
        highest = tier->priority > highest->priority ? tier : highest;
    }
    if (lowest == highest || highest->called_highest)
        return;
    if (lowest->called_highest)
        doctor_report(doctor, SEVERITY_PROBLEM, remedy,
                      "the priorities in %s are upside down: a comment calls %ld the highest, but %ld beats it", place,
                      lowest->priority, highest->priority);
    else if (lowest->names_spot && !highest->names_spot)
        doctor_report(doctor, SEVERITY_WARNING, remedy,
                      "the priorities in %s may be upside down: spot groups, at %ld, come last", place,
                      lowest->priority);
}

static void check_config_map(struct doctor *doctor, const struct config_map *config_map)
{
    const char *home = doctor->daemon->settings.namespace, *key = config_map->object.key;
    const char *remedy =
        arena_printf(doctor->arena,
                     "put the priorities under the key `priorities` of the ConfigMap %s/" PRIORITY_CONFIG_MAP
                     ", and pass --expander=priority",
                     home);
    const char *invented = labels_get(config_map->data, "expander-config"),
               *ranking = labels_get(config_map->data, "priorities");
    bool named = text_equal(config_map->object.name, PRIORITY_CONFIG_MAP);

    if (invented) {
        doctor_report(doctor, SEVERITY_WARNING, remedy,
                      "expander-config in ConfigMap %s does nothing: no autoscaler reads such a key", key);
        check_order(doctor, arena_printf(doctor->arena, "expander-config of ConfigMap %s", key), invented);
    }
    if (ranking && named && text_equal(config_map->object.namespace, home))
        check_order(doctor, arena_printf(doctor->arena, "ConfigMap %s", key), ranking);
    else if (ranking && (named || strstr(config_map->object.name, "autoscaler")))
        doctor_report(doctor, SEVERITY_WARNING, remedy, "the priorities in ConfigMap %s are not read", key);
}

static void check_expanders(struct doctor *doctor, bool has_config_map)
{
    const struct settings *settings = &doctor->daemon->settings;
    bool has_ranking = has_config_map || *settings->priority_config;
    bool by_flag = string_list_has(&settings->expanders, "priority");
    const struct plan *plan = doctor->decision.plan;
    bool asked =
        by_flag || (plan && vec_any(policy, &plan->policies.policies, text_equal(policy->name, "priority.lua")));

    if (asked && !has_ranking)
        doctor_report(doctor, SEVERITY_WARNING,
                      "create the ConfigMap " PRIORITY_CONFIG_MAP ", with the key `priorities`",
                      "the priority expander has no priorities, so it does nothing");
    if (!asked && has_ranking && doctor_knows_flags(doctor))
        doctor_report(doctor, SEVERITY_WARNING, "pass --expander=priority,least-waste",
                      "there are priorities, but --expander does not name them");
    if (by_flag && !text_equal(settings->expanders.items[0], "priority"))
        doctor_report(doctor, SEVERITY_WARNING,
                      arena_printf(doctor->arena, "write --expander=priority,%s", settings->expanders.items[0]),
                      "priorities only break the ties that %s leaves, as it comes first in --expander",
                      settings->expanders.items[0]);
    if (has_config_map && *settings->priority_config)
        doctor_report(doctor, SEVERITY_WARNING, "keep either the variable or the ConfigMap",
                      VARIABLE " is not read, as the ConfigMap " PRIORITY_CONFIG_MAP " exists");
}

void check_priorities(struct doctor *doctor)
{
    const struct settings *settings = &doctor->daemon->settings;
    const struct cluster *cluster = &doctor->source.cluster;
    object_list config_maps = cluster_list(doctor->arena, cluster, KIND_CONFIG_MAP);

    vec_each (config_map, &config_maps)
        check_config_map(doctor, *config_map);
    check_order(doctor, VARIABLE, settings->priority_config);
    check_expanders(doctor, cluster_find(cluster, KIND_CONFIG_MAP, settings->namespace, PRIORITY_CONFIG_MAP));
}
