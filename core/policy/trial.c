#include "core/policy/trial.h"

#include <math.h>

static const char SAMPLE_POD[] =
    "{\"metadata\": {\"name\": \"rehearsal\", \"creationTimestamp\": \"2026-01-01T00:00:00Z\","
    "  \"ownerReferences\": [{\"kind\": \"ReplicaSet\", \"name\": \"rehearsal\", \"controller\": true}]},"
    " \"spec\": {\"containers\": [{\"name\": \"app\","
    "  \"resources\": {\"requests\": {\"cpu\": \"100m\", \"memory\": \"128Mi\"}}}]}}";
#define SAMPLE_TARGET "{\"apiVersion\": \"apps/v1\", \"kind\": \"Deployment\", \"name\": \"rehearsal\"}"
static const char SAMPLE_HPA[] = "{\"apiVersion\": \"autoscaling/v2\", \"metadata\": {\"name\": \"rehearsal\"},"
                                 " \"spec\": {\"maxReplicas\": 10, \"scaleTargetRef\": " SAMPLE_TARGET "}}";
static const char SAMPLE_VPA[] =
    "{\"metadata\": {\"name\": \"rehearsal\"}, \"spec\": {\"targetRef\": " SAMPLE_TARGET "}}";

static void free_pod(const void *pod)
{
    pod_free((struct pod *)pod);
}

const void *trial_sample(const struct trial *trial, enum kind kind)
{
    struct arena *arena = trial->host->arena;
    const char *text = kind == KIND_POD ? SAMPLE_POD : kind == KIND_HPA ? SAMPLE_HPA : SAMPLE_VPA;
    struct reader reader = {.root = json_try_parse(arena, text)};
    const void *object = kind == KIND_POD
                             ? pod_read(&reader, reader.root)
                             : object_read(&reader, reader.root, kinds[kind].size, true, kinds[kind].decode);

    arena_defer(arena, kind == KIND_POD ? free_pod : object_release, object);
    return object;
}

static const struct node_facts *sample_node(struct host *host, const struct group_facts *group)
{
    vec_each (node, &host->facts->nodes)
        if ((*node)->group == group)
            return *node;

    struct node *fresh = arena_copy(host->arena, group->template, sizeof *fresh);
    struct node_facts node = {.node = fresh, .group = group, .ready = true, .utilization.gpu = group->gpu ? 0 : NAN};
    fresh->created = host->facts->now;
    return arena_copy(host->arena, &node, sizeof node);
}

void no_trial(const struct trial *)
{
}

#define HOOK_TRIAL(id, name, answers, failure, function) function,

void policies_try(struct host *host)
{
    static void (*const functions[HOOK_COUNT])(const struct trial *) = {HOOK_TABLE(HOOK_TRIAL)};
    struct trial trial = {.host = host};

    trial.pod = trial_sample(&trial, KIND_POD);
    vec_each (group, &host->facts->groups)
        if ((*group)->template)
            vec_add(host->arena, &trial.nodes, sample_node(host, *group));
    for (int i = 0; i < host->inputs->set->policies.count; i++) {
        void (*last)(const struct trial *) = NULL; /* a function that adjacent rows share runs once */

        host->only = host->policies.items[i];
        for (enum hook hook = 0; hook < HOOK_COUNT; hook++)
            if (policy_has_hook(host->only, hook) && functions[hook] != last) {
                last = functions[hook];
                last(&trial);
            }
    }
    host->only = NULL;
}
