#include "core/cli/doctor/examine.h"

#include "core/cli/doctor/cloud_rehearsal.h"
#include "core/cli/doctor/connection.h"
#include "core/cli/doctor/leader.h"
#include "core/cli/doctor/metrics.h"
#include "core/cli/doctor/permissions.h"
#include "core/cli/doctor/plan_checks.h"
#include "core/cli/doctor/policies.h"
#include "core/cli/doctor/settings.h"
#include "core/source/prices.h"

bool examine_access(struct doctor *doctor)
{
    struct error err;

    doctor->check = "connection";
    if (!check_connection(doctor))
        return false;
    bool readable = check_view(doctor);
    struct settings pricing = doctor->daemon->settings;
    pricing.price_table = doctor->given->settings.price_table; /* the daemon's file is only in its pod */
    if (readable && !prices_load(&doctor->source.cluster, &pricing, &err))
        doctor_report(doctor, SEVERITY_PROBLEM, "fix the price table; the daemon does not start without it", "%s",
                      err.message);
    doctor_run_check(doctor, "permissions", check_permissions);
    if (readable && !doctor->asked) {
        doctor_run_check(doctor, "cloud", check_cloud);
        doctor_run_check(doctor, "cloud-access", check_cloud_access);
    }
    return readable;
}

/* Running the event loop updates the cluster, which the plan must match. So a check that runs the loop must come before
 * the plan is made, or after the last check that reads it. */
void examine_cluster(struct doctor *doctor)
{
    doctor_run_check(doctor, "leader", check_leader);
    doctor_run_check(doctor, "pauses", check_pauses);
    doctor_run_check(doctor, "policies", check_policies);
    check_plan(doctor);
    doctor_run_check(doctor, "members", check_members);
    doctor_run_check(doctor, "settings", check_settings);
    doctor_run_check(doctor, "metrics", check_metrics);
}

/* Adds to the daemon's findings what it cannot see: other autoscalers, misplaced settings, and the autoscalers of pods
 * that are not its own. The plan is made here only for the check of those autoscalers. */
void examine_beside_daemon(struct doctor *doctor)
{
    doctor_run_check(doctor, "leader", check_leader);
    doctor_run_check(doctor, "settings", check_settings);
    if (single_decision_make(&doctor->source, &doctor->daemon->settings, (string_list){0}, &doctor->decision,
                             IGNORE_ERROR) != EXIT_DONE)
        doctor->decision.plan = NULL;
    doctor_run_check(doctor, "metrics", check_metrics);
}

void examine_own_state(struct doctor *doctor, const char *scan_error, const char *policies_rejected)
{
    const char *refresh_failure = doctor->connection.refresh_failure;

    doctor->check = "daemon";
    if (scan_error && !refresh_failure)
        doctor_report(doctor, SEVERITY_PROBLEM, "read the daemon's log; it removes no node meanwhile",
                      "its scans are failing: %s", scan_error);
    doctor->check = "cloud";
    doctor->cloud_failed = refresh_failure != NULL;
    if (refresh_failure)
        doctor_report(
            doctor, SEVERITY_PROBLEM,
            "check the daemon's credentials and region; docs/providers has each cloud's settings and permissions", "%s",
            refresh_failure);
    check_cloud(doctor);
    doctor_run_check(doctor, "pauses", check_pauses);
    doctor->check = "policies";
    check_own_policies(doctor, policies_rejected);
    check_plan(doctor);
    doctor_run_check(doctor, "settings", check_settings);
}
