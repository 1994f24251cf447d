#include "core/cli/doctor/leader.h"

#include <string.h>

#include "core/base/input.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/config_map.h"
#include "core/kube/await.h"

/* A status ConfigMap older than this was left by an autoscaler that has stopped. */
enum { STATUS_SECONDS = 5 * 60 };

/* Who is running is a question about the present, whatever --now says. */
static double seconds_since(const struct doctor *doctor, const cJSON *object, const char *path)
{
    return (doctor->connection.kube ? clock_wall() : doctor->source.now) - json_time(object, path);
}

static void read_status(struct doctor *doctor)
{
    const struct settings *settings = &doctor->daemon->settings;
    const struct config_map *config_map =
        cluster_find(&doctor->source.cluster, KIND_CONFIG_MAP, settings->namespace, settings->status_config_map_name);
    const char *text = config_map ? labels_get(config_map->data, "status") : NULL;
    const cJSON *status = text ? input_parse(doctor->arena, text, IGNORE_ERROR) : NULL;

    if (seconds_since(doctor, status, "clusterWide.health.lastProbeTime") < STATUS_SECONDS)
        doctor->status = status;
}

static void check_lease(struct doctor *doctor)
{
    struct arena *arena = doctor->arena;
    const struct settings *settings = &doctor->daemon->settings;
    const char *name = lease_name_of(settings), *key = arena_printf(arena, "%s/%s", settings->namespace, name);
    struct kube_exchange lease =
        kube_await(doctor->connection.kube, arena,
                   kube_path(arena, "/apis/coordination.k8s.io/v1/namespaces/%s/leases/%s", settings->namespace, name));
    const char *holder = json_text(lease.answer, "spec.holderIdentity");
    double silence = seconds_since(doctor, lease.answer, "spec.renewTime");
    bool held = !text_empty(holder) && silence <= 2 * json_number(lease.answer, "spec.leaseDurationSeconds", 15);
    const struct installation *subject = doctor->subject;
    const struct settings *running = subject ? &subject->options->settings : NULL;
    bool runs_without_lease = running && !running->leader_elect;

    if (!lease.answer && lease.status != 404)
        doctor_report(doctor, SEVERITY_SKIPPED, "run it as someone who may get that Lease", "%s", lease.message);
    else if (held && !settings->leader_elect && !settings->dry_run)
        doctor_report(doctor, SEVERITY_PROBLEM, "drop --leader-elect=false, or stop the other autoscaler",
                      "%s holds the Lease %s, and with --leader-elect=false both would act", holder, key);
    else if (held)
        doctor_report(doctor, SEVERITY_OK, NULL, "%s holds the Lease %s; other replicas that use this Lease stand by",
                      holder, key);
    else if (running && running->leader_elect && !running->dry_run && text_equal(lease_name_of(running), name) &&
             text_equal(running->namespace, settings->namespace))
        doctor_report(doctor, SEVERITY_PROBLEM,
                      "read its log with kubectl logs; it may be crashing, or may lack permission to update the Lease",
                      "nobody holds the Lease %s, so %s does nothing", key, doctor_names(doctor, &subject->pods));
    else if (doctor->status && !runs_without_lease)
        doctor_report(doctor, SEVERITY_WARNING, "if it is still running, stop it before starting this one",
                      "nobody holds the Lease %s, yet some autoscaler has just written the ConfigMap %s", key,
                      settings->status_config_map_name);
    else if (!runs_without_lease)
        doctor_report(doctor, SEVERITY_WARNING, "start the daemon; if it runs elsewhere, pass its --namespace",
                      "nobody holds the Lease %s: no autoscaler is running", key);
}

static bool acts_on_nodes(const struct settings *settings)
{
    return !settings->dry_run && !text_equal(settings->cloud_provider, "none");
}

static bool share_lease(const struct settings *left, const struct settings *right)
{
    return left->leader_elect && right->leader_elect && text_equal(left->namespace, right->namespace) &&
           text_equal(lease_name_of(left), lease_name_of(right));
}

/* The NAME of a --nodes value, MIN:MAX:NAME. */
static const char *group_in(const char *flag)
{
    for (int i = 0; i < 2 && strchr(flag, ':'); i++)
        flag = strchr(flag, ':') + 1;
    return flag;
}

static bool may_share_groups(const struct settings *left, const struct settings *right)
{
    vec_each (one, &left->nodes)
        vec_each (other, &right->nodes)
            if (text_equal(group_in(*one), group_in(*other)))
                return true;
    return !left->nodes.count || !right->nodes.count || left->node_group_auto_discovery.count ||
           right->node_group_auto_discovery.count;
}

static void compare(struct doctor *doctor, const char *name, const struct settings *settings,
                    const struct installation *other)
{
    const struct settings *theirs = other->options ? &other->options->settings : NULL;

    if (theirs && acts_on_nodes(settings) && acts_on_nodes(theirs) && !share_lease(settings, theirs) &&
        may_share_groups(settings, theirs))
        doctor_report(doctor, SEVERITY_PROBLEM, "stop one, give both the same Lease, or run one with --dry-run",
                      "%s and %s share no Lease, so both would scale nodes", name, doctor_names(doctor, &other->pods));
}

/* A Cluster Autoscaler that is running has no fault of its own. A manifest is there to be judged for this program. */
static void report_faults(struct doctor *doctor, const struct installation *found)
{
    const char *pods = doctor_names(doctor, &found->pods);

    vec_each (fault, &found->faults)
        if (found->ours || (!doctor->connection.kube && !found->placed))
            doctor_report(doctor, SEVERITY_PROBLEM, "fix that argument; `autoscaler help flags` lists them all",
                          "%s has an argument that this autoscaler refuses, so it cannot start: %s", pods, *fault);
        else
            doctor_report(doctor, SEVERITY_WARNING, "fix that argument before swapping the image",
                          "%s is an autoscaler, with arguments that this one refuses: %s", pods, *fault);
}

static void check_other_autoscalers(struct doctor *doctor)
{
    const struct settings *given = &doctor->given->settings;

    vec_each (each, &doctor->installations) {
        const struct installation *found = *each;
        const struct settings *settings = found->options ? &found->options->settings : NULL;
        const char *pods = doctor_names(doctor, &found->pods);

        if (found->karpenter)
            doctor_report(
                doctor, SEVERITY_WARNING,
                "keep each pending pod to one of them with taints or selectors, or pass --cloud-provider=none",
                "Karpenter is running too (%s), and also buys nodes for pending pods", pods);
        else if (found->faults.count)
            report_faults(doctor, found);
        else if (settings && !settings->leader_elect && found->pods.count > 1 && acts_on_nodes(settings))
            doctor_report(doctor, SEVERITY_PROBLEM, "drop --leader-elect=false, or run one replica",
                          "%s all scale nodes, as they run with --leader-elect=false", pods);
        else
            doctor_report(doctor, SEVERITY_OK, NULL, "an autoscaler runs as %s%s", pods,
                          found->options && found->options == doctor->daemon ? "; its flags are the ones examined"
                                                                             : "");
        for (struct installation **later = each + 1; settings && later <= vec_last(&doctor->installations); later++)
            compare(doctor, pods, settings, *later);
        /* If neither uses an election, the given flags are probably this pod's own, so they are not compared. */
        if (*given->cloud_provider && settings && (given->leader_elect || settings->leader_elect))
            compare(doctor, "a daemon with these flags", given, found);
    }
    if (doctor->daemon->settings.own_hpas && doctor->hpas_of_builtin_controller.count)
        doctor_report(doctor, SEVERITY_WARNING,
                      "turn that controller off, or drop --own-hpas and move to PodAutoscalers",
                      "--own-hpas is set, but kube-controller-manager has written the status of %s",
                      doctor_names(doctor, &doctor->hpas_of_builtin_controller));
}

void check_leader(struct doctor *doctor)
{
    read_status(doctor);
    if (doctor->connection.kube && !doctor->asked)
        check_lease(doctor);
    check_other_autoscalers(doctor);
}
