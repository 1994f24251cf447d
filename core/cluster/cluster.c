#include "core/cluster/cluster.h"

#include <string.h>

#include "core/base/text.h"
#include "core/cluster/object_fields.h"
#include "core/cluster/readings.h"
#include "core/cluster/workload.h"

static void count_surges(struct cluster *cluster, enum kind kind, const void *object, int sign)
{
    if (object && kind == KIND_POD)
        cluster->detached_pods += sign * ((const struct pod *)object)->detached;
    else if (object && (kind == KIND_REPLICA_SET || kind == KIND_DEPLOYMENT))
        cluster->surging_workloads += sign * (((const struct workload *)object)->surge != SURGE_OFF);
}

static void discard(struct cluster *cluster, enum kind kind, void *object)
{
    count_surges(cluster, kind, object, -1);
    if (object && kind == KIND_POD) {
        pod_sums_remove(&cluster->pod_sums, object);
        pod_free(object);
    } else {
        object_release(object);
    }
}

static void note_change(struct cluster *cluster, enum kind kind)
{
    cluster->kind_revision[kind] = ++cluster->revision;
}

const struct pod *cluster_put_pod(struct cluster *cluster, struct pod *pod)
{
    struct pod *known = map_get(&cluster->objects[KIND_POD], pod->object.key);

    if (known && pod_same(known, pod)) {
        pod_free(pod);
        known->object.listing = cluster->listing[KIND_POD];
        return known;
    }
    pod_sums_add(&cluster->pod_sums, pod);
    cluster_put_object(cluster, KIND_POD, &pod->object);
    return pod;
}

const void *cluster_put_outline(struct cluster *cluster, enum kind kind, const cJSON *json, struct reader *fault)
{
    struct reader own, *reader = fault ? fault : &own;

    *reader = (struct reader){.root = json};
    if (kind == KIND_POD)
        return cluster_put_pod(cluster, pod_read(reader, json));
    struct object *object = object_read(reader, json, kinds[kind].size, kinds[kind].namespaced, kinds[kind].decode);
    cluster_put_object(cluster, kind, object);
    return object;
}

void cluster_put_object(struct cluster *cluster, enum kind kind, struct object *object)
{
    object->listing = cluster->listing[kind];
    count_surges(cluster, kind, object, 1);
    discard(cluster, kind, map_put(&cluster->objects[kind], object->key, object));
    note_change(cluster, kind);
}

const void *cluster_put(struct cluster *cluster, enum kind kind, const cJSON *json, struct reader *fault)
{
    static struct arena scratch;

    if (cluster->on_object)
        cluster->on_object(cluster->on_object_context, kind, json);
    const void *object = cluster_put_outline(cluster, kind, object_outline(&scratch, kind, json), fault);
    if (fault)
        fault->root = json;
    arena_reset(&scratch);
    return object;
}

void cluster_remove(struct cluster *cluster, enum kind kind, const char *key)
{
    void *object = map_remove(&cluster->objects[kind], key);

    if (object)
        note_change(cluster, kind);
    discard(cluster, kind, object);
}

const char *cluster_key_of(struct arena *arena, enum kind kind, const cJSON *json)
{
    const char *namespace = json_text(json, "metadata.namespace"), *name = json_text(json, "metadata.name");

    if (!kinds[kind].namespaced)
        return arena_strdup(arena, name ? name : "");
    return arena_printf(arena, "%s/%s", text_empty(namespace) ? "default" : namespace, name ? name : "");
}

void cluster_begin_listing(struct cluster *cluster, enum kind kind)
{
    cluster->listing[kind]++;
}

void cluster_end_listing(struct cluster *cluster, enum kind kind)
{
    string_list gone = {0};

    map_each (entry, &cluster->objects[kind])
        if (((const struct object *)entry->value)->listing != cluster->listing[kind])
            vec_push(&gone, entry->key);
    vec_each (key, &gone)
        cluster_remove(cluster, kind, *key);
    vec_free(&gone);
}

void cluster_set_unavailable(struct cluster *cluster, enum kind kind, const char *cause)
{
    if (text_equal(cluster->unavailable[kind], cause))
        return;
    free(cluster->unavailable[kind]);
    cluster->unavailable[kind] = mem_strdup(cause);
    note_change(cluster, kind);
}

const void *cluster_get(const struct cluster *cluster, enum kind kind, const char *key)
{
    return map_get(&cluster->objects[kind], key);
}

const void *cluster_find(const struct cluster *cluster, enum kind kind, const char *namespace, const char *name)
{
    char key[640]; /* Kubernetes allows 63 + 1 + 253 */

    if (!namespace || !name || strlen(namespace) + 1 + strlen(name) >= sizeof key)
        return NULL;
    stpcpy(stpcpy(stpcpy(key, namespace), "/"), name);
    return cluster_get(cluster, kind, key);
}

object_list cluster_list(struct arena *arena, const struct cluster *cluster, enum kind kind)
{
    object_list list = {.capacity = (int)cluster->objects[kind].count};

    list.items = arena_array(arena, const void *, list.capacity);
    map_each (entry, &cluster->objects[kind])
        list.items[list.count++] = entry->value;
    vec_sort(&list, compare_object_keys);
    return list;
}

const struct node_pods *cluster_node_pods(const struct cluster *cluster, const char *node)
{
    static const struct node_pods none;
    const struct node_pods *pods = map_get(&cluster->pod_sums.by_node, node);

    return pods ? pods : &none;
}

const struct pod *cluster_pods_on(const struct cluster *cluster, const char *node)
{
    return cluster_node_pods(cluster, node)->first;
}

enum owner_presence cluster_find_owner(const struct cluster *cluster, const struct shape *shape,
                                       const struct workload **workload)
{
    enum kind kind = kind_find(shape->owner.api_version, shape->owner.kind);

    *workload = NULL;
    if (kind < KIND_DAEMON_SET || kind > KIND_DEPLOYMENT)
        return OWNER_UNTRACKED;
    if (cluster->unavailable[kind])
        return OWNER_UNREADABLE;
    *workload = cluster_find(cluster, kind, shape->namespace, shape->owner.name);
    if (*workload)
        return OWNER_PRESENT;
    return !kinds[kind].watched || (cluster->owners_omitted && !cluster->objects[kind].count) ? OWNER_UNTRACKED
                                                                                              : OWNER_GONE;
}

void cluster_free(struct cluster *cluster)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        map_each (entry, &cluster->objects[kind])
            discard(cluster, kind, entry->value);
        map_free(&cluster->objects[kind]);
        free(cluster->unavailable[kind]);
    }
    arena_free(&cluster->offering_arena);
    readings_release(cluster->readings);
    *cluster = (struct cluster){0};
}
