#include "core/policy/expand_hook.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "core/policy/context.h"
#include "core/policy/trial.h"
#include "core/policy/views.h"

/* Each policy is shown the options that the earlier ones left, and may drop options or lower their limits. */
struct expand_question {
    const struct option_facts *options;
    int count;
    const char *purpose;
    int *answer; /* the limits that the running policy gives, by option; 0 for an option that it drops */
    struct shortlist shortlist;
};

/* The question that the policies are being asked, or NULL. */
static const struct expand_question *open_question;

/* The stack index of the table from an option's view to its index. push_options leaves it there. */
enum { INDEX_BY_VIEW = 1 };

static int push_options(lua_State *lua, void *data)
{
    const struct expand_question *question = data;
    int position = 0;

    lua_newtable(lua);
    lua_newtable(lua);
    for (int i = 0; i < question->count; i++) {
        if (!question->shortlist.limits[i])
            continue;
        view_push_option(lua, &question->options[i]);
        lua_pushvalue(lua, -1);
        lua_pushinteger(lua, i);
        lua_rawset(lua, INDEX_BY_VIEW);
        lua_rawseti(lua, -2, ++position);
    }
    context_push_for(lua, question->purpose);
    return 2;
}

/* Returns whether the value on top of the stack is one of the options. */
static bool take_option(lua_State *lua, struct expand_question *question)
{
    lua_pushvalue(lua, -1);
    lua_rawget(lua, INDEX_BY_VIEW);
    int index = lua_isnil(lua, -1) ? -1 : (int)lua_tointeger(lua, -1);
    lua_pop(lua, 1);
    if (index < 0)
        return false;

    lua_getfield(lua, -1, "limit");
    double limit = lua_isnil(lua, -1) ? INFINITY : lua_tonumber(lua, -1);
    if (!(limit >= 1))
        hook_reject(lua, HOOK_EXPAND, -1, "an option's limit to be at least 1");
    lua_pop(lua, 1);
    question->answer[index] = (int)fmin(limit, question->shortlist.limits[index]);
    return true;
}

/* Fills question->answer from the result at the stack index `choice`, and returns the second result. */
static const char *read_limits(lua_State *lua, int choice, struct expand_question *question)
{
    static const char expected[] = "one of the options, a list of them, or nil";

    memset(question->answer, 0, (size_t)question->count * sizeof *question->answer);
    if (lua_isnil(lua, choice)) {
        for (lua_pushnil(lua); lua_next(lua, INDEX_BY_VIEW);) {
            lua_pop(lua, 1);
            take_option(lua, question);
        }
        return NULL;
    }
    const char *why = hook_take_text(lua, HOOK_EXPAND, choice + 1, MAX_DETAIL_BYTES);
    lua_settop(lua, choice);
    if (!lua_istable(lua, choice))
        hook_reject(lua, HOOK_EXPAND, choice, expected);
    if (take_option(lua, question))
        return why;
    for (lua_pushnil(lua); lua_next(lua, choice); lua_pop(lua, 1))
        if (!take_option(lua, question))
            hook_reject(lua, HOOK_EXPAND, choice, expected);
    return why;
}

static bool take_choice(lua_State *lua, int first, void *data)
{
    struct expand_question *question = data;
    struct shortlist *shortlist = &question->shortlist;
    const char *why = read_limits(lua, first, question);
    bool dropped_any = false;

    shortlist->chosen = -1;
    for (int i = question->count - 1; i >= 0; i--) {
        dropped_any |= shortlist->limits[i] && !question->answer[i];
        shortlist->limits[i] = question->answer[i];
        if (shortlist->limits[i])
            shortlist->chosen = i;
    }
    shortlist->narrowed |= dropped_any;
    if (!lua_isnil(lua, first) && (dropped_any || !shortlist->policy)) {
        shortlist->policy = policy_of(lua)->file->name;
        shortlist->why = why;
    }
    return shortlist->chosen < 0;
}

option_list expand_options_left(struct arena *arena)
{
    option_list left = {0};

    for (int i = 0; open_question && i < open_question->count; i++)
        if (open_question->shortlist.limits[i])
            vec_add(arena, &left, open_question->options[i]);
    return left;
}

bool policies_rank_by_price(const struct host *host)
{
    bool any = false;

    vec_each (policy, &host->policies) {
        if (!policy_has_hook(*policy, HOOK_EXPAND))
            continue;
        if (!(*policy)->outline.ranks_by_price)
            return false;
        any = true;
    }
    return any;
}

bool policies_want_splits(const struct host *host)
{
    return vec_any(policy, &host->policies,
                   (*policy)->outline.split_options && !(*policy)->outline.opt_in &&
                       policy_has_hook(*policy, HOOK_EXPAND));
}

struct shortlist policies_narrow(struct host *host, const struct option_facts *options, int count,
                                 struct hook_subject subject, const char *purpose)
{
    int *limits = arena_array(host->arena, int, count);
    struct expand_question question = {
        options, count, purpose, arena_array(host->arena, int, count), {.limits = limits}};

    if (!count)
        return (struct shortlist){.limits = limits, .chosen = -1};
    for (int i = 0; i < count; i++)
        limits[i] = INT_MAX;
    open_question = &question;
    struct objection failure =
        policies_ask(host, &(struct hook_call){HOOK_EXPAND, push_options, take_choice, &question, .subject = subject});
    open_question = NULL;
    if (!failure.policy)
        return question.shortlist;
    return (struct shortlist){.limits = arena_array(host->arena, int, count),
                              .chosen = -1,
                              .narrowed = true,
                              .policy = failure.policy,
                              .failure = failure.detail,
                              .fails_for_all = failure.for_all};
}

/* Offers one new node of each group for the sample pod. */
void try_expand(const struct trial *trial)
{
    struct arena *arena = trial->host->arena;
    struct pod_slice pods = {arena_copy(arena, &trial->pod, sizeof(const struct pod *)), 1};
    option_list options = {0};

    vec_each (node, &trial->nodes) {
        const struct group_facts *group = (*node)->group;
        struct option_facts option = {.group = group,
                                      .node_count = 1,
                                      .requested = trial->pod->shape->requests,
                                      .capacity = group->template->capacity,
                                      .allocatable = group->template->allocatable};
        vec_add(arena, &option.pods, pods);
        vec_add(arena, &options, option);
    }
    policies_narrow(trial->host, options.items, options.count, ALL_PENDING_PODS, NULL);
}
