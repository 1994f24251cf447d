#include <math.h>
#include <stdio.h>

#include "core/base/text.h"
#include "core/cli/commands.h"
#include "core/cli/ledger.h"
#include "core/cli/source.h"
#include "core/cli/table.h"
#include "core/cluster/readings.h"

enum { HOURS_A_MONTH = 730, MOST_ROWS = 15 };

static const char *const billed_names[BILLED_COUNT] = {"cpu", "memory", "gpu"};

static bool is_unknown(struct spend spend)
{
    return spend.unpriced && !spend.priced;
}

static bool is_kept(const struct plan_node *node)
{
    return node->fate == FATE_KEEP && !node->swap;
}

static double net_saving(const struct ledger *ledger)
{
    if (ledger->removed.unpriced || ledger->added.unpriced)
        return NAN;
    return ledger->removed.per_hour + ledger->swaps_save - ledger->added.per_hour;
}

/* Rounded, so that the order of a sum does not show. NaN is null. */
static void put_amount(struct arena *arena, cJSON *json, const char *path, double amount)
{
    json_put(arena, json, path, isnan(amount) ? json_null(arena) : json_from_number(arena, round(amount * 1e6) / 1e6));
}

static cJSON *spend_to_json(struct arena *arena, struct spend spend)
{
    cJSON *json = json_object(arena);

    put_amount(arena, json, "perHour", is_unknown(spend) ? NAN : spend.per_hour);
    json_put_number(arena, json, "unpriced", spend.unpriced);
    return json;
}

static cJSON *account_to_json(struct arena *arena, const struct account *account)
{
    cJSON *json = spend_to_json(arena, account->spend);

    json_put_text(arena, json, "name", account->name);
    json_put_number(arena, json, "nodes", account->nodes);
    json_put_number(arena, json, "pods", account->pods);
    json_put_number(arena, json, "measuredPods", account->measured_pods);
    for (enum billed resource = 0; resource < BILLED_COUNT; resource++) {
        cJSON *loads = json_ensure_object(arena, json, billed_names[resource]);
        bool measured = resource != BILLED_GPU && (account->measured_pods || !account->pods);

        put_amount(arena, loads, "allocatable", account->paid.of[resource]);
        put_amount(arena, loads, "requested", account->requested.of[resource]);
        put_amount(arena, loads, "used", measured ? account->used.of[resource] : NAN);
    }
    return json;
}

static void put_accounts(struct arena *arena, cJSON *root, const char *key, const account_list *accounts)
{
    cJSON *list = json_ensure_array(arena, root, key);

    vec_each (account, accounts)
        json_append(list, account_to_json(arena, *account));
}

static cJSON *ledger_to_json(struct arena *arena, const struct ledger *ledger)
{
    cJSON *root = json_object(arena);

    json_put(arena, root, "total", account_to_json(arena, &ledger->total));
    json_put(arena, root, "spot", account_to_json(arena, &ledger->spot));
    put_accounts(arena, root, "nodeGroups", &ledger->groups);
    put_accounts(arena, root, "instanceTypes", &ledger->instance_types);
    put_accounts(arena, root, "namespaces", &ledger->namespaces);
    json_put(arena, root, "unrequested", spend_to_json(arena, ledger->unrequested));
    cJSON *idle = json_ensure_array(arena, root, "idleNodes");
    vec_each (node, &ledger->idle) {
        cJSON *entry = json_append(idle, account_to_json(arena, &node->account));
        json_put_text(arena, entry, "nodeGroup", node->verdict->group);
        json_put_text(arena, entry, "keptFor", is_kept(node->verdict) ? node->verdict->reason : NULL);
    }
    json_put(arena, root, "plan.removed", spend_to_json(arena, ledger->removed));
    json_put(arena, root, "plan.added", spend_to_json(arena, ledger->added));
    put_amount(arena, root, "plan.swapsSavePerHour", ledger->swaps_save);
    put_amount(arena, root, "plan.savesPerHour", net_saving(ledger));
    return root;
}

static const char *word_spend(struct arena *arena, struct spend spend, int hours)
{
    if (is_unknown(spend))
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
                  is_kept(verdict) ? arena_printf(arena, "keeps it: %s", verdict->reason)
                  : verdict->swap  ? "replaces it"
                                   : "removes it");
    }
    if (ledger->idle.count)
        print_section(&table, ledger->idle.count - MOST_ROWS);
}

static void print_outlook(struct arena *arena, const struct ledger *ledger)
{
    int removed = ledger->removed.priced + ledger->removed.unpriced,
        added = ledger->added.priced + ledger->added.unpriced;
    double saving = net_saving(ledger);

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

static void print_ledger(struct arena *arena, const struct ledger *ledger, const struct readings *readings)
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

enum exit_status command_cost(struct options *options)
{
    struct source source = {.wants_usage = true};
    struct verdict verdict = {0};
    enum exit_status status = source_open(&source, options);

    if (status == EXIT_DONE)
        status = source_decide(&source, options, options->settings.policies, &verdict);
    if (status == EXIT_DONE) {
        struct ledger ledger = ledger_draw_up(&options->arena, &source.cluster, verdict.plan);

        if (options_want_json(options))
            print_json(ledger_to_json(&options->arena, &ledger));
        else
            print_ledger(&options->arena, &ledger, source.cluster.readings);
    }
    verdict_free(&verdict);
    source_close(&source);
    return status;
}
