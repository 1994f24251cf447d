#include "core/policy/views.h"

#include <math.h>

#include "core/base/text.h"
#include "core/cluster/devices/resource_slice.h"
#include "core/policy/host.h"
#include "core/policy/pod_views.h"

/* Keys in the registry: the one view of each group, by its address; and each view's subject. */
#define GROUPS_KEY "group views"
#define SUBJECTS_KEY "view subjects"

void views_open(lua_State *lua)
{
    map_views_open(lua);
    lua_newtable(lua);
    lua_setfield(lua, LUA_REGISTRYINDEX, GROUPS_KEY);
    lua_newtable(lua);
    lua_createtable(lua, 0, 1);
    view_set_text(lua, "__mode", "k");
    lua_setmetatable(lua, -2);
    lua_setfield(lua, LUA_REGISTRYINDEX, SUBJECTS_KEY);
}

int view_keep_field(lua_State *lua)
{
    lua_pushvalue(lua, 2);
    lua_pushvalue(lua, -2);
    lua_rawset(lua, 1);
    return 1;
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
    return view_keep_field(lua);
}

void view_name_lazy_fields(lua_State *lua, const struct lazy_field *fields)
{
    lua_newtable(lua);
    for (int i = 0; fields[i].name; i++) {
        lua_pushstring(lua, fields[i].name);
        lua_rawseti(lua, -2, i + 1);
    }
    lua_setfield(lua, -2, VIEW_LAZY_FIELDS_KEY);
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
        lua_createtable(lua, 0, 3);
        lua_pushlightuserdata(lua, (void *)fields);
        lua_pushcclosure(lua, build_lazy_field, 1);
        lua_setfield(lua, -2, "__index");
        view_set_bool(lua, "__metatable", false);
        view_name_lazy_fields(lua, fields);
        lua_pushlightuserdata(lua, (void *)fields);
        lua_pushvalue(lua, -2);
        lua_rawset(lua, LUA_REGISTRYINDEX);
    }
    lua_setmetatable(lua, -2);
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

void view_set_resources(lua_State *lua, const char *key, const struct resources *resources)
{
    view_push_resources(lua, resources);
    lua_setfield(lua, -2, key);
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

/* How many devices each driver publishes. `slices` may be NULL. */
static void push_devices(lua_State *lua, const struct slice_list *slices)
{
    lua_newtable(lua);
    for (int i = 0; slices && i < slices->count; i++) {
        const struct resource_slice *slice = slices->items[i];

        lua_getfield(lua, -1, slice->driver);
        double earlier = lua_tonumber(lua, -1);
        lua_pop(lua, 1);
        view_set_number(lua, slice->driver, earlier + slice->devices.count);
    }
}

/* The size is lazy so that scale-down learns which policies to ask again when it changes. */
static void push_group_size(lua_State *lua, const void *subject)
{
    policy_of(lua)->has_read_size = true;
    lua_pushnumber(lua, ((const struct group_facts *)subject)->size);
}

static void build_group(lua_State *lua, const struct group_facts *group)
{
    static const struct lazy_field fields[] = {{"size", push_group_size}, {NULL, NULL}};

    lua_createtable(lua, 0, 16);
    view_set_text(lua, "name", group->spec->object.name);
    view_set_number(lua, "min_size", group->spec->min_size);
    view_set_number(lua, "max_size", group->spec->max_size);
    view_set_number(lua, "price", group->price);
    view_set_text(lua, "instance_type", group->instance_type);
    view_set_text(lua, "zone", group->zone);
    view_set_text(lua, "fleet", group->spec->fleet);
    view_set_bool(lua, "spot", group->spot);
    view_set_bool(lua, "gpu", group->gpu);
    view_set_bool(lua, "healthy", group->healthy);
    view_set_bool(lua, "backed_off", group->backed_off);
    view_set_number(lua, "utilization_threshold", group->options.utilization_threshold);
    view_set_number(lua, "gpu_utilization_threshold", group->options.gpu_utilization_threshold);
    view_push_labels(lua, group->template ? group->template->labels : NULL);
    lua_setfield(lua, -2, "labels");
    push_taints(lua, group->template);
    lua_setfield(lua, -2, "taints");
    push_devices(lua, group->slices);
    lua_setfield(lua, -2, "devices");
    if (group->template) {
        view_set_resources(lua, "capacity", &group->template->capacity);
        view_set_resources(lua, "allocatable", &group->template->allocatable);
    }
    view_add_lazy_fields(lua, fields, group);
}

/* Whether the cached view on top of the stack is up to date. Only a size changes without a new key. */
static bool is_current_view(lua_State *lua, const struct group_facts *group)
{
    if (lua_isnil(lua, -1))
        return false;
    lua_pushliteral(lua, "size");
    lua_rawget(lua, -2);
    bool current = lua_isnil(lua, -1) || lua_tonumber(lua, -1) == group->size;
    lua_pop(lua, 1);
    return current;
}

void view_push_group(lua_State *lua, const struct group_facts *group)
{
    /* A group gets another key once policies have given it settings, and so a new view. */
    void *key = group->settings ? (void *)&group->settings : (void *)group;

    lua_getfield(lua, LUA_REGISTRYINDEX, GROUPS_KEY);
    lua_pushlightuserdata(lua, key);
    lua_rawget(lua, -2);
    if (!is_current_view(lua, group)) {
        lua_pop(lua, 1);
        build_group(lua, group);
        lua_pushlightuserdata(lua, key);
        lua_pushvalue(lua, -2);
        lua_rawset(lua, -4);
    }
    lua_remove(lua, -2);
}

static const struct node *node_of(const void *subject)
{
    return ((const struct node_facts *)subject)->node;
}

static void push_node_labels(lua_State *lua, const void *subject)
{
    view_push_labels(lua, node_of(subject)->labels);
}

static void push_node_annotations(lua_State *lua, const void *subject)
{
    view_push_labels(lua, node_of(subject)->annotations);
}

static void push_node_taints(lua_State *lua, const void *subject)
{
    push_taints(lua, node_of(subject));
}

static void push_node_conditions(lua_State *lua, const void *subject)
{
    lua_newtable(lua);
    vec_each (condition, &node_of(subject)->conditions) {
        lua_createtable(lua, 0, 2);
        view_set_text(lua, "status", condition->status);
        view_set_number(lua, "since", condition->since != 0 ? condition->since : NAN);
        lua_setfield(lua, -2, condition->type);
    }
}

static void push_node_capacity(lua_State *lua, const void *subject)
{
    view_push_resources(lua, &node_of(subject)->capacity);
}

static void push_node_allocatable(lua_State *lua, const void *subject)
{
    view_push_resources(lua, &node_of(subject)->allocatable);
}

static void push_node_devices(lua_State *lua, const void *subject)
{
    push_devices(lua, ((const struct node_facts *)subject)->slices);
}

static void push_node_pods(lua_State *lua, const void *subject)
{
    static pod_list pods; /* reused, since an error may unwind through here */
    const struct cluster_facts *facts = policy_of(lua)->host->facts;
    const string_list *hidden = &((const struct node_facts *)subject)->hidden_pods;

    pods.count = 0;
    for (const struct pod *pod = cluster_pods_on(facts->cluster, node_of(subject)->object.name); pod; pod = pod->next)
        if (!pod_finished(pod) && facts->now < pod_given_up_at(pod) &&
            !(hidden->count && string_list_has(hidden, pod->object.key)))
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
        {"conditions", push_node_conditions},
        {"capacity", push_node_capacity},
        {"allocatable", push_node_allocatable},
        {"devices", push_node_devices},
        {NULL, NULL},
    };

    lua_createtable(lua, 0, 8);
    view_set_text(lua, "name", node->node->object.name);
    view_set_bool(lua, "ready", node->ready);
    if (node->drift != DRIFT_UNKNOWN)
        view_set_bool(lua, "drifted", node->drift == DRIFT_DRIFTED);
    view_set_text(lua, "due", node->due);
    view_set_number(lua, "created", node->node->created != 0 ? node->node->created : NAN);
    view_set_number(lua, "unneeded_since", node->unneeded_since != 0 ? node->unneeded_since : NAN);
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
    static pod_list pods; /* reused, since an error may unwind through here */

    pods.count = 0;
    vec_each (slice, &((const struct option_facts *)subject)->pods)
        for (int i = 0; i < slice->count; i++)
            vec_push(&pods, slice->first[i]);
    view_push_pods(lua, &pods);
}

void view_push_option(lua_State *lua, const struct option_facts *option)
{
    static const struct lazy_field fields[] = {{"pods", push_option_pods}, {NULL, NULL}};

    lua_createtable(lua, 0, 8);
    view_push_group(lua, option->group);
    lua_setfield(lua, -2, "group");
    view_set_number(lua, "node_count", option->node_count);
    view_set_number(lua, "price", option->node_count * (option->group->price + option->partners_surcharge));
    view_set_number(lua, "group_count", 1 + option->partners);
    view_set_bool(lua, "split", option->share != NULL);
    view_set_resources(lua, "requested", &option->requested);
    view_set_resources(lua, "capacity", &option->capacity);
    view_set_resources(lua, "allocatable", &option->allocatable);
    view_add_lazy_fields(lua, fields, option);
}
