/* Where a Deployment's pods run, why the rest have no node, and which autoscalers act on it. */
#include <stdio.h>

#include "core/base/output.h"
#include "core/base/text.h"
#include "core/cli/explain/explain.h"
#include "core/cluster/hpa/hpa.h"
#include "core/cluster/vpa/vpa.h"
#include "core/cluster/workload.h"
#include "core/plan/wording.h"

enum { MOST_NAMES = 5 };

struct deployment_facts {
    const char *key;
    bool exists;
    int placed;
    string_list nodes;
    pod_list unplaced;
    string_list horizontal, vertical; /* the keys of its autoscalers */
};

static bool is_it(struct arena *arena, const struct deployment_facts *facts, const char *kind, const char *namespace,
                  const char *name)
{
    return text_equal(kind, "Deployment") && name &&
           text_equal(arena_printf(arena, "%s/%s", namespace, name), facts->key);
}

static void find_pods(struct arena *arena, const struct cluster *cluster, struct deployment_facts *facts)
{
    SCOPED(arena) scratch = {0};
    SCOPED(map) nodes = {0};

    map_each_value (const struct pod, pod, &cluster->objects[KIND_POD]) {
        const char *kind = NULL, *name = pod_workload_name(&scratch, pod->shape, pod->labels, &kind);
        bool belongs = pod_is_live(pod) && is_it(&scratch, facts, kind, pod->object.namespace, name);

        arena_reset(&scratch);
        if (!belongs)
            continue;
        facts->exists = true;
        facts->placed += *pod->node != '\0';
        if (!*pod->node)
            vec_add(arena, &facts->unplaced, pod);
        else if (!map_put(&nodes, pod->node, (void *)pod))
            vec_add(arena, &facts->nodes, pod->node);
    }
    vec_sort(&facts->nodes, compare_leading_strings);
    vec_sort(&facts->unplaced, compare_object_keys);
}

static struct deployment_facts gather(struct arena *arena, const struct cluster *cluster, const char *key)
{
    struct deployment_facts facts = {key, .exists = cluster_get(cluster, KIND_DEPLOYMENT, key) != NULL};
    hpa_list horizontal = hpa_list_all(arena, cluster);
    object_list vertical = cluster_list(arena, cluster, KIND_VPA);

    /* Deployments are watched only where replicas are scaled, so one without pods is known by its ReplicaSets. */
    map_each_value (const struct workload, set, &cluster->objects[KIND_REPLICA_SET])
        facts.exists |= is_it(arena, &facts, set->owner_kind, set->object.namespace, set->owner_name);
    find_pods(arena, cluster, &facts);
    vec_each (hpa, &horizontal)
        if (is_it(arena, &facts, (*hpa)->target.kind, (*hpa)->object.namespace, (*hpa)->target.name))
            vec_add(arena, &facts.horizontal, (*hpa)->object.key);
    vec_each_value (const struct vpa, vpa, &vertical)
        if (is_it(arena, &facts, vpa->target.kind, vpa->object.namespace, vpa->target.name))
            vec_add(arena, &facts.vertical, vpa->object.key);
    return facts;
}

static cJSON *deployment_to_json(struct arena *arena, const struct deployment_facts *facts,
                                 const pending_set_list *sets)
{
    cJSON *root = json_object(arena);

    json_put_text(arena, root, "deployment", facts->key);
    json_put_number(arena, root, "placedPods", facts->placed);
    json_put_number(arena, root, "pendingPods", facts->unplaced.count);
    json_put(arena, root, "nodes", json_from_texts(arena, &facts->nodes));
    json_put(arena, root, "horizontalAutoscalers", json_from_texts(arena, &facts->horizontal));
    json_put(arena, root, "verticalAutoscalers", json_from_texts(arena, &facts->vertical));
    cJSON *pending = json_ensure_array(arena, root, "pending");
    vec_each (set, sets)
        json_append(pending, pending_set_to_json(arena, *set, (*set)->pods.count));
    return root;
}

static void print_deployment(struct arena *arena, const struct deployment_facts *facts, const pending_set_list *sets)
{
    print_line("Deployment %s has %d pod%s with a node, and %d without.", facts->key, facts->placed,
               text_plural(facts->placed), facts->unplaced.count);
    if (facts->nodes.count)
        print_line("It runs on %s.", describe_names(arena, &facts->nodes, MOST_NAMES));
    vec_each (key, &facts->horizontal)
        print_line("An autoscaler sets its replicas; see `autoscaler explain hpa %s`.", *key);
    vec_each (key, &facts->vertical)
        print_line("An autoscaler sizes its pods; see `autoscaler explain vpa %s`.", *key);
    vec_each_value (const struct pending_set, set, sets) {
        struct table groups = {.arena = arena};

        putchar('\n');
        print_line("Pod %s%s has no node, and %s.", set->pods.items[0],
                   set->pods.count > 1 ? arena_printf(arena, ", like %d more,", set->pods.count - 1) : "",
                   set->outcome.words);
        vec_each (reason, &set->outcome.reasons)
            table_add(&groups, describe_groups(arena, reason), reason->reason);
        table_print(&groups, "  ");
    }
}

enum exit_status explain_deployment(struct options *options, const struct source *source, const char *name)
{
    struct arena *arena = &options->arena;
    struct deployment_facts facts = gather(arena, &source->cluster, name);
    SCOPED(single_decision) decision = {0};

    if (!facts.exists)
        return explain_not_found(arena, &source->cluster, KIND_DEPLOYMENT, name);
    enum exit_status status = source_decide(source, options, options->settings.policies, &decision);
    if (status == EXIT_DONE) {
        pending_set_list sets = group_by_outcome(arena, decision.plan, &facts.unplaced);

        if (options_want_json(options))
            print_json(deployment_to_json(arena, &facts, &sets));
        else
            print_deployment(arena, &facts, &sets);
    }
    return status;
}
