#include <stdio.h>
#include <sys/resource.h>

#include "core/base/log.h"
#include "core/base/output.h"
#include "core/base/text.h"
#include "core/cli/commands.h"
#include "core/cli/plan_table.h"
#include "core/plan/difference.h"
#include "core/plan/plan_json.h"
#include "core/source/single_decision.h"

static void add_differences(struct arena *arena, cJSON *root, const struct plan *plan, const struct plan *other)
{
    difference_list differences = plans_compare(arena, plan, other);
    cJSON *list = json_ensure_array(arena, root, "differences");

    vec_each (difference, &differences) {
        cJSON *entry = json_append(list, json_object(arena));
        json_put_text(arena, entry, "kind", difference->kind);
        json_put_text(arena, entry, "name", difference->subject);
        json_put_text(arena, entry, "plan", difference->base);
        json_put_text(arena, entry, "against", difference->other);
    }
    json_put(arena, root, "against", plan_to_json(arena, other));
}

static void print_differences(struct arena *arena, const struct plan *plan, const struct plan *other, const char *rival)
{
    difference_list differences = plans_compare(arena, plan, other);
    struct table table = table_new(arena, "GROUP OR NODE", "THIS PLAN", "AGAINST");

    putchar('\n');
    print_line("Against %s (version %s)%s", rival, other->policies.version,
               differences.count ? "" : ": no difference.");
    vec_each (difference, &differences)
        table_add(&table, difference->subject, difference->base, difference->other);
    if (differences.count)
        table_print(&table, "  ");
}

static const char *describe_rival(struct options *options)
{
    struct arena *arena = &options->arena;

    return arena_printf(arena, "%s%s%s", text_join(arena, &options->against, ", "),
                        options->against.count && options->against_flags.count ? " with " : "",
                        text_join(arena, &options->against_flags, " "));
}

/* Decides with all of --against in the place of --policy, and all of --against-flags added. */
static enum exit_status decide_rival(struct options *options, const struct source *source,
                                     struct single_decision *rival)
{
    struct arena *arena = &options->arena;
    struct error err;
    struct options *other = options_extend(arena, options, text_join(arena, &options->against_flags, " "), &err);

    if (!other)
        return fail_with(EXIT_USAGE, &err);
    if (!text_equal(other->settings.cloud_provider, options->settings.cloud_provider) ||
        other->settings.nodes.count != options->settings.nodes.count ||
        other->settings.node_group_auto_discovery.count != options->settings.node_group_auto_discovery.count)
        return fail_saying(EXIT_USAGE, "--against-flags: both plans are made for the same node groups");
    other->settings.gpu_labels = options->settings.gpu_labels;
    enum exit_status status = require_policy_config_map(&source->cluster, other, options->files.count > 0);
    if (status != EXIT_DONE)
        return status;
    return source_decide(source, other, options->against.count ? options->against : other->settings.policies, rival);
}

static void add_trace(struct arena *arena, cJSON *root, const struct policy_report *report)
{
    cJSON *list = json_ensure_array(arena, root, "trace");

    vec_each (call, &report->trace) {
        cJSON *entry = json_append(list, json_object(arena));

        json_put_text(arena, entry, "policy", call->policy);
        json_put_text(arena, entry, "hook", hook_names[call->hook]);
        json_put_text(arena, entry, "subject", call->subject);
        json_put_text(arena, entry, "answer", call->answer);
        json_put_text(arena, entry, "error", call->failure);
        json_put_number(arena, entry, "seconds", call->seconds);
    }
    if (report->untraced_calls)
        json_put_number(arena, root, "untracedCalls", report->untraced_calls);
}

static void print_trace(struct arena *arena, const struct policy_report *report)
{
    struct table table = table_new(arena, "POLICY", "HOOK", "ABOUT", "TIME", "ANSWER");

    vec_each (call, &report->trace)
        table_add(&table, call->policy, hook_names[call->hook], call->subject ? call->subject : "the cluster",
                  arena_printf(arena, "%.3f ms", call->seconds * 1000),
                  call->failure ? arena_printf(arena, "failed: %s", call->failure) : call->answer);
    table_print_section(&table, "Hook calls");
    if (report->untraced_calls)
        print_line("  ... and %d more", report->untraced_calls);
}

/* `other` is NULL without --against or --against-flags. */
static enum exit_status print_plan(struct options *options, const struct plan *plan, const struct plan *other)
{
    struct arena *arena = &options->arena;
    const struct plan *faulty = other && !plan->policies.errors.count ? other : plan;

    if (options_want_json(options)) {
        cJSON *root = plan_to_json(arena, plan);
        if (other)
            add_differences(arena, root, plan, other);
        if (options->settings.trace)
            add_trace(arena, root, &plan->policies);
        print_json(root);
    } else {
        plan_print_table(arena, plan);
        print_trace(arena, &plan->policies);
        if (other)
            print_differences(arena, plan, other, describe_rival(options));
    }
    if (!options->strict || !faulty->policies.errors.count)
        return EXIT_DONE;
    return fail_saying(EXIT_FAILED, "%s", faulty->policies.errors.items[0].message);
}

static double cpu_seconds(const struct rusage *usage)
{
    return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
           (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e6;
}

static void log_cost(const struct rusage *after_reading)
{
    struct rusage own, decisions;

    getrusage(RUSAGE_SELF, &own);
    getrusage(RUSAGE_CHILDREN, &decisions);
    log_detail(4, "took %.3fs of CPU to read and %.3fs to decide, in %.1f MiB", cpu_seconds(after_reading),
               cpu_seconds(&decisions), (double)MAX_OF(own.ru_maxrss, decisions.ru_maxrss) / 1024);
}

enum exit_status command_plan(struct options *options)
{
    SCOPED(source) source = {0};
    SCOPED(single_decision) decision = {0}, rival = {0};
    enum exit_status status = source_open(&source, options);
    struct rusage after_reading;

    getrusage(RUSAGE_SELF, &after_reading);
    if (status == EXIT_DONE)
        status = source_decide(&source, options, options->settings.policies, &decision);
    if (status == EXIT_DONE && (options->against.count || options->against_flags.count))
        status = decide_rival(options, &source, &rival);
    if (status == EXIT_DONE)
        status = print_plan(options, decision.plan, rival.plan);
    if (status == EXIT_DONE)
        log_cost(&after_reading);
    return status;
}
