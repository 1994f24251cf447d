#include "core/decide/survey/fresh_nodes.h"

#include <string.h>

#include "core/base/text.h"
#include "core/cluster/devices/resource_claim.h"
#include "core/cluster/names.h"
#include "core/cluster/pricing.h"
#include "core/cluster/storage.h"
#include "core/decide/survey/node_devices.h"
#include "core/fit/device_needs.h"
#include "core/fit/devices.h"

/* How long after its creation a node is waited for. Installing a GPU driver takes minutes. The wait is shorter than
 * the default --max-node-provision-time, so that a driver that never comes does not make the order fail. */
static const double DEVICE_WAIT_SECONDS = 10 * 60, CSI_WAIT_SECONDS = 2 * 60;

/* What a node has reported, or what a group says that it will. Each part may be NULL. */
struct reported {
    const struct node *node;
    const struct slice_list *slices;
    const struct csi_node *csi;
};

static struct reported reported_by(const struct decision *decision, const struct known_node *known)
{
    const struct node *node = known->facts.node;
    return (struct reported){node, known->facts.slices,
                             cluster_get(decision->cluster, KIND_CSI_NODE, node->object.name)};
}

static bool class_serves(const struct cluster *cluster, const char *resource)
{
    map_each_value (const struct device_class, class, &cluster->objects[KIND_DEVICE_CLASS])
        if (class->extended_resource == resource)
            return true;
    return false;
}

/* A provider states nvidia.com/gpu for a machine with GPUs, whether a device plugin or DRA will offer them. */
static bool lacks_resource(const struct cluster *cluster, struct reported own, const char *name)
{
    if (!strchr(name, '/') || resources_get(&own.node->allocatable, name))
        return false;
    if (own.slices && class_serves(cluster, name))
        return false;
    if (!strstr(name, "gpu"))
        return true;
    /* A GPU that is cut up or shared is advertised under another name of its vendor's. */
    vec_each (amount, &own.node->allocatable.others)
        if (strncmp(amount->name, name, strcspn(name, "/") + 1) == 0)
            return false;
    return !slices_have_gpus(own.slices);
}

static bool has_csi_driver(const struct csi_node *csi, const char *name)
{
    for (int i = 0; csi && i < csi->drivers.count; i++)
        if (text_equal(csi->drivers.items[i], name))
            return true;
    return false;
}

static bool falls_short(const struct decision *decision, struct reported own, struct reported expected)
{
    const struct cluster *cluster = decision->cluster;

    for (int i = 0; expected.node && i < expected.node->allocatable.others.count; i++)
        if (lacks_resource(cluster, own, expected.node->allocatable.others.items[i].name))
            return true;
    for (int i = 0; expected.slices && devices_are_readable(cluster) && i < expected.slices->count; i++)
        if (slices_count_pools(own.slices, expected.slices->items[i]->driver) <
            slices_count_pools(expected.slices, expected.slices->items[i]->driver))
            return true;
    for (int i = 0; expected.csi && !cluster->unavailable[KIND_CSI_NODE] && i < expected.csi->drivers.count; i++)
        if (!has_csi_driver(own.csi, expected.csi->drivers.items[i]))
            return !decision_reached(decision, own.node->created + CSI_WAIT_SECONDS);
    return false;
}

/* Each driver of local storage has a label of its own, but all give it the node's name as its value. */
static void add_hosts(struct map *hosts, const struct selector *selector)
{
    vec_each (requirement, &selector->requirements)
        if (requirement->op == OPERATOR_IN && requirement->values.count == 1)
            map_put(hosts, requirement->values.items[0], (void *)requirement);
}

struct map find_storage_hosts(const struct decision *decision)
{
    const struct cluster *cluster = decision->cluster;
    struct map hosts = {0};
    bool any_fresh = false;

    vec_each (known, &decision->nodes)
        any_fresh |= decision->now < (*known)->facts.node->created + CSI_WAIT_SECONDS;
    if (!any_fresh)
        return hosts;
    map_each_value (const struct storage_capacity, capacity, &cluster->objects[KIND_STORAGE_CAPACITY])
        add_hosts(&hosts, &capacity->nodes);
    map_each_value (const struct persistent_volume, volume, &cluster->objects[KIND_PERSISTENT_VOLUME]) {
        const struct storage_class *class = cluster_get(cluster, KIND_STORAGE_CLASS, volume->storage_class);

        if (class && !class->provisions)
            vec_each (term, &volume->node_affinity.terms)
                add_hosts(&hosts, &term->labels);
    }
    return hosts;
}

static bool has_storage(const struct map *hosts, const struct node *node)
{
    const char *hostname = labels_get(node->labels, LABEL_HOSTNAME);

    return map_get(hosts, node->object.name) || (hostname && map_get(hosts, hostname));
}

/* A group may mix machine types, of which only some have devices. */
static bool is_like(const struct node *node, const struct node *other)
{
    const char *type = node_instance_type(node), *other_type = other ? node_instance_type(other) : NULL;
    return !type || !other_type || text_equal(type, other_type);
}

/* The newest member that is past the wait shows what to expect. Without one, the remembered member does. Without that
 * either, the group's own word does, and so does the member that came first. */
static bool lacks_drivers(const struct decision *decision, const struct known_node *known,
                          const struct map *storage_hosts)
{
    const struct known_group *group = known->group;
    const struct node_group *spec = group->facts.spec;
    const struct remembered_template *memory = decision_recall(decision, group);
    const struct known_node *settled = NULL, *first = known;
    struct reported own = reported_by(decision, known);

    vec_each (member, &group->members) {
        const struct node *node = (*member)->facts.node;
        bool is_earlier = node->created < first->facts.node->created;
        bool settled_later = node->created + DEVICE_WAIT_SECONDS <= decision->now &&
                             (!settled || node->created > settled->facts.node->created);

        /* is_like looks up labels, so it comes last: this loop runs for each new node of the group. */
        if (!(is_earlier || settled_later) || !node->ready || node->cordoned || !is_like(own.node, node))
            continue;
        if (is_earlier)
            first = *member;
        if (settled_later)
            settled = *member;
    }
    if (falls_short(decision, own, (struct reported){.slices = spec->slices}))
        return true;
    if (has_storage(storage_hosts, (settled ? settled : first)->facts.node) && !has_storage(storage_hosts, own.node) &&
        !decision_reached(decision, own.node->created + CSI_WAIT_SECONDS))
        return true;
    if (settled)
        return falls_short(decision, own, reported_by(decision, settled));
    if (memory && memory->node->object.name != own.node->object.name && is_like(own.node, memory->node))
        return falls_short(decision, own, (struct reported){memory->node, &memory->slices, memory->csi});
    return falls_short(decision, own, reported_by(decision, first)) ||
           (is_like(own.node, spec->template) &&
            falls_short(decision, own,
                        (struct reported){spec->template, .csi = spec->storage ? spec->storage->csi : NULL}));
}

bool node_awaits_drivers(const struct decision *decision, const struct known_node *known,
                         const struct map *storage_hosts)
{
    const struct node *node = known->facts.node;

    return known->group && node->ready && node->created != 0 && decision->now < node->created + DEVICE_WAIT_SECONDS &&
           lacks_drivers(decision, known, storage_hosts) &&
           !decision_reached(decision, node->created + DEVICE_WAIT_SECONDS);
}
