/* The devices of a snapshot: which pool each is in, which nodes reach it, and how much of it is taken. */
#pragma once

#include "core/cluster/devices/resource_claim.h"
#include "core/cluster/devices/resource_slice.h"
#include "core/fit/snapshot.h"

struct device_pool {
    const char *driver, *name;
    bool incomplete, invalid; /* either makes its devices unusable */
    bool has_binding_conditions, has_compatibility_groups;
    uint64_t *version; /* of the only node that reaches it, or else of the inventory; raised at every change */
};

/* A device, and what has been allocated of it. */
struct device_info {
    const struct device *device;
    const struct device_pool *pool;
    int id;                            /* small; the copies on imagined nodes share the id of their original */
    bool local;                        /* belongs to one node */
    bool gated_off;                    /* needs a feature whose gate is off, so no new claim gets it */
    int holders, sharers;              /* allocations of the whole device, and of a share of it */
    uint64_t picked_by;                /* during a search: a bit for each of the pod's claims that has picked it */
    int64_t *capacity_left;            /* for each of device->capacities, if it allows multiple allocations */
    int64_t **counters_left;           /* for each of device->consumes; shared within the pool */
    struct group_counts *group_counts; /* likewise; NULL unless the pool has compatibility groups */
    unsigned needed_features;          /* of a node that uses it: enum node_feature */
    device_taint_list taints;
    const struct node_selector *nodes; /* that reach it, unless it is local */
};

/* Consecutive devices of one slice that the same nodes reach. */
struct device_span {
    const struct resource_slice *slice;
    const struct device_pool *pool;
    const struct node_selector *nodes;
    struct device_info *devices;
    int count;
};

typedef VEC(struct device_span) device_span_list;

/* The devices that belong to one node. */
struct local_devices {
    device_span_list spans;
    uint64_t version;
    struct slice_copies *copy_of; /* NULL on an existing node */
};

struct device_inventory {
    struct snapshot *snapshot;
    struct map local_by_node, device_by_name, first_id_by_slice, copies_by_slices;
    device_span_list network; /* the devices that belong to no one node */
    uint64_t version;
    int next_id;
    bool any_needs_features, any_has_node_costs;
};

/* One device in an allocation. */
struct device_grant {
    struct device_info *device;
    enum {
        GRANT_WHOLE,
        GRANT_REQUESTED_SHARE, /* `amounts` are a request's, which the device's policies complete and round up */
        GRANT_RECORDED_SHARE,  /* `amounts` are what an allocated claim says that it consumes */
        GRANT_ADMIN,           /* takes nothing */
    } kind;
    const capacity_amounts *amounts;
};

/* Fills a zeroed inventory from the cluster's slices and taint rules. No device is taken yet. */
void inventory_open(struct device_inventory *inventory, struct snapshot *snapshot);
/* NULL if no current slice has the device. */
struct device_info *inventory_find(const struct device_inventory *inventory, const struct allocation_result *result);

/* Unused devices for an imagined node. Once the node is undone, inventory_recycle lets another node have them. */
struct local_devices *inventory_copy(struct device_inventory *inventory, const struct slice_list *slices);
void inventory_recycle(struct local_devices *copy);

/* Replaces `spans` with what a node reaches, in the order in which the scheduler tries it. `local` may be NULL. */
void inventory_reach(const struct device_inventory *inventory, const struct local_devices *local,
                     const struct node *node, device_span_list *spans);

/* Whether the device has each capacity that is requested, in an amount that it could give if it were unused. */
bool device_offers(const struct device *device, const capacity_amounts *requested);
/* Whether enough is left of the device's capacities and counters for the grant, and it is compatible with the devices
 * in use. */
bool grant_has_room(struct device_grant grant);
/* How much of the named capacity the grant takes. */
int64_t grant_consumes(struct device_grant grant, struct qualified_name name);
/* Takes the device (`sign` is 1) or gives it back (-1). */
void grant_apply(struct device_grant grant, int sign);
/* Deducts what the device consumes from its pool's counters (`sign` is 1), or gives it back (-1). */
void device_charge_counters(const struct device_info *info, int sign);
