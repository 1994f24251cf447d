#include "core/act/nodes/interruptions.h"

#include <math.h>
#include <string.h>

#include "core/act/announce.h"
#include "core/act/nodes/eviction.h"
#include "core/act/nodes/node_edits.h"
#include "core/act/nodes/surges.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/names.h"
#include "core/cluster/provider_id.h"
#include "core/net/timer.h"
#include "core/plan/interruption.h"
#include "core/plan/surge_wait.h"
#include "providers/notices.h"

/* Seconds. */
static const double TICK = 1, POLL_GAP = 0.1, LONGEST_POLL_BACKOFF = 30, EVICTION_RETRY = 2;

/* The writing of one Node's taint. */
struct taint_write {
    struct queue_message *message;
    struct update *update; /* NULL once it has ended */
    const char *node, *uid;
    bool changed;
};

/* A message whose taints are being written. */
struct queue_message {
    struct arena arena;
    struct interruptions *owner;
    const char *receipt, *cause;
    double deadline;
    VEC(struct taint_write) writes;
    int writes_open;
    bool failed;
};

struct pod_eviction {
    struct kube_call *request;
    double next_try; /* steady clock */
    bool announced, accepted;
    bool detach_tried;
    struct surge_wait surge;
    char uid[];
};

/* A Node that has the taint. */
struct interrupted_node {
    double first_seen;    /* wall clock */
    struct map evictions; /* by the pod's uid */
    struct update *lift;  /* the removal of the taint, while that is under way */
    double deadline;
    bool present; /* at this tick */
    char uid[];
};

struct interruptions {
    struct actor_env env;
    bool (*may_act)(void *context);
    struct timer poll, tick;
    int failed_polls;
    VEC(struct queue_message *) messages;
    struct map nodes; /* by uid */
};

static cJSON *find_our_taint(const cJSON *node)
{
    return json_find(json_at(node, "spec.taints"), "key", TAINT_INTERRUPTED);
}

static double deadline_in(const cJSON *taint)
{
    int64_t seconds;

    return taint && text_to_integer(json_text(taint, "value"), &seconds) ? (double)seconds : 0;
}

/* Of two notices, the earlier deadline stands. */
static bool add_taint(void *context, struct arena *arena, cJSON *node)
{
    struct taint_write *write = context;
    cJSON *taint = find_our_taint(node);

    write->changed = text_equal(json_text(node, "metadata.uid"), write->uid) &&
                     (deadline_in(taint) <= 0 || deadline_in(taint) > write->message->deadline);
    if (!write->changed)
        return false;
    if (!taint)
        taint = json_add_object(arena, node, "spec.taints");
    json_put_text(arena, taint, "key", TAINT_INTERRUPTED);
    json_put_text(arena, taint, "value", arena_printf(arena, "%.0f", write->message->deadline));
    json_put_text(arena, taint, "effect", "NoSchedule");
    return true;
}

static void free_message(struct queue_message *message)
{
    vec_each (write, &message->writes)
        update_cancel(write->update);
    arena_free(&message->arena);
    free(message);
}

static void finish_message(struct queue_message *message)
{
    struct interruptions *self = message->owner;

    if (!message->failed)
        self->env.provider->notices->acknowledge(self->env.provider, message->receipt);
    vec_keep(each, &self->messages, *each != message);
    free_message(message);
}

static void on_tainted(void *context, const struct kube_reply *reply)
{
    struct taint_write *write = context;
    struct queue_message *message = write->message;

    write->update = NULL;
    if (reply->ok && write->changed) {
        const char *words = arena_printf(&message->arena, "the cloud has announced %s for %s, so the node is drained",
                                         message->cause, timestamp_format(&message->arena, message->deadline, 0));
        log_info("node %s: %s", write->node, words);
        announce_on_node(message->owner->env.recorder, write->node, write->uid, WARNING, "InterruptionNotice", words);
    } else if (!reply->ok && reply->status != 404) {
        log_warning("node %s could not be tainted, so its interruption notice stays in the queue: %s", write->node,
                    reply->message);
        message->failed = true;
    }
    if (--message->writes_open == 0)
        finish_message(message);
}

/* Returns whether the Node is one of the notice's machines. */
static bool is_about(struct arena *arena, const struct notice *notice, const struct node *node)
{
    vec_each (machine, &notice->machines) {
        if (!strcasestr(node->provider_id, *machine))
            continue;
        struct provider_id id = provider_id_parse(arena, node->provider_id);
        if (text_equal(id.scheme, notice->scheme) && text_equal(id.machine, *machine))
            return true;
    }
    return false;
}

/* A message about no Node of this cluster is left in the queue: it may be another cluster's, or its Node may be about
 * to register. */
static void take_notice(struct interruptions *self, const struct notice *notice)
{
    struct queue_message *message = mem_zeroed(sizeof *message);
    struct arena *arena = &message->arena;
    bool ours = false;

    *message = (struct queue_message){.owner = self, .cause = notice->cause, .deadline = floor(notice->deadline)};
    message->receipt = arena_strdup(arena, notice->receipt);
    map_each_value (const struct node, node, &self->env.cluster->objects[KIND_NODE]) {
        if (!is_about(arena, notice, node))
            continue;
        ours = true;
        if (interruption_is_news(node, notice->issued, notice->deadline, clock_wall()))
            vec_add(arena, &message->writes,
                    (struct taint_write){.message = message,
                                         .node = arena_strdup(arena, node->object.name),
                                         .uid = arena_strdup(arena, node->object.uid)});
        else
            log_info("node %s: the cloud's notice of %s calls for no drain", node->object.name, notice->cause);
    }
    if (!ours) {
        log_detail(2, "a notice of %s is about no node of this cluster, and stays in the queue", notice->cause);
        free_message(message);
        return;
    }
    vec_push(&self->messages, message);
    message->writes_open = message->writes.count;
    vec_each (write, &message->writes)
        write->update = node_edit(self->env.kube, write->node, add_taint, KUBE_LANE_NORMAL, on_tainted, write);
    if (!message->writes_open)
        finish_message(message);
}

static void on_received(void *context, const notice_list *notices, const char *failure)
{
    struct interruptions *self = context;

    if (failure)
        log_warning("interruption notices cannot be read: %s", failure);
    timer_start(&self->poll, failure          ? backoff_delay(self->failed_polls, TICK, LONGEST_POLL_BACKOFF)
                             : notices->count ? POLL_GAP
                                              : TICK);
    self->failed_polls = failure ? self->failed_polls + 1 : 0;
    /* The Lease may have been lost during the poll. The messages then come again, to the next leader. */
    if (self->may_act(self->env.context))
        vec_each (notice, notices)
            take_notice(self, notice);
}

static void poll_queue(void *context)
{
    struct interruptions *self = context;

    if (self->may_act(self->env.context))
        self->env.provider->notices->receive(self->env.provider, on_received, self);
    else
        timer_start(&self->poll, TICK);
}

static void on_evicted(void *context, const struct kube_reply *reply)
{
    struct pod_eviction *eviction = context;

    eviction->request = NULL;
    eviction->accepted = reply->status / 100 == 2 || reply->status == 404;
    eviction->next_try = clock_steady() + EVICTION_RETRY;
    if (!eviction->accepted)
        log_detail(1, "an eviction from an interrupted node was refused: %s", reply->message);
}

static void evict(struct interruptions *self, struct pod_eviction *eviction, const struct pod *pod)
{
    SCOPED(arena) arena = {0};

    if (!eviction->announced) {
        eviction->announced = true;
        announce_on_owner(self->env.recorder, self->env.cluster, pod, "EvictingPod",
                          arena_printf(&arena, "Evicting pod %s, because the cloud is about to take node %s",
                                       pod->object.name, pod->node));
    }
    if (!eviction->request && !eviction->accepted && clock_steady() >= eviction->next_try) {
        struct kube_request request = eviction_describe(&arena, pod, pod->shape->grace_seconds);
        eviction->request = kube_send(self->env.kube, &request, on_evicted, eviction);
    }
}

static void on_detached(void *context, const struct kube_reply *reply)
{
    struct pod_eviction *eviction = context;

    eviction->request = NULL;
    eviction->surge.detached = reply->ok;
    if (!reply->ok)
        log_warning("a pod of an interrupted node is evicted without a surge: %s", reply->message);
}

/* The machine goes whatever happens, so a pod that cannot surge is evicted at once, and one whose replacement is late
 * is evicted at the last moment. */
static void move_pod(struct interruptions *self, struct interrupted_node *record, const struct pod *pod,
                     struct deployment_counts *counts, bool last_moment)
{
    struct pod_eviction *eviction = map_ensure_keyed(&record->evictions, struct pod_eviction, uid, pod->object.uid);
    enum surge_step step = SURGE_EVICT;

    if (eviction->request || eviction->accepted)
        return;
    if (pod_surges(self->env.cluster, pod))
        step = surge_wait_advance(&eviction->surge, counts, self->env.settings, pod, clock_steady());
    if (step == SURGE_DETACH && !eviction->detach_tried) {
        eviction->detach_tried = true;
        eviction->request = surge_send_detach(&self->env, pod, on_detached, eviction);
    } else if (last_moment || (step != SURGE_AWAIT_CREATION && step != SURGE_AWAIT_READINESS)) {
        evict(self, eviction, pod);
    }
}

static bool lift_taint(void *context, struct arena *, cJSON *node)
{
    const struct interrupted_node *record = context;
    cJSON *taint = find_our_taint(node);

    if (!taint || deadline_in(taint) != record->deadline || !text_equal(json_text(node, "metadata.uid"), record->uid))
        return false;
    json_detach(json_at(node, "spec.taints"), taint);
    return true;
}

static void on_lifted(void *context, const struct kube_reply *reply)
{
    ((struct interrupted_node *)context)->lift = NULL;
    if (!reply->ok)
        log_detail(1, "the taint " TAINT_INTERRUPTED " stays for now: %s", reply->message);
}

static void follow_node(struct interruptions *self, const struct node *node, double deadline,
                        struct deployment_counts *counts)
{
    struct interrupted_node *record = map_get(&self->nodes, node->object.uid);
    double now = clock_wall();

    if (!record) {
        record = map_add_keyed(&self->nodes, struct interrupted_node, uid, node->object.uid);
        record->first_seen = now;
    }
    record->present = true;
    record->deadline = deadline;
    if (interruption_is_over(node, deadline, now)) {
        if (!record->lift)
            record->lift =
                node_edit(self->env.kube, node->object.name, lift_taint, KUBE_LANE_BACKGROUND, on_lifted, record);
        return;
    }
    struct interruption interruption = {
        .node = node,
        .deadline = deadline,
        .first_seen = record->first_seen,
        .paused = pause_find(self->env.cluster, self->env.settings->namespace, PAUSE_SCALE_DOWN, NULL, now) != NULL};
    for (const struct pod *pod = cluster_pods_on(self->env.cluster, node->object.name); pod; pod = pod->next)
        if (now >= interruption_evicts_at(&interruption, pod, now))
            move_pod(self, record, pod, counts, now >= interruption_last_moment(&interruption, pod));
}

static void free_node(struct interrupted_node *record)
{
    map_each_value (struct pod_eviction, eviction, &record->evictions)
        kube_cancel(eviction->request);
    map_free_values(&record->evictions);
    update_cancel(record->lift);
    free(record);
}

static void follow_nodes(void *context)
{
    struct interruptions *self = context;
    struct deployment_counts counts = {.cluster = self->env.cluster};

    timer_start(&self->tick, TICK);
    if (!self->may_act(self->env.context))
        return;
    map_each (each, &self->env.cluster->objects[KIND_NODE]) {
        double deadline = node_tainted_at(each->value, TAINT_INTERRUPTED);

        if (deadline > 0)
            follow_node(self, each->value, deadline, &counts);
    }
    deployment_counts_free(&counts);
    map_each_backwards (entry, &self->nodes) {
        struct interrupted_node *record = entry->value;
        if (record->present)
            record->present = false;
        else
            free_node(map_remove(&self->nodes, record->uid));
    }
}

struct interruptions *interruptions_open(const struct actor_env *env, bool (*may_act)(void *context))
{
    if (!env->provider->notices)
        return NULL;
    struct interruptions *self = mem_zeroed(sizeof *self);

    *self = (struct interruptions){.env = *env, .may_act = may_act};
    timer_prepare(&self->poll, kube_loop(env->kube), poll_queue, self);
    timer_prepare(&self->tick, kube_loop(env->kube), follow_nodes, self);
    timer_start(&self->poll, 0);
    timer_start(&self->tick, TICK);
    return self;
}

void interruptions_close(struct interruptions *interruptions)
{
    if (!interruptions)
        return;
    timer_stop(&interruptions->poll);
    timer_stop(&interruptions->tick);
    vec_each (message, &interruptions->messages)
        free_message(*message);
    vec_free(&interruptions->messages);
    map_each (each, &interruptions->nodes)
        free_node(each->value);
    map_free(&interruptions->nodes);
    free(interruptions);
}
