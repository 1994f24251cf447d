#include "core/policy/can_add_hook.h"

#include "core/policy/trial.h"

const char *const purpose_names[PURPOSE_COUNT] = {"pods", "balance", "minimum", "headroom", "replace"};

static bool take_answer(lua_State *lua, int first, void *data)
{
    int count = bound_read(lua, HOOK_CAN_ADD, first, "a number, true, false or nil");

    if (count < INT_MAX)
        bound_keep_lower(data, (struct bound){count, bound_read_source(lua, HOOK_CAN_ADD, first)});
    return false;
}

struct bound policies_can_add(struct host *host, const struct group_facts *group, enum purchase_purpose purpose)
{
    struct bound most = NO_UPPER_BOUND;
    struct hook_subject subject = {.name = arena_printf(host->arena, "group %.253s", group->spec->object.name)};
    struct objection failure =
        policies_ask_limit(host, &(struct hook_call){HOOK_CAN_ADD, NULL, take_answer, &most, subject, .group = group,
                                                     .purpose = purpose_names[purpose]});

    return failure.policy ? (struct bound){0, failure} : most;
}

void try_can_add(const struct trial *trial)
{
    vec_each (node, &trial->nodes)
        for (enum purchase_purpose purpose = 0; purpose < PURPOSE_COUNT; purpose++)
            policies_can_add(trial->host, (*node)->group, purpose);
}
