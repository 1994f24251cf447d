/* Carries out the part of a plan that is about nodes. It exists only while this process leads. */
#pragma once

#include "core/cluster/pause.h"
#include "core/kube/events.h"
#include "core/plan/soft_taints.h"
#include "providers/provider.h"

/* What the actor is given. All of it outlives the actor. */
struct actor_env {
    struct kube *kube;
    struct provider *provider; /* close it before the actor, so that none of its callbacks comes late */
    struct recorder *recorder;
    const struct cluster *cluster;
    const struct settings *settings;
    struct history *history;

    /* Why nothing may be evicted or deleted at this instant, or NULL. */
    const char *(*find_hold)(void *context);
    /* The history has changed; `urgently` if a decision should not wait for the next scan. */
    void (*history_changed)(void *context, bool urgently);
    void *context;
};

struct actor {
    struct actor_env env;
    struct ev_loop *loop;
    struct map removals;   /* by node */
    struct map marks;      /* node edits outside a removal, by node */
    struct map labellings; /* writes of a Fleet's labels and taints, by node */
    struct map swap_edits; /* writes of swap marks, by node */
    VEC(struct cloud_call *) cloud_calls;
    struct node_relist *node_relist; /* runs before unregistered machines are deleted; else NULL */
    struct swaps *swaps;             /* NULL before the first plan */
    struct soft_tainter soft_tainter;
    struct map request_writes;         /* the writes to ProvisioningRequests that are in flight, by key */
    double next_request_warning;       /* on the steady clock */
    double next_kept_machines_warning; /* on the steady clock */
    struct map pod_returns;            /* the tries to return detached pods, by key */
    struct kube_call *patch_review;    /* asks whether pods may be patched; NULL unless in flight */
    double next_patch_review;          /* on the steady clock */
    bool patch_denied;
};

struct actor *actor_open(const struct actor_env *env);
/* Stops everything where it is. The next leader releases the nodes that were being removed. */
void actor_close(struct actor *actor);

/* The history must have absorbed the plan already. */
void actor_carry_out(struct actor *actor, const struct plan *plan);
void actor_begin_scan(struct actor *actor);
/* Drops every removal that has not reached the cloud, and releases its node. */
void actor_wind_down(struct actor *actor);
/* Releases the nodes whose removal is now paused, unless the cloud has been asked to delete them. */
void actor_obey_pauses(struct actor *actor);
/* The description of the pause that forbids this kind of change to the group now, or NULL. */
const char *actor_find_pause(const struct actor *actor, enum pause_kind kind, const char *group);
bool actor_idle(const struct actor *actor);

#define actor_changed_history(actor, urgently) (actor)->env.history_changed((actor)->env.context, urgently)
