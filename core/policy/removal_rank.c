#include "core/policy/removal_rank.h"

#include <math.h>

#include "core/policy/trial.h"

static bool take_rank(lua_State *lua, int first, void *data)
{
    removal_ranks *ranks = data;
    const struct policy *policy = policy_of(lua);
    const struct host *host = policy->host;

    if (lua_isnil(lua, first))
        return false;
    if (lua_type(lua, first) != LUA_TNUMBER || isnan(lua_tonumber(lua, first)))
        hook_reject(lua, HOOK_REMOVAL_RANK, first, "a number or nil");
    while (ranks->count < host->policies.count)
        vec_add(host->arena, ranks, INFINITY);
    for (int i = 0; i < host->policies.count; i++)
        if (host->policies.items[i] == policy)
            ranks->items[i] = lua_tonumber(lua, first);
    return false;
}

removal_ranks policies_removal_rank(struct host *host, const struct node_facts *node)
{
    removal_ranks ranks = {0};
    struct hook_subject subject = subject_of_node(host->arena, node->node->object.name);

    policies_ask(host, &(struct hook_call){HOOK_REMOVAL_RANK, NULL, take_rank, &ranks, subject, .node = node,
                                           .purpose = "remove"});
    return ranks;
}

int compare_removal_ranks(const removal_ranks *left, const removal_ranks *right)
{
    for (int i = 0; i < MAX_OF(left->count, right->count); i++) {
        double one = i < left->count ? left->items[i] : INFINITY, other = i < right->count ? right->items[i] : INFINITY;

        if (one != other)
            return COMPARE(one, other);
    }
    return 0;
}

void try_removal_rank(const struct trial *trial)
{
    vec_each (node, &trial->nodes) {
        struct node_facts *candidate = arena_copy(trial->host->arena, *node, sizeof **node);

        candidate->unneeded_since = trial->host->facts->now;
        policies_removal_rank(trial->host, candidate);
    }
}
