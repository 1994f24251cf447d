/* ResourceClaims, their templates, and the DeviceClasses that they name.
 * Every string is interned, and every amount is in thousandths. */
#pragma once

#include "core/cluster/devices/device_fields.h"
#include "core/cluster/shape.h"

/* The API's limits. */
enum { MOST_DEVICES_IN_CLAIM = 32, MOST_CLAIM_CONSTRAINTS = 32, MOST_CLAIM_CONSUMERS = 256 };

struct device_class {
    struct object object;
    string_list selectors;         /* CEL */
    const char *extended_resource; /* may be NULL */
    double created;
};

struct capacity_amount {
    struct qualified_name name;
    int64_t value;
};

typedef VEC(struct capacity_amount) capacity_amounts;

/* An attribute that constraints see in place of the device's own. */
struct derived_attribute {
    struct qualified_name name;
    const char *expression; /* CEL */
};

/* A request's `exactly`, or one entry of its `firstAvailable`. */
struct subrequest {
    const char *name; /* "REQUEST" or "REQUEST/SUBREQUEST" */
    const char *class_name;
    string_list selectors; /* CEL */
    bool all;              /* allocationMode is All, so `count` does not apply */
    int32_t count;
    bool admin_access;
    VEC(struct toleration) tolerations;
    capacity_amounts capacity;
    VEC(struct derived_attribute) derived;
    uint32_t constraints; /* a bit for each of the claim's constraints that covers it */
};

struct device_request {
    VEC(struct subrequest) alternatives; /* in order of preference */
    bool prioritized;                    /* they come from firstAvailable */
};

struct device_constraint {
    struct qualified_name attribute;
    bool distinct; /* else the values must match */
};

struct claim_spec {
    struct digest digest; /* equal for specs that are written alike */
    VEC(struct device_request) requests;
    VEC(struct device_constraint) constraints;
};

struct allocation_result {
    const char *driver, *pool, *device;
    bool admin_access;
    bool is_share; /* has a shareID, and so takes only `consumed` */
    capacity_amounts consumed;
};

struct claim_consumer {
    const char *pod; /* NULL if the consumer is not a pod */
    const char *uid; /* "" if unknown */
};

struct resource_claim {
    struct object object;
    struct claim_spec spec;
    const char *owner_uid; /* of its controller; NULL or "" if it has none */
    const char *pod_group; /* the PodGroup that owns it or that it is reserved for, or NULL */
    bool deleting;
    bool allocated;
    VEC(struct allocation_result) results;
    struct node_selector nodes; /* from which the allocated devices can be used */
    VEC(struct claim_consumer) reserved_for;
};

struct claim_template {
    struct object object;
    struct claim_spec spec;
};

object_decoder device_class_decode, resource_claim_decode, claim_template_decode;
