#include "core/policy/replica_views.h"

#include <lauxlib.h>
#include <math.h>

#include "core/base/text.h"
#include "core/policy/context.h"
#include "core/policy/host.h"
#include "core/policy/lua_json.h"
#include "core/policy/views.h"
#include "core/policy/workload_views.h"

#define CONTEXT_METATABLE_KEY "workload ctx"

/* Converts an amount from the unit of the metric's target to the unit that policies see. */
static double in_plain_units(const struct hpa_metric *spec, int64_t amount)
{
    return (double)amount / (spec->target_type == TARGET_UTILIZATION ? 1 : 1000);
}

static double count_or_nil(int32_t count)
{
    return count < 0 ? NAN : (double)count;
}

static void set_requests(lua_State *lua, const char *key, const request_list *requests)
{
    lua_createtable(lua, requests->count, 0);
    for (int i = 0; i < requests->count; i++) {
        lua_pushnumber(lua, (double)requests->items[i]);
        lua_rawseti(lua, -2, i + 1);
    }
    lua_setfield(lua, -2, key);
}

static void push_exact(lua_State *lua, const void *subject)
{
    const struct metric_facts *metric = subject;

    lua_createtable(lua, 0, 5);
    view_set_number(lua, "total", (double)metric->total);
    view_set_number(lua, "target", (double)metric->spec->target);
    view_set_number(lua, "requests", (double)metric->requests);
    set_requests(lua, "missing", &metric->missing);
    set_requests(lua, "unready", &metric->unready);
}

static void push_history(lua_State *lua, const void *subject)
{
    const struct metric_facts *metric = subject;

    lua_createtable(lua, metric->history.count, 0);
    for (int i = 0; i < metric->history.count; i++) {
        const struct metric_sample *sample = &metric->history.items[i];

        lua_createtable(lua, 0, 3);
        view_set_number(lua, "at", sample->at);
        view_set_number(lua, "current", in_plain_units(metric->spec, sample->current));
        view_set_number(lua, "total", (double)sample->total / 1000);
        lua_rawseti(lua, -2, i + 1);
    }
}

void view_push_metric(lua_State *lua, const struct metric_facts *metric)
{
    static const struct lazy_field fields[] = {{"exact", push_exact}, {"history", push_history}, {NULL, NULL}};
    const struct hpa_metric *spec = metric->spec;

    lua_createtable(lua, 0, 13);
    view_set_text(lua, "name", spec->name);
    view_set_text(lua, "type", metric_source_names[spec->source]);
    view_set_text(lua, "container", spec->container);
    view_set_text(lua, "target_type", target_type_names[spec->target_type]);
    view_set_number(lua, "target", in_plain_units(spec, spec->target));
    view_set_bool(lua, "per_pod", metric_is_per_pod(spec));
    view_set_text(lua, "error", metric->problem);
    view_add_lazy_fields(lua, fields, metric);
    if (metric->problem)
        return;
    view_set_number(lua, "current", in_plain_units(spec, metric->current));
    view_set_number(lua, "total", (double)metric->total / 1000);
    view_set_number(lua, "ratio", metric->ratio);
    view_set_number(lua, "idle_seconds", metric->idle_seconds);
    view_set_number(lua, "pod_count", metric->pod_count);
    view_set_number(lua, "missing_pod_count", metric->missing.count);
    view_set_number(lua, "unready_pod_count", metric->unready.count);
    view_set_number(lua, "replicas", count_or_nil(metric->proposal));
}

static void push_metrics(lua_State *lua, const void *subject)
{
    const struct workload_facts *workload = subject;

    lua_createtable(lua, workload->metrics.count, 0);
    for (int i = 0; i < workload->metrics.count; i++) {
        view_push_metric(lua, &workload->metrics.items[i]);
        lua_rawseti(lua, -2, i + 1);
    }
}

void view_push_workload(lua_State *lua, const struct workload_facts *workload)
{
    static const struct lazy_field fields[] = {{"metrics", push_metrics}, {NULL, NULL}};
    const struct hpa *hpa = workload->hpa;

    lua_createtable(lua, 0, 13);
    view_set_text(lua, "autoscaler", hpa->object.name);
    view_set_text(lua, "namespace", hpa->object.namespace);
    view_set_text(lua, "kind", hpa->target.kind);
    view_set_text(lua, "name", hpa->target.name);
    view_set_number(lua, "replicas", workload->scale->replicas);
    view_set_number(lua, "min_replicas", hpa->min_replicas);
    view_set_number(lua, "max_replicas", hpa->max_replicas);
    view_set_number(lua, "ready_pod_count", workload->ready_pods);
    view_set_number(lua, "tolerance_up", workload->tolerance_up);
    view_set_number(lua, "tolerance_down", workload->tolerance_down);
    view_set_number(lua, "proposal", count_or_nil(workload->proposal));
    view_add_lazy_fields(lua, fields, workload);
}

static void set_params(lua_State *lua, const char *json)
{
    json_each (param, json_try_parse(policy_of(lua)->host->arena, json)) {
        lua_push_json(lua, param);
        lua_setfield(lua, -2, param->string);
    }
}

/* A workload tunes the policies that it opts into, but cannot overrule the operator in one that applies to all. */
static void push_params(lua_State *lua, const struct workload_facts *workload)
{
    const struct policy *policy = policy_of(lua);

    lua_newtable(lua);
    set_params(lua, policy->outline.opt_in ? policy->file->params : workload->hpa->params);
    set_params(lua, policy->outline.opt_in ? workload->hpa->params : policy->file->params);
}

/* __index(ctx, key). Its upvalue is a table from each workload's ctx to that workload. */
static int find_in_context(lua_State *lua)
{
    const char *key = lua_type(lua, 2) == LUA_TSTRING ? lua_tostring(lua, 2) : "";

    lua_pushvalue(lua, 1);
    lua_rawget(lua, lua_upvalueindex(1));
    const struct workload_facts *workload = lua_touserdata(lua, -1);

    if (!text_is_any(key, "workload", "params")) {
        view_push_tenant_context(lua, workload->hpa->object.namespace);
        lua_pushvalue(lua, 2);
        lua_gettable(lua, -2);
        return 1;
    }
    (text_equal(key, "params") ? push_params : view_push_workload)(lua, workload);
    return view_keep_field(lua);
}

/* Pushes the metatable, and then the weak table from each workload's `ctx` to that workload. */
static void push_context_tables(lua_State *lua)
{
    if (luaL_newmetatable(lua, CONTEXT_METATABLE_KEY)) {
        lua_newtable(lua);
        lua_createtable(lua, 0, 1);
        view_set_text(lua, "__mode", "k");
        lua_setmetatable(lua, -2);
        lua_pushvalue(lua, -1);
        lua_setfield(lua, -3, "workloads");
        lua_pushcclosure(lua, find_in_context, 1);
        lua_setfield(lua, -2, "__index");
        context_push(lua);
        lua_setfield(lua, -2, "__newindex");
        view_set_bool(lua, "__metatable", false);
    }
    lua_getfield(lua, -1, "workloads");
}

void view_push_workload_context(lua_State *lua, const struct workload_facts *workload)
{
    lua_createtable(lua, 0, 3);
    view_set_number(lua, "current_replicas", workload->scale->replicas);
    push_context_tables(lua);
    lua_pushvalue(lua, -3);
    lua_pushlightuserdata(lua, (void *)workload);
    lua_rawset(lua, -3);
    lua_pop(lua, 1);
    lua_setmetatable(lua, -2);
}
