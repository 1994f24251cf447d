#include "core/act/hpa/rescaler.h"

#include <string.h>
#include <sys/queue.h>

#include "core/act/action_log.h"
#include "core/act/hpa/hpa_status.h"
#include "core/act/update.h"
#include "core/base/log.h"
#include "core/base/metrics.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/names.h"
#include "core/cluster/pause.h"
#include "core/kube/events.h"
#include "core/kube/forbidden.h"
#include "core/kube/informer.h"

/* Half of what the client sends at once, so that a change of replicas never queues behind statuses. */
enum { MOST_STATUS_WRITES = 8 };

static struct metric writes =
    COUNTER_OF("autoscaler_replica_writes_total", "Writes of a target's scale and of an autoscaler's status.", "result",
               "subresource");

/* A change of replicas that is under way. If the process were killed just after the write, the next leader would not
 * know that the change counts against a rate limit, or that the autoscaler and not a person chose 0 replicas. Such a
 * change is therefore first recorded in the autoscaler's status as an attempt. */
struct rescale {
    enum { RECORD_QUEUED, RECORD_SENT, SCALING } stage;
    const char *scale_path;
    struct arena arena;
    struct plan_workload plan_workload;
    const struct workload *before;
    struct update *update;
    bool sent, overtaken;
};

/* What is being written, and was last written, for one autoscaler. */
struct account {
    struct rescaler *rescaler;
    const struct hpa *hpa; /* only while there is a rescale */
    struct rescale *rescale;
    double last_scale_time;

    uint64_t status_hash; /* of the last patch to be queued; 0 if that failed */
    char *patch;          /* set while it is in the queue */
    struct kube_call *status_call;
    TAILQ_ENTRY(account) link;

    enum kind kind;
    char id[];
};

struct rescaler {
    struct rescaler_env env;
    struct kube *kube;
    struct recorder *recorder;
    struct map accounts; /* by the autoscaler's id */
    TAILQ_HEAD(, account) queue;
    int queued, status_writes, rescales;
};

static void tell(const struct rescaler *rescaler, const struct hpa *hpa, bool warning, const char *reason,
                 const char *message)
{
    struct event event = {.api_version = hpa->kind == KIND_HPA ? "autoscaling/v2" : OUR_API_VERSION,
                          .kind = kinds[hpa->kind].name,
                          .namespace = hpa->object.namespace,
                          .name = hpa->object.name,
                          .uid = hpa->object.uid,
                          .warning = warning,
                          .reason = reason,
                          .message = message,
                          .by_message = !warning};

    recorder_emit(rescaler->recorder, &event);
}

static void tell_of_faults(const struct rescaler *rescaler, const struct hpa *hpa, const struct workload *scale,
                           const struct plan_workload *plan_workload)
{
    const struct condition *fault = plan_workload_main_condition(plan_workload);
    const char *reason = fault->reason;

    vec_each (metric, &plan_workload->metrics) {
        if (!metric->reason)
            continue;
        tell(rescaler, hpa, true, metric->reason, metric->problem);
        if (text_equal(reason, metric->reason))
            reason = "FailedComputeMetricsReplicas";
    }
    if (text_equal(reason, "InvalidSelector") && !scale->pods.requirements.count)
        reason = "SelectorRequired";
    if (!fault->holds && !text_equal(reason, "ScalingDisabled"))
        tell(rescaler, hpa, true, reason, fault->message);
}

static void send_statuses(struct rescaler *rescaler);
static void send_status(struct account *account);
static void on_attempt_recorded(struct account *account, const struct kube_reply *reply);

static void on_status_written(void *context, const struct kube_reply *reply)
{
    struct account *account = context;
    const struct kind_info *kind = &kinds[account->kind];

    account->status_call = NULL;
    account->rescaler->status_writes--;
    metric_add(&writes, 1, reply->ok ? "succeeded" : "failed", "status");
    if (!reply->ok)
        account->status_hash = 0;
    if (reply->status == 403)
        warn_forbidden(kind->group, arena_printf(reply->arena, "%s/status", kind->resource), "patch",
                       "the autoscalers show no status, and none scales to 0 or scales down under a behavior");
    else if (!reply->ok)
        log_detail(1, "%s", reply->message);
    if (account->rescale && account->rescale->stage == RECORD_QUEUED)
        send_status(account);
    else if (account->rescale && account->rescale->stage == RECORD_SENT)
        on_attempt_recorded(account, reply);
    send_statuses(account->rescaler);
}

static char *take_from_queue(struct account *account)
{
    char *patch = account->patch;

    if (patch) {
        TAILQ_REMOVE(&account->rescaler->queue, account, link);
        account->rescaler->queued--;
    }
    account->patch = NULL;
    return patch;
}

static void send_status(struct account *account)
{
    struct rescaler *rescaler = account->rescaler;
    char *patch = take_from_queue(account);
    SCOPED(arena) scratch = {0};
    string_list key = text_split(&scratch, hpa_key_in(account->id), '/');
    struct kube_request request = {
        .method = "PATCH",
        .path = arena_printf(&scratch, "%s/status", informer_path(&scratch, account->kind, key.items[0], key.items[1])),
        .body = json_try_parse(&scratch, patch),
        .content_type = "application/merge-patch+json",
        .once = true,
    };

    account->status_call = kube_send(rescaler->kube, &request, on_status_written, account);
    rescaler->status_writes++;
    if (account->rescale && account->rescale->stage == RECORD_QUEUED)
        account->rescale->stage = RECORD_SENT;
    free(patch);
}

static void send_statuses(struct rescaler *rescaler)
{
    for (struct account *account = TAILQ_FIRST(&rescaler->queue), *next;
         account && rescaler->status_writes < MOST_STATUS_WRITES && rescaler->env.may_write(rescaler->env.context);
         account = next) {
        next = TAILQ_NEXT(account, link);
        /* Two writes in flight for one status could land in the wrong order. */
        if (!account->status_call)
            send_status(account);
    }
}

/* A newer status takes the place in the queue of one that has not been sent. */
static void queue_patch(struct account *account, const char *patch)
{
    uint64_t hash = hash_bytes(patch, strlen(patch));

    if (hash == account->status_hash)
        return;
    if (!account->patch) {
        TAILQ_INSERT_TAIL(&account->rescaler->queue, account, link);
        account->rescaler->queued++;
    }
    mem_replace_text(&account->patch, patch);
    account->status_hash = hash;
}

static const char *history_text(const struct account *account, const struct hpa *hpa)
{
    const struct rescaler_env *env = &account->rescaler->env;
    return replica_history_text(env->history, hpa, env->settings, clock_wall());
}

static bool is_scaled_to_zero(const struct account *account, const struct hpa *hpa)
{
    return hpa_scaled_to_zero(hpa, replica_history_find(account->rescaler->env.history, hpa));
}

static void write_status(struct account *account, const struct hpa *hpa, const struct plan_workload *plan_workload)
{
    SCOPED(arena) scratch = {0};
    struct plan_workload shown = *plan_workload;
    double last_scale_time = MAX_OF(account->last_scale_time, hpa->last_scale_time);

    /* The plan assumed that its change would succeed, and may predate the last change. The history is more accurate. */
    plan_workload_set_scaled_to_zero(&shown, hpa, is_scaled_to_zero(account, hpa));
    cJSON *patch = hpa_status_patch(&scratch, hpa, &shown, history_text(account, hpa), last_scale_time, clock_wall());
    queue_patch(account, json_to_text(&scratch, patch));
    send_statuses(account->rescaler);
}

/* Queues a patch of the stored history and of ScaledToZero, which leaves the rest of the status as it is. */
static void queue_record(struct account *account, bool scaled_to_zero)
{
    const struct hpa *hpa = account->hpa;
    SCOPED(arena) scratch = {0};
    struct plan_workload shown = {0};

    plan_workload_set_scaled_to_zero(&shown, hpa, scaled_to_zero);
    cJSON *patch = hpa_conditions_patch(&scratch, hpa, &shown, history_text(account, hpa), clock_wall());
    account->status_hash = 0;
    queue_patch(account, json_to_text(&scratch, patch));
}

static bool needs_record(const struct account *account)
{
    return account->hpa->has_behavior || !account->rescale->plan_workload.to;
}

static void end_rescale(struct account *account)
{
    if (!account->rescale)
        return;
    update_cancel(account->rescale->update);
    object_release(account->rescale->before);
    object_release(account->hpa);
    arena_free(&account->rescale->arena);
    free(account->rescale);
    account->rescale = NULL;
    account->rescaler->rescales--;
}

/* Writes only if the target still has the size that the plan started from. Whoever changed it since had newer
 * information. */
static bool set_replicas(void *context, struct arena *arena, cJSON *scale)
{
    const struct account *account = context;
    const struct rescaler_env *env = &account->rescaler->env;
    struct rescale *rescale = account->rescale;
    double replicas = json_number(scale, "spec.replicas", 0);

    if (rescale->sent && replicas == rescale->plan_workload.to)
        return false; /* our own write, whose answer was lost */
    rescale->overtaken = replicas != rescale->plan_workload.from || !env->may_write(env->context) ||
                         pause_find(env->cluster, env->settings->namespace, PAUSE_REPLICAS, NULL, clock_wall());
    rescale->sent = !rescale->overtaken;
    json_put_number(arena, scale, "spec.replicas", rescale->plan_workload.to);
    return rescale->sent;
}

static void record_rescale(const struct hpa *hpa, struct rescale *rescale)
{
    const struct plan_workload *change = &rescale->plan_workload;
    struct arena *arena = &rescale->arena;

    action_record(&(struct action){
        ACTION_SCALE, .autoscaler = hpa->object.key,
        .workload = arena_printf(arena, "%s %s/%s", hpa->target.kind, hpa->object.namespace, hpa->target.name),
        .detail = arena_printf(arena, "from %d to %d replicas: %s", change->from, change->to, change->cause)});
}

static void note_success(struct account *account)
{
    const struct rescaler_env *env = &account->rescaler->env;
    struct rescale *rescale = account->rescale;
    struct plan_workload *plan_workload = &rescale->plan_workload;

    account->last_scale_time = clock_wall();
    replica_history_note_change(env->history, account->hpa, rescale->before, plan_workload->to,
                                account->last_scale_time);
    plan_workload->conditions[ABLE_TO_SCALE].reason = "SucceededRescale";
    plan_workload->conditions[ABLE_TO_SCALE].message =
        arena_printf(&rescale->arena, "the target was set to %d", plan_workload->to);
    record_rescale(account->hpa, rescale);
    log_info("%s: scaled %s from %d to %d: %s", account->id, plan_workload->target, plan_workload->from,
             plan_workload->to, plan_workload->cause);
    tell(account->rescaler, account->hpa, false, "SuccessfulRescale",
         arena_printf(&rescale->arena, "New size: %d; reason: %s", plan_workload->to, plan_workload->cause));
    if (plan_workload->to > plan_workload->from)
        env->replicas_added(env->context);
}

static void note_failure(struct account *account, const char *error, bool may_have_succeeded)
{
    struct rescale *rescale = account->rescale;
    struct plan_workload *plan_workload = &rescale->plan_workload;

    replica_history_fail_attempt(account->rescaler->env.history, account->hpa, may_have_succeeded);
    plan_workload->conditions[ABLE_TO_SCALE] = (struct condition){.reason = "FailedUpdateScale", .message = error};
    if (!text_equal(account->hpa->conditions[ABLE_TO_SCALE].reason, "FailedUpdateScale"))
        log_warning("%s: cannot scale %s to %d: %s", account->id, plan_workload->target, plan_workload->to, error);
    tell(account->rescaler, account->hpa, true, "FailedRescale",
         arena_printf(&rescale->arena, "New size: %d; reason: %s; error: %s", plan_workload->to, plan_workload->cause,
                      error));
}

static void on_rescaled(void *context, const struct kube_reply *reply)
{
    struct account *account = context;
    struct rescale *rescale = account->rescale;

    rescale->update = NULL;
    if (rescale->overtaken) {
        replica_history_fail_attempt(account->rescaler->env.history, account->hpa, false);
        if (needs_record(account))
            queue_record(account, is_scaled_to_zero(account, account->hpa));
        send_statuses(account->rescaler);
    } else {
        bool refused = reply->status >= 400 && reply->status < 500;

        metric_add(&writes, 1, reply->ok ? "succeeded" : "failed", "scale");
        if (reply->ok)
            note_success(account);
        else
            note_failure(account, reply->message, rescale->sent && !refused);
        write_status(account, account->hpa, &rescale->plan_workload);
    }
    end_rescale(account);
}

static void write_scale(struct account *account)
{
    struct update_request request = {
        .path = account->rescale->scale_path, .change = set_replicas, .done = on_rescaled, .context = account};

    account->rescale->stage = SCALING;
    account->rescale->update = update_start(account->rescaler->kube, &request);
}

/* A workload that needs more replicas gets them even if that cannot be recorded. One that needs fewer can wait. */
static void on_attempt_recorded(struct account *account, const struct kube_reply *reply)
{
    struct rescale *rescale = account->rescale;

    if (reply->ok || rescale->plan_workload.to > rescale->plan_workload.from) {
        write_scale(account);
        return;
    }
    rescale->stage = SCALING;
    note_failure(account, arena_printf(&rescale->arena, "cannot record the change in the status: %s", reply->message),
                 false);
    write_status(account, account->hpa, &rescale->plan_workload);
    end_rescale(account);
}

static void start_rescale(struct account *account, const struct hpa *hpa, const struct observation *observation,
                          const struct plan_workload *plan_workload)
{
    struct rescale *rescale = mem_zeroed(sizeof *rescale);

    rescale->plan_workload = plan_workload_copy(&rescale->arena, plan_workload);
    rescale->before = object_retain(observation->scale);
    rescale->scale_path = arena_strdup(&rescale->arena, observation->scale_path);
    account->hpa = object_retain(hpa);
    account->rescale = rescale;
    account->rescaler->rescales++;
    replica_history_begin_attempt(account->rescaler->env.history, hpa, plan_workload->from, plan_workload->to,
                                  clock_wall());
    if (!needs_record(account)) {
        write_scale(account);
        return;
    }
    /* The record goes ahead of the queue, as soon as no other write of this status is in flight. */
    rescale->stage = RECORD_QUEUED;
    queue_record(account, !plan_workload->to || is_scaled_to_zero(account, hpa));
    if (!account->status_call)
        send_status(account);
}

void rescaler_carry_out(struct rescaler *rescaler, const struct hpa *hpa, const struct observation *observation,
                        const struct plan_workload *plan_workload)
{
    struct account *account = map_get(&rescaler->accounts, hpa->id);

    if (!account) {
        account = map_add_keyed(&rescaler->accounts, struct account, id, hpa->id);
        account->rescaler = rescaler;
        account->kind = hpa->kind;
    }
    /* The plan was made without knowing how the change that is under way will end, so it is dropped. */
    if (account->rescale)
        return;
    tell_of_faults(rescaler, hpa, observation->scale, plan_workload);
    if (plan_workload->to != plan_workload->from)
        start_rescale(account, hpa, observation, plan_workload);
    else
        write_status(account, hpa, plan_workload);
}

static void close_account(struct account *account)
{
    end_rescale(account);
    free(take_from_queue(account));
    account->rescaler->status_writes -= account->status_call != NULL;
    kube_cancel(account->status_call);
    free(account);
}

void rescaler_prune(struct rescaler *rescaler, const struct cluster *cluster)
{
    map_each_backwards (entry, &rescaler->accounts)
        if (!cluster_get(cluster, ((const struct account *)entry->value)->kind, hpa_key_in(entry->key)))
            close_account(map_remove(&rescaler->accounts, entry->key));
    send_statuses(rescaler);
}

int rescaler_backlog(const struct rescaler *rescaler)
{
    return rescaler ? rescaler->queued + rescaler->status_writes + rescaler->rescales : 0;
}

struct rescaler *rescaler_open(const struct rescaler_env *env, struct error *err)
{
    struct kube_settings client = *env->kube_settings;

    client.qps = env->settings->hpa_write_qps;
    client.burst = (int)MAX_OF(10, MIN_OF(client.qps, 10000));
    struct kube *kube = kube_open(env->loop, &client, err);
    if (!kube)
        return NULL;
    struct rescaler *rescaler = mem_zeroed(sizeof *rescaler);
    *rescaler = (struct rescaler){
        *env, kube,
        .recorder = recorder_open(kube, "horizontal-pod-autoscaler", env->settings->record_duplicated_events)};
    TAILQ_INIT(&rescaler->queue);
    return rescaler;
}

void rescaler_close(struct rescaler *rescaler)
{
    if (!rescaler)
        return;
    map_each (entry, &rescaler->accounts)
        close_account(entry->value);
    map_free(&rescaler->accounts);
    recorder_close(rescaler->recorder);
    kube_close(rescaler->kube);
    free(rescaler);
}
