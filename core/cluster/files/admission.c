#include "core/cluster/files/admission.h"

#include "core/base/text.h"
#include "core/cluster/names.h"

bool admission_reads(const char *kind)
{
    return text_is_any(kind, "PriorityClass", "RuntimeClass", "LimitRange");
}

static bool is_kind(const cJSON *object, const char *kind)
{
    return text_equal(json_text(object, "kind"), kind);
}

static const char *home_of(const cJSON *object)
{
    const char *namespace = json_text(object, "metadata.namespace");
    return text_empty(namespace) ? "default" : namespace;
}

void admission_keep(struct arena *arena, cJSON *objects, const cJSON *object)
{
    json_each (earlier, objects)
        if (is_kind(earlier, json_text(object, "kind")) && text_equal(home_of(earlier), home_of(object)) &&
            text_equal(json_text(earlier, "metadata.name"), json_text(object, "metadata.name"))) {
            json_detach(objects, earlier);
            break;
        }
    json_append(objects, json_copy(arena, object));
}

static void add_missing(struct arena *arena, cJSON *object, const char *path, const cJSON *defaults)
{
    json_each (member, cJSON_IsObject(defaults) ? defaults : NULL)
        if (!json_member(json_at(object, path), member->string))
            json_set(arena, json_ensure_object(arena, object, path), member->string, json_copy(arena, member));
}

static void resolve_priority(struct arena *arena, cJSON *spec, const cJSON *objects)
{
    const char *name = json_text(spec, "priorityClassName");

    if (json_at(spec, "priority"))
        return;
    if (text_is_any(name, "system-cluster-critical", "system-node-critical"))
        json_put_number(arena, spec, "priority", text_equal(name, "system-node-critical") ? 2000001000 : 2000000000);
    json_each (class, objects) {
        bool chosen =
            text_empty(name) ? json_true(class, "globalDefault") : text_equal(json_text(class, "metadata.name"), name);

        if (!chosen || !is_kind(class, "PriorityClass"))
            continue;
        json_put_number(arena, spec, "priority", json_number(class, "value", 0));
        json_put_text(arena, spec, "preemptionPolicy", json_text(class, "preemptionPolicy"));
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
    cJSON *toleration = json_append(json_ensure_array(arena, spec, "tolerations"), json_object(arena));
    json_put_text(arena, toleration, "key", key);
    json_put_text(arena, toleration, "operator", "Exists");
    json_put_text(arena, toleration, "effect", "NoExecute");
}

static void merge_label_keys(struct arena *arena, cJSON *term, const char *keys, const char *op, const cJSON *labels)
{
    json_each (key, json_at(term, keys)) {
        const cJSON *value = cJSON_IsString(key) ? json_member(labels, key->valuestring) : NULL;
        if (!value || !json_at(term, "labelSelector"))
            continue;
        cJSON *expression =
            json_append(json_ensure_array(arena, term, "labelSelector.matchExpressions"), json_object(arena));
        json_put_text(arena, expression, "key", key->valuestring);
        json_put_text(arena, expression, "operator", op);
        json_append(json_ensure_array(arena, expression, "values"), json_copy(arena, value));
    }
}

void admission_apply(struct arena *arena, cJSON *pod, const char *namespace, const cJSON *objects)
{
    cJSON *spec = json_at(pod, "spec");

    if (!cJSON_IsObject(spec))
        return;
    resolve_priority(arena, spec, objects);
    json_each (object, objects) {
        const char *name = json_text(object, "metadata.name");
        if (is_kind(object, "RuntimeClass") && name && text_equal(name, json_text(spec, "runtimeClassName")))
            apply_runtime_class(arena, spec, object);
        if (is_kind(object, "LimitRange") && text_equal(home_of(object), namespace)) {
            apply_limit_range(arena, json_at(spec, "containers"), object);
            apply_limit_range(arena, json_at(spec, "initContainers"), object);
        }
    }
    add_default_toleration(arena, spec, TAINT_NOT_READY);
    add_default_toleration(arena, spec, TAINT_UNREACHABLE);
    json_each (affinity, json_at(spec, "affinity"))
        json_each (term, json_at(affinity, "requiredDuringSchedulingIgnoredDuringExecution")) {
            merge_label_keys(arena, term, "matchLabelKeys", "In", json_at(pod, "metadata.labels"));
            merge_label_keys(arena, term, "mismatchLabelKeys", "NotIn", json_at(pod, "metadata.labels"));
        }
}

/* A claim that is not in the input would be made afresh, wherever the pod lands, so it ties the pod to nothing. */
static void mount_known_claims(struct arena *arena, const struct cluster *cluster, cJSON *pod, const cJSON *workload)
{
    json_each (template, json_at(workload, "spec.volumeClaimTemplates")) {
        const char *volume_name = json_text(template, "metadata.name");
        const char *claim =
            arena_printf(arena, "%s-%s", volume_name ? volume_name : "", json_text(pod, "metadata.name"));

        if (!cluster_find(cluster, KIND_CLAIM, json_text(pod, "metadata.namespace"), claim))
            continue;
        cJSON *volume = json_append(json_ensure_array(arena, pod, "spec.volumes"), json_object(arena));
        json_put_text(arena, volume, "name", volume_name);
        json_put_text(arena, volume, "persistentVolumeClaim.claimName", claim);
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
    json_put_text(arena, pod, "metadata.namespace", home_of(workload));
    json_put_text(arena, owner, "apiVersion", json_text(workload, "apiVersion"));
    json_put_text(arena, owner, "kind", kinds[kind].name);
    json_put_text(arena, owner, "name", name);
    json_put_bool(arena, owner, "controller", true);
    mount_known_claims(arena, cluster, pod, workload);
    return pod;
}
