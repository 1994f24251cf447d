#include "core/daemon/webhook.h"

#include <math.h>

#include "core/act/vpa/pod_review.h"
#include "core/base/log.h"
#include "core/base/metrics.h"
#include "core/base/repeats.h"
#include "core/base/times.h"
#include "core/cluster/vpa/resize.h"
#include "core/cluster/vpa/vpa_index.h"
#include "core/fit/new_pod_size.h"
#include "core/kube/lease.h"
#include "core/kube/pod_usage.h"
#include "core/net/crypto.h"
#include "core/net/tls_server.h"

static const double TICK_SECONDS = 1;

static struct metric requests =
    COUNTER_OF("autoscaler_webhook_requests_total", "Requests to the admission webhook.", "result");

static struct reviewer describe_reviewer(struct webhook *webhook)
{
    const struct webhook_env *env = &webhook->env;
    const struct cluster *cluster = env->cluster;

    if (webhook->indexed_revision != cluster->kind_revision[KIND_VPA])
        vpa_index_build(&webhook->index, cluster);
    webhook->indexed_revision = cluster->kind_revision[KIND_VPA];
    return (struct reviewer){cluster, &webhook->index, env->settings,
                             informer_settled(webhook->informer) ? resize_objection(cluster, clock_wall())
                                                                 : "the webhook is still loading"};
}

/* Any pod can reach the Service, and an answer gives away a recommendation. So the API server calls a path that tenants
 * cannot read or guess. It is a digest of the Lease's UID, as every replica must serve the same one. Without an
 * election there is one replica, and the path is random. */
static void update_path(struct webhook *webhook)
{
    SCOPED(arena) arena = {0};
    const char *secret = webhook->lease ? lease_uid(webhook->lease) : NULL;

    if (!webhook->env.settings->leader_elect)
        secret = webhook->path ? NULL : crypto_uuid(&arena);
    if (secret)
        remember_text(&webhook->path,
                      arena_printf(&arena, "/%.32s",
                                   bytes_to_hex(&arena, crypto_hmac(&arena, "SHA256", bytes_of(secret), "webhook"))));
}

/* With --webhook-url the operator has chosen the path, and a proxy may change it. */
static bool is_served(const struct webhook *webhook, const char *path)
{
    return *webhook->env.settings->webhook_url || (webhook->path && crypto_secrets_equal(path, webhook->path));
}

static void serve(void *context, const char *path, const struct buffer *body, struct server_response *response)
{
    if (body && !is_served(context, path)) {
        metric_add(&requests, 1, "forbidden");
        response->status = 403;
        buffer_printf(&response->body, "only the API server may call this webhook\n");
        return;
    }
    struct reviewer reviewer = describe_reviewer(context);
    SCOPED(arena) arena = {0};
    struct error err = {"expected the POST of an AdmissionReview of at most 4 MiB"};
    cJSON *request = body ? json_parse(&arena, buffer_text(body), body->length, &err) : NULL;
    struct review review = review_admission(&arena, &reviewer, request);

    metric_add(&requests, 1, review.result);
    if (review.answer) {
        response->content_type = "application/json";
        json_print(&response->body, review.answer);
    } else {
        response->status = body ? 400 : response->status;
        buffer_printf(&response->body, "%s\n", err.message);
    }
}

static void stop_serving(struct webhook *webhook)
{
    server_close(webhook->server);
    webhook->server = NULL;
}

/* A new certificate needs a new server. Returns what is wrong, or NULL. */
static const char *keep_serving(struct webhook *webhook, struct error *err)
{
    const struct webhook_env *env = &webhook->env;
    struct webhook_identity *identity = &webhook->identity;

    if (!identity->settings)
        webhook_identity_open(identity, env->kube, env->settings);
    webhook_identity_refresh(identity);
    if (webhook->served_generation != identity->generation)
        stop_serving(webhook);
    if (!webhook->server && identity->pair.key) {
        webhook->served_generation = identity->generation;
        webhook->server =
            tls_server_open(env->loop, env->settings->webhook_listen, &identity->pair, serve, webhook, err);
        if (!webhook->server)
            return err->message;
        log_info("the webhook is served on %s", env->settings->webhook_listen);
    }
    /* A Secret that can be read but has no valid certificate is not reported, as the leader will rewrite it. */
    bool at_fault = identity->watch ? watch_state(identity->watch) > WATCH_CURRENT : identity->faulty;
    return at_fault ? identity->fault.message : NULL;
}

bool webhook_settle(struct webhook *webhook)
{
    const struct webhook_env *env = &webhook->env;

    if (vpa_any_ours(env->cluster, env->settings->own_vpas, MODE_OFF))
        follow_sizing_rules(webhook->informer, webhook->env.settings);
    return informer_settled(webhook->informer);
}

static void on_tick(void *context)
{
    struct webhook *webhook = context;
    const struct webhook_env *env = &webhook->env;
    struct error err;

    timer_start(&webhook->tick, fmin(TICK_SECONDS, env->settings->updater_interval));
    if (!webhook_settle(webhook) || !webhook->running || env->settings->dry_run)
        return;
    update_path(webhook);
    bool needed = webhook_is_needed(env->cluster, env->settings);
    const char *trouble = needed ? keep_serving(webhook, &err) : NULL;

    if (remember_text(&webhook->trouble, trouble) && trouble)
        log_error("the webhook %s: %s", webhook->server ? "keeps its last certificate" : "is not served", trouble);
    if (!needed) {
        stop_serving(webhook);
        webhook_identity_close(&webhook->identity);
    }
    if (webhook->path && env->may_write(env->context) &&
        informer_kind_state(webhook->informer, KIND_VPA) == WATCH_CURRENT)
        webhook_registrar_step(&webhook->registrar, needed ? &webhook->identity : NULL, webhook->path);
}

void webhook_open(struct webhook *webhook, struct webhook_env env)
{
    *webhook = (struct webhook){env, informer_open(env.kube, env.cluster, NULL, NULL),
                                .registrar = {env.kube, env.cluster, .settings = env.settings}};
    informer_follow(webhook->informer, KIND_VPA, false);
    timer_prepare(&webhook->tick, env.loop, on_tick, webhook);
    timer_start(&webhook->tick, 0);
}

void webhook_close(struct webhook *webhook)
{
    if (!webhook->informer)
        return;
    timer_stop(&webhook->tick);
    webhook_registrar_stop(&webhook->registrar);
    stop_serving(webhook);
    webhook_identity_close(&webhook->identity);
    vpa_index_free(&webhook->index);
    informer_close(webhook->informer);
    free(webhook->path);
    free(webhook->trouble);
}
