#include "core/policy/pod_views.h"

#include <lauxlib.h>
#include <math.h>

#include "core/cluster/workload.h"
#include "core/policy/host.h"
#include "core/policy/workload_views.h"

#define METATABLE_KEY "pod view" /* in the registry */

/* The index at which a view holds its pod's address. A policy can overwrite the address, but only with another pod's,
 * as it can obtain no other addresses. */
enum { POD_ADDRESS = 1 };
/* The upvalues of __index: field numbers by name; the facts; what is planned; and the shared tables, by the address
 * of what they show. */
enum { FIELD_NUMBERS = 1, FACTS, PLANNED, SHARED };

enum pod_field {
    NAME = 1,
    NAMESPACE,
    LABELS,
    ANNOTATIONS,
    REQUESTS,
    PRIORITY,
    OWNER,
    CREATED,
    STARTED,
    LOCAL_VOLUMES,
    BUDGETS,
    DAEMONSET,
    MIRROR,
    EXPENDABLE,
    TERMINATING,
    WORKLOAD,
    GROUP,
    RESOURCE_CLAIMS,
};
/* In the order of enum pod_field. push_field makes them all, so they need no functions of their own. */
static const struct lazy_field field_names[] = {
    {"name", NULL},     {"namespace", NULL}, {"labels", NULL},          {"annotations", NULL}, {"requests", NULL},
    {"priority", NULL}, {"owner", NULL},     {"created", NULL},         {"started", NULL},     {"local_volumes", NULL},
    {"budgets", NULL},  {"daemonset", NULL}, {"mirror", NULL},          {"expendable", NULL},  {"terminating", NULL},
    {"workload", NULL}, {"group", NULL},     {"resource_claims", NULL}, {NULL, NULL},
};

static const struct cluster_facts *facts_of(lua_State *lua)
{
    return lua_touserdata(lua, lua_upvalueindex(FACTS));
}

static void build_labels(lua_State *lua, const void *labels)
{
    view_push_labels(lua, labels);
}

static void build_requests(lua_State *lua, const void *shape)
{
    view_push_resources(lua, &((const struct shape *)shape)->requests);
}

static void build_owner(lua_State *lua, const void *subject)
{
    static const char *const presences[] = {"present", "gone", "unreadable", "untracked"};
    const struct shape *shape = subject;
    const struct workload *workload;

    if (!shape->owner.kind) {
        lua_pushnil(lua);
        return;
    }
    enum owner_presence presence = cluster_find_owner(facts_of(lua)->cluster, shape, &workload);
    lua_createtable(lua, 0, 5);
    view_set_text(lua, "api_version", shape->owner.api_version);
    view_set_text(lua, "kind", shape->owner.kind);
    view_set_text(lua, "name", shape->owner.name);
    view_set_text(lua, "presence", presences[presence]);
    view_set_number(lua, "replicas", workload ? (double)workload->replicas : NAN);
}

static void build_local_volumes(lua_State *lua, const void *shape)
{
    int count = 0;

    lua_newtable(lua);
    vec_each (volume, &((const struct shape *)shape)->volumes)
        if (volume->source == VOLUME_LOCAL) {
            lua_pushstring(lua, volume->name);
            lua_rawseti(lua, -2, ++count);
        }
}

static void build_budgets(lua_State *lua, const void *subject)
{
    const allowance_list *allowances = subject;

    lua_createtable(lua, allowances->count, 0);
    for (int i = 0; i < allowances->count; i++) {
        lua_pushstring(lua, allowances->items[i]->budget->object.name);
        lua_rawseti(lua, -2, i + 1);
    }
}

/* Pushes the table that shows what is at `address`, and makes it from `subject` if there is none yet. */
static void push_shared(lua_State *lua, const void *address, void (*build)(lua_State *, const void *),
                        const void *subject)
{
    lua_pushlightuserdata(lua, (void *)address);
    lua_rawget(lua, lua_upvalueindex(SHARED));
    if (!lua_isnil(lua, -1))
        return;
    /* The shared tables count against the policy's memory, so they are dropped long before they could exhaust it. */
    if (lua_gc(lua, LUA_GCCOUNT, 0) > facts_of(lua)->settings->policy_memory / 1024 / 4) {
        lua_newtable(lua);
        lua_replace(lua, lua_upvalueindex(SHARED));
    }
    build(lua, subject);
    lua_pushlightuserdata(lua, (void *)address);
    lua_pushvalue(lua, -2);
    lua_rawset(lua, lua_upvalueindex(SHARED));
}

/* Labels or annotations that no other pod shares are cached in the pod's view, and are collected with that view. */
static void push_label_set(lua_State *lua, const struct labels *labels)
{
    if (!labels || labels->references > 1) {
        push_shared(lua, labels, build_labels, labels);
        return;
    }
    view_push_labels(lua, labels);
    view_keep_field(lua);
}

static void build_resource_claims(lua_State *lua, const void *subject)
{
    const struct shape *shape = subject;

    lua_createtable(lua, shape->resource_claims.count, 0);
    for (int i = 0; i < shape->resource_claims.count; i++) {
        const struct pod_claim *entry = &shape->resource_claims.items[i];

        lua_createtable(lua, 0, 2);
        view_set_text(lua, "name", entry->name);
        view_set_text(lua, "claim", entry->claim_name);
        view_set_text(lua, "template", entry->template_name);
        lua_rawseti(lua, -2, i + 1);
    }
}

static void push_instant(lua_State *lua, double instant)
{
    if (instant == 0)
        lua_pushnil(lua);
    else
        lua_pushnumber(lua, instant);
}

static void push_group(lua_State *lua, const struct pod *pod)
{
    const struct group_facts *group = planned_group_of(lua_touserdata(lua, lua_upvalueindex(PLANNED)), pod);

    if (group)
        view_push_group(lua, group);
    else
        lua_pushnil(lua);
}

static void push_field(lua_State *lua, const struct pod *pod, enum pod_field field)
{
    const struct shape *shape = pod->shape;
    const allowance_list *budgets;

    switch (field) {
    case NAME:
        return lua_pushstring(lua, pod->object.name);
    case NAMESPACE:
        return lua_pushstring(lua, pod->object.namespace);
    case LABELS:
        return push_label_set(lua, pod->labels);
    case ANNOTATIONS:
        return push_label_set(lua, pod->annotations);
    case REQUESTS:
        return push_shared(lua, &shape->requests, build_requests, shape);
    case PRIORITY:
        return lua_pushinteger(lua, shape->priority);
    case OWNER:
        return push_shared(lua, &shape->owner, build_owner, shape);
    case CREATED:
        return push_instant(lua, pod->created);
    case STARTED:
        return push_instant(lua, pod->started);
    case LOCAL_VOLUMES:
        /* One table for all the pods without volumes stays in the processor's cache. */
        return push_shared(lua, shape->volumes.count ? (const void *)&shape->volumes : field_names, build_local_volumes,
                           shape);
    case RESOURCE_CLAIMS:
        return push_shared(lua, &shape->resource_claims, build_resource_claims, shape);
    case BUDGETS:
        budgets = budget_index_covering(facts_of(lua)->budgets, pod);
        return push_shared(lua, budgets, build_budgets, budgets);
    case DAEMONSET:
        return lua_pushboolean(lua, pod->daemonset);
    case MIRROR:
        return lua_pushboolean(lua, pod->mirror);
    case EXPENDABLE:
        return lua_pushboolean(lua, shape->priority < facts_of(lua)->settings->expendable_pods_priority_cutoff);
    case TERMINATING:
        return lua_pushboolean(lua, pod->deleted != 0);
    case WORKLOAD:
        return view_push_workload_key(lua, pod);
    case GROUP:
        return push_group(lua, pod);
    default:
        return lua_pushnil(lua);
    }
}

/* __index(view, key). The metatable is locked, so only views reach it. */
static int read_field(lua_State *lua)
{
    lua_rawgeti(lua, 1, POD_ADDRESS);
    const struct pod *pod = lua_touserdata(lua, -1);

    if (!pod)
        return luaL_error(lua, "this pod's view has been emptied");
    time_share_note_pod(pod);
    lua_pushvalue(lua, 2);
    lua_rawget(lua, lua_upvalueindex(FIELD_NUMBERS));
    push_field(lua, pod, (enum pod_field)lua_tointeger(lua, -1));
    return 1;
}

static void push_metatable(lua_State *lua)
{
    if (!luaL_newmetatable(lua, METATABLE_KEY))
        return;
    lua_createtable(lua, 0, COUNT_OF(field_names));
    for (size_t i = 0; field_names[i].name; i++)
        view_set_number(lua, field_names[i].name, (double)(NAME + i));
    lua_pushlightuserdata(lua, (void *)policy_of(lua)->host->facts);
    lua_pushlightuserdata(lua, &policy_of(lua)->host->planned);
    lua_newtable(lua);
    lua_pushcclosure(lua, read_field, SHARED);
    lua_setfield(lua, -2, "__index");
    view_set_bool(lua, "__metatable", false);
    view_name_lazy_fields(lua, field_names);
}

void view_push_pods(lua_State *lua, const pod_list *pods)
{
    lua_createtable(lua, pods->count, 0);
    push_metatable(lua);
    for (int i = 0; i < pods->count; i++) {
        lua_createtable(lua, 1, 0);
        lua_pushlightuserdata(lua, (void *)pods->items[i]);
        lua_rawseti(lua, -2, POD_ADDRESS);
        lua_pushvalue(lua, -2);
        lua_setmetatable(lua, -2);
        lua_rawseti(lua, -3, i + 1);
    }
    lua_pop(lua, 1);
}
