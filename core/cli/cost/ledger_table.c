#include <math.h>
#include <stdio.h>

#include "core/base/text.h"
#include "core/cli/cost/ledger.h"
#include "core/cli/output.h"

enum { HOURS_A_MONTH = 730, MOST_ROWS = 15 };

static const char *word_spend(struct arena *arena, struct spend spend, int hours)
{
    if (spend_is_unknown(spend))
        return "unknown";
    return arena_printf(arena, "%.*f%s", hours == 1 ? 3 : 0, spend.per_hour * hours,
                        spend.unpriced ? " + unknown" : "");
}

static const char *word_share(struct arena *arena, double part, double whole)
{
    return whole > 0 ? arena_printf(arena, "%.0f%%", 100 * part / whole) : "-";
}

static const char *word_amount(struct arena *arena, enum billed resource, double amount)
{
    if (resource == BILLED_MEMORY)
        return quantity_format_bytes(arena, (int64_t)fmin(amount, 0x1p62));
    return arena_printf(arena, "%.10g", round(amount * 100) / 100);
}

/* "cpu 40%, memory 12%" of what is paid for. */
static const char *word_shares(struct arena *arena, const struct account *account, const struct load *load)
{
    string_list parts = {0};

    if (load == &account->used && account->pods && !account->measured_pods)
        return "unknown";
    for (enum billed resource = 0; resource < (load == &account->used ? BILLED_GPU : BILLED_COUNT); resource++)
        if (account->paid.of[resource] > 0)
            vec_add(arena, &parts,
                    arena_printf(arena, "%s %s", billed_names[resource],
                                 word_share(arena, load->of[resource], account->paid.of[resource])));
    return text_join(arena, &parts, ", ");
}

static void print_section(struct table *table, int left_out)
{
    putchar('\n');
    table_print(table, "");
    if (left_out > 0)
        print_line("and %d more; -o json lists them all", left_out);
}

static void print_machines(struct arena *arena, const char *heading, const account_list *accounts)
{
    struct table table = {.arena = arena};

    table_add(&table, heading, "NODES", "AN HOUR", "A MONTH", "REQUESTED", "USED");
    for (int i = 0; i < MIN_OF(accounts->count, MOST_ROWS); i++) {
        const struct account *account = accounts->items[i];
        table_add(&table, account->name, arena_printf(arena, "%d", account->nodes),
                  word_spend(arena, account->spend, 1), word_spend(arena, account->spend, HOURS_A_MONTH),
                  word_shares(arena, account, &account->requested), word_shares(arena, account, &account->used));
    }
    print_section(&table, accounts->count - MOST_ROWS);
}

static const char *word_load(struct arena *arena, const struct load *load)
{
    return arena_printf(arena, "cpu %s, memory %s", word_amount(arena, BILLED_CPU, load->of[BILLED_CPU]),
                        word_amount(arena, BILLED_MEMORY, load->of[BILLED_MEMORY]));
}

static void print_namespaces(struct arena *arena, const struct ledger *ledger)
{
    struct table table = {.arena = arena};

    table_add(&table, "NAMESPACE", "PODS", "AN HOUR", "A MONTH", "REQUESTED", "USED");
    for (int i = 0; i < MIN_OF(ledger->namespaces.count, MOST_ROWS); i++) {
        const struct account *account = ledger->namespaces.items[i];
        table_add(&table, account->name, arena_printf(arena, "%d", account->pods), word_spend(arena, account->spend, 1),
                  word_spend(arena, account->spend, HOURS_A_MONTH), word_load(arena, &account->requested),
                  account->measured_pods ? word_load(arena, &account->used) : "unknown");
    }
    table_add(&table, "(not requested)", "", word_spend(arena, ledger->unrequested, 1),
              word_spend(arena, ledger->unrequested, HOURS_A_MONTH));
    print_section(&table, ledger->namespaces.count - MOST_ROWS);
}

static void print_resources(struct arena *arena, const struct account *total)
{
    struct table table = {.arena = arena};

    table_add(&table, "RESOURCE", "PAID FOR", "REQUESTED", "", "USED");
    for (enum billed resource = 0; resource < BILLED_COUNT; resource++) {
        double paid = total->paid.of[resource], requested = total->requested.of[resource],
               used = total->used.of[resource];
        bool measured = resource != BILLED_GPU && total->measured_pods;

        if (paid > 0)
            table_add(&table, billed_names[resource], word_amount(arena, resource, paid),
                      word_amount(arena, resource, requested), word_share(arena, requested, paid),
                      measured ? word_amount(arena, resource, used) : "unknown",
                      measured ? word_share(arena, used, paid) : "");
    }
    print_section(&table, 0);
}

static void print_idle(struct arena *arena, const struct ledger *ledger)
{
    struct table table = {.arena = arena};

    table_add(&table, "IDLE NODE", "AN HOUR", "REQUESTED", "USED", "THE PLAN");
    for (int i = 0; i < MIN_OF(ledger->idle.count, MOST_ROWS); i++) {
        const struct account *node = &ledger->idle.items[i].account;
        const struct plan_node *verdict = ledger->idle.items[i].verdict;

        table_add(&table, node->name, word_spend(arena, node->spend, 1), word_shares(arena, node, &node->requested),
                  word_shares(arena, node, &node->used),
                  plan_keeps(verdict) ? arena_printf(arena, "keeps it: %s", verdict->reason)
                  : verdict->swap     ? "replaces it"
                                      : "removes it");
    }
    if (ledger->idle.count)
        print_section(&table, ledger->idle.count - MOST_ROWS);
}

static void print_outlook(struct arena *arena, const struct ledger *ledger)
{
    int removed = ledger->removed.priced + ledger->removed.unpriced,
        added = ledger->added.priced + ledger->added.unpriced;
    double saving = ledger_net_saving(ledger);

    putchar('\n');
    print_line("The present plan removes %d node%s (%s an hour) and adds %d (%s an hour).", removed,
               text_plural(removed), word_spend(arena, ledger->removed, 1), added, word_spend(arena, ledger->added, 1));
    if (ledger->swaps_save > 0)
        print_line("Its swaps for cheaper nodes save %.3f an hour.", ledger->swaps_save);
    if (isnan(saving))
        print_line("What it would save is unknown.");
    else if (saving != 0)
        print_line("It would %s %.3f an hour, %.0f a month.", saving > 0 ? "save" : "cost a further", fabs(saving),
                   fabs(saving) * HOURS_A_MONTH);
}

void ledger_print_table(struct arena *arena, const struct ledger *ledger, const struct readings *readings)
{
    const struct account *total = &ledger->total, *spot = &ledger->spot;

    print_line("Cost of %d node%s: %s an hour, %s a month.", total->nodes, text_plural(total->nodes),
               word_spend(arena, total->spend, 1), word_spend(arena, total->spend, HOURS_A_MONTH));
    if (!total->nodes)
        return;
    print_line("Spot: %d node%s, which is %s of the nodes and %s of the spend.", spot->nodes, text_plural(spot->nodes),
               word_share(arena, spot->nodes, total->nodes),
               total->spend.unpriced ? "an unknown part"
                                     : word_share(arena, spot->spend.per_hour, total->spend.per_hour));
    if (total->spend.unpriced)
        print_line("No price is known for %d node%s: give their groups one, or pass --price-table.",
                   total->spend.unpriced, text_plural(total->spend.unpriced));
    if (total->measured_pods < total->pods)
        print_line("Use is known for %d of %d pods: %s.", total->measured_pods, total->pods,
                   readings && readings->problem ? readings->problem : "the rest have no PodMetrics");
    print_machines(arena, "GROUP", &ledger->groups);
    print_machines(arena, "INSTANCE TYPE", &ledger->instance_types);
    print_namespaces(arena, ledger);
    print_resources(arena, total);
    print_idle(arena, ledger);
    print_outlook(arena, ledger);
}
