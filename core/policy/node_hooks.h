/* The hooks that have a say in scaling nodes. Text in the answers lives in the host's arena. */
#pragma once

#include "core/policy/host.h"

/* Once in every decision, before any other hook. */
void policies_observe(struct host *host);

struct expansion {
    int chosen;         /* an index into the options; -1 if all were declined */
    int node_limit;     /* buy at most this many before asking again */
    const char *policy; /* the one whose answer settled it, or NULL if none had an opinion */
    const char *why;    /* its second result, or NULL */
};

/* `options` is sorted by group name, and must last as long as the host. A hook that fails is skipped. */
struct expansion policies_expand(struct host *host, const struct option_facts *options, int count);

struct objection {
    const char *policy; /* NULL if no policy objects */
    const char *reason, *detail;
};

/* A hook that fails is an objection. */
struct objection policies_can_remove(struct host *host, const struct node_facts *node, const char *purpose);
