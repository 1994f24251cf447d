/* ResourceSlices, in which drivers publish their devices, and DeviceTaintRules.
 * Every name is interned, and every amount is in thousandths. */
#pragma once

#include "core/cel/cel.h"
#include "core/cluster/cluster.h"
#include "core/cluster/devices/device_fields.h"

/* The API's limit on a device's attributes and capacities together. */
enum { MOST_DEVICE_ENTRIES = 32 };

/* The nodes from which a device can be used: the named one, or else those that the selector matches. */
struct device_nodes {
    const char *name;
    struct node_selector selector; /* absent for allNodes */
};

/* Only taints that keep new claims off a device are kept: NoSchedule and NoExecute. */
typedef VEC(struct taint) device_taint_list;

struct device_capacity {
    struct qualified_name name; /* its domain is never NULL */
    int64_t value;
    /* From its requestPolicy. */
    int64_t default_request;   /* `value`, if there is no policy */
    VEC(int64_t) valid_values; /* may be empty */
    int64_t min, max, step;    /* 0, INT64_MAX and 0 where they are not given */
};

/* A counter that a slice offers, or what a device consumes of one. */
struct device_counter {
    const char *set, *name;
    int64_t value;
    const char *groups[2]; /* the compatibilityGroups with which a device consumes from the set; NULL where unused */
};

typedef VEC(struct device_counter) device_counter_list;

/* What a pod that uses the device takes of one of its node's resources, beyond its own requests. */
struct device_node_cost {
    const char *resource;
    struct qualified_name
        capacity; /* `mapped` is for each unit consumed of this; if its name is NULL, for the device */
    int64_t mapped, per_pod, per_container;
};

struct device {
    const char *name;
    struct cel_device cel; /* what a selector sees */
    VEC(struct device_capacity) capacities;
    device_counter_list consumes;
    VEC(struct device_node_cost) node_costs;
    device_taint_list taints;
    struct device_nodes nodes; /* only if the slice has `per_device_nodes` */
    bool binds_to_node, has_binding_conditions;
};

struct resource_slice {
    struct object object;
    const char *driver, *pool;
    int64_t generation, slices_in_pool;
    struct device_nodes nodes;
    bool per_device_nodes;
    bool has_binding_conditions, has_compatibility_groups; /* on any of its devices */
    bool skips_node_operations;
    VEC(struct device) devices;
    device_counter_list counters;
};

struct slice_list {
    const struct resource_slice **items;
    int count, capacity;
};

struct device_taint_rule {
    struct object object;
    const char *driver, *pool, *device; /* NULL: any */
    device_taint_list taints;           /* empty if the rule has no effect */
};

object_decoder resource_slice_decode, device_taint_rule_decode;
/* Decodes a NodeGroup, and its `spec.resourceSlices`. */
object_decoder node_group_decode_with_slices;

/* The slices whose `spec.nodeName` is this interned name. It takes time for every slice of the cluster. */
struct slice_list resource_slices_on(struct arena *arena, const struct cluster *cluster, const char *node);
struct slice_totals {
    int pools, devices;
};
/* Counts the complete pools among one node's slices, which may be NULL, and the devices in them. */
struct slice_totals slices_measure(const struct slice_list *slices);
/* For qsort on pointers to slices: by driver and pool, then newest generation first, then by name. */
int compare_slices(const void *left_item, const void *right_item);
/* In sorted slices: the end of the pool that starts at `first`. Sets `current` to how many are of its newest
 * generation. */
int slices_end_of_pool(const struct slice_list *slices, int first, int *current);

/* By `enum cel_type`, up to CEL_VERSION: an attribute's field for one value, and for a list. */
extern const char *const attribute_fields[][2];
/* NULL if the device has no such attribute. */
const struct cel_value *device_attribute(const struct device *device, struct qualified_name name);
