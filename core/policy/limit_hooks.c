#include "core/policy/limit_hooks.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/policy/trial.h"

bool policies_have(const struct host *host, enum hook hook)
{
    return vec_any(policy, &host->policies, !(*policy)->outline.opt_in && policy_has_hook(*policy, hook));
}

struct objection policies_ask_limit(struct host *host, struct hook_call *call)
{
    host->counts_ordered_nodes = true;
    struct objection failure = policies_ask(host, call);
    host->counts_ordered_nodes = false;
    return failure;
}

int bound_read(lua_State *lua, enum hook hook, int index, const char *expected)
{
    if (lua_isnil(lua, index) || lua_isboolean(lua, index))
        return lua_isnil(lua, index) || lua_toboolean(lua, index) ? INT_MAX : 0;
    if (lua_type(lua, index) != LUA_TNUMBER || isnan(lua_tonumber(lua, index)))
        hook_reject(lua, hook, index, expected);
    /* The 1e-9 keeps 0.7 / 0.1, which is a little under 7 in binary, from rounding down to 6. */
    return (int)fmax(0, fmin(floor(lua_tonumber(lua, index) + 1e-9), INT_MAX));
}

struct objection bound_read_source(lua_State *lua, enum hook hook, int first)
{
    const char *detail = hook_take_text(lua, hook, first + 1, MAX_DETAIL_BYTES);
    const char *reason = hook_take_text(lua, hook, first + 2, MAX_REASON_BYTES);

    return (struct objection){.policy = policy_of(lua)->file->name, .reason = reason, .detail = detail};
}

static bool wins_tie(const struct bound *kept, const struct bound *other)
{
    return other->count == kept->count && kept->source.policy && other->source.policy &&
           strcmp(other->source.policy, kept->source.policy) < 0;
}

void bound_keep_lower(struct bound *kept, struct bound other)
{
    if (other.count < kept->count || wins_tie(kept, &other))
        *kept = other;
}

void bound_keep_higher(struct bound *kept, struct bound other)
{
    if (other.count > kept->count || wins_tie(kept, &other))
        *kept = other;
}

const char *bound_describe(struct arena *arena, const struct objection *source)
{
    if (text_equal(source->reason, "PolicyError"))
        return arena_printf(arena, "policy %s failed: %s", source->policy, source->detail);
    const char *text = source->detail ? arena_printf(arena, "declined by %s: %s", source->policy, source->detail)
                                      : arena_printf(arena, "declined by %s", source->policy);
    return source->reason ? arena_printf(arena, "%s (%s)", text, source->reason) : text;
}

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
