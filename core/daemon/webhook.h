/* The admission webhook, which every replica serves while some VerticalPodAutoscaler needs it, and the watches that it
 * answers from. These watches are apart from the main ones, so that a failure in them holds back no decision about
 * nodes. */
#pragma once

#include "core/act/vpa/webhook_registrar.h"
#include "core/cluster/vpa/vpa_index.h"
#include "core/kube/informer.h"
#include "core/net/timer.h"

struct webhook_env {
    struct ev_loop *loop;
    struct kube *kube;
    struct cluster *cluster;
    const struct settings *settings;
    bool (*may_write)(
        void *context); /* true only on the leader, which registers the webhook and makes its certificate */
    void *context;
};

struct webhook {
    struct webhook_env env;
    struct informer *informer;
    bool running;              /* set by the owner; while it is false, only the watches are kept up */
    const struct lease *lease; /* set by the owner once the election has started */
    struct timer tick;
    struct vpa_index index;
    uint64_t indexed_revision;

    struct webhook_identity identity;
    struct server *server;
    unsigned served_generation;
    char *path;    /* the secret path at which the API server calls the Service; NULL until it is known */
    char *trouble; /* the last error that was logged */
    struct webhook_registrar registrar;
};

void webhook_open(struct webhook *webhook, struct webhook_env env);
/* A zeroed struct is accepted. */
void webhook_close(struct webhook *webhook);
/* Starts the watches that the autoscalers seen so far call for. Returns whether all have loaded or failed. */
bool webhook_settle(struct webhook *webhook);
