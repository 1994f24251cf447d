#include "core/policy/must_replace_hook.h"

#include "core/base/text.h"
#include "core/policy/trial.h"

static bool take_answer(lua_State *lua, int first, void *data)
{
    const struct policy *policy = policy_of(lua);

    if (!lua_isnil(lua, first) && !lua_isboolean(lua, first))
        hook_reject(lua, HOOK_MUST_REPLACE, first, "true, false or nil");
    if (!lua_toboolean(lua, first))
        return false;
    const char *detail = hook_take_text(lua, HOOK_MUST_REPLACE, first + 1, MAX_DETAIL_BYTES);
    const char *reason = hook_take_text(lua, HOOK_MUST_REPLACE, first + 2, MAX_REASON_BYTES);
    /* Node budgets tell rotation from the other disruptions by these two reasons. */
    if (text_is_any(reason, "Cheaper", "Unneeded"))
        hook_reject(lua, HOOK_MUST_REPLACE, first + 2, "a reason other than Cheaper and Unneeded");
    *(struct objection *)data = (struct objection){
        policy->file->name, text_or(reason, "Policy"),
        detail ? detail : arena_printf(policy->host->arena, "%s says so", policy->file->name), false};
    return true;
}

struct objection policies_must_replace(struct host *host, const struct node_facts *node)
{
    struct objection answer = {0};
    struct hook_subject subject = {.name = arena_printf(host->arena, "node %.253s", node->node->object.name)};

    policies_ask(host, &(struct hook_call){HOOK_MUST_REPLACE, NULL, take_answer, &answer, subject, .node = node,
                                           .purpose = "replace"});
    return answer;
}

void try_must_replace(const struct trial *trial)
{
    vec_each (node, &trial->nodes)
        policies_must_replace(trial->host, *node);
}
