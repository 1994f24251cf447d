#include <math.h>
#include <stdio.h>

#include "core/base/output.h"
#include "core/base/text.h"
#include "core/cli/cost/cost_report.h"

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

void cost_report_print_table(struct arena *arena, const struct cost_report *report, const struct readings *readings)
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
