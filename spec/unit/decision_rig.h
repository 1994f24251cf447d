/* A cluster, flags and a history for tests of decisions. Times are seconds after START; objects are flow YAML. */
#pragma once

#include <stdarg.h>
#include <stdio.h>

#include "core/base/input.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/names.h"
#include "core/config/options.h"
#include "core/decide/decider.h"
#include "core/plan/order.h"
#include "core/plan/resume.h"
#include "spec/unit/harness.h"

static const double START = 1772452800;

static struct rig {
    struct cluster cluster;
    struct options options;
    struct history history;
    struct policy_set *policies;
    struct decider decider;
    const char *hold;
    bool webhook_works, only_grows;
    const struct plan *plan; /* the last one */
} rig;

static inline void rig_give_up(const struct error *err)
{
    printf("Bail out! %s\n", err->message);
    exit(1);
}

static inline void rig_free(const void *unused)
{
    (void)unused;
    decider_free(&rig.decider);
    policy_set_free(rig.policies);
    history_free(&rig.history);
    cluster_free(&rig.cluster);
    options_free(&rig.options);
    rig = (struct rig){0};
}

/* Starts afresh, with flags that have spaces between. The rig ends with the test. */
static inline void rig_start(const char *flags)
{
    string_list words = text_split(test_arena, flags, ' ');
    struct error err;
    bool missing;

    rig_free(NULL);
    arena_defer(test_arena, rig_free, &rig);
    if (!options_parse(&rig.options, words.count, (char *const *)words.items, &err))
        rig_give_up(&err);
    struct policy_sources sources = {.expanders = rig.options.settings.expanders,
                                     .replacing = rig.options.settings.replace_nodes};
    if (!(rig.policies = policy_set_gather(&sources, &missing, &err)))
        rig_give_up(&err);
    rig.cluster.owners_omitted = true;
}

PRINTF_LIKE(2) static inline const void *put(enum kind kind, const char *format, ...)
{
    struct arena scratch = {0};
    struct error err;
    va_list arguments;

    va_start(arguments, format);
    const cJSON *json = input_parse(&scratch, arena_vprintf(&scratch, format, arguments), &err);
    va_end(arguments);
    if (!json)
        rig_give_up(&err);
    const void *object = cluster_put(&rig.cluster, kind, json, NULL);
    arena_free(&scratch);
    return object;
}

/* `spec` and `status` are further fields. Its members are the nodes labelled pool=NAME. */
static inline void put_group(const char *name, int cores, int target, const char *spec, const char *status)
{
    const struct object *group =
        put(KIND_NODE_GROUP,
            "metadata: {name: %s}\nstatus: {%s}\nspec: {maxSize: 20, targetSize: %d, nodeSelector: {pool: %s}, "
            "template: {status: {allocatable: {cpu: %d, memory: 16Gi}}}, %s}",
            name, status, target, name, cores, spec);
    CHECK_TEXT(group->problem, NULL);
}

struct node_traits {
    int cores;      /* 4 if 0 */
    double created; /* a day before START if 0 */
    bool unready;
    const char *taint;
};

/* "a-1" is in the group "a", and its machine is "m-a-1". */
#define put_node(name, ...) put_node_with(name, (struct node_traits){__VA_ARGS__})
static inline void put_node_with(const char *name, struct node_traits traits)
{
    const char *since = timestamp_format(test_arena, START + (traits.created != 0 ? traits.created : -86400), 0);

    put(KIND_NODE,
        "metadata: {name: %s, creationTimestamp: '%s', labels: {pool: %c, " LABEL_HOSTNAME ": %s}}\n"
        "spec: {providerID: m-%s, taints: [%s]}\n"
        "status: {allocatable: {cpu: %d, memory: 16Gi, pods: 110}, "
        "conditions: [{type: Ready, status: '%s', lastTransitionTime: '%s'}]}",
        name, since, name[0], name, name, traits.taint ? traits.taint : "", traits.cores ? traits.cores : 4,
        traits.unready ? "False" : "True", since);
}

/* A ReplicaSet's pod labelled app=web. It runs on `node`, or with "" is unschedulable. */
static inline void put_pod(const char *name, const char *node, const char *requests)
{
    put(KIND_POD,
        "metadata: {name: %s, uid: uid-%s, labels: {app: web}, "
        "ownerReferences: [{kind: ReplicaSet, name: web, controller: true}]}\n"
        "spec: {nodeName: '%s', containers: [{resources: {requests: {%s}}}]}",
        name, name, node, requests);
}

/* Decides, and lets the history take the plan in. A NULL history decides as `plan` does. */
static inline const struct plan *decide_with(struct history *history, double at)
{
    struct decision_input input = {.cluster = &rig.cluster,
                                   .settings = &rig.options.settings,
                                   .kind = history ? DECIDE_NODES : DECIDE_ALL,
                                   .now = START + at,
                                   .nodes = {.history = history,
                                             .hold = rig.hold,
                                             .webhook_works = rig.webhook_works,
                                             .only_grows = rig.only_grows},
                                   .policies.set = rig.policies};
    struct error err;

    if (history)
        history_resume(history, &rig.cluster, input.settings, input.now);
    decider_free(&rig.decider);
    if (!(rig.plan = decider_run(&rig.decider, &input, &err)))
        rig_give_up(&err);
    CHECK_INT(rig.plan->policies.errors.count, 0);
    if (history)
        history_absorb(history, rig.plan, &rig.cluster, input.settings);
    return rig.plan;
}

static inline const struct plan *decide_at(double at)
{
    return decide_with(&rig.history, at);
}

/* What the last plan adds to a group. */
static inline int added(const char *group)
{
    const struct plan_scale_up *order = plan_find_scale_up(rig.plan, group);
    return order ? order->to - order->from : 0;
}

static inline const struct plan_node *plan_node_of(const char *node)
{
    return plan_find_node(rig.plan, node);
}

/* What the last plan does with a node: "remove", or the reason to keep it. */
static inline const char *fate(const char *node)
{
    return plan_node_of(node)->fate == FATE_REMOVE ? "remove" : plan_node_of(node)->reason;
}

static inline double next_due(void)
{
    return rig.plan->next_due - START;
}

/* Notes an order that the cloud took at once. The caller raises the group's target. */
static inline void note_order(const char *group, int to, double at)
{
    order_begin(&rig.history, &(struct plan_scale_up){.group = group, .to = to}, START + at);
    order_accepted(&rig.history, group);
}

/* Begins to remove a node of the last plan, and takes the removal as far as `phase`, as if each step had succeeded. */
static inline struct removal_record *note_removal(const char *node, enum removal_phase phase, double at)
{
    struct plan_node confirmed = *plan_node_of(node);
    struct removal_record *record = removal_begin(&rig.history, &confirmed, START + at);

    confirmed.fate = FATE_CONFIRM;
    while (record->phase < phase)
        if (record->phase == REMOVAL_TO_JUDGE)
            removal_judge(record, &confirmed, &rig.cluster, &rig.options.settings);
        else
            removal_advance(record, START + at);
    return record;
}
