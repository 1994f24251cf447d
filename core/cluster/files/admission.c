#include "core/cluster/files/admission.h"

#include "core/base/repeated_keys.h"
#include "core/base/text.h"
#include "core/cluster/names.h"

bool admission_reads(const char *kind)
{
    return text_is_any(kind, "PriorityClass", "RuntimeClass", "LimitRange");
}

static const char *namespace_of(const cJSON *object)
{
    return text_or(json_text(object, "metadata.namespace"), "default");
}

/* The array that lists `object` in the order of the input, or NULL for an object that is only looked up by name. */
static cJSON *list_for(struct admission *admission, const cJSON *object)
{
    const char *namespace = namespace_of(object);

    if (text_equal(json_text(object, "kind"), "PriorityClass") && json_true(object, "globalDefault"))
        return &admission->default_classes;
    if (!text_equal(json_text(object, "kind"), "LimitRange"))
        return NULL;
    if (!map_get(&admission->limit_ranges, namespace))
        map_put(&admission->limit_ranges, namespace, json_array(&admission->arena));
    return map_get(&admission->limit_ranges, namespace);
}

static const char *id_of(struct arena *arena, const char *kind, const char *namespace, const char *name)
{
    return arena_printf(arena, "%s/%s/%s", kind, text_equal(kind, "LimitRange") ? namespace : "", name ? name : "");
}

void admission_keep(struct admission *admission, const cJSON *object)
{
    cJSON *copy = json_copy(&admission->arena, object);
    const char *id =
        id_of(&admission->arena, json_text(copy, "kind"), namespace_of(copy), json_text(copy, "metadata.name"));
    cJSON *earlier = map_put(&admission->by_id, id, copy);

    if (earlier)
        json_detach(list_for(admission, earlier), earlier);
    json_append(list_for(admission, copy), copy);
}

void admission_free(struct admission *admission)
{
    map_free(&admission->by_id);
    map_free(&admission->limit_ranges);
    arena_free(&admission->arena);
}

static const cJSON *find_class(struct arena *arena, const struct admission *admission, const char *kind,
                               const char *name)
{
    return text_empty(name) ? NULL : map_get(&admission->by_id, id_of(arena, kind, "", name));
}

/* Fills an empty map with the members of `object` that are not null. */
static void index_members(struct map *members, const cJSON *object)
{
    json_each (member, cJSON_IsObject(object) ? object : NULL)
        if (!cJSON_IsNull(member))
            map_put(members, member->string, member);
}

/* Copies the members of `defaults` that the mapping at `path` lacks. */
static void add_missing(struct arena *arena, cJSON *object, const char *path, const cJSON *defaults)
{
    SCOPED(map) stated = {0};

    if (!cJSON_IsObject(defaults) || !defaults->child)
        return;
    cJSON *mapping = json_ensure_object(arena, object, path);
    index_members(&stated, mapping);
    json_each (member, defaults)
        if (!map_get(&stated, member->string))
            json_append(mapping, json_copy(arena, member))->string = arena_strdup(arena, member->string);
    repeated_keys_drop(mapping, true); /* a null gives way to its default */
}

static void resolve_priority(struct arena *arena, cJSON *spec, const struct admission *admission)
{
    const char *name = json_text(spec, "priorityClassName");
    const cJSON *defaults = admission->default_classes.child, *last_default = defaults ? defaults->prev : NULL;
    const cJSON *class = text_empty(name) ? last_default : find_class(arena, admission, "PriorityClass", name);

    if (json_at(spec, "priority"))
        return;
    if (class) {
        json_put_number(arena, spec, "priority", json_number(class, "value", 0));
        json_put_text(arena, spec, "preemptionPolicy", json_text(class, "preemptionPolicy"));
    } else if (text_is_any(name, "system-cluster-critical", "system-node-critical")) {
        json_put_number(arena, spec, "priority", text_equal(name, "system-node-critical") ? 2000001000 : 2000000000);
    }
}

static void apply_runtime_class(struct arena *arena, cJSON *spec, const cJSON *class)
{
    add_missing(arena, spec, "overhead", json_at(class, "overhead.podFixed"));
    add_missing(arena, spec, "nodeSelector", json_at(class, "scheduling.nodeSelector"));
    json_each (toleration, json_at(class, "scheduling.tolerations"))
        json_append(json_ensure_array(arena, spec, "tolerations"), json_copy(arena, toleration));
}

static void apply_limit_range(struct arena *arena, cJSON *containers, const cJSON *range)
{
    json_each (limit, json_at(range, "spec.limits")) {
        if (!text_equal(json_text(limit, "type"), "Container"))
            continue;
        json_each (container, containers) {
            if (!cJSON_IsObject(container))
                continue;
            add_missing(arena, container, "resources.requests", json_at(container, "resources.limits"));
            for (const char *const *source = (const char *const[]){"defaultRequest", "default", "max", "min", NULL};
                 *source; source++)
                add_missing(arena, container, "resources.requests", json_at(limit, *source));
        }
    }
}

static void add_default_toleration(struct arena *arena, cJSON *spec, const char *key)
{
    if (json_at(spec, "tolerations") && !cJSON_IsArray(json_at(spec, "tolerations")))
        return; /* left for the decoder to report */
    cJSON *toleration = json_add_object(arena, spec, "tolerations");
    json_put_text(arena, toleration, "key", key);
    json_put_text(arena, toleration, "operator", "Exists");
    json_put_text(arena, toleration, "effect", "NoExecute");
}

static void merge_label_keys(struct arena *arena, cJSON *term, const char *keys, const char *op,
                             const struct map *labels)
{
    json_each (key, json_at(term, keys)) {
        const cJSON *value = cJSON_IsString(key) ? map_get(labels, key->valuestring) : NULL;
        if (!value || !json_at(term, "labelSelector"))
            continue;
        cJSON *expression = json_add_object(arena, term, "labelSelector.matchExpressions");
        json_put_text(arena, expression, "key", key->valuestring);
        json_put_text(arena, expression, "operator", op);
        json_append(json_ensure_array(arena, expression, "values"), json_copy(arena, value));
    }
}

void admission_apply(struct arena *arena, cJSON *pod, const char *namespace, const struct admission *admission)
{
    cJSON *spec = json_at(pod, "spec");
    SCOPED(map) labels = {0};

    if (!cJSON_IsObject(spec))
        return;
    resolve_priority(arena, spec, admission);
    apply_runtime_class(arena, spec, find_class(arena, admission, "RuntimeClass", json_text(spec, "runtimeClassName")));
    json_each (range, map_get(&admission->limit_ranges, namespace)) {
        apply_limit_range(arena, json_at(spec, "containers"), range);
        apply_limit_range(arena, json_at(spec, "initContainers"), range);
    }
    add_default_toleration(arena, spec, TAINT_NOT_READY);
    add_default_toleration(arena, spec, TAINT_UNREACHABLE);
    index_members(&labels, json_at(pod, "metadata.labels"));
    json_each (affinity, json_at(spec, "affinity"))
        json_each (term, json_at(affinity, "requiredDuringSchedulingIgnoredDuringExecution")) {
            merge_label_keys(arena, term, "matchLabelKeys", "In", &labels);
            merge_label_keys(arena, term, "mismatchLabelKeys", "NotIn", &labels);
        }
}

/* A claim that is not in the input would be made afresh from its template, as an ephemeral volume's is. Only its
 * StorageClass can then tie the pod to anything. */
static void mount_claims(struct arena *arena, const struct cluster *cluster, cJSON *pod, const cJSON *workload)
{
    json_each (template, json_at(workload, "spec.volumeClaimTemplates")) {
        const char *volume_name = json_text(template, "metadata.name");
        const char *claim =
            arena_printf(arena, "%s-%s", volume_name ? volume_name : "", json_text(pod, "metadata.name"));
        bool exists = cluster_find(cluster, KIND_CLAIM, json_text(pod, "metadata.namespace"), claim);

        if (!exists && !cluster->objects[KIND_STORAGE_CLASS].count)
            continue;
        cJSON *volume = json_add_object(arena, pod, "spec.volumes");
        json_put_text(arena, volume, "name", volume_name);
        if (exists)
            json_put_text(arena, volume, "persistentVolumeClaim.claimName", claim);
        else
            json_put(arena, volume, "ephemeral.volumeClaimTemplate", json_copy(arena, template));
    }
}

cJSON *admission_make_pod(struct arena *arena, const struct cluster *cluster, enum kind kind, const cJSON *workload,
                          int index)
{
    const cJSON *template = json_at(workload, "spec.template");
    const char *name = json_text(workload, "metadata.name");
    cJSON *pod = cJSON_IsObject(template) ? json_copy(arena, template) : json_object(arena);
    cJSON *owner = json_append(json_put(arena, pod, "metadata.ownerReferences", json_array(arena)), json_object(arena));

    json_put_text(arena, pod, "metadata.name", arena_printf(arena, "%s-%d", name, index));
    json_put_text(arena, pod, "metadata.namespace", namespace_of(workload));
    json_put_text(arena, owner, "apiVersion", json_text(workload, "apiVersion"));
    json_put_text(arena, owner, "kind", kinds[kind].name);
    json_put_text(arena, owner, "name", name);
    json_put_bool(arena, owner, "controller", true);
    mount_claims(arena, cluster, pod, workload);
    return pod;
}
