#include <math.h>

#include "core/cli/cost/ledger.h"

/* Rounded, so that the order of a sum does not show. NaN is null. */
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

cJSON *ledger_to_json(struct arena *arena, const struct ledger *ledger)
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
        json_put_text(arena, entry, "keptFor", plan_keeps(node->verdict) ? node->verdict->reason : NULL);
    }
    json_put(arena, root, "plan.removed", spend_to_json(arena, ledger->removed));
    json_put(arena, root, "plan.added", spend_to_json(arena, ledger->added));
    put_amount(arena, root, "plan.swapsSavePerHour", ledger->swaps_save);
    put_amount(arena, root, "plan.savesPerHour", ledger_net_saving(ledger));
    return root;
}
