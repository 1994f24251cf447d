#include "core/policy/can_serve_hook.h"

#include <math.h>

#include "core/base/text.h"
#include "core/policy/context.h"
#include "core/policy/pod_views.h"
#include "core/policy/trial.h"
#include "core/policy/workload_views.h"

/* In the registry: the view of the last demand, and that demand's address. Each group is asked about it in turn. */
#define LAST_VIEW_KEY "last demand view"
#define LAST_DEMAND_KEY "last demand"

struct serve_question {
    const struct demand_facts *demand;
    const struct group_facts *group;
    enum purchase_purpose purpose;
    struct service service;
};

static void push_pods(lua_State *lua, const void *demand)
{
    view_push_pods(lua, &((const struct demand_facts *)demand)->pods);
}

static void push_demand(lua_State *lua, const struct demand_facts *demand)
{
    static const struct lazy_field fields[] = {{"pods", push_pods}, {NULL, NULL}};

    lua_getfield(lua, LUA_REGISTRYINDEX, LAST_DEMAND_KEY);
    if (lua_touserdata(lua, -1) != demand) {
        lua_createtable(lua, 0, 3);
        view_push_workload_key(lua, demand->pods.items[0]);
        lua_setfield(lua, -2, "workload");
        view_set_text(lua, "namespace", demand->pods.items[0]->object.namespace);
        view_add_lazy_fields(lua, fields, demand);
        lua_setfield(lua, LUA_REGISTRYINDEX, LAST_VIEW_KEY);
        lua_pushlightuserdata(lua, (void *)demand);
        lua_setfield(lua, LUA_REGISTRYINDEX, LAST_DEMAND_KEY);
    }
    lua_pop(lua, 1);
    lua_getfield(lua, LUA_REGISTRYINDEX, LAST_VIEW_KEY);
}

static int push_question(lua_State *lua, void *data)
{
    const struct serve_question *question = data;

    push_demand(lua, question->demand);
    view_push_group(lua, question->group);
    context_push_for(lua, purpose_names[question->purpose]);
    return 3;
}

static void read_range(lua_State *lua, int table, struct service *service)
{
    static const char keys[] = "only the keys at_least, at_most and at_most_nodes", numbers[] = "numbers in its table";

    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1)) {
        const char *key = lua_type(lua, -2) == LUA_TSTRING ? lua_tostring(lua, -2) : "";

        if (lua_type(lua, -1) != LUA_TNUMBER || isnan(lua_tonumber(lua, -1)))
            hook_reject(lua, HOOK_CAN_SERVE, -1, numbers);
        if (text_equal(key, "at_least"))
            service->least.count = (int)fmax(0, fmin(ceil(lua_tonumber(lua, -1) - 1e-9), INT_MAX));
        else if (text_equal(key, "at_most"))
            service->most.count = bound_read(lua, HOOK_CAN_SERVE, -1, numbers);
        else if (text_equal(key, "at_most_nodes"))
            service->nodes.count = bound_read(lua, HOOK_CAN_SERVE, -1, numbers);
        else
            hook_reject(lua, HOOK_CAN_SERVE, table, *key ? lua_pushfstring(lua, "%s, not %s", keys, key) : keys);
    }
}

static void keep_tightest(struct service *service, const struct service *other)
{
    bound_keep_higher(&service->least, other->least);
    bound_keep_lower(&service->most, other->most);
    bound_keep_lower(&service->nodes, other->nodes);
}

static void refuse_if_impossible(struct service *service, int pods)
{
    if (!service->nodes.count)
        bound_keep_lower(&service->most, service->nodes);
    if (service->most.count && service->least.count > pods)
        service->most = (struct bound){0, service->least.source};
    if (service->least.count > service->most.count)
        service->most.count = 0;
}

void service_narrow(struct service *service, const struct service *other, int pods)
{
    keep_tightest(service, other);
    refuse_if_impossible(service, pods);
}

static bool take_answer(lua_State *lua, int first, void *data)
{
    struct service answer = {.most = NO_UPPER_BOUND, .nodes = NO_UPPER_BOUND};

    if (lua_istable(lua, first))
        read_range(lua, first, &answer);
    else
        answer.most.count = bound_read(lua, HOOK_CAN_SERVE, first, "a number, a table of bounds, true, false or nil");
    if (!answer.least.count && answer.most.count == INT_MAX && answer.nodes.count == INT_MAX)
        return false;
    answer.least.source = answer.most.source = answer.nodes.source = bound_read_source(lua, HOOK_CAN_SERVE, first);
    keep_tightest(&((struct serve_question *)data)->service, &answer);
    return false;
}

struct service policies_can_serve(struct host *host, const struct demand_facts *demand, const struct group_facts *group,
                                  enum purchase_purpose purpose)
{
    struct serve_question question = {demand, group, purpose, {.most = NO_UPPER_BOUND, .nodes = NO_UPPER_BOUND}};
    struct objection failure = policies_ask_limit(
        host, &(struct hook_call){HOOK_CAN_SERVE, push_question, take_answer, &question, .subject = demand->subject});

    if (failure.policy)
        return (struct service){.most = {0, failure}};
    refuse_if_impossible(&question.service, demand->pods.count);
    return question.service;
}

/* Asks each group about the sample pod, which is among ctx.pods and ctx.workloads as a real one would be. */
void try_can_serve(const struct trial *trial)
{
    struct host *host = trial->host;
    pod_list *stand_ins = &host->planned.stand_ins;
    struct demand_facts *demand = arena_new(host->arena, struct demand_facts);

    demand->subject.name = "sample workload";
    vec_add(host->arena, &demand->pods, trial->pod);
    if (!stand_ins->count || *vec_last(stand_ins) != trial->pod)
        vec_add(host->arena, stand_ins, trial->pod);
    vec_each (node, &trial->nodes) {
        policies_can_serve(host, demand, (*node)->group, FOR_PODS);
        policies_can_serve(host, demand, (*node)->group, FOR_REPLACE);
    }
}
