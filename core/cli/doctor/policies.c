#include "core/cli/doctor/policies.h"

#include "core/base/text.h"
#include "core/cluster/config_map.h"
#include "core/spec/specs.h"

#define FIX_IT "fix it, and try it with `autoscaler check`; "

static void check_policy_config_map(struct doctor *doctor)
{
    const struct settings *settings = &doctor->daemon->settings;
    const struct config_map *config_map =
        cluster_find(&doctor->source.cluster, KIND_CONFIG_MAP, settings->namespace, settings->policy_configmap);

    if (!config_map && doctor->connection.kube && *settings->policy_configmap &&
        options_given(doctor->daemon, "policy-configmap"))
        doctor_report(doctor, SEVERITY_PROBLEM, "create it, even empty; until then the daemon removes no node",
                      "--policy-configmap: ConfigMap %s/%s does not exist, or cannot be read", settings->namespace,
                      settings->policy_configmap);
    for (int i = 0; config_map && config_map->data && i < config_map->data->count; i++)
        if (policy_role_of(config_map->data->items[i].key) == ROLE_NONE)
            doctor_report(doctor, SEVERITY_WARNING, "a policy's key ends in .lua, and its settings' in .params.yaml",
                          "the key %s of ConfigMap %s is not read", config_map->data->items[i].key,
                          config_map->object.key);
}

static void check_policy_report(struct doctor *doctor, const struct policy_report *report)
{
    string_list names = {0};

    vec_each (error, &report->errors)
        doctor_report(doctor, SEVERITY_PROBLEM,
                      FIX_IT "until then, nothing that the hook is asked about is scaled down", "%s (in %s)",
                      error->message, hook_names[error->hook]);
    vec_each (note, &report->notes)
        if (note->kind == NOTE_WARNING)
            doctor_report(doctor, text_ends_with(note->name, "Invalid") ? SEVERITY_PROBLEM : SEVERITY_WARNING,
                          note->config_map ? arena_printf(doctor->arena, "edit the ConfigMap %s", note->config_map)
                                           : "change the settings that this policy reads",
                          "%s: %s", note->policy, note->message);
    vec_each (policy, &report->policies)
        vec_add(doctor->arena, &names, policy->name);
    doctor_pass(doctor, "the policies load and pass a trial decision: %s", doctor_names(doctor, &names));
}

static void skip_policy(struct doctor *doctor, const char *path)
{
    doctor->missing_policy = path;
    doctor_report(doctor, SEVERITY_SKIPPED, "pass the daemon's flags, with a copy of it as --policy",
                  "the policy %s is inside the daemon's pod", path);
}

void check_policies(struct doctor *doctor)
{
    string_list paths = doctor->given->settings.policies;
    struct error err;

    check_policy_config_map(doctor);
    if (doctor->daemon != doctor->given) {
        paths = (string_list){0};
        vec_each (path, &doctor->daemon->settings.policies)
            if (policy_bundled_text(*path) || policy_bundled_text(arena_printf(doctor->arena, "%s.lua", *path)))
                vec_add(doctor->arena, &paths, *path);
            else
                skip_policy(doctor, *path);
    }
    doctor->decision.is_trial = true;
    if (single_decision_make(&doctor->source, &doctor->daemon->settings, paths, &doctor->decision, &err) == EXIT_DONE) {
        const char *failure = specs_check_set(doctor->arena, doctor->decision.policies, &doctor->daemon->settings);

        if (failure)
            doctor_report(doctor, SEVERITY_PROBLEM, FIX_IT "the daemon rejects a set whose specs fail", "%s", failure);
        check_policy_report(doctor, &doctor->decision.plan->policies);
        return;
    }
    doctor->decision.plan = NULL;
    doctor_report(doctor, SEVERITY_PROBLEM,
                  FIX_IT "the daemon keeps its last good policies, and without any it removes no node", "%s",
                  err.message);
}

void check_own_policies(struct doctor *doctor, const char *rejected)
{
    const struct decision_input *input = doctor->source.daemon;
    struct error err;

    check_policy_config_map(doctor);
    if (rejected)
        doctor_report(doctor, SEVERITY_PROBLEM,
                      "fix it, and try it with `autoscaler check`; until then the last good policies stay in force",
                      "the latest policies were rejected: %s", rejected);
    if (single_decision_make(&doctor->source, input->settings, (string_list){0}, &doctor->decision, &err) == EXIT_DONE)
        check_policy_report(doctor, &doctor->decision.plan->policies);
    else
        doctor_report(doctor, SEVERITY_PROBLEM, "read the daemon's log", "%s", err.message);
}
