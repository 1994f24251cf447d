#include "core/policy/workload_views.h"

#include <lauxlib.h>

#include "core/base/text.h"
#include "core/cluster/workload.h"
#include "core/policy/context.h"
#include "core/policy/host.h"
#include "core/policy/pod_views.h"

/* In the registry: the `ctx` of each namespace that has needed one. */
#define TENANTS_KEY "tenant contexts"

struct workload_entry {
    const char *key;
    int64_t replicas; /* that its controllers want; -1 if none of them is in the model */
    pod_list pods;    /* the live ones, and stand-ins */
    int ready;
};
typedef VEC(struct workload_entry *) entry_list;

/* Made when a policy first reads ctx.workloads, in one pass over the controllers and one over the pods. */
struct workload_index {
    struct map by_key;
    struct map by_namespace; /* an entry_list for each */
    int stand_ins;           /* how many of the planned ones it holds */
    entry_list all;          /* by key */
};

/* The result lasts until the next call. */
static const char *key_of_pod(const struct pod *pod)
{
    static struct arena scratch;
    const char *kind;

    arena_reset(&scratch);
    const char *name = pod->shape->owner.kind ? pod_workload_name(&scratch, pod->shape, pod->labels, &kind) : NULL;
    return name ? arena_printf(&scratch, "%s/%s", pod->shape->namespace, name) : pod->object.key;
}

static struct workload_entry *entry_for(struct arena *arena, struct workload_index *index, const char *namespace,
                                        const char *key)
{
    struct workload_entry *entry = map_get(&index->by_key, key);

    if (entry)
        return entry;
    entry = arena_copy(arena, &(struct workload_entry){arena_strdup(arena, key), .replicas = -1}, sizeof *entry);
    entry_list *neighbours = map_ensure(arena, &index->by_namespace, namespace, entry_list);
    map_put(&index->by_key, entry->key, entry);
    vec_add(arena, neighbours, entry);
    vec_add(arena, &index->all, entry);
    return entry;
}

static void add_controller(struct arena *arena, struct workload_index *index, const struct cluster *cluster,
                           enum kind kind, const struct workload *controller)
{
    const char *namespace = controller->object.namespace, *key = controller->object.key;

    if (controller->object.problem)
        return;
    /* Deployments are not always watched. The sum of a Deployment's ReplicaSets then stands for it. */
    if (kind == KIND_REPLICA_SET && text_equal(controller->owner_kind, "Deployment")) {
        if (cluster_find(cluster, KIND_DEPLOYMENT, namespace, controller->owner_name))
            return;
        key = arena_printf(arena, "%s/%s", namespace, controller->owner_name);
    }
    struct workload_entry *entry = entry_for(arena, index, namespace, key);
    if (kind != KIND_DAEMON_SET)
        entry->replicas = MAX_OF(entry->replicas, 0) + controller->replicas;
}

static struct workload_index *index_workloads(struct arena *arena, const struct cluster *cluster)
{
    struct workload_index *index = arena_new(arena, struct workload_index);

    map_free_with(arena, &index->by_key);
    map_free_with(arena, &index->by_namespace);
    for (enum kind kind = KIND_DAEMON_SET; kind <= KIND_DEPLOYMENT; kind++)
        map_each (entry, &cluster->objects[kind])
            add_controller(arena, index, cluster, kind, entry->value);
    const struct pod *last = NULL;
    struct workload_entry *workload = NULL;
    map_each_value (const struct pod, pod, &cluster->objects[KIND_POD]) {
        if (!pod_is_live(pod))
            continue;
        /* Replicas mostly come one after another, which spares making their key again. */
        if (!last || !pod->shape->owner.kind || pod->shape != last->shape || pod->labels != last->labels)
            workload = entry_for(arena, index, pod->object.namespace, key_of_pod(pod));
        last = pod;
        vec_add(arena, &workload->pods, pod);
        workload->ready += pod->never_applied || (pod->phase == POD_RUNNING && pod->readiness == READINESS_TRUE);
    }
    return index;
}

static void push_pods(lua_State *lua, const void *subject)
{
    struct workload_entry *entry = (struct workload_entry *)subject;

    vec_sort(&entry->pods, compare_object_keys);
    view_push_pods(lua, &entry->pods);
}

static void push_entry(lua_State *lua, const struct workload_entry *entry)
{
    static const struct lazy_field fields[] = {{"pods", push_pods}, {NULL, NULL}};

    lua_createtable(lua, 0, 2);
    view_set_number(lua, "replicas", (double)(entry->replicas < 0 ? entry->pods.count : entry->replicas));
    view_set_number(lua, "ready", entry->ready);
    view_add_lazy_fields(lua, fields, entry);
}

static int compare_entries(const void *left, const void *right)
{
    return compare_leading_strings(*(void *const *)left, *(void *const *)right);
}

void view_push_workloads(lua_State *lua, const char *namespace)
{
    struct host *host = policy_of(lua)->host;

    if (!host->workloads)
        host->workloads = index_workloads(host->arena, host->facts->cluster);
    while (host->workloads->stand_ins < host->planned.stand_ins.count) {
        const struct pod *pod = host->planned.stand_ins.items[host->workloads->stand_ins++];
        struct workload_entry *entry = entry_for(host->arena, host->workloads, pod->object.namespace, key_of_pod(pod));

        vec_add(host->arena, &entry->pods, pod);
    }
    entry_list *entries = namespace ? map_get(&host->workloads->by_namespace, namespace) : &host->workloads->all;

    lua_createtable(lua, 0, entries ? entries->count : 0);
    if (!entries)
        return;
    /* The order of insertion sways that of pairs(), which must not depend on the order of the cluster's maps. */
    vec_sort(entries, compare_entries);
    vec_each (entry, entries) {
        push_entry(lua, *entry);
        lua_setfield(lua, -2, (*entry)->key);
    }
}

void view_push_workload_key(lua_State *lua, const struct pod *pod)
{
    lua_pushstring(lua, key_of_pod(pod));
}

/* __index(ctx, key). Its upvalue is the namespace. */
static int find_in_tenant_context(lua_State *lua)
{
    if (lua_type(lua, 2) != LUA_TSTRING || !text_equal(lua_tostring(lua, 2), "workloads")) {
        context_push(lua);
        lua_pushvalue(lua, 2);
        lua_gettable(lua, -2);
        return 1;
    }
    view_push_workloads(lua, lua_touserdata(lua, lua_upvalueindex(1)));
    return view_keep_field(lua);
}

void view_push_tenant_context(lua_State *lua, const char *namespace)
{
    luaL_newmetatable(lua, TENANTS_KEY);
    lua_getfield(lua, -1, namespace);
    if (lua_isnil(lua, -1)) {
        lua_pop(lua, 1);
        lua_newtable(lua);
        lua_createtable(lua, 0, 3);
        lua_pushlightuserdata(lua, (void *)namespace);
        lua_pushcclosure(lua, find_in_tenant_context, 1);
        lua_setfield(lua, -2, "__index");
        context_push(lua);
        lua_setfield(lua, -2, "__newindex");
        view_set_bool(lua, "__metatable", false);
        lua_setmetatable(lua, -2);
        lua_pushvalue(lua, -1);
        lua_setfield(lua, -3, namespace);
    }
    lua_remove(lua, -2);
}
