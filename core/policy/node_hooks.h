/* The hooks that have a say in scaling nodes. Text in the answers lives in the host's arena. */
#pragma once

#include "core/policy/host.h"

bool policy_has_say(const struct policy *policy, enum hook hook);

/* Once in every decision, before any other hook. */
void policies_observe(struct host *host);

struct expansion {
    int chosen;         /* an index into the options; -1 if all were declined */
    int node_limit;     /* buy at most this many before asking again */
    const char *policy; /* the one whose answer settled it, or NULL if none had an opinion */
    const char *why;    /* its second result, or NULL */
};

/* What is left of the options once every `expand` has been asked. */
struct shortlist {
    int *limits; /* by option: the most nodes that it may buy; 0 if it is out */
    bool narrowed;
    const char *policy, *why;            /* as in an expansion */
    const char *failure, *failed_policy; /* the first hook that failed, or NULL */
};

bool policies_want_splits(const struct host *host);
/* `purpose` is NULL for pending pods. */
struct shortlist policies_narrow(struct host *host, const struct option_facts *options, int count, const char *purpose);
/* A tie goes to the first of `options`, which must last as long as the host. A hook that fails is skipped. */
struct expansion policies_expand(struct host *host, const struct option_facts *options, int count);

struct objection {
    const char *policy; /* NULL if no policy objects */
    const char *reason, *detail;
};

/* A hook that fails is an objection. `push_subject` pushes its first argument. */
struct objection policies_object(struct host *host, enum hook hook,
                                 void (*push_subject)(lua_State *lua, const void *subject), const void *subject,
                                 const char *purpose);
struct objection policies_can_remove(struct host *host, const struct node_facts *node, const char *purpose);
