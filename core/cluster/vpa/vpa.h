/* VerticalPodAutoscalers, and which pods are whose. */
#pragma once

#include "core/cluster/hpa/hpa.h"
#include "core/cluster/size.h"

#define VPA_API_VERSION "autoscaling.k8s.io/v1"
#define OUR_RECOMMENDER "autoscaler.lua"
/* On a pod that the webhook has changed. */
#define ANNOTATION_SIZED "autoscaler.lua/sized"

struct recommendation {
    const char *container;
    struct size target, lower, upper, uncapped; /* all UNSTATED for a resource that is left alone */
    bool cut; /* the target was lowered to fit a node, a quota or a LimitRange, even below minAllowed */
};
/* Sorted by container. */
typedef VEC(struct recommendation) recommendation_list;

/* NULL if there is none. */
const struct recommendation *recommendation_find(const recommendation_list *list, const char *container);
bool recommendations_agree(const recommendation_list *left, const recommendation_list *right);

/* A start-up boost makes a CPU request `factor` times as large, plus `millicores`. A zeroed struct boosts nothing. */
struct boost_rule {
    bool stated;
    int32_t factor;
    int32_t seconds; /* how long the boost lasts once the pod is ready */
    int64_t millicores;
};

/* The settings that a container policy may have in place of flags. */
struct memory_settings {
    double oom_bump_ratio, oom_least_bump; /* the second in bytes */
    double interval, interval_count;       /* the first in seconds */
};

struct container_policy {
    const char *container;
    bool controls[SIZED_COUNT];
    bool requests_only;
    struct size least, most;
    struct boost_rule boost;
    struct memory_settings memory; /* each is negative if it is not stated */
};

struct eviction_requirement {
    bool resources[SIZED_COUNT];
    bool growth; /* the target must be above the request, and not below */
};

enum update_mode { MODE_OFF, MODE_INITIAL, MODE_RECREATE, MODE_AUTO, MODE_IN_PLACE_OR_RECREATE, MODE_IN_PLACE };
extern const char *const update_mode_names[];

enum vpa_condition_type {
    RECOMMENDATION_PROVIDED,
    NO_PODS_MATCHED,
    CONFIG_UNSUPPORTED,
    LOW_CONFIDENCE,
    RESOURCE_LEFT_ALONE,
    RECOMMENDATION_LIMITED,
    UPDATES_HELD,
    VPA_CONDITION_COUNT,
};
extern const char *const vpa_condition_names[VPA_CONDITION_COUNT];

/* Interned, so that it can be a map's key. */
struct vpa_target {
    const char *namespace, *kind, *name;
};

struct vpa {
    struct object object;
    double created;
    uint64_t spec_hash;
    struct vpa_target target;
    bool names_us;
    enum update_mode mode;
    struct boost_rule boost;
    bool has_boost;                                         /* for the pod or for some container */
    int32_t evict_after_oom_seconds;                        /* 0 if the spec leaves it to the flag */
    int32_t min_replicas;                                   /* 0 if the spec leaves it to the flag */
    VEC(struct eviction_requirement) eviction_requirements; /* without repeats */
    VEC(struct container_policy) container_policies;        /* sorted by container, one for each */
    string_list policies;                                   /* the opt-in policies that it names */
    const char *params;                                     /* JSON, or NULL */

    recommendation_list recommendations;
    struct condition conditions[VPA_CONDITION_COUNT];
    int condition_count; /* including conditions of types that we do not know */
};

object_decoder vpa_decode;

/* Never NULL: without an entry, both resources are controlled. */
const struct container_policy *vpa_container_policy(const struct vpa *vpa, const char *container);
/* Never NULL. A container policy's rule replaces the pod's. */
const struct boost_rule *vpa_boost_rule(const struct vpa *vpa, const char *container);
bool vpa_is_ours(const struct vpa *vpa, bool own_all);
/* Whether some autoscaler that we act on has the mode `least`, or a more active one. */
bool vpa_any_ours(const struct cluster *cluster, bool own_all, enum update_mode least);
/* The namespaces of the autoscalers that vpa_any_ours would accept, sorted. */
string_list vpa_namespaces(struct arena *arena, const struct cluster *cluster, bool own_all, enum update_mode least);
