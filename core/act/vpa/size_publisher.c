#include "core/act/vpa/size_publisher.h"

#include <math.h>
#include <string.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/kube/forbidden.h"
#include "core/kube/informer.h"

struct entry {
    const char *autoscaler;
    uint64_t spec_hash;
    const char *patch; /* NULL if only checkpoints are due */
    bool new_targets;
};

/* The writes for one autoscaler, which go one after the other. */
struct publication {
    struct size_publisher *publisher;
    struct arena arena;
    struct entry entry;
    int next_container;
    const char *saving; /* the container whose checkpoint is being written; NULL for the status */
    struct kube_call *call;
};

struct size_publisher {
    struct size_writes env;
    struct arena arena;
    VEC(struct entry) queue;
    int started;
    char *last_started; /* the next queue begins after it, so that every autoscaler gets its turn */
    int last_refusal;   /* the HTTP status that was last warned of */
    struct publication publications[MOST_SIZE_WRITES];
};

static const struct checkpoint *find_checkpoint(const struct size_writes *env, const struct vpa *vpa,
                                                const char *container)
{
    SCOPED(arena) scratch = {0};
    const struct checkpoint *found =
        cluster_find(env->cluster, KIND_CHECKPOINT, vpa->object.namespace, checkpoint_name(&scratch, vpa, container));

    return found;
}

static bool is_due(const struct size_writes *env, const struct vpa *vpa, const struct container_past *past,
                   bool new_targets)
{
    const struct checkpoint *present = find_checkpoint(env, vpa, past->name);

    if (env->cluster->unavailable[KIND_CHECKPOINT] || checkpoint_objection(present, vpa->object.name, past->name))
        return false;
    if (!present)
        return past->unsaved || past->saved_at != 0;
    return past->unsaved && !container_past_yields_to(past, present) &&
           (new_targets || fabs(clock_wall() - past->saved_at) >= env->settings->checkpoint_interval);
}

/* The index of the first container from `from` on whose checkpoint is due, or -1. */
static int find_due(const struct size_writes *env, const struct vpa *vpa, int from, bool new_targets)
{
    const struct workload_past *workload = map_get(&env->history->workloads, vpa->object.key);

    for (int i = from; workload && i < workload->containers.count; i++)
        if (is_due(env, vpa, workload->containers.items[i], new_targets))
            return i;
    return -1;
}

static cJSON *describe_owner(struct arena *arena, const struct vpa *vpa)
{
    cJSON *owners = json_array(arena), *owner = json_append(owners, json_object(arena));

    json_put_text(arena, owner, "apiVersion", VPA_API_VERSION);
    json_put_text(arena, owner, "kind", kinds[KIND_VPA].name);
    json_put_text(arena, owner, "name", vpa->object.name);
    json_put_text(arena, owner, "uid", vpa->object.uid);
    return owners;
}

static struct kube_request describe_creation(struct arena *arena, const struct vpa *vpa,
                                             const struct container_past *past, cJSON *status)
{
    cJSON *body = json_object(arena);

    json_put_text(arena, body, "apiVersion", VPA_API_VERSION);
    json_put_text(arena, body, "kind", kinds[KIND_CHECKPOINT].name);
    json_put_text(arena, body, "metadata.name", checkpoint_name(arena, vpa, past->name));
    json_put(arena, body, "metadata.ownerReferences", describe_owner(arena, vpa));
    if (past->began_behind)
        json_put_entry(arena, body, "metadata.annotations", ANNOTATION_HISTORY_LOST, "true");
    json_put_text(arena, body, "spec.vpaObjectName", vpa->object.name);
    json_put_text(arena, body, "spec.containerName", past->name);
    json_put(arena, body, "status", status);
    return (struct kube_request){"POST", informer_path(arena, KIND_CHECKPOINT, vpa->object.namespace, NULL), body,
                                 .once = true};
}

static void add_step(struct arena *arena, cJSON *patch, const char *path, cJSON *value)
{
    cJSON *step = json_append(patch, json_object(arena));

    json_put_text(arena, step, "op", "add");
    json_put_text(arena, step, "path", path);
    json_put(arena, step, "value", value);
}

/* The request carries the resourceVersion, so that it replaces only the checkpoint that was checked. */
static struct kube_request describe_replacement(struct arena *arena, const struct vpa *vpa,
                                                const struct checkpoint *present, cJSON *status)
{
    cJSON *patch = json_array(arena);

    add_step(arena, patch, "/metadata/resourceVersion", json_from_text(arena, present->version));
    add_step(arena, patch, "/metadata/ownerReferences", describe_owner(arena, vpa));
    add_step(arena, patch, "/status", status);
    return (struct kube_request){"PATCH",
                                 informer_path(arena, KIND_CHECKPOINT, vpa->object.namespace, present->object.name),
                                 patch, "application/json-patch+json", .once = true};
}

static struct kube_request describe_saving(struct publication *publication, const struct vpa *vpa, int index)
{
    const struct size_writes *env = &publication->publisher->env;
    const struct workload_past *workload = map_get(&env->history->workloads, vpa->object.key);
    struct container_past *past = workload->containers.items[index];
    const struct checkpoint *present = find_checkpoint(env, vpa, past->name);
    cJSON *status = container_past_to_json(&publication->arena, past, env->settings, env->history->observed_at);

    past->unsaved = false;
    past->saved_at = clock_wall();
    publication->saving = arena_strdup(&publication->arena, past->name);
    publication->next_container = index + 1;
    return present ? describe_replacement(&publication->arena, vpa, present, status)
                   : describe_creation(&publication->arena, vpa, past, status);
}

static void tell_of_new_faults(const struct size_writes *env, const struct vpa *vpa, const cJSON *patch)
{
    json_each (condition, json_at(patch, "status.conditions")) {
        const char *reason = json_text(condition, "reason");
        bool known = false;

        for (enum vpa_condition_type type = 0; type < VPA_CONDITION_COUNT; type++)
            known |= text_equal(vpa->conditions[type].reason, reason);
        if (!known && text_is_any(reason, "CheckpointDamaged", "InvalidSpec", "EvictionChangedNothing",
                                  "NoNodeLargeEnough", "ResourceQuota", "PolicyError"))
            size_writes_tell(env, vpa, true, reason, json_text(condition, "message"));
    }
}

static struct kube_request describe_status(struct publication *publication, const struct vpa *vpa)
{
    struct arena *arena = &publication->arena;
    const cJSON *patch = json_try_parse(arena, publication->entry.patch);
    const char *path = informer_path(arena, KIND_VPA, vpa->object.namespace, vpa->object.name);

    tell_of_new_faults(&publication->publisher->env, vpa, patch);
    publication->saving = NULL;
    return (struct kube_request){"PATCH", arena_printf(arena, "%s/status", path), patch, "application/merge-patch+json",
                                 .once = true};
}

static void on_written(void *context, const struct kube_reply *reply);

/* Sends the autoscaler's next write, if any is left. */
static void send_next(struct publication *publication)
{
    const struct size_writes *env = &publication->publisher->env;
    const struct vpa *vpa = size_writes_find(env, publication->entry.autoscaler, publication->entry.spec_hash);

    if (!vpa || !env->may_write(env->context))
        return;
    int due = find_due(env, vpa, publication->next_container, publication->entry.new_targets);
    if (due < 0 && !publication->entry.patch)
        return;
    struct kube_request request = due < 0 ? describe_status(publication, vpa) : describe_saving(publication, vpa, due);
    publication->call = kube_send(env->kube, &request, on_written, publication);
}

/* Two writes in flight for one autoscaler could land in the wrong order. */
static bool is_under_way(const struct size_publisher *publisher, const char *autoscaler)
{
    for (int i = 0; i < MOST_SIZE_WRITES; i++)
        if (publisher->publications[i].call && text_equal(publisher->publications[i].entry.autoscaler, autoscaler))
            return true;
    return false;
}

static void start_publications(struct size_publisher *publisher)
{
    for (struct publication *publication = publisher->publications;
         publication < publisher->publications + MOST_SIZE_WRITES; publication++)
        while (!publication->call && publisher->started < publisher->queue.count) {
            struct entry entry = publisher->queue.items[publisher->started++];

            if (is_under_way(publisher, entry.autoscaler))
                continue;
            mem_replace_text(&publisher->last_started, entry.autoscaler);
            arena_free(&publication->arena);
            *publication = (struct publication){publisher, .entry = entry};
            publication->entry.autoscaler = arena_strdup(&publication->arena, entry.autoscaler);
            publication->entry.patch = arena_strdup(&publication->arena, entry.patch);
            send_next(publication);
        }
}

static void on_written(void *context, const struct kube_reply *reply)
{
    struct publication *publication = context;
    const struct usage_history *history = publication->publisher->env.history;
    struct container_past *past =
        workload_past_find(map_get(&history->workloads, publication->entry.autoscaler), publication->saving);

    publication->call = NULL;
    size_writes_count(publication->saving ? "checkpoint" : "status", reply);
    if (past && !reply->ok) {
        past->unsaved = true;
        past->saved_at = 0;
    }
    if (reply->status == 403 && publication->saving)
        warn_forbidden(kinds[KIND_CHECKPOINT].group, kinds[KIND_CHECKPOINT].resource, "create, patch",
                       "containers' histories are lost at a restart");
    else if (reply->status == 403)
        warn_forbidden(kinds[KIND_VPA].group, "verticalpodautoscalers/status", "patch",
                       "no recommendation is published, so no pod is sized");
    else if (reply->status >= 400 && reply->status != 409 && reply->status != publication->publisher->last_refusal)
        log_warning("%s; --v=1 shows further refusals like this one", reply->message);
    if (reply->status >= 400 && reply->status != 409)
        publication->publisher->last_refusal = reply->status;
    if (publication->saving)
        send_next(publication);
    start_publications(publication->publisher);
}

static void enqueue(struct size_publisher *publisher, const struct plan_sizing *sizing, double now)
{
    const struct vpa *vpa = size_writes_find(&publisher->env, sizing->autoscaler, sizing->spec_hash);
    struct arena scratch = {0};

    if (!vpa)
        return;
    struct entry entry = {.spec_hash = sizing->spec_hash,
                          .new_targets = !recommendations_agree(&sizing->containers, &vpa->recommendations)};
    if (!plan_sizing_is_published(sizing, vpa)) {
        cJSON *patch = json_object(&scratch);

        json_put_text(&scratch, patch, "metadata.uid", vpa->object.uid);
        json_put(&scratch, patch, "status", plan_sizing_to_status(&scratch, sizing, vpa, now));
        entry.patch = arena_strdup(&publisher->arena, json_to_text(&scratch, patch));
        arena_free(&scratch);
    } else if (find_due(&publisher->env, vpa, 0, false) < 0) {
        return;
    }
    entry.autoscaler = arena_strdup(&publisher->arena, sizing->autoscaler);
    vec_add(&publisher->arena, &publisher->queue, entry);
}

void size_publisher_follow(struct size_publisher *publisher, const struct plan *plan)
{
    const plan_sizing_list *sizings = &plan->sizings;
    int first = 0;

    arena_free(&publisher->arena);
    memset(&publisher->queue, 0, sizeof publisher->queue);
    publisher->started = 0;
    while (publisher->last_started && first < sizings->count &&
           strcmp(sizings->items[first].autoscaler, publisher->last_started) <= 0)
        first++;
    for (int i = 0; i < sizings->count; i++)
        enqueue(publisher, &sizings->items[(first + i) % sizings->count], plan->now);
    start_publications(publisher);
}

struct size_publisher *size_publisher_open(const struct size_writes *env)
{
    struct size_publisher *publisher = mem_zeroed(sizeof *publisher);

    publisher->env = *env;
    return publisher;
}

void size_publisher_close(struct size_publisher *publisher)
{
    if (!publisher)
        return;
    for (int i = 0; i < MOST_SIZE_WRITES; i++) {
        kube_cancel(publisher->publications[i].call);
        arena_free(&publisher->publications[i].arena);
    }
    arena_free(&publisher->arena);
    free(publisher->last_started);
    free(publisher);
}
