/* Holds a decision back for a moment after a pod turns unschedulable, and for longer while more pods of its controller
 * are coming, so that one decision packs a whole burst. */
#pragma once

#include "core/cluster/cluster.h"
#include "core/config/settings.h"
#include "core/net/timer.h"

/* Set the first five fields and zero the rest. */
struct batcher {
    struct ev_loop *loop;
    const struct cluster *cluster;
    const struct settings *settings;
    void (*ready)(void *context);
    void *context;

    struct timer timer;
    double opened_at, noted_at; /* of the first pod and the last, on the loop's clock */
    int pods;
    const struct shape *latest; /* of the last pod, retained; NULL while no batch is open */
    uint64_t latest_key_hash;
    bool alone; /* the open batch, or else the last one, has one pod and expects no more */
};

/* Takes every pod that changes, and ignores those that ask for no node. */
void batcher_note(struct batcher *batcher, const struct pod *pod);
bool batcher_is_open(const struct batcher *batcher);
void batcher_stop(struct batcher *batcher);
