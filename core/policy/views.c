#include "core/policy/views.h"

#include <math.h>

#include "core/base/text.h"
#include "core/cluster/workload.h"
#include "core/policy/host.h"

/* Keys in the registry: tables shared between views, by the address of what they show; and each view's subject. */
#define SHARED_KEY "shared views"
#define SUBJECTS_KEY "view subjects"

static void put_weak_table(lua_State *lua, const char *key, const char *mode)
{
    lua_newtable(lua);
    lua_createtable(lua, 0, 1);
    view_set_text(lua, "__mode", mode);
    lua_setmetatable(lua, -2);
    lua_setfield(lua, LUA_REGISTRYINDEX, key);
}

void views_reset(lua_State *lua)
{
    put_weak_table(lua, SHARED_KEY, "v");
    lua_getfield(lua, LUA_REGISTRYINDEX, SUBJECTS_KEY);
    if (lua_isnil(lua, -1))
        put_weak_table(lua, SUBJECTS_KEY, "k");
    lua_pop(lua, 1);
}

/* __index(view, key). Its upvalue is the list of fields. The metatable is locked, so only views reach it. */
static int build_lazy_field(lua_State *lua)
{
    const struct lazy_field *field = lua_touserdata(lua, lua_upvalueindex(1));
    const char *name = lua_type(lua, 2) == LUA_TSTRING ? lua_tostring(lua, 2) : "";

    while (field->name && !text_equal(field->name, name))
        field++;
    if (!field->name)
        return 0;
    lua_getfield(lua, LUA_REGISTRYINDEX, SUBJECTS_KEY);
    lua_pushvalue(lua, 1);
    lua_rawget(lua, -2);
    field->push(lua, lua_touserdata(lua, -1));
    lua_pushvalue(lua, 2);
    lua_pushvalue(lua, -2);
    lua_rawset(lua, 1);
    return 1;
}

void view_add_lazy_fields(lua_State *lua, const struct lazy_field *fields, const void *subject)
{
    lua_getfield(lua, LUA_REGISTRYINDEX, SUBJECTS_KEY);
    lua_pushvalue(lua, -2);
    lua_pushlightuserdata(lua, (void *)subject);
    lua_rawset(lua, -3);
    lua_pop(lua, 1);

    lua_pushlightuserdata(lua, (void *)fields);
    lua_rawget(lua, LUA_REGISTRYINDEX);
    if (lua_isnil(lua, -1)) {
        lua_pop(lua, 1);
        lua_createtable(lua, 0, 2);
        lua_pushlightuserdata(lua, (void *)fields);
        lua_pushcclosure(lua, build_lazy_field, 1);
        lua_setfield(lua, -2, "__index");
        view_set_bool(lua, "__metatable", false);
        lua_pushlightuserdata(lua, (void *)fields);
        lua_pushvalue(lua, -2);
        lua_rawset(lua, LUA_REGISTRYINDEX);
    }
    lua_setmetatable(lua, -2);
}

/* Pushes the table that shows what is at `address`, and makes it with `build` if there is none yet.
 * `shared` is where the SHARED_KEY table is on the stack. */
static void push_shared_from(lua_State *lua, int shared, const void *address, void (*build)(lua_State *, const void *),
                             const void *subject)
{
    lua_pushlightuserdata(lua, (void *)address);
    lua_rawget(lua, shared);
    if (!lua_isnil(lua, -1))
        return;
    lua_pop(lua, 1);
    build(lua, subject);
    lua_pushlightuserdata(lua, (void *)address);
    lua_pushvalue(lua, -2);
    lua_rawset(lua, shared);
}

static void push_shared(lua_State *lua, void (*build)(lua_State *, const void *), const void *subject)
{
    lua_getfield(lua, LUA_REGISTRYINDEX, SHARED_KEY);
    push_shared_from(lua, lua_gettop(lua), subject, build, subject);
    lua_remove(lua, -2);
}

void view_set_text(lua_State *lua, const char *key, const char *text)
{
    if (!text)
        return;
    lua_pushstring(lua, text);
    lua_setfield(lua, -2, key);
}

void view_set_number(lua_State *lua, const char *key, double number)
{
    if (isnan(number))
        return;
    lua_pushnumber(lua, number);
    lua_setfield(lua, -2, key);
}

void view_set_bool(lua_State *lua, const char *key, bool value)
{
    lua_pushboolean(lua, value);
    lua_setfield(lua, -2, key);
}

static void build_resources(lua_State *lua, const void *subject)
{
    const struct resources *resources = subject;

    lua_createtable(lua, 0, 3 + resources->others.count);
    view_set_number(lua, "cpu", (double)resources->cpu / 1000);
    view_set_number(lua, "memory", (double)resources->memory);
    view_set_number(lua, "pods", (double)resources->pods);
    vec_each (amount, &resources->others)
        view_set_number(lua, amount->name, (double)amount->value);
}

void view_set_resources(lua_State *lua, const char *key, const struct resources *resources)
{
    build_resources(lua, resources);
    lua_setfield(lua, -2, key);
}

static void build_labels(lua_State *lua, const void *subject)
{
    const struct labels *labels = subject;

    lua_createtable(lua, 0, labels ? labels->count : 0);
    for (int i = 0; labels && i < labels->count; i++)
        view_set_text(lua, labels->items[i].key, labels->items[i].value);
}

void view_push_resources(lua_State *lua, const struct resources *resources)
{
    build_resources(lua, resources);
}

void view_push_labels(lua_State *lua, const struct labels *labels)
{
    build_labels(lua, labels);
}

static void build_owner(lua_State *lua, const void *subject)
{
    const struct shape *shape = subject;
    const struct workload *workload;
    enum owner_presence presence = cluster_find_owner(policy_of(lua)->host->facts->cluster, shape, &workload);
    static const char *const presences[] = {"present", "gone", "unreadable", "untracked"};

    lua_createtable(lua, 0, 5);
    view_set_text(lua, "api_version", shape->owner.api_version);
    view_set_text(lua, "kind", shape->owner.kind);
    view_set_text(lua, "name", shape->owner.name);
    view_set_text(lua, "presence", presences[presence]);
    view_set_number(lua, "replicas", workload ? (double)workload->replicas : NAN);
}

static void build_local_volumes(lua_State *lua, const void *subject)
{
    int count = 0;

    lua_newtable(lua);
    vec_each (volume, &((const struct shape *)subject)->volumes)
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

/* A policy may walk 150,000 pods in a decision, so their keys are kept on the stack instead of hashed each time. */
enum pod_key {
    NAME,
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
    POD_KEYS
};
static const char *const pod_keys[POD_KEYS] = {"name",     "namespace", "labels",  "annotations", "requests",
                                               "priority", "owner",     "created", "started",     "local_volumes",
                                               "budgets",  "daemonset", "mirror",  "expendable",  "terminating"};

#define SET_POD_FIELD(key, push) (lua_pushvalue(lua, keys + (key)), (push), lua_rawset(lua, -3))
#define SET_POD_SHARED(key, address, build, subject) \
    SET_POD_FIELD(key, push_shared_from(lua, keys - 1, address, build, subject))

static void push_pod(lua_State *lua, int keys, const struct cluster_facts *facts, const struct pod *pod)
{
    const struct shape *shape = pod->shape;
    const allowance_list *budgets = budget_index_covering(facts->budgets, pod);

    lua_createtable(lua, 0, POD_KEYS);
    SET_POD_FIELD(NAME, lua_pushstring(lua, pod->object.name));
    SET_POD_FIELD(NAMESPACE, lua_pushstring(lua, pod->object.namespace));
    SET_POD_FIELD(PRIORITY, lua_pushinteger(lua, shape->priority));
    SET_POD_FIELD(DAEMONSET, lua_pushboolean(lua, pod->daemonset));
    SET_POD_FIELD(MIRROR, lua_pushboolean(lua, pod->mirror));
    SET_POD_FIELD(EXPENDABLE, lua_pushboolean(lua, shape->priority < facts->settings->expendable_pods_priority_cutoff));
    SET_POD_FIELD(TERMINATING, lua_pushboolean(lua, pod->deleted != 0));
    if (pod->created != 0)
        SET_POD_FIELD(CREATED, lua_pushnumber(lua, pod->created));
    if (pod->started != 0)
        SET_POD_FIELD(STARTED, lua_pushnumber(lua, pod->started));
    SET_POD_SHARED(LABELS, pod->labels, build_labels, pod->labels);
    SET_POD_SHARED(ANNOTATIONS, pod->annotations, build_labels, pod->annotations);
    SET_POD_SHARED(REQUESTS, &shape->requests, build_resources, &shape->requests);
    SET_POD_SHARED(LOCAL_VOLUMES, &shape->volumes, build_local_volumes, shape);
    SET_POD_SHARED(BUDGETS, budgets, build_budgets, budgets);
    if (shape->owner.kind)
        SET_POD_SHARED(OWNER, &shape->owner, build_owner, shape);
}

void view_push_pods(lua_State *lua, const pod_list *pods)
{
    const struct cluster_facts *facts = policy_of(lua)->host->facts;
    int list = lua_gettop(lua) + 1, keys = list + 2;

    lua_checkstack(lua, POD_KEYS + LUA_MINSTACK);
    lua_createtable(lua, pods->count, 0);
    lua_getfield(lua, LUA_REGISTRYINDEX, SHARED_KEY);
    for (int key = 0; key < POD_KEYS; key++)
        lua_pushstring(lua, pod_keys[key]);
    for (int i = 0; i < pods->count; i++) {
        push_pod(lua, keys, facts, pods->items[i]);
        lua_rawseti(lua, list, i + 1);
    }
    lua_settop(lua, list);
}

static void push_taints(lua_State *lua, const struct node *node)
{
    lua_newtable(lua);
    for (int i = 0; node && i < node->taints.count; i++) {
        lua_createtable(lua, 0, 3);
        view_set_text(lua, "key", node->taints.items[i].key);
        view_set_text(lua, "value", node->taints.items[i].value);
        view_set_text(lua, "effect", taint_effect_names[node->taints.items[i].effect]);
        lua_rawseti(lua, -2, i + 1);
    }
}

static void build_group(lua_State *lua, const void *subject)
{
    const struct group_facts *group = subject;

    lua_createtable(lua, 0, 16);
    view_set_text(lua, "name", group->spec->object.name);
    view_set_number(lua, "size", group->size);
    view_set_number(lua, "min_size", group->spec->min_size);
    view_set_number(lua, "max_size", group->spec->max_size);
    view_set_number(lua, "price", group->price);
    view_set_text(lua, "instance_type", group->instance_type);
    view_set_text(lua, "zone", group->zone);
    view_set_bool(lua, "spot", group->spot);
    view_set_bool(lua, "gpu", group->gpu);
    view_set_bool(lua, "healthy", group->healthy);
    view_set_bool(lua, "backed_off", group->backed_off);
    view_set_number(lua, "utilization_threshold", group->options.utilization_threshold);
    view_set_number(lua, "gpu_utilization_threshold", group->options.gpu_utilization_threshold);
    build_labels(lua, group->template ? group->template->labels : NULL);
    lua_setfield(lua, -2, "labels");
    push_taints(lua, group->template);
    lua_setfield(lua, -2, "taints");
    if (group->template) {
        view_set_resources(lua, "capacity", &group->template->capacity);
        view_set_resources(lua, "allocatable", &group->template->allocatable);
    }
}

void view_push_group(lua_State *lua, const struct group_facts *group)
{
    push_shared(lua, build_group, group);
}

static const struct node *node_of(const void *subject)
{
    return ((const struct node_facts *)subject)->node;
}

static void push_node_labels(lua_State *lua, const void *subject)
{
    build_labels(lua, node_of(subject)->labels);
}

static void push_node_annotations(lua_State *lua, const void *subject)
{
    build_labels(lua, node_of(subject)->annotations);
}

static void push_node_taints(lua_State *lua, const void *subject)
{
    push_taints(lua, node_of(subject));
}

static void push_node_capacity(lua_State *lua, const void *subject)
{
    build_resources(lua, &node_of(subject)->capacity);
}

static void push_node_allocatable(lua_State *lua, const void *subject)
{
    build_resources(lua, &node_of(subject)->allocatable);
}

static void push_node_pods(lua_State *lua, const void *subject)
{
    static pod_list pods; /* reused, since an error may unwind through here */
    const struct cluster_facts *facts = policy_of(lua)->host->facts;

    pods.count = 0;
    for (const struct pod *pod = cluster_pods_on(facts->cluster, node_of(subject)->object.name); pod; pod = pod->next)
        if (!pod_finished(pod) && facts->now < pod_given_up_at(pod))
            vec_push(&pods, pod);
    vec_sort(&pods, compare_object_keys);
    view_push_pods(lua, &pods);
}

void view_push_node(lua_State *lua, const struct node_facts *node)
{
    static const struct lazy_field fields[] = {
        {"pods", push_node_pods},
        {"labels", push_node_labels},
        {"annotations", push_node_annotations},
        {"taints", push_node_taints},
        {"capacity", push_node_capacity},
        {"allocatable", push_node_allocatable},
        {NULL, NULL},
    };

    lua_createtable(lua, 0, 8);
    view_set_text(lua, "name", node->node->object.name);
    view_set_bool(lua, "ready", node->ready);
    view_set_number(lua, "created", node->node->created != 0 ? node->node->created : NAN);
    if (node->group) {
        view_push_group(lua, node->group);
        lua_setfield(lua, -2, "group");
    }
    lua_createtable(lua, 0, 3);
    view_set_number(lua, "cpu", node->utilization.cpu);
    view_set_number(lua, "memory", node->utilization.memory);
    view_set_number(lua, "gpu", node->utilization.gpu);
    lua_setfield(lua, -2, "utilization");
    view_add_lazy_fields(lua, fields, node);
}

static void push_option_pods(lua_State *lua, const void *subject)
{
    view_push_pods(lua, &((const struct option_facts *)subject)->pods);
}

void view_push_option(lua_State *lua, const struct option_facts *option)
{
    static const struct lazy_field fields[] = {{"pods", push_option_pods}, {NULL, NULL}};

    lua_createtable(lua, 0, 8);
    view_push_group(lua, option->group);
    lua_setfield(lua, -2, "group");
    view_set_number(lua, "node_count", option->node_count);
    view_set_resources(lua, "requested", &option->requested);
    view_set_resources(lua, "capacity", &option->capacity);
    view_set_resources(lua, "allocatable", &option->allocatable);
    view_add_lazy_fields(lua, fields, option);
}
