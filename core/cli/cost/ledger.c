#include "core/cli/cost/ledger.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/cluster/node_group.h"
#include "core/cluster/pricing.h"

/* A node is idle below this share of each of its resources. */
static const double IDLE_SHARE = 0.3;

struct clerk {
    struct arena *arena;
    const struct cluster *cluster;
    const struct plan *plan;
    object_list price_tables;
    struct map groups, instance_types, namespaces; /* accounts by name */
    struct ledger ledger;
};

const char *const billed_names[BILLED_COUNT] = {"cpu", "memory", "gpu"};

bool spend_is_unknown(struct spend spend)
{
    return spend.unpriced && !spend.priced;
}

bool plan_keeps(const struct plan_node *node)
{
    return node->fate == FATE_KEEP && !node->swap;
}

double ledger_net_saving(const struct ledger *ledger)
{
    if (ledger->removed.unpriced || ledger->added.unpriced)
        return NAN;
    return ledger->removed.per_hour + ledger->swaps_save - ledger->added.per_hour;
}

static void add_spend(struct spend *spend, double price, int count)
{
    if (isnan(price)) {
        spend->unpriced += count;
    } else {
        spend->priced += count;
        spend->per_hour += price * count;
    }
}

static void add_account(struct account *sum, const struct account *more)
{
    sum->spend.per_hour += more->spend.per_hour;
    sum->spend.priced += more->spend.priced;
    sum->spend.unpriced += more->spend.unpriced;
    sum->nodes += more->nodes;
    sum->pods += more->pods;
    sum->measured_pods += more->measured_pods;
    for (enum billed resource = 0; resource < BILLED_COUNT; resource++) {
        sum->paid.of[resource] += more->paid.of[resource];
        sum->requested.of[resource] += more->requested.of[resource];
        sum->used.of[resource] += more->used.of[resource];
    }
}

static void post(struct clerk *clerk, struct map *by_name, account_list *list, const char *name,
                 const struct account *entry)
{
    struct account *account = map_get(by_name, name);

    if (!account) {
        account = arena_new(clerk->arena, struct account);
        account->name = name;
        map_put(by_name, name, account);
        vec_add(clerk->arena, list, account);
    }
    add_account(account, entry);
}

static struct load load_of(const struct resources *resources)
{
    const char *gpu = resources_gpu_name(resources);
    return (struct load){
        {(double)resources->cpu / 1000, (double)resources->memory, gpu ? (double)resources_get(resources, gpu) : 0}};
}

static struct account account_of_pod(const struct readings *readings, const struct pod *pod)
{
    const struct pod_usage *usage = readings ? map_get(&readings->pods, pod->object.key) : NULL;
    struct account account = {.pods = 1, .requested = load_of(&pod->shape->requests)};

    if (!usage || usage->problem)
        return account;
    account.measured_pods = 1;
    vec_each (container, &usage->containers)
        vec_each (amount, &container->usage)
            if (text_is_any(amount->name, "cpu", "memory"))
                account.used.of[text_equal(amount->name, "cpu") ? BILLED_CPU : BILLED_MEMORY] +=
                    (double)amount->value / 1000;
    return account;
}

/* The mean, over the resources that the node has, of the part that is requested. `whole` is at least what all of its
 * pods request, so that their shares never add up to more than 1. */
static double mean_share(const struct load *requested, const struct load *whole)
{
    double sum = 0;
    int count = 0;

    for (enum billed resource = 0; resource < BILLED_COUNT; resource++)
        if (whole->of[resource] > 0) {
            sum += requested->of[resource] / whole->of[resource];
            count++;
        }
    return count ? sum / count : 0;
}

static void charge_pods(struct clerk *clerk, const struct node *node, double price, struct account *account)
{
    const struct pod *first = cluster_pods_on(clerk->cluster, node->object.name);
    struct load whole;

    for (const struct pod *pod = first; pod; pod = pod->next)
        if (!pod_finished(pod)) {
            struct account own = account_of_pod(clerk->cluster->readings, pod);
            add_account(account, &own);
        }
    for (enum billed resource = 0; resource < BILLED_COUNT; resource++)
        whole.of[resource] = fmax(account->paid.of[resource], account->requested.of[resource]);
    for (const struct pod *pod = first; pod; pod = pod->next)
        if (!pod_finished(pod)) {
            struct account own = account_of_pod(clerk->cluster->readings, pod);
            add_spend(&own.spend, price * mean_share(&own.requested, &whole), 1);
            post(clerk, &clerk->namespaces, &clerk->ledger.namespaces, pod->object.namespace, &own);
        }
    add_spend(&clerk->ledger.unrequested, price * (1 - mean_share(&account->requested, &whole)), 1);
}

/* By use where all of it is known, and else by requests. Nothing measures a GPU. */
static bool is_idle(const struct account *node)
{
    for (enum billed resource = 0; resource < BILLED_COUNT; resource++) {
        bool measured = resource != BILLED_GPU && node->measured_pods == node->pods;
        double load = measured ? node->used.of[resource] : node->requested.of[resource];

        if (load > 0 && load >= IDLE_SHARE * node->paid.of[resource])
            return false;
    }
    return true;
}

static double price_of_group(const struct plan *plan, const char *name)
{
    const struct plan_group *group = name ? vec_find_named(&plan->groups, name) : NULL;
    return group ? group->price : NAN;
}

static void enter_node(struct clerk *clerk, const struct plan_node *verdict)
{
    struct ledger *ledger = &clerk->ledger;
    const struct node *node = cluster_get(clerk->cluster, KIND_NODE, verdict->name);
    const struct node_group *group =
        verdict->group ? cluster_get(clerk->cluster, KIND_NODE_GROUP, verdict->group) : NULL;
    const char *type = node_instance_type(node);
    bool spot = node_labelled_spot(node) || (group && group->spot);
    /* A group may mix instance types, and spot with on-demand, so a table is asked about the node itself. */
    double price = group && !isnan(group->price) ? group->price
                   : type                        ? price_look_up(&clerk->price_tables, type, spot)
                                                 : price_of_group(clerk->plan, verdict->group);
    struct account account = {.name = verdict->name, .nodes = 1, .paid = load_of(&node->allocatable)};

    add_spend(&account.spend, price, 1);
    charge_pods(clerk, node, price, &account);
    add_account(&ledger->total, &account);
    if (spot)
        add_account(&ledger->spot, &account);
    post(clerk, &clerk->groups, &ledger->groups, verdict->group ? verdict->group : "(none)", &account);
    post(clerk, &clerk->instance_types, &ledger->instance_types, type ? type : "(unknown)", &account);
    if (is_idle(&account))
        vec_add(clerk->arena, &ledger->idle, (struct idle_node){account, verdict});
    if (verdict->fate == FATE_REMOVE && !verdict->swap)
        add_spend(&ledger->removed, price, 1);
}

static int compare_accounts(const struct account *left, const struct account *right)
{
    int order = COMPARE(right->spend.per_hour, left->spend.per_hour);
    return order ? order : strcmp(left->name, right->name);
}

static int compare_listed(const void *left, const void *right)
{
    return compare_accounts(*(struct account *const *)left, *(struct account *const *)right);
}

static int compare_idle(const void *left, const void *right)
{
    return compare_accounts(&((const struct idle_node *)left)->account, &((const struct idle_node *)right)->account);
}

struct ledger ledger_draw_up(struct arena *arena, const struct cluster *cluster, const struct plan *plan)
{
    struct clerk clerk = {arena, cluster, plan, .price_tables = cluster_list(arena, cluster, KIND_PRICE_TABLE)};
    struct ledger *ledger = &clerk.ledger;

    vec_each (order, &plan->scale_ups)
        add_spend(&ledger->added, price_of_group(plan, order->group), order->to - order->from);
    vec_each (swap, &plan->savings.swaps)
        ledger->swaps_save += (*swap)->saving;
    vec_each (verdict, &plan->nodes)
        enter_node(&clerk, verdict);
    vec_sort(&ledger->groups, compare_listed);
    vec_sort(&ledger->instance_types, compare_listed);
    vec_sort(&ledger->namespaces, compare_listed);
    vec_sort(&ledger->idle, compare_idle);
    map_free(&clerk.groups);
    map_free(&clerk.instance_types);
    map_free(&clerk.namespaces);
    return clerk.ledger;
}
