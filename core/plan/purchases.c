#include "core/plan/purchases.h"

#include <string.h>

#include "core/base/text.h"

/* The plan that finds a miss has already ordered again, so one node more than this is bought. */
enum { MOST_MISSES = 2 };
/* With the longest names, that many pods take about 200 KiB. */
enum { STORED_VERSION = 1, MOST_PODS_STORED = 200 };

/* A group that has grown for a pod that is still pending. */
struct supplier {
    char *last_node; /* its newest ready node, as last judged; NULL if it has had none */
    double last_created;
    int pods;

    /* Valid only during purchases_absorb: */
    const struct node *arrival;
    bool arrival_serves;
    char name[];
};

/* A pending pod for which a node has been ordered. */
struct buyer {
    struct supplier *supplier; /* of its last order */
    int misses;                /* in a row */
    double missed_at;
    char key[];
};

static void note_orders(struct purchases *purchases, const struct plan *plan)
{
    vec_each (order, &plan->scale_ups)
        vec_each (pod, &order->pods)
            map_ensure_keyed(&purchases->by_pod, struct buyer, key, pod->key)->supplier =
                map_get(&purchases->by_group, order->group);
}

/* A pod that is older than its node had been waiting for one. */
static bool runs_a_pod_that_waited(const struct cluster *cluster, const struct node *node)
{
    for (const struct pod *pod = cluster_pods_on(cluster, node->object.name); pod; pod = pod->next)
        if (!pod_belongs_to_node(pod) && pod->created < node->created)
            return true;
    return false;
}

static bool runs_same_shape(const struct cluster *cluster, const struct node *node, const struct pod *pod)
{
    for (const struct pod *other = cluster_pods_on(cluster, node->object.name); other; other = other->next)
        if (other->shape == pod->shape)
            return true;
    return false;
}

static void find_arrivals(struct purchases *purchases, const struct plan *plan, const struct cluster *cluster)
{
    vec_each (plan_node, &plan->nodes) {
        struct supplier *supplier = plan_node->ready ? map_get(&purchases->by_group, plan_node->group) : NULL;
        const struct node *node = supplier ? cluster_get(cluster, KIND_NODE, plan_node->name) : NULL;

        if (node && node->created >= (supplier->arrival ? supplier->arrival->created : supplier->last_created))
            supplier->arrival = node;
    }
    map_each_value (struct supplier, supplier, &purchases->by_group) {
        if (supplier->arrival && text_equal(supplier->arrival->object.name, supplier->last_node))
            supplier->arrival = NULL;
        supplier->arrival_serves = supplier->arrival && runs_a_pod_that_waited(cluster, supplier->arrival);
        /* The scheduler may not have filled the node yet, so a pod that the plan expects there counts too. */
        for (int i = 0; supplier->arrival && !supplier->arrival_serves && i < plan->waiting.count; i++)
            supplier->arrival_serves = text_equal(plan->waiting.items[i].detail, supplier->arrival->object.name);
    }
}

static void judge_arrivals(struct purchases *purchases, const struct cluster *cluster, double now)
{
    map_each_backwards (entry, &purchases->by_pod) {
        struct buyer *buyer = entry->value;
        const struct supplier *supplier = buyer->supplier;
        const struct pod *pod = cluster_get(cluster, KIND_POD, buyer->key);

        if (!pod || *pod->node) {
            free(map_remove(&purchases->by_pod, buyer->key));
        } else if (supplier->arrival) {
            bool helped = supplier->arrival_serves || runs_same_shape(cluster, supplier->arrival, pod);
            buyer->misses = helped ? 0 : buyer->misses + 1;
            buyer->missed_at = now;
        }
    }
}

static void free_supplier(struct supplier *supplier)
{
    free(supplier->last_node);
    free(supplier);
}

static void settle_suppliers(struct purchases *purchases)
{
    map_each_value (struct buyer, buyer, &purchases->by_pod)
        buyer->supplier->pods++;
    map_each_backwards (entry, &purchases->by_group) {
        struct supplier *supplier = entry->value;

        if (!supplier->pods) {
            free_supplier(map_remove(&purchases->by_group, supplier->name));
            continue;
        }
        if (supplier->arrival) {
            mem_replace_text(&supplier->last_node, supplier->arrival->object.name);
            supplier->last_created = supplier->arrival->created;
        }
        supplier->arrival = NULL;
        supplier->pods = 0;
    }
}

void purchases_absorb(struct purchases *purchases, const struct plan *plan, const struct cluster *cluster)
{
    vec_each (order, &plan->scale_ups)
        (void)map_ensure_keyed(&purchases->by_group, struct supplier, name, order->group);
    if (!purchases->by_group.count)
        return;
    find_arrivals(purchases, plan, cluster);
    judge_arrivals(purchases, cluster, plan->now);
    note_orders(purchases, plan);
    settle_suppliers(purchases);
    /* Frees the table, which a burst of pods may have made large. */
    if (!purchases->by_pod.count)
        map_free(&purchases->by_pod);
}

double purchases_failed_at(const struct purchases *purchases, const char *pod, const char **group)
{
    const struct buyer *buyer = map_get(&purchases->by_pod, pod);

    if (!buyer || buyer->misses < MOST_MISSES)
        return 0;
    *group = buyer->supplier->name;
    return buyer->missed_at;
}

static int compare_by_misses(const void *left, const void *right)
{
    const struct buyer *one = *(struct buyer *const *)left, *other = *(struct buyer *const *)right;

    return one->misses != other->misses ? COMPARE(other->misses, one->misses) : strcmp(one->key, other->key);
}

const char *purchases_write(struct arena *arena, const struct purchases *purchases)
{
    VEC(const struct buyer *) buyers = {0};
    cJSON *root = json_object(arena);

    map_each_value (const struct buyer, buyer, &purchases->by_pod)
        if (buyer->misses)
            vec_add(arena, &buyers, buyer);
    vec_sort(&buyers, compare_by_misses);
    json_put_number(arena, root, "version", STORED_VERSION);
    for (int i = 0; i < MIN_OF(buyers.count, MOST_PODS_STORED); i++) {
        const struct buyer *buyer = buyers.items[i];
        cJSON *entry = json_add_object(arena, root, "pods");

        json_put_text(arena, entry, "pod", buyer->key);
        json_put_text(arena, entry, "group", buyer->supplier->name);
        json_put_number(arena, entry, "misses", buyer->misses);
        json_put_time(arena, entry, "missedAt", buyer->missed_at);
        json_put_text(arena, entry, "lastNode", buyer->supplier->last_node);
        json_put_time(arena, entry, "lastNodeCreated", buyer->supplier->last_created);
    }
    return buyers.count ? json_to_text(arena, root) : NULL;
}

static void restore_buyer(struct purchases *purchases, struct reader *reader, const cJSON *entry)
{
    const char *key = read_required_name(reader, entry, "pod"), *group = read_required_name(reader, entry, "group");
    const char *last_node = read_borrowed(reader, entry, "lastNode");
    int misses = read_count(reader, entry, "misses", 0);
    double missed_at = read_timestamp(reader, entry, "missedAt"),
           last_created = read_timestamp(reader, entry, "lastNodeCreated");

    if (reader->failed || map_get(&purchases->by_pod, key))
        return;
    struct supplier *supplier = map_get(&purchases->by_group, group);
    if (!supplier) {
        supplier = map_add_keyed(&purchases->by_group, struct supplier, name, group);
        supplier->last_node = mem_strdup(last_node);
        supplier->last_created = last_created;
    }
    struct buyer *buyer = map_add_keyed(&purchases->by_pod, struct buyer, key, key);
    buyer->supplier = supplier;
    buyer->misses = MIN_OF(misses, INT32_MAX / 2);
    buyer->missed_at = missed_at;
}

bool purchases_restore(struct purchases *purchases, const char *text, struct error *err)
{
    if (text_empty(text))
        return true;
    SCOPED(arena) arena = {0};
    const cJSON *root = json_parse_version(&arena, text, STORED_VERSION, err);
    struct reader reader = {.arena = &arena, .root = root};

    json_each (entry, read_objects(&reader, root, "pods"))
        restore_buyer(purchases, &reader, entry);
    return root && (!reader.failed || error_set(err, "%s", reader.error.message));
}

void purchases_shift(struct purchases *purchases, double seconds)
{
    map_each_value (struct buyer, buyer, &purchases->by_pod)
        buyer->missed_at += seconds;
}

void purchases_free(struct purchases *purchases)
{
    map_free_values(&purchases->by_pod);
    map_each (entry, &purchases->by_group)
        free_supplier(entry->value);
    map_free(&purchases->by_group);
}
