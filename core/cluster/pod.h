/* Pods: the few facts that are a pod's own, and references to what it shares. */
#pragma once

#include "core/cluster/pod_claims.h"
#include "core/cluster/pod_trouble.h"
#include "core/cluster/shape.h"

enum pod_phase { POD_PENDING, POD_RUNNING, POD_SUCCEEDED, POD_FAILED, POD_UNKNOWN };

/* What the scheduler has said about a pod that has no node. */
enum pod_attempt { ATTEMPT_NONE, ATTEMPT_UNSCHEDULABLE, ATTEMPT_OTHER };

enum pod_readiness { READINESS_ABSENT, READINESS_TRUE, READINESS_FALSE, READINESS_UNKNOWN };

/* The value of the safe-to-evict annotation. */
enum safe_to_evict { EVICT_UNSTATED, EVICT_SAFE, EVICT_UNSAFE, EVICT_ON_COMPLETION, EVICT_UNKNOWN_VALUE };

/* On a pod that a drain has taken out of its ReplicaSet; see surge.h. */
#define ANNOTATION_DETACHED "autoscaler.lua/detached"
/* On a Deployment or its pod template. */
#define ANNOTATION_SURGE "autoscaler.lua/surge"

struct pod {
    struct object object;
    const struct shape *shape;
    struct pod *next; /* among the pods with the same `node` */
    double deleted;   /* the deletionTimestamp, which is when its grace period ends; else 0 */
    enum pod_phase phase : 4;
    enum pod_attempt attempt : 3;
    enum pod_readiness readiness : 3;
    enum safe_to_evict safe_to_evict : 3;
    bool daemonset : 1, mirror : 1;
    bool never_applied : 1;
    bool as_admitted : 1; /* its generation shows that its spec has never changed, so it was not resized in place */
    bool has_do_not_disrupt : 1; /* the annotation, whatever its value */
    bool detached : 1;           /* it has ANNOTATION_DETACHED, and a Deployment as its controller */
    int place_in_namespace;      /* for pod_sums.c */

    const struct labels *labels, *annotations;
    struct pod_trouble *trouble; /* NULL for most */
    struct pod_claims *claims;   /* NULL for most */
    const char *node;            /* interned; "" if it has none */
    const char *nominated_node;  /* interned, or NULL */
    struct pod *previous;
    double created, started, readiness_changed; /* 0 if unknown */
};

typedef VEC(const struct pod *) pod_list;

[[nodiscard]] struct pod *pod_read(struct reader *reader, const cJSON *json);
/* For a pod whose shape is known already, and has no `problem`. With NULL it is pod_read. */
[[nodiscard]] struct pod *pod_read_with_shape(struct reader *reader, const cJSON *json, const struct shape *shape);
void pod_free(struct pod *pod);
/* A nameless DaemonSet pod, as a new node would run it. It takes no references. */
const struct pod *pod_imagine(struct arena *arena, const struct shape *shape, const struct labels *labels);

/* Whether two versions of a pod differ in nothing that the model keeps. */
bool pod_same(const struct pod *left, const struct pod *right);
bool pod_finished(const struct pod *pod);
/* Neither finished nor terminating. */
bool pod_is_live(const struct pod *pod);
/* Whether it lives and dies with its node, and so never needs another. */
bool pod_belongs_to_node(const struct pod *pod);
/* From this instant a pod that is still terminating counts as gone; infinity if it is not terminating. */
double pod_given_up_at(const struct pod *pod);

/* What a pod's annotations say against evicting it. The strings are literals. */
struct eviction_ban {
    const char *why; /* NULL if the pod may be evicted. Else words that follow "the pod is", such as "annotated ..." */
    const char *reason;  /* the same as one word, for plans */
    double until;        /* when the ban ends by itself; infinity for most */
    bool until_finished; /* the pod has said that it will end by itself */
    bool keeps_node;     /* false where the annotation does not apply to the node of a DaemonSet or mirror pod */
};
/* Every path that evicts a pod must ask this first. */
struct eviction_ban pod_eviction_ban(const struct pod *pod, double now);

/* The name of the workload that such a pod belongs to, whose kind is put in `kind`. NULL if it has no controller. */
const char *pod_workload_name(struct arena *arena, const struct shape *shape, const struct labels *labels,
                              const char **kind);

/* For vec_sort on a list of pointers to any kind of object. */
int compare_object_keys(const void *left, const void *right);
