/* Runs a set of policies for one decision, inside a child (child.h). Each policy has a Lua state of its own, so none
 * can change what another sees. */
#pragma once

#include <lua.h>

#include "core/policy/facts.h"
#include "core/policy/planned.h"
#include "core/policy/time_share.h"

/* What a policy declares, remembered so that a later decision need not load the policy to find out. */
struct policy_outline {
    bool known;
    unsigned hooks; /* a bit for each enum hook that it has */
    bool opt_in, split_options, ranks_by_price;
    bool skip_on_error; /* on_error = "skip" */
};

struct policy_inputs {
    const struct policy_set *set;
    policy_state_list states; /* ctx.state as last saved */
    overrun_list overruns;    /* calls that overran earlier, and now fail without being made */
    int seed;                 /* for math.random */
    /* For a child that makes many decisions: one for each of the set's policies, zeroed before the first. A policy
     * that is known is loaded only when one of its hooks is called. NULL loads them all. */
    struct policy_outline *outlines;
};

struct policy {
    struct host *host;
    const struct policy_file *file; /* once it is loaded, its `params` include its defaults */
    lua_State *lua;                 /* NULL until it is loaded */
    struct policy_outline outline;
    bool strict;                    /* its hooks are called through strict.lua */
    const char *failed[HOOK_COUNT]; /* why a hook has failed for the whole decision, or NULL */
    input_declaration_list declared_inputs;
    struct time_share time[HOOK_COUNT];
    int live_kib;            /* its memory after the last full collection */
    int notes[4];            /* how many notes of each kind (notes.h) it has made */
    unsigned views_seen;     /* host->views when its cached views were made */
    bool ordered_nodes_seen; /* host->counts_ordered_nodes at that time */
    int stand_ins_seen;      /* how many stand-ins its ctx.pods and ctx.workloads hold */
    bool has_read_size;      /* some hook of it has read a group's `size` in this decision */
    unsigned sizes_seen;     /* host->sizes when ctx.groups was made */
};

typedef VEC(struct policy *) policy_list;

struct host {
    struct arena *arena; /* lasts for the decision */
    struct arena *out;   /* lasts as long as the plan, and holds the report */
    struct policy_report *report;
    const struct policy_inputs *inputs;
    const struct cluster_facts *facts;
    policy_list policies;             /* in the order in which they are asked */
    struct workload_index *workloads; /* for ctx.workloads; NULL until a policy reads that */
    struct policy *only;              /* if set, no other policy is asked */
    unsigned views;                   /* increment it when the facts change, so that views are made afresh */
    unsigned sizes;                   /* increment it instead when only groups' sizes change for a moment */
    struct planned planned;
    struct cluster_sums *sums; /* for ctx.cluster; NULL until a policy reads that */
    bool counts_ordered_nodes; /* ctx.cluster includes the nodes that have no Node yet */
    bool muted;                /* logs, events and metrics are dropped */
};

/* Loads every policy. One that does not load is in the report, and all its hooks count as failed. */
struct host *host_open(struct arena *arena, struct arena *out, struct policy_report *report,
                       const struct policy_inputs *inputs, const struct cluster_facts *facts);
/* The policy of that file name, loading a bundled opt-in one if need be; NULL if there is none. */
struct policy *host_open_on_request(struct host *host, const char *name);
/* Puts each policy's ctx.state and CPU time in the report. */
void host_finish(struct host *host);

enum { HOOK_RESULTS = 3, MAX_DETAIL_BYTES = 500, MAX_REASON_BYTES = 63 };

/* One question to the policies. Both functions run protected and guarded, so they may raise, and must hold nothing
 * that needs freeing. */
struct hook_call {
    enum hook hook;
    /* Pushes the arguments, `ctx` last, and returns how many. May leave other values below them. If it is NULL, the
     * hook gets `node` or `group`, if either is set, and then `ctx` with `purpose`. */
    int (*push_arguments)(lua_State *lua, void *data);
    /* Reads one policy's HOOK_RESULTS results, which start at the stack index `first`, and merges them into `data`.
     * Calls hook_reject on a bad result before it merges any. Returns whether the question is settled. May be NULL. */
    bool (*take_results)(lua_State *lua, int first, void *data);
    void *data;
    struct hook_subject subject;
    const struct node_facts *node;
    const struct group_facts *group;
    const char *purpose;
    const string_list *opted_in; /* the file names of the opt-in policies that the subject asks for, or NULL */
    const policy_list *policies; /* to ask in place of the host's, or NULL */
    bool settled;                /* what take_results last returned; starts false */
};

/* A policy's refusal, or a failure that counts as one. */
struct objection {
    const char *policy; /* NULL if no policy objects */
    const char *reason, *detail;
    bool for_all; /* it is a failure that every other subject would meet too, in this decision */
};

/* Whether the policy has the hook, or may have and did not load. */
bool policy_has_hook(const struct policy *policy, enum hook hook);
/* Whether that is true of any of the policies. */
bool policies_have_hook(const struct host *host, enum hook hook);
/* Asks the policies as the hook's row in hook_table.h says. Returns the first failure that is not passed over, as
 * an objection with the reason PolicyError. */
struct objection policies_ask(struct host *host, struct hook_call *call);

/* Raises "file.lua:LINE: HOOK returned <a description of the value at `index`>; expected ...". */
void hook_reject(lua_State *lua, enum hook hook, int index, const char *expected);
/* Reads a hook's second or third result. Returns NULL for nil, or else at most `max_bytes` of its text, in the host's
 * arena. Raises for any other type. */
const char *hook_take_text(lua_State *lua, enum hook hook, int index, size_t max_bytes);

/* The keys that a policy's table may have: its hooks and its settings. */
string_list policy_table_keys(struct arena *arena);

/* The policy that a Lua state belongs to. */
struct policy *policy_of(lua_State *lua);
