/* Reads for the one-shot commands, which run the loop until the answers have come. Not for the daemon. */
#pragma once

#include "core/base/vec.h"
#include "core/cluster/replicas/readings.h"
#include "core/cluster/settings.h"
#include "core/kube/client.h"

/* Set `path`, and `body` for a POST. */
struct kube_exchange {
    const char *path;
    const cJSON *body;

    int status;          /* 0 if no answer came */
    const cJSON *answer; /* NULL unless it succeeded */
    const char *message; /* unless it succeeded */
};

/* Sends them a few at a time, each only once. The answers live in `arena`. */
void kube_await_all(struct kube *kube, struct arena *arena, struct kube_exchange *exchanges, int count);
struct kube_exchange kube_await(struct kube *kube, struct arena *arena, const char *path);

/* Every pod's usage, or a `problem`, with one reference. NULL if a flag is at fault. */
[[nodiscard]] struct readings *kube_await_usage(struct kube *kube, const struct settings *settings);
