#include "core/cluster/messages.h"

#include <inttypes.h>

static cJSON *whole_units(struct arena *arena, int64_t units)
{
    return json_from_text(arena, arena_printf(arena, "%" PRId64, units));
}

static cJSON *thousandths(struct arena *arena, int64_t value)
{
    return value % 1000 ? json_from_text(arena, arena_printf(arena, "%" PRId64 "m", value))
                        : whole_units(arena, value / 1000);
}

static cJSON *resource_list(struct arena *arena, const struct resources *resources)
{
    cJSON *list = json_object(arena);

    json_set(arena, list, "cpu", thousandths(arena, resources->cpu));
    json_set(arena, list, "memory", whole_units(arena, resources->memory));
    json_set(arena, list, "pods", whole_units(arena, resources->pods));
    vec_each (other, &resources->others)
        json_set(arena, list, other->name, whole_units(arena, other->value));
    return list;
}

static cJSON *amount_list(struct arena *arena, const amounts *all)
{
    cJSON *list = json_object(arena);

    vec_each (amount, all)
        json_set(arena, list, amount->name, thousandths(arena, amount->value));
    return list;
}

cJSON *node_to_message(struct arena *arena, const struct node *node)
{
    cJSON *message = json_object(arena);

    json_put_text(arena, message, "metadata.name", node->object.name);
    json_put(arena, message, "metadata.labels", labels_to_json(arena, node->labels));
    json_put(arena, message, "metadata.annotations", labels_to_json(arena, node->annotations));
    vec_each (taint, &node->taints)
        json_append(json_ensure_array(arena, message, "spec.taints"), taint_to_json(arena, taint));
    json_put(arena, message, "status.capacity", resource_list(arena, &node->capacity));
    json_put(arena, message, "status.allocatable", resource_list(arena, &node->allocatable));
    return message;
}

cJSON *pod_metadata_to_message(struct arena *arena, const struct pod *pod)
{
    const struct owner *owner = &pod->shape->owner;
    cJSON *message = json_object(arena), *metadata = json_ensure_object(arena, message, "metadata");

    json_put_text(arena, metadata, "name", pod->object.name);
    json_put_text(arena, metadata, "namespace", pod->shape->namespace);
    json_put_text(arena, metadata, "uid", pod->object.uid);
    json_put(arena, metadata, "labels", labels_to_json(arena, pod->labels));
    json_put(arena, metadata, "annotations", labels_to_json(arena, pod->annotations));
    if (owner->kind) {
        cJSON *reference = json_add_object(arena, metadata, "ownerReferences");
        json_put_text(arena, reference, "apiVersion", owner->api_version);
        json_put_text(arena, reference, "kind", owner->kind);
        json_put_text(arena, reference, "name", owner->name);
        json_put_text(arena, reference, "uid", owner->uid);
        json_put_bool(arena, reference, "controller", true);
    }
    return message;
}

static cJSON *add_container(struct arena *arena, cJSON *spec, const char *list, const amounts *requests,
                            const amounts *limits)
{
    cJSON *container = json_add_object(arena, spec, list);

    json_put(arena, container, "resources.requests", amount_list(arena, requests));
    json_put(arena, container, "resources.limits", amount_list(arena, limits));
    return container;
}

static void add_requirements(struct arena *arena, cJSON *term, const char *list, const struct selector *selector)
{
    static const char *const OPERATORS[] = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};

    vec_each (requirement, &selector->requirements) {
        cJSON *entry = json_add_object(arena, term, list);
        json_put_text(arena, entry, "key", requirement->key);
        json_put_text(arena, entry, "operator", OPERATORS[requirement->op]);
        json_put(arena, entry, "values", json_from_texts(arena, &requirement->values));
    }
}

static void add_placement(struct arena *arena, cJSON *spec, const struct shape *shape)
{
    static const char *const OPERATORS[] = {"Equal", "Exists", "Gt", "Lt"};

    vec_each (requirement, &shape->family->node_selector.requirements)
        if (requirement->values.count)
            json_put_entry(arena, spec, "nodeSelector", requirement->key, requirement->values.items[0]);
    vec_each (term, &shape->family->node_affinity.terms) {
        cJSON *entry = json_add_object(
            arena, spec, "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms");
        add_requirements(arena, entry, "matchExpressions", &term->labels);
        add_requirements(arena, entry, "matchFields", &term->name);
    }
    vec_each (toleration, &shape->family->tolerations) {
        cJSON *entry = json_add_object(arena, spec, "tolerations");
        json_put_text(arena, entry, "key", toleration->key);
        json_put_text(arena, entry, "operator", OPERATORS[toleration->op]);
        json_put_text(arena, entry, "value", toleration->value);
        if (toleration->effect != EFFECT_ANY)
            json_put_text(arena, entry, "effect", taint_effect_names[toleration->effect]);
    }
}

cJSON *pod_spec_to_message(struct arena *arena, const struct shape *shape)
{
    cJSON *message = json_object(arena), *spec = json_ensure_object(arena, message, "spec");

    vec_each (container, &shape->containers)
        json_put_text(arena, add_container(arena, spec, "containers", &container->requests, &container->limits), "name",
                      container->name);
    vec_each (container, &shape->init_containers)
        add_container(arena, spec, "initContainers", &container->requests, &container->limits);
    json_put(arena, spec, "overhead", amount_list(arena, &shape->family->overhead));
    json_put_text(arena, spec, "schedulerName", shape->family->scheduler);
    json_put_text(arena, spec, "priorityClassName", shape->family->priority_class);
    json_put_number(arena, spec, "priority", shape->priority);
    add_placement(arena, spec, shape);
    return message;
}
