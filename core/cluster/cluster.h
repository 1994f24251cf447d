/* The model of a cluster, fed by watches, files or the simulator. A zeroed struct is an empty cluster.
 * It owns its objects: a pointer to one lasts until the next change, unless object_retain is used. */
#pragma once

#include "core/base/map.h"
#include "core/cluster/kinds.h"
#include "core/cluster/pod_sums.h"

struct cluster {
    struct map objects[KIND_COUNT]; /* by key */
    struct pod_sums pod_sums;
    uint32_t listing[KIND_COUNT];
    uint64_t revision;                    /* rises at every change */
    uint64_t kind_revision[KIND_COUNT];   /* the revision of each kind's last change */
    int surging_workloads, detached_pods; /* counts that spare a cluster without surge.h's annotations all its work */

    /* Why a kind's objects may be missing or out of date; NULL for a kind that is known. */
    char *unavailable[KIND_COUNT];
    /* Set for input that left the controllers out: a kind that has no objects then says nothing about owners. */
    bool owners_omitted;
    /* Set for a live cluster: a policy's input that has no PolicyInput is then unknown, and not missing. */
    bool inputs_are_fetched;
    struct readings *readings;        /* the metrics in the input files, or NULL */
    struct offering_index *offerings; /* see offerings.h; NULL until there is a fleet */
    struct arena offering_arena;      /* holds that index, and the groups that it adds */

    /* If set, is shown each object as it is put, for those who need more of it than the model keeps.
     * The loader shows it metrics too, as KIND_COUNT. */
    void (*on_object)(void *context, enum kind kind, const cJSON *json);
    void *on_object_context;
    bool on_object_reads_all; /* so a watch may not pass over kind_unread_keys */
};

/* Adds or replaces an object. One that does not parse is kept all the same, with its `problem` set, so that what
 * depends on it can hold back; `fault`, if not NULL, also gets the details. */
const void *cluster_put(struct cluster *cluster, enum kind kind, const cJSON *json, struct reader *fault);
/* The same for an object that has only its kind's object_fields already. It is not shown to `on_object`. */
const void *cluster_put_outline(struct cluster *cluster, enum kind kind, const cJSON *json, struct reader *fault);
/* Like cluster_put, for an object that is already made. The cluster takes over one reference. */
void cluster_put_object(struct cluster *cluster, enum kind kind, struct object *object);
/* Takes over the pod, and returns the one that is stored: the earlier version, if nothing has changed. */
const struct pod *cluster_put_pod(struct cluster *cluster, struct pod *pod);
void cluster_remove(struct cluster *cluster, enum kind kind, const char *key);
/* The key that `json` would be stored under. */
const char *cluster_key_of(struct arena *arena, enum kind kind, const cJSON *json);

/* Around a fresh list: the end removes every object of the kind that was not put since the start. */
void cluster_begin_listing(struct cluster *cluster, enum kind kind);
void cluster_end_listing(struct cluster *cluster, enum kind kind);
/* Copies `cause`; NULL says that the kind is known again. */
void cluster_set_unavailable(struct cluster *cluster, enum kind kind, const char *cause);

const void *cluster_get(const struct cluster *cluster, enum kind kind, const char *key);
const void *cluster_find(const struct cluster *cluster, enum kind kind, const char *namespace, const char *name);
typedef VEC(const void *) object_list;
/* Sorted by key. */
object_list cluster_list(struct arena *arena, const struct cluster *cluster, enum kind kind);
/* Never NULL. */
const struct node_pods *cluster_node_pods(const struct cluster *cluster, const char *node);
/* The first of a node's pods, finished ones included; follow `next`. The node "" has the pods without one. */
const struct pod *cluster_pods_on(const struct cluster *cluster, const char *node);

enum owner_presence { OWNER_PRESENT, OWNER_GONE, OWNER_UNREADABLE, OWNER_UNTRACKED };
struct workload;
/* Whether a pod's controller still exists. Sets `workload` to it, or to NULL. */
enum owner_presence cluster_find_owner(const struct cluster *cluster, const struct shape *shape,
                                       const struct workload **workload);

void cluster_free(struct cluster *cluster);
