/* Finds the leader by its Lease, and opens a way to its API. */
#pragma once

#include <sys/types.h>

#include "core/config/options.h"
#include "core/kube/client.h"

/* Zero it first. Its strings live in the options' arena. */
struct found_leader {
    const char *identity;
    const char *url;   /* of its API, as seen from its own host; after leader_forward, as seen from here */
    bool on_this_host; /* its host has this host's name */

    struct kube *kube;
    const char *host, *namespace; /* the namespace is the Lease's */
    pid_t kubectl;                /* 0 until one is started; -1 if that failed */
    int kubectl_output;
};

/* False, with the reason, if no daemon with an API is known to lead. Call found_leader_free either way. */
[[nodiscard]] bool leader_find(struct found_leader *leader, struct options *options, struct ev_loop *loop,
                               struct error *err);
/* Finds the leader's pod, and runs `kubectl port-forward` to it with the user's own credentials. */
[[nodiscard]] bool leader_forward(struct found_leader *leader, struct options *options, struct error *err);
void found_leader_free(struct found_leader *leader);
