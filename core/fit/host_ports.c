/* Two pods cannot listen on one port of a node, unless each names a different address. */
#include "core/config/scheduler_config.h"
#include "core/fit/filters.h"

/* A node's ports are counted only from the first time that a pod with host ports is checked against it. */
struct host_ports_node {
    bool counted;
    struct map listeners; /* struct listeners, by its key */
};

/* The pods on a node that listen on a port. Each is counted under its own address, and under ANY_ADDRESS. */
struct listeners {
    struct port_key {
        const char *protocol, *address;
        intptr_t port;
    } key;
    int count;
};

static const char ANY_ADDRESS[] = "any";

static struct listeners *find(const struct node_info *node_info, const struct host_port *port, const char *address)
{
    return map_get(&node_info->state.host_ports->listeners, &(struct port_key){port->protocol, address, port->port});
}

static bool in_use(const struct node_info *node_info, const struct host_port *port, const char *address)
{
    const struct listeners *listeners = find(node_info, port, address);
    return listeners && listeners->count;
}

static void count(struct arena *arena, struct node_info *node_info, const struct host_port *port, const char *address,
                  int sign)
{
    struct listeners *listeners = find(node_info, port, address);

    if (!listeners) {
        listeners = arena_copy(arena, &(struct listeners){{port->protocol, address, port->port}, 0}, sizeof *listeners);
        map_put(&node_info->state.host_ports->listeners, &listeners->key, listeners);
    }
    listeners->count += sign;
}

static void move_pod(struct snapshot *snapshot, struct pod_move move)
{
    struct node_info *node_info = move.pod->node_info;

    if (node_info->state.host_ports && node_info->state.host_ports->counted)
        vec_each (port, &move.pod->pod_class->key.shape->family->host_ports) {
            count(snapshot->arena, node_info, port, port->address, move.sign);
            count(snapshot->arena, node_info, port, ANY_ADDRESS, move.sign);
        }
}

static void add_node(struct node_info *node_info)
{
    if (node_info->state.host_ports)
        node_info->state.host_ports->counted = false;
}

static struct fit_result check(struct snapshot *snapshot, struct pod_class *pod_class, struct node_info *node_info)
{
    if (!node_info->state.host_ports) {
        node_info->state.host_ports = arena_new(snapshot->arena, struct host_ports_node);
        snapshot_own_map(snapshot, &node_info->state.host_ports->listeners, sizeof(struct port_key));
    }
    if (!node_info->state.host_ports->counted) {
        snapshot_list_node(snapshot, node_info);
        node_info->state.host_ports->counted = true;
        for (const struct pod_info *pod_info = node_info->pod_infos; pod_info; pod_info = pod_info->next)
            move_pod(snapshot, (struct pod_move){.pod = pod_info, .sign = 1});
    }
    /* A port without an address is taken on all of the node's addresses. */
    vec_each (port, &pod_class->key.shape->family->host_ports)
        if (port->address ? in_use(node_info, port, port->address) || in_use(node_info, port, NULL)
                          : in_use(node_info, port, ANY_ADDRESS))
            return MISFIT("node(s) didn't have free ports for the requested pod ports");
    return FIT;
}

static bool applies(const struct shape *shape)
{
    return shape->family->host_ports.count > 0 && !scheduler_config.disabled[PLUGIN_NODE_PORTS];
}

const struct filter host_ports_filter = {.applies = applies,
                                         .check = check,
                                         .shortcuts = SHORTCUT_SHARE_ESTIMATE,
                                         .move_pod = move_pod,
                                         .add_node = add_node};
