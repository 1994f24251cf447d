#include "core/daemon/reporter.h"

#include "core/act/action_log.h"
#include "core/act/announce.h"
#include "core/base/log.h"
#include "core/base/metrics.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/plan/wording.h"

enum { MOST_CUSTOM_SERIES = 500 };

static struct metric reloads =
    COUNTER_OF("autoscaler_policy_reloads_total", "Sets of policies that were accepted or rejected.", "result", "set");
static struct metric up_to_date = GAUGE_OF("autoscaler_policy_last_reload_successful",
                                           "0 while the latest edit is rejected and an older set is in force.", "set");
static struct metric in_force =
    GAUGE_OF("autoscaler_policy_info", "1 for each policy in force, with the version of the set.", "policy", "version");
static struct metric failures =
    COUNTER_OF("autoscaler_policy_errors_total", "Distinct errors in each decision.", "hook", "policy");
static struct metric cpu =
    COUNTER_OF("autoscaler_policy_cpu_seconds_total", "CPU time in policy code, sampled.", "policy");
static struct metric custom =
    GAUGE_OF("autoscaler_policy_value", "What policies have set with ctx.metric.", "name", "policy");

static bool take_token(struct token_bucket *limit)
{
    const double burst = 30, per_second = 0.5;

    return token_bucket_take(limit, clock_steady(), burst, per_second);
}

/* Logs the message, and sends it as an event on `config_map` if that exists, or else on the status ConfigMap. */
static void announce_about(const struct reporter *reporter, const char *config_map, enum severity severity,
                           const char *reason, const char *message)
{
    const struct settings *settings = reporter->settings;

    if (!config_map || !cluster_find(reporter->cluster, KIND_CONFIG_MAP, settings->namespace, config_map)) {
        announce(reporter->recorder, settings, severity, reason, "%s", message);
        return;
    }
    (severity == WARNING ? log_warning : log_info)("%s", message);
    announce_on_config_map(reporter->recorder, reporter->cluster, settings->namespace, config_map, severity, reason,
                           message);
}

static void report_note(struct reporter *reporter, struct arena *arena, const struct policy_note *note)
{
    const char *message = arena_printf(arena, "%s: %s", note->policy, note->message);

    if (note->kind == NOTE_METRIC) {
        /* Bounds the series of a policy that keeps making up names. Those still in use return at the next decision. */
        if (custom.series.count > MOST_CUSTOM_SERIES)
            metric_clear(&custom);
        metric_set(&custom, note->value, note->name, note->policy);
    } else if (!repeats_is_new(&reporter->said, message)) {
        return;
    } else if (note->kind == NOTE_LOG) {
        if (take_token(&reporter->logs))
            log_info("%s", message);
    } else if (take_token(&reporter->events)) {
        announce_about(reporter, note->config_map, note->kind == NOTE_WARNING ? WARNING : NORMAL, note->name, message);
    }
}

void report_policy_work(struct reporter *reporter, const struct policy_report *report)
{
    SCOPED(arena) arena = {0};

    vec_each (policy, &report->policies)
        metric_add(&cpu, policy->cpu_seconds, policy->name);
    vec_each (error, &report->errors) {
        metric_add(&failures, 1, hook_names[error->hook], error->policy);
        if (repeats_is_new(&reporter->said, error->message) && take_token(&reporter->failures))
            announce_about(reporter, reporter->settings->policy_configmap, WARNING, "PolicyFailed",
                           arena_printf(&arena, "%s failed in policies@%s: %s", hook_names[error->hook],
                                        report->version, error->message));
    }
    vec_each (note, &report->notes)
        report_note(reporter, &arena, note);
}

static void report_unhelped_pods(struct reporter *reporter, struct arena *arena, const struct plan *plan)
{
    const struct group_reason *described = NULL;
    const char *message = NULL;

    vec_each (unhelped, &plan->unhelped) {
        if (!message || unhelped->reasons.items != described) {
            const char *reasons = describe_reasons(arena, &unhelped->reasons);
            const char *line =
                arena_printf(arena, "no group can help %s: %s",
                             unhelped->pod.workload ? unhelped->pod.workload : unhelped->pod.key, reasons);

            described = unhelped->reasons.items;
            message = arena_printf(arena, "pod didn't trigger scale-up: %s", reasons);
            if (repeats_is_new(&reporter->said, line)) {
                log_next_is_about(NULL, unhelped->pod.key, NULL);
                log_detail(reporter->settings->dry_run ? 0 : 1, "%s", line);
            }
        }
        announce_on_pod(reporter->recorder, &unhelped->pod, NORMAL, "NotTriggerScaleUp", message);
    }
}

void report_intent(struct reporter *reporter, const char *format, ...)
{
    SCOPED(arena) scratch = {0};
    const char *line = ARENA_FORMAT_ARGUMENTS(&scratch, format);

    if (repeats_is_new(&reporter->said, line))
        log_info("dry run: %s", line);
}

static void log_dry_run(struct reporter *reporter, struct arena *arena, const struct plan *plan)
{
    vec_each (order, &plan->scale_ups)
        report_intent(reporter, "would grow group %s from %d to %d%s%s, by %s", order->group, order->from, order->to,
                      order->pods.count ? " for " : "", describe_pods(arena, &order->pods, 3),
                      describe_choice(arena, plan, order));
    vec_each (node, &plan->nodes)
        if (node->fate == FATE_REMOVE)
            report_intent(reporter, "would remove node %s of group %s, and evict %s", node->name, node->group,
                          node->evictions.count ? describe_evictions(arena, node, 3) : "nothing");
    vec_each (swap, &plan->savings.swaps)
        report_intent(reporter, "would replace %s", describe_swap(arena, *swap));
}

static void log_details(struct reporter *reporter, struct arena *arena, const struct plan *plan)
{
    int unneeded = 0;

    vec_each (node, &plan->nodes) {
        const char *line = log_wants(4) && node->reason
                               ? arena_printf(arena, "node %s stays: %s: %s", node->name, node->reason, node->detail)
                               : NULL;
        unneeded += node->unneeded;
        if (line && repeats_is_new(&reporter->said, line)) {
            log_next_is_about(node->name, NULL, node->group);
            log_detail(4, "%s", line);
        }
    }
    vec_each (waiting, &plan->waiting) {
        const char *line = log_wants(4) ? arena_printf(arena, "pod %s waits: %s: %s", waiting->pod.key, waiting->reason,
                                                       waiting->detail)
                                        : NULL;
        if (line && repeats_is_new(&reporter->said, line)) {
            log_next_is_about(NULL, waiting->pod.key, waiting->upcoming_group);
            log_detail(4, "%s", line);
        }
    }
    log_detail(
        2,
        "decided for %d nodes in %d groups: %d groups grow, %d pods wait, %d cannot be helped, %d nodes are unneeded",
        plan->nodes.count, plan->groups.count, plan->scale_ups.count, plan->waiting.count, plan->unhelped.count,
        unneeded);
}

void report_plan(struct reporter *reporter, const struct plan *plan, bool groups_known)
{
    const struct settings *settings = reporter->settings;
    SCOPED(arena) arena = {0};

    report_policy_work(reporter, &plan->policies);
    if (groups_known) {
        if (plan->halt && repeats_is_new(&reporter->said, plan->halt))
            announce(reporter->recorder, settings, WARNING, "ClusterUnhealthy", "No node is added or removed: %s",
                     plan->halt);
        if ((plan->limits_up & LIMIT_NODES) && repeats_is_new(&reporter->said, "--max-nodes-total"))
            announce(reporter->recorder, settings, WARNING, "MaxNodesTotalReached",
                     "Max total nodes in cluster reached: %d", settings->max_nodes_total);
        vec_each (fleet, &plan->fleets) {
            const char *line = fleet->problem
                                   ? arena_printf(&arena, "Fleet %s can buy nothing: %s", fleet->name, fleet->problem)
                                   : NULL;

            if (line && repeats_is_new(&reporter->said, line))
                announce(reporter->recorder, settings, WARNING, "FleetUnusable", "%s", line);
        }
        report_unhelped_pods(reporter, &arena, plan);
    }
    if (settings->dry_run)
        log_dry_run(reporter, &arena, plan);
    log_details(reporter, &arena, plan);
    /* Otherwise all that was said about scale-down would count as new again. */
    if (!plan->only_grows)
        repeats_end_round(&reporter->said);
}

static void count_reload(const struct policy_watcher *watcher, bool accepted)
{
    metric_add(&reloads, accepted, "accepted", watcher->role);
    metric_add(&reloads, !accepted, "rejected", watcher->role);
    metric_set(&up_to_date, accepted, watcher->role);
    if (!text_equal(watcher->role, "active"))
        return;
    metric_clear(&in_force);
    vec_each (policy, &watcher->set->policies)
        metric_set(&in_force, 1, (*policy)->name, watcher->set->version);
    if (accepted) {
        metric_clear(&custom);
        metric_clear(&cpu);
        metric_clear(&failures);
    }
}

static void record_reload(const struct policy_watcher *watcher, const char *detail)
{
    if (!text_equal(watcher->role, "active"))
        return;
    action_set_policy_version(watcher->set->version);
    action_record(&(struct action){ACTION_POLICY, .detail = detail});
}

void report_accepted(struct reporter *reporter, const struct policy_watcher *watcher)
{
    SCOPED(arena) arena = {0};
    string_list names = {0};

    count_reload(watcher, true);
    vec_each (policy, &watcher->set->policies)
        vec_add(&arena, &names, (*policy)->name);
    record_reload(watcher, arena_printf(&arena, "loaded %s", text_join(&arena, &names, ", ")));
    announce_about(reporter, watcher->config_map, NORMAL, "PolicyLoaded",
                   arena_printf(&arena, "The %s policies are now version %s: %s", watcher->role, watcher->set->version,
                                text_join(&arena, &names, ", ")));
}

void report_rejected(struct reporter *reporter, const struct policy_watcher *watcher, const char *why)
{
    SCOPED(arena) arena = {0};
    const char *outcome = arena_printf(&arena, "version %s stays in force", watcher->set->version);

    count_reload(watcher, false);
    if (watcher->on_defaults)
        outcome =
            text_equal(watcher->role, "active") ? "no node is added or removed until they load" : "nothing is compared";
    record_reload(watcher, arena_printf(&arena, "rejected an edit, so %s: %s", outcome, why));
    announce_about(reporter, watcher->config_map, WARNING, "PolicyRejected",
                   arena_printf(&arena, "The %s policies are rejected: %s; %s", watcher->role, why, outcome));
}

void reporter_close(struct reporter *reporter)
{
    repeats_free(&reporter->said);
}
