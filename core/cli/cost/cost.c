#include "core/cli/cost/cost.h"

#include <math.h>
#include <stdio.h>

#include "core/base/output.h"
#include "core/base/text.h"
#include "core/cli/cost/cost_report.h"
#include "core/cli/cost/price_origin.h"
#include "core/cluster/config_map.h"
#include "core/source/single_decision.h"

enum { HOURS_A_MONTH = 730, MOST_ROWS = 15 };

static const char *format_spend(struct arena *arena, struct spend spend, int hours)
{
    if (spend_is_unknown(spend))
        return "unknown";
    return arena_printf(arena, "%.*f%s", hours == 1 ? 3 : 0, spend.per_hour * hours,
                        spend.unpriced ? " + unknown" : "");
}

static const char *format_share(struct arena *arena, double part, double whole)
{
    return whole > 0 ? arena_printf(arena, "%.0f%%", 100 * part / whole) : "-";
}

static const char *format_amount(struct arena *arena, enum billed resource, double amount)
{
    if (resource == BILLED_MEMORY)
        return quantity_format_bytes(arena, (int64_t)fmin(amount, 0x1p62));
    return arena_printf(arena, "%.10g", round(amount * 100) / 100);
}

/* Formats `load` as shares of what is paid for: "cpu 40%, memory 12%". */
static const char *format_shares(struct arena *arena, const struct cost_totals *totals,
                                 const struct billed_amounts *load)
{
    string_list parts = {0};

    if (load == &totals->used && totals->pods && !totals->measured_pods)
        return "unknown";
    for (enum billed resource = 0; resource < (load == &totals->used ? BILLED_GPU : BILLED_COUNT); resource++)
        if (totals->paid.of[resource] > 0)
            vec_add(arena, &parts,
                    arena_printf(arena, "%s %s", billed_names[resource],
                                 format_share(arena, load->of[resource], totals->paid.of[resource])));
    return text_join(arena, &parts, ", ");
}

static void print_section(struct table *table, int left_out)
{
    putchar('\n');
    table_print(table, "");
    if (left_out > 0)
        print_line("and %d more; -o json lists them all", left_out);
}

static void print_node_rows(struct arena *arena, const char *heading, const cost_totals_list *rows)
{
    struct table table = table_new(arena, heading, "NODES", "AN HOUR", "A MONTH", "REQUESTED", "USED");

    for (int i = 0; i < MIN_OF(rows->count, MOST_ROWS); i++) {
        const struct cost_totals *totals = rows->items[i];
        table_add(&table, totals->name, arena_printf(arena, "%d", totals->nodes), format_spend(arena, totals->spend, 1),
                  format_spend(arena, totals->spend, HOURS_A_MONTH), format_shares(arena, totals, &totals->requested),
                  format_shares(arena, totals, &totals->used));
    }
    print_section(&table, rows->count - MOST_ROWS);
}

static const char *format_load(struct arena *arena, const struct billed_amounts *load)
{
    return arena_printf(arena, "cpu %s, memory %s", format_amount(arena, BILLED_CPU, load->of[BILLED_CPU]),
                        format_amount(arena, BILLED_MEMORY, load->of[BILLED_MEMORY]));
}

static void print_namespaces(struct arena *arena, const struct cost_report *report)
{
    struct table table = table_new(arena, "NAMESPACE", "PODS", "AN HOUR", "A MONTH", "REQUESTED", "USED");

    for (int i = 0; i < MIN_OF(report->namespaces.count, MOST_ROWS); i++) {
        const struct cost_totals *totals = report->namespaces.items[i];
        table_add(&table, totals->name, arena_printf(arena, "%d", totals->pods), format_spend(arena, totals->spend, 1),
                  format_spend(arena, totals->spend, HOURS_A_MONTH), format_load(arena, &totals->requested),
                  totals->measured_pods ? format_load(arena, &totals->used) : "unknown");
    }
    table_add(&table, "(not requested)", "", format_spend(arena, report->unrequested, 1),
              format_spend(arena, report->unrequested, HOURS_A_MONTH));
    print_section(&table, report->namespaces.count - MOST_ROWS);
}

static void print_resources(struct arena *arena, const struct cost_totals *total)
{
    struct table table = table_new(arena, "RESOURCE", "PAID FOR", "REQUESTED", "", "USED");

    for (enum billed resource = 0; resource < BILLED_COUNT; resource++) {
        double paid = total->paid.of[resource], requested = total->requested.of[resource],
               used = total->used.of[resource];
        bool measured = resource != BILLED_GPU && total->measured_pods;

        if (paid > 0)
            table_add(&table, billed_names[resource], format_amount(arena, resource, paid),
                      format_amount(arena, resource, requested), format_share(arena, requested, paid),
                      measured ? format_amount(arena, resource, used) : "unknown",
                      measured ? format_share(arena, used, paid) : "");
    }
    print_section(&table, 0);
}

static void print_idle(struct arena *arena, const struct cost_report *report)
{
    struct table table = table_new(arena, "IDLE NODE", "AN HOUR", "REQUESTED", "USED", "THE PLAN");

    for (int i = 0; i < MIN_OF(report->idle.count, MOST_ROWS); i++) {
        const struct cost_totals *node = &report->idle.items[i].totals;
        const struct plan_node *planned = report->idle.items[i].planned;

        table_add(&table, node->name, format_spend(arena, node->spend, 1), format_shares(arena, node, &node->requested),
                  format_shares(arena, node, &node->used),
                  plan_keeps(planned) ? arena_printf(arena, "keeps it: %s", planned->reason)
                  : planned->swap     ? "replaces it"
                                      : "removes it");
    }
    if (report->idle.count)
        print_section(&table, report->idle.count - MOST_ROWS);
}

static void print_plan_savings(struct arena *arena, const struct cost_report *report)
{
    int removed = report->removed.priced + report->removed.unpriced,
        added = report->added.priced + report->added.unpriced;
    double saving = cost_report_net_saving(report);

    putchar('\n');
    print_line("The present plan removes %d node%s (%s an hour) and adds %d (%s an hour).", removed,
               text_plural(removed), format_spend(arena, report->removed, 1), added,
               format_spend(arena, report->added, 1));
    if (report->swaps_save > 0)
        print_line("Its swaps for cheaper nodes save %.3f an hour.", report->swaps_save);
    if (isnan(saving))
        print_line("What it would save is unknown.");
    else if (saving != 0)
        print_line("It would %s %.3f an hour, %.0f a month.", saving > 0 ? "save" : "cost a further", fabs(saving),
                   fabs(saving) * HOURS_A_MONTH);
    if (report->replacing.saves > 0)
        print_line("With --replace-nodes, it would begin by replacing %d node%s, to save %.3f an hour, %.0f a month.",
                   report->replacing.nodes, text_plural(report->replacing.nodes), report->replacing.saves,
                   report->replacing.saves * HOURS_A_MONTH);
    else if (report->replacing.known)
        print_line("With --replace-nodes, it would find no cheaper nodes now.");
}

/* `readings` may be NULL. */
static void cost_report_print_table(struct arena *arena, const struct cost_report *report,
                                    const struct readings *readings)
{
    const struct cost_totals *total = &report->total, *spot = &report->spot;

    print_line("Cost of %d node%s: %s an hour, %s a month.", total->nodes, text_plural(total->nodes),
               format_spend(arena, total->spend, 1), format_spend(arena, total->spend, HOURS_A_MONTH));
    if (!total->nodes)
        return;
    print_line("Spot: %d node%s, which is %s of the nodes and %s of the spend.", spot->nodes, text_plural(spot->nodes),
               format_share(arena, spot->nodes, total->nodes),
               total->spend.unpriced ? "an unknown part"
                                     : format_share(arena, spot->spend.per_hour, total->spend.per_hour));
    if (total->spend.unpriced)
        print_line("No price is known for %d node%s: give their groups one, or pass --price-table.",
                   total->spend.unpriced, text_plural(total->spend.unpriced));
    if (total->measured_pods < total->pods)
        print_line("Use is known for %d of %d pods: %s.", total->measured_pods, total->pods,
                   readings && readings->problem ? readings->problem : "the rest have no PodMetrics");
    print_node_rows(arena, "GROUP", &report->groups);
    print_node_rows(arena, "INSTANCE TYPE", &report->instance_types);
    print_namespaces(arena, report);
    print_resources(arena, total);
    print_idle(arena, report);
    print_plan_savings(arena, report);
}

/* Rounds, so that the output does not depend on the order of additions. NaN becomes null. */
static void put_amount(struct arena *arena, cJSON *json, const char *path, double amount)
{
    json_put(arena, json, path, isnan(amount) ? json_null(arena) : json_from_number(arena, round(amount * 1e6) / 1e6));
}

static cJSON *spend_to_json(struct arena *arena, struct spend spend)
{
    cJSON *json = json_object(arena);

    put_amount(arena, json, "perHour", spend_is_unknown(spend) ? NAN : spend.per_hour);
    json_put_number(arena, json, "unpriced", spend.unpriced);
    return json;
}

static cJSON *totals_to_json(struct arena *arena, const struct cost_totals *totals)
{
    cJSON *json = spend_to_json(arena, totals->spend);

    json_put_text(arena, json, "name", totals->name);
    json_put_number(arena, json, "nodes", totals->nodes);
    json_put_number(arena, json, "pods", totals->pods);
    json_put_number(arena, json, "measuredPods", totals->measured_pods);
    for (enum billed resource = 0; resource < BILLED_COUNT; resource++) {
        cJSON *loads = json_ensure_object(arena, json, billed_names[resource]);
        bool measured = resource != BILLED_GPU && (totals->measured_pods || !totals->pods);

        put_amount(arena, loads, "allocatable", totals->paid.of[resource]);
        put_amount(arena, loads, "requested", totals->requested.of[resource]);
        put_amount(arena, loads, "used", measured ? totals->used.of[resource] : NAN);
    }
    return json;
}

static void put_totals(struct arena *arena, cJSON *root, const char *key, const cost_totals_list *rows)
{
    cJSON *list = json_ensure_array(arena, root, key);

    vec_each (totals, rows)
        json_append(list, totals_to_json(arena, *totals));
}

/* The form that docs/diagnosis.md describes. */
static cJSON *cost_report_to_json(struct arena *arena, const struct cost_report *report)
{
    cJSON *root = json_object(arena);

    json_put(arena, root, "total", totals_to_json(arena, &report->total));
    json_put(arena, root, "spot", totals_to_json(arena, &report->spot));
    put_totals(arena, root, "nodeGroups", &report->groups);
    put_totals(arena, root, "instanceTypes", &report->instance_types);
    put_totals(arena, root, "namespaces", &report->namespaces);
    json_put(arena, root, "unrequested", spend_to_json(arena, report->unrequested));
    cJSON *idle = json_ensure_array(arena, root, "idleNodes");
    vec_each (node, &report->idle) {
        cJSON *entry = json_append(idle, totals_to_json(arena, &node->totals));
        json_put_text(arena, entry, "nodeGroup", node->planned->group);
        json_put_text(arena, entry, "keptFor", plan_keeps(node->planned) ? node->planned->reason : NULL);
    }
    json_put(arena, root, "plan.removed", spend_to_json(arena, report->removed));
    json_put(arena, root, "plan.added", spend_to_json(arena, report->added));
    put_amount(arena, root, "plan.swapsSavePerHour", report->swaps_save);
    put_amount(arena, root, "plan.savesPerHour", cost_report_net_saving(report));
    if (report->replacing.known) {
        json_put_number(arena, root, "replacing.nodes", report->replacing.nodes);
        put_amount(arena, root, "replacing.savesPerHour", report->replacing.saves);
    }
    return root;
}

/* The daemon's policies, with replace.lua as --replace-nodes would add it. The daemon's files cannot be read again,
 * since its child is confined. The result lives in `arena`, and borrows from `added`, which the caller frees. */
static const struct policy_set *with_replace_policy(struct arena *arena, const struct source *source,
                                                    struct policy_set **added)
{
    const struct settings *settings = source->daemon->settings;
    const struct policy_set *own = source->daemon->policies.set;
    const struct config_map *config_map =
        cluster_find(&source->cluster, KIND_CONFIG_MAP, settings->namespace, settings->policy_configmap);
    struct policy_sources sources = {
        .config_map = config_map ? config_map->data : NULL, .replacing = true, .without_disk = true};

    if (policy_set_asks(own, "replace.lua"))
        return own;
    if (!(*added = policy_set_gather(&sources, NULL, IGNORE_ERROR)))
        return NULL;
    struct policy_set *both = arena_copy(arena, own, sizeof *own);
    both->policies.capacity = both->policies.count; /* so that adding one copies the rest */
    vec_add(arena, &both->policies, policy_set_find(*added, "replace.lua"));
    return both;
}

/* Decides once more, as with --replace-nodes and with every wait over. */
static void estimate_replacing(struct options *options, const struct source *source, struct cost_report *report)
{
    struct settings settings = options->settings;
    struct source replacing = *source;
    SCOPED(single_decision) decision = {0};
    struct policy_set *added = NULL;
    struct decision_input input;

    settings.replace_nodes = true;
    if (source->daemon) {
        input = *source->daemon;
        input.settings = &settings;
        input.nodes.history = NULL;
        input.policies.set = with_replace_policy(&options->arena, source, &added);
        replacing.daemon = &input;
    }
    if ((!source->daemon || input.policies.set) &&
        single_decision_make(&replacing, &settings, settings.policies, &decision, IGNORE_ERROR) == EXIT_DONE) {
        report->replacing.known = true;
        vec_each (swap, &decision.plan->savings.swaps) {
            report->replacing.nodes += (*swap)->reason ? 0 : (*swap)->remove.count;
            report->replacing.saves += (*swap)->saving;
        }
    }
    policy_set_free(added);
}

enum exit_status cost_print(struct options *options, const struct source *source, const char *)
{
    SCOPED(single_decision) decision = {0};
    enum exit_status status = source_decide(source, options, options->settings.policies, &decision);

    if (status != EXIT_DONE)
        return status;
    struct cost_report report = cost_report_build(&options->arena, &source->cluster, decision.plan);
    if (!options->settings.replace_nodes && report.total.spend.priced)
        estimate_replacing(options, source, &report);
    if (options_want_json(options)) {
        cJSON *json = cost_report_to_json(&options->arena, &report);

        json_put(&options->arena, json, "fetchedPrices", price_origin_to_json(&options->arena, source));
        print_json(json);
    } else {
        cost_report_print_table(&options->arena, &report, source->cluster.readings);
        price_origin_print(&options->arena, source);
    }
    return EXIT_DONE;
}
