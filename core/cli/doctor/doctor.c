#include "core/cli/doctor/doctor.h"

#include "core/base/text.h"
#include "core/plan/wording.h"

enum { MOST_NAMES = 4 };

const char *const finding_severity_names[SEVERITY_COUNT] = {"ok", "skipped", "warning", "problem"};

void doctor_report(struct doctor *doctor, enum finding_severity severity, const char *remedy, const char *format, ...)
{
    vec_add(doctor->arena, &doctor->findings,
            (struct finding){doctor->check, severity, ARENA_FORMAT_ARGUMENTS(doctor->arena, format), remedy});
}

void doctor_pass(struct doctor *doctor, const char *format, ...)
{
    if (!vec_any(finding, &doctor->findings, text_equal(finding->check, doctor->check)))
        doctor_report(doctor, SEVERITY_OK, NULL, "%s", ARENA_FORMAT_ARGUMENTS(doctor->arena, format));
}

void doctor_pass_by_plan(struct doctor *doctor, const char *message)
{
    if (doctor->missing_policy)
        doctor_report(doctor, SEVERITY_SKIPPED, "ask the daemon, or pass its flags with a copy of that policy",
                      "the plan was made without the policy %s, which may change it", doctor->missing_policy);
    else
        doctor_pass(doctor, "%s", message);
}

void doctor_run_check(struct doctor *doctor, const char *name, void (*check)(struct doctor *doctor))
{
    doctor->check = name;
    check(doctor);
}

int doctor_count(const struct doctor *doctor, enum finding_severity severity)
{
    int count = 0;

    vec_each (finding, &doctor->findings)
        count += finding->severity == severity;
    return count;
}

cJSON *doctor_to_json(const struct doctor *doctor)
{
    struct arena *arena = doctor->arena;
    cJSON *root = json_object(arena), *list = json_ensure_array(arena, root, "findings");

    vec_each (finding, &doctor->findings) {
        cJSON *entry = json_append(list, json_object(arena));

        json_put_text(arena, entry, "check", finding->check);
        json_put_text(arena, entry, "severity", finding_severity_names[finding->severity]);
        json_put_text(arena, entry, "message", finding->message);
        json_put_text(arena, entry, "remedy", finding->remedy);
    }
    json_put_number(arena, root, "problems", doctor_count(doctor, SEVERITY_PROBLEM));
    json_put_number(arena, root, "warnings", doctor_count(doctor, SEVERITY_WARNING));
    json_put_number(arena, root, "skipped", doctor_count(doctor, SEVERITY_SKIPPED));
    return root;
}

bool doctor_needs_groups(struct doctor *doctor)
{
    const struct plan *plan = doctor->decision.plan;

    if (plan && (plan->groups.count || plan->fleets.count))
        return true;
    if (!plan || doctor->cloud_failed)
        doctor_report(doctor, SEVERITY_SKIPPED, plan ? "fix the cloud first" : "fix the policies first",
                      "there is no plan for nodes");
    else if (text_equal(doctor->daemon->settings.cloud_provider, "none"))
        doctor_report(doctor, SEVERITY_SKIPPED, "give the daemon a provider if it should",
                      "--cloud-provider=none scales no nodes");
    else if (doctor->source.daemon)
        doctor_report(doctor, SEVERITY_SKIPPED, "fix the cloud first", "no node group is known");
    else
        doctor_report(doctor, SEVERITY_SKIPPED,
                      doctor->connection.kube
                          ? "pass the daemon's --cloud-provider, with its --nodes or --node-group-auto-discovery"
                          : "add NodeGroup objects to the files",
                      "no node group is known");
    return false;
}

const char *doctor_names(const struct doctor *doctor, const string_list *names)
{
    return describe_names(doctor->arena, names, MOST_NAMES);
}

bool doctor_knows_flags(const struct doctor *doctor)
{
    return vec_any(name, &doctor->daemon->given,
                   !text_is_any(*name, "filename", "output", "now", "kubeconfig", "context", "kubernetes", "namespace",
                                "v", "service-account", "daemon", "daemon-token-file", "n")) ||
           doctor->daemon != doctor->given;
}
