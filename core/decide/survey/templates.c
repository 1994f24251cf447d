#include "core/decide/survey/templates.h"

#include <math.h>
#include <string.h>

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/cluster/names.h"
#include "core/cluster/pricing.h"
#include "core/cluster/storage.h"
#include "core/cluster/typical_node.h"
#include "core/cluster/workload.h"
#include "core/config/taints.h"
#include "core/decide/survey/device_mismatch.h"
#include "core/decide/survey/gpus.h"
#include "core/decide/survey/node_devices.h"
#include "core/decide/survey/template_daemons.h"

/* A node that has only just turned ready may not have its DaemonSet pods yet. */
static const double SETTLING_SECONDS = 60;

static bool taint_is_passing(const struct settings *settings, const char *key)
{
    return taint_is_startup(settings, key) || taint_is_status(settings, key) || taint_is_well_known(key) ||
           taint_is_interruption(settings, key);
}

/* Storage drivers and some distributions repeat a node's name under keys of their own. A copy that kept those would
 * seem to reach the node's local volumes. */
static bool names_the_node(const struct label *label, const struct node *node)
{
    const char *slash = strrchr(label->key, '/');

    return (label->value == node->object.name || label->value == labels_get(node->labels, LABEL_HOSTNAME)) &&
           text_is_any(slash ? slash + 1 : label->key, "hostname", "node", "nodeid", "nodename", "node-name");
}

static const struct labels *relabel(struct arena *arena, const struct node *model, const char *name)
{
    const struct labels *labels = labels_with(arena, model->labels, LABEL_HOSTNAME, name);
    bool is_real = model->object.arena != NULL;

    for (int i = 0; is_real && model->labels && i < model->labels->count; i++)
        if (names_the_node(&model->labels->items[i], model))
            labels = labels_with(arena, labels, model->labels->items[i].key, name);
    return labels_with(arena, labels, LABEL_TEMPLATE_NODE, "true");
}

/* A model that is a real Node, present or remembered, shows what local storage a new one gets. So do the other members
 * that have been ready for long enough to report theirs. */
static const struct node_origin *find_origin(const struct decision *decision, const struct known_group *group,
                                             const struct node *model)
{
    struct node_origin *origin = arena_new(decision->arena, struct node_origin);

    origin->storage = group->facts.spec->storage;
    if (model == group->facts.spec->template)
        return origin;
    vec_add(decision->arena, &origin->members, model);
    vec_each (member, &group->members) {
        const struct node *node = (*member)->facts.node;
        if (node != model && (*member)->state == NODE_READY && node->ready_since + SETTLING_SECONDS <= decision->now)
            vec_add(decision->arena, &origin->members, node);
    }
    return origin;
}

/* `model` is what the template copies, and `source` the Node or the provider's template that it stands for. */
static void set_template(const struct decision *decision, struct known_group *group, const struct node *model,
                         const struct node *source)
{
    struct arena *arena = decision->arena;
    struct node *template = arena_new(arena, struct node);
    const char *name = intern_in(arena, arena_printf(arena, TEMPLATE_NODE_PREFIX "%s", group->name));

    *template = (struct node){.object = {.key = name, .name = name, .uid = ""},
                              .labels = relabel(arena, model, name),
                              .capacity = model->capacity,
                              .allocatable = model->allocatable,
                              .provider_id = "",
                              .origin = find_origin(decision, group, source),
                              .declared_features = model->declared_features,
                              .features_unknown = model->features_unknown,
                              .cordoned = model->cordoned && !decision->settings->scale_from_unschedulable,
                              .ready = true};
    vec_each (taint, &model->taints)
        if (!taint_is_passing(decision->settings, taint->key))
            vec_add(arena, &template->taints, *taint);
    group->facts.template = template;
}

/* The newest member is most like the next one, so copying it soon stops purchases that do not help. Between members
 * of the same age the one with fewer taints wins, as a person probably added the extra taint. */
static bool is_better_model(const struct node *node, const struct node *other)
{
    return node->created != other->created ? node->created > other->created : node->taints.count < other->taints.count;
}

/* A member without its GPUs may have a broken driver. A copy of it would keep the group from ever growing for GPU
 * pods, so it is no model if the group's template or another member has GPUs. */
static bool group_advertises_gpus(const struct known_group *group)
{
    const struct node *template = group->facts.spec->template;

    vec_each (member, &group->members)
        if (resources_gpu_name(&(*member)->facts.node->allocatable))
            return true;
    return template && resources_gpu_name(&template->allocatable);
}

static const struct known_node *find_model(const struct decision *decision, const struct known_group *group,
                                           double settled_for)
{
    const struct known_node *model = NULL;
    bool needs_gpus = group_advertises_gpus(group);
    /* A cordoned member is the last resort of a group that has no other template. */
    bool takes_cordoned = decision->settings->scale_from_unschedulable && settled_for == 0;

    vec_each (member, &group->members) {
        const struct node *node = (*member)->facts.node;
        /* A Fleet states its labels and taints, and a member from before an edit would contradict it. */
        if (group->facts.spec->offering && (*member)->facts.drift == DRIFT_DRIFTED)
            continue;
        if ((*member)->state == NODE_READY && (!node->cordoned || takes_cordoned) && !node->object.problem &&
            !(needs_gpus && node_lacks_gpus(decision->settings, &(*member)->facts)) &&
            (!model || is_better_model(node, model->facts.node)) &&
            (settled_for == 0 || node->ready_since == 0 || decision_reached(decision, node->ready_since + settled_for)))
            model = *member;
    }
    return model;
}

/* Gives the group's new node the slices of each driver that no better source has spoken for. `slices` may be NULL. */
static void add_slices(const struct decision *decision, struct known_group *group, const struct slice_list *slices)
{
    const struct slice_list *earlier = group->facts.slices;
    struct slice_list all = {0};

    if (!slices || !slices->count)
        return;
    for (int i = 0; earlier && i < earlier->count; i++)
        vec_add(decision->arena, &all, earlier->items[i]);
    vec_each (slice, slices)
        if (!slices_have_driver(earlier, (*slice)->driver))
            vec_add(decision->arena, &all, *slice);
    group->facts.slices = arena_copy(decision->arena, &all, sizeof all);
}

static struct node_evidence gather_evidence(const struct decision *decision, const struct known_group *group,
                                            const struct node *model)
{
    const struct remembered_template *memory = decision_recall(decision, group);
    struct node_evidence evidence = {.model = model,
                                     .stated = group->facts.spec->template,
                                     .membership = &group->facts.spec->members,
                                     .earlier_model = memory ? memory->member : NULL,
                                     .earlier_result = memory ? memory->node : NULL};

    vec_each (member, &group->members) {
        const struct node *node = (*member)->facts.node;

        if (node != model && (*member)->state == NODE_READY && !node->object.problem)
            node_evidence_add_peer(&evidence, node);
    }
    return evidence;
}

/* Returns the member's DaemonSet and mirror pods. */
static pod_list copy_member(const struct decision *decision, struct known_group *group, const struct known_node *model)
{
    const struct node *node = model->facts.node;
    struct node_evidence evidence = gather_evidence(decision, group, node);
    pod_list daemons = {0};

    set_template(decision, group, typical_node(decision->arena, decision->cluster, &evidence, decision->now), node);
    group->csi = cluster_get(decision->cluster, KIND_CSI_NODE, node->object.name);
    add_slices(decision, group, model->facts.slices);
    for (int i = 0; i < MOST_PEERS && evidence.peers[i]; i++) {
        const struct known_node *peer = map_get(&decision->node_by_name, evidence.peers[i]->object.name);

        vec_add(decision->out, &group->status->template_peers, peer->plan_node->name);
        /* A driver may be down on the model. If the next member lacks it too, the group no longer has it. */
        if (i == 0 && node_instance_type(node) == node_instance_type(peer->facts.node))
            add_slices(decision, group, peer->facts.slices);
    }
    node_pods_each (pod, model->pods)
        if (pod_is_typical(decision->cluster, &evidence, pod))
            vec_add(decision->arena, &daemons, pod);
    return daemons;
}

/* Returns the remembered pods whose controllers still exist. */
static pod_list copy_memory(const struct decision *decision, struct known_group *group,
                            const struct remembered_template *memory)
{
    pod_list daemons = {0};

    set_template(decision, group, memory->node, memory->member);
    group->csi = memory->csi;
    add_slices(decision, group, &memory->slices);
    vec_each (pod, &memory->daemons) {
        const struct workload *owner;
        if (cluster_find_owner(decision->cluster, (*pod)->shape, &owner) != OWNER_GONE)
            vec_add(decision->arena, &daemons, *pod);
    }
    return daemons;
}

/* The sources of a template, best first: a member that has settled, a remembered member, the provider's template,
 * and a member that has only just turned ready. */
static void find_template(const struct decision *decision, struct known_group *group, struct daemon_catalog *catalog)
{
    const struct node_group *spec = group->facts.spec;
    const struct known_node *settled = find_model(decision, group, SETTLING_SECONDS);
    const struct known_node *fresh = settled ? NULL : find_model(decision, group, 0);
    const struct remembered_template *memory = settled ? NULL : decision_recall(decision, group);
    pod_list seen = {0};

    if (settled) {
        seen = copy_member(decision, group, settled);
        group->status->template_node = settled->plan_node->name;
    } else if (memory) {
        seen = copy_memory(decision, group, memory);
    } else if (spec->template) {
        set_template(decision, group, spec->template, spec->template);
    } else if (fresh) {
        seen = copy_member(decision, group, fresh);
    } else {
        return;
    }
    add_slices(decision, group, fresh ? fresh->facts.slices : NULL);
    add_slices(decision, group, spec->slices);
    find_daemons(catalog, group, &seen);
}

/* A new node keeps its drivers, or a pod that requires one would never get a node. */
static void drop_attach_limits(const struct decision *decision, struct known_group *group)
{
    const struct node_group *spec = group->facts.spec;
    const struct csi_node *limited = group->csi || !spec->storage ? group->csi : spec->storage->csi;

    if (!limited)
        return;
    struct csi_node *unlimited = arena_copy(decision->arena, limited, sizeof *limited);

    unlimited->limits.count = 0;
    group->csi = unlimited;
}

static void describe(const struct decision *decision, struct known_group *group, const object_list *price_tables)
{
    struct group_facts *facts = &group->facts;
    const struct node *sources[] = {facts->template, facts->spec->template};

    facts->spot = facts->spec->spot;
    facts->gpu = slices_have_gpus(facts->slices);
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (!sources[i])
            continue;
        if (!facts->instance_type)
            facts->instance_type = node_instance_type(sources[i]);
        if (!facts->zone)
            facts->zone = node_zone(sources[i]);
        facts->spot |= node_labelled_spot(sources[i]);
        facts->gpu |= resources_gpu_name(&sources[i]->capacity) || node_gpu_label(decision->settings, sources[i]);
    }
    group->status->gpu = decision_gpu_kind(decision, facts->template, facts->slices);
    const struct node *typed = sources[0] && node_instance_type(sources[0]) ? sources[0] : sources[1];
    group->status->price = facts->price =
        isnan(facts->spec->price) && typed ? price_of_machine(price_tables, typed, facts->spot) : facts->spec->price;
}

void find_templates(const struct decision *decision, struct known_group *groups)
{
    struct daemon_catalog *catalog = daemon_catalog_new(decision);
    object_list price_tables = cluster_list(decision->arena, decision->cluster, KIND_PRICE_TABLE);

    for (int i = 0; i < decision->groups.count; i++) {
        find_template(decision, &groups[i], catalog);
        if (!decision->settings->csi_node_aware_scheduling)
            drop_attach_limits(decision, &groups[i]);
        describe(decision, &groups[i], &price_tables);
        count_device_mismatches(decision, &groups[i]);
    }
}
