/* The hook `can_add`, which says how many more nodes a group may get, and what it shares with `can_serve`. Both answer
 * with a bound, every policy is asked, and the tightest bound stands. Text in the answers lives in the host's arena. */
#pragma once

#include <limits.h>

#include "core/policy/host.h"

struct bound {
    int count;
    struct objection source; /* the policy that set it, with its detail and reason; all NULL if none did */
};

#define NO_UPPER_BOUND ((struct bound){.count = INT_MAX})

/* Whether any policy has the hook, or may have and did not load. */
bool policies_have(const struct host *host, enum hook hook);
/* policies_ask, with the nodes on order counted in ctx.cluster. */
struct objection policies_ask_limit(struct host *host, struct hook_call *call);

/* Reads nil, a boolean or a number as an upper bound. Raises for anything else, naming what was `expected`. */
int bound_read(lua_State *lua, enum hook hook, int index, const char *expected);
/* The running policy, with the detail and reason that follow its first result. May raise. */
struct objection bound_read_source(lua_State *lua, enum hook hook, int first);
/* Keep the lower, or the higher, of two bounds. A tie goes by the policies' names, so their order never shows. */
void bound_keep_lower(struct bound *kept, struct bound other);
void bound_keep_higher(struct bound *kept, struct bound other);
/* As the plan words a refusal: "declined by cap.lua: 9 of 10 are spent (OverBudget)". */
const char *bound_describe(struct arena *arena, const struct objection *source);

/* What nodes are bought for. A policy sees it as ctx.purpose. */
enum purchase_purpose { FOR_PODS, FOR_BALANCE, FOR_MINIMUM, FOR_HEADROOM, FOR_REPLACE, PURPOSE_COUNT };
extern const char *const purpose_names[PURPOSE_COUNT];

/* The least that any policy allows. A hook that fails allows none. */
struct bound policies_can_add(struct host *host, const struct group_facts *group, enum purchase_purpose purpose);
