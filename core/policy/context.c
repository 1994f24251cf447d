#include "core/policy/context.h"

#include <lauxlib.h>

#include "core/base/text.h"
#include "core/cluster/config_map.h"
#include "core/cluster/names.h"
#include "core/policy/host.h"
#include "core/policy/inputs.h"
#include "core/policy/lua_json.h"
#include "core/policy/notes.h"
#include "core/policy/pod_views.h"
#include "core/policy/workload_views.h"

#define CONTEXT_KEY "ctx"

static const struct cluster_facts *facts_of(const void *policy)
{
    return ((const struct policy *)policy)->host->facts;
}

static const struct cluster_facts *surveyed_facts_of(const void *policy)
{
    const struct cluster_facts *facts = facts_of(policy);

    if (facts->survey)
        facts->survey(facts->survey_context);
    return facts;
}

static void push_table_from(lua_State *lua, const char *json)
{
    static struct arena scratch; /* reused, since a policy can clear a field and read it again without end */

    arena_reset(&scratch);
    const cJSON *value = json_try_parse(&scratch, json);

    if (cJSON_IsObject(value) || cJSON_IsArray(value))
        lua_push_json(lua, value);
    else
        lua_newtable(lua);
}

static const char *saved_state(const struct policy *policy)
{
    vec_each (state, &policy->host->inputs->states)
        if (text_equal(state->policy, policy->file->name))
            return state->json;
    return "{}";
}

static void push_now(lua_State *lua, const void *subject)
{
    ((const struct policy *)subject)->host->report->read_clock = true;
    lua_pushnumber(lua, facts_of(subject)->now);
}

static void push_state(lua_State *lua, const void *subject)
{
    push_table_from(lua, saved_state(subject));
}

static void push_params(lua_State *lua, const void *subject)
{
    push_table_from(lua, ((const struct policy *)subject)->file->params);
}

/* __index of ctx.flags: takes the dashed spelling too, and makes a misspelt flag an error instead of nil. */
static int find_flag(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    luaL_gsub(lua, luaL_checkstring(lua, 2), "-", "_");
    lua_rawget(lua, 1);
    return lua_isnil(lua, -1) ? luaL_error(lua, "ctx.flags has no %s", lua_tostring(lua, 2)) : 1;
}

static void push_flags(lua_State *lua, const void *subject)
{
    push_table_from(lua, facts_of(subject)->settings->flags_json);
    lua_newtable(lua);
    lua_pushcfunction(lua, find_flag);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, -2);
}

static void push_config_maps(lua_State *lua, const void *subject)
{
    const struct cluster_facts *facts = facts_of(subject);
    const struct config_map *priorities =
        cluster_find(facts->cluster, KIND_CONFIG_MAP, facts->settings->namespace, PRIORITY_CONFIG_MAP);

    lua_newtable(lua);
    if (priorities) {
        view_push_labels(lua, priorities->data);
        lua_setfield(lua, -2, PRIORITY_CONFIG_MAP);
    }
}

static void push_environment(lua_State *lua, const void *subject)
{
    const char *priorities = facts_of(subject)->settings->priority_config;

    lua_newtable(lua);
    view_set_text(lua, "CLUSTER_AUTOSCALER_PRIORITY_CONFIG", text_empty(priorities) ? NULL : priorities);
}

static void push_groups(lua_State *lua, const void *subject)
{
    const struct cluster_facts *facts = surveyed_facts_of(subject);

    lua_createtable(lua, facts->groups.count, 0);
    for (int i = 0; i < facts->groups.count; i++) {
        view_push_group(lua, facts->groups.items[i]);
        lua_rawseti(lua, -2, i + 1);
    }
}

static void push_nodes(lua_State *lua, const void *subject)
{
    const struct cluster_facts *facts = surveyed_facts_of(subject);

    lua_createtable(lua, facts->nodes.count, 0);
    for (int i = 0; i < facts->nodes.count; i++) {
        view_push_node(lua, facts->nodes.items[i]);
        lua_rawseti(lua, -2, i + 1);
    }
}

static void push_workloads(lua_State *lua, const void *)
{
    view_push_workloads(lua, NULL);
}

static void push_pods(lua_State *lua, const void *subject)
{
    static pod_list pods; /* reused, since an error may unwind through here */

    pods.count = 0;
    map_each (entry, &facts_of(subject)->cluster->objects[KIND_POD])
        if (pod_is_live(entry->value))
            vec_push(&pods, entry->value);
    vec_each (pod, &((const struct policy *)subject)->host->planned.stand_ins)
        vec_push(&pods, *pod);
    vec_sort(&pods, compare_object_keys);
    view_push_pods(lua, &pods);
}

static int count_nodes_used(lua_State *lua)
{
    lua_pushinteger(lua, planned_nodes_used(&policy_of(lua)->host->planned, luaL_checkstring(lua, 1)));
    return 1;
}

/* The parts of ctx.cluster that no decision changes. can_add reads that view afresh for every node that is bought. */
struct cluster_sums {
    struct resources capacity, allocatable;
    int ready, pending;
    struct resources *requested, *demand; /* each NULL until a policy reads it */
};

static struct cluster_sums *sums_of(const void *subject)
{
    const struct cluster_facts *facts = surveyed_facts_of(subject);
    struct host *host = ((const struct policy *)subject)->host;

    if (host->sums)
        return host->sums;
    struct cluster_sums *sums = host->sums = arena_new(host->arena, struct cluster_sums);
    vec_each (node, &facts->nodes) {
        resources_add(host->arena, &sums->capacity, &(*node)->node->capacity, 1);
        resources_add(host->arena, &sums->allocatable, &(*node)->node->allocatable, 1);
        sums->ready += (*node)->ready;
    }
    for (const struct pod *pod = cluster_pods_on(facts->cluster, ""); pod; pod = pod->next)
        sums->pending += pod_is_live(pod);
    return sums;
}

static bool takes_room(const struct pod *pod)
{
    return *pod->node && !pod_finished(pod);
}

/* Neither an eviction nor a new node changes the sum over these pods. */
static bool is_demand(const struct pod *pod)
{
    return pod_is_live(pod) && !pod_belongs_to_node(pod);
}

/* Pushes the requests of the pods that `counts`, and keeps them in `*sum` for the next reader. */
static void push_pod_sum(lua_State *lua, const void *subject, struct resources **sum,
                         bool (*counts)(const struct pod *))
{
    struct arena *arena = ((const struct policy *)subject)->host->arena;

    if (!*sum) {
        *sum = arena_new(arena, struct resources);
        map_each_value (const struct pod, pod, &facts_of(subject)->cluster->objects[KIND_POD])
            if (counts(pod))
                resources_gather(arena, *sum, &pod->shape->requests);
        amounts_sort(&(*sum)->others);
    }
    view_push_resources(lua, *sum);
}

static void push_requested(lua_State *lua, const void *subject)
{
    push_pod_sum(lua, subject, &sums_of(subject)->requested, takes_room);
}

static void push_demand(lua_State *lua, const void *subject)
{
    push_pod_sum(lua, subject, &sums_of(subject)->demand, is_demand);
}

static void set_total(lua_State *lua, const char *key, const struct resources *registered,
                      const struct resources *ordered)
{
    struct host *host = policy_of(lua)->host;
    struct resources total = {0};

    resources_add(host->arena, &total, registered, 1);
    if (host->counts_ordered_nodes)
        resources_add(host->arena, &total, ordered, 1);
    view_set_resources(lua, key, &total);
}

static void push_cluster(lua_State *lua, const void *subject)
{
    static const struct lazy_field fields[] = {{"requested", push_requested}, {"demand", push_demand}, {NULL, NULL}};
    const struct cluster_sums *sums = sums_of(subject);
    const struct host *host = ((const struct policy *)subject)->host;
    const struct planned *planned = &host->planned;
    double price = 0;

    vec_each (group, &host->facts->groups)
        price += (*group)->size ? (*group)->size * (*group)->price : 0;

    lua_newtable(lua);
    view_set_number(lua, "node_count",
                    host->facts->nodes.count + (host->counts_ordered_nodes ? planned->ordered_nodes : 0));
    view_set_number(lua, "ready_node_count", sums->ready);
    view_set_number(lua, "pending_pod_count", sums->pending);
    view_set_number(lua, "price", price);
    set_total(lua, "capacity", &sums->capacity, &planned->ordered_capacity);
    set_total(lua, "allocatable", &sums->allocatable, &planned->ordered_allocatable);
    view_add_lazy_fields(lua, fields, subject);
}

void context_open(lua_State *lua)
{
    static const struct lazy_field fields[] = {
        {"now", push_now},
        {"state", push_state},
        {"params", push_params},
        {"inputs", inputs_push},
        {"flags", push_flags},
        {"groups", push_groups},
        {"nodes", push_nodes},
        {"pods", push_pods},
        {"cluster", push_cluster},
        {"config_maps", push_config_maps},
        {"env", push_environment},
        {"workloads", push_workloads},
        {NULL, NULL},
    };

    views_open(lua);
    lua_newtable(lua);
    notes_add_functions(lua);
    lua_pushcfunction(lua, count_nodes_used);
    lua_setfield(lua, -2, "nodes_used");
    lua_getfield(lua, -1, "log");
    lua_setglobal(lua, "print");
    view_add_lazy_fields(lua, fields, policy_of(lua));
    lua_setfield(lua, LUA_REGISTRYINDEX, CONTEXT_KEY);
}

void context_push(lua_State *lua)
{
    lua_getfield(lua, LUA_REGISTRYINDEX, CONTEXT_KEY);
}

void context_push_for(lua_State *lua, const char *purpose)
{
    context_push(lua);
    lua_pushstring(lua, purpose);
    lua_setfield(lua, -2, "purpose");
}

static void drop_view(lua_State *lua, const char *name)
{
    context_push(lua);
    lua_pushnil(lua);
    lua_setfield(lua, -2, name);
    lua_pop(lua, 1);
}

void context_refresh(lua_State *lua)
{
    struct policy *policy = policy_of(lua);
    const struct host *host = policy->host;

    if (policy->views_seen != host->views || policy->sizes_seen != host->sizes)
        drop_view(lua, "groups");
    if (policy->views_seen != host->views)
        drop_view(lua, "nodes");
    if (policy->views_seen != host->views || policy->ordered_nodes_seen != host->counts_ordered_nodes)
        drop_view(lua, "cluster");
    if (policy->stand_ins_seen != host->planned.stand_ins.count) {
        drop_view(lua, "pods");
        drop_view(lua, "workloads");
    }
    policy->views_seen = host->views;
    policy->sizes_seen = host->sizes;
    policy->ordered_nodes_seen = host->counts_ordered_nodes;
    policy->stand_ins_seen = host->planned.stand_ins.count;
}

void context_save_state(lua_State *lua)
{
    const struct policy *policy = policy_of(lua);
    struct host *host = policy->host;

    context_push(lua);
    lua_pushliteral(lua, "state");
    lua_rawget(lua, -2);
    if (lua_isnil(lua, -1))
        return;
    if (!lua_istable(lua, -1))
        luaL_error(lua, "ctx.state must stay a table");
    const char *json =
        json_to_text(host->arena, lua_to_json(lua, -1, host->arena, "ctx.state", POLICY_STATE_MAX_BYTES));
    if (!text_equal(json, saved_state(policy)))
        vec_add(host->out, &host->report->states,
                (struct policy_state){arena_strdup(host->out, policy->file->name), arena_strdup(host->out, json)});
}
