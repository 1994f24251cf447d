#include "core/act/vpa/webhook_registrar.h"

#include <math.h>
#include <string.h>

#include "core/act/update.h"
#include "core/act/vpa/pod_review.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/fit/new_pod_size.h"
#include "core/kube/forbidden.h"
#include "core/kube/informer.h"
#include "core/net/crypto.h"
#include "core/net/url.h"

#define CONFIGURATIONS "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
/* A longer list of namespaces would cost the API server more than the calls that it saves. */
enum { MOST_NAMESPACES_NAMED = 500 };
static const double RETRY_SECONDS = 10;

static cJSON *base64_of(struct arena *arena, const char *text)
{
    return json_from_text(arena, bytes_to_base64(arena, bytes_of(text)));
}

static void put_one(struct arena *arena, cJSON *object, const char *path, const char *text)
{
    json_append(json_ensure_array(arena, object, path), json_from_text(arena, text));
}

/* Every field that has a default is spelt out, so that what is read back is equal. */
static cJSON *add_webhook(struct webhook_registrar *registrar, cJSON *webhooks, enum kind kind, const char *name,
                          const char *authority)
{
    const struct settings *settings = registrar->settings;
    struct arena *arena = &registrar->arena;
    cJSON *webhook = json_append(webhooks, json_object(arena));
    cJSON *rule = json_add_object(arena, webhook, "rules");

    json_put_text(arena, webhook, "name", name);
    json_put_text(arena, webhook, "failurePolicy", "Ignore");
    json_put_text(arena, webhook, "sideEffects", "None");
    json_put_text(arena, webhook, "matchPolicy", "Equivalent");
    json_put_text(arena, webhook, "reinvocationPolicy", "IfNeeded"); /* for sidecars that a later webhook adds */
    json_put_number(arena, webhook, "timeoutSeconds", settings->webhook_timeout);
    put_one(arena, webhook, "admissionReviewVersions", "v1");
    json_ensure_object(arena, webhook, "namespaceSelector");
    json_ensure_object(arena, webhook, "objectSelector");
    json_put(arena, webhook, "clientConfig.caBundle", base64_of(arena, authority));
    if (*settings->webhook_url) {
        json_put_text(arena, webhook, "clientConfig.url", settings->webhook_url);
    } else {
        json_put_text(arena, webhook, "clientConfig.service.namespace", settings->namespace);
        json_put_text(arena, webhook, "clientConfig.service.name", settings->webhook_service);
        json_put_number(arena, webhook, "clientConfig.service.port", settings->webhook_service_port);
        json_put_text(arena, webhook, "clientConfig.service.path", registrar->path);
    }
    put_one(arena, rule, "operations", "CREATE");
    put_one(arena, rule, "apiGroups", kinds[kind].group);
    put_one(arena, rule, "apiVersions", kinds[kind].version);
    put_one(arena, rule, "resources", kinds[kind].resource);
    json_put_text(arena, rule, "scope", "Namespaced");
    return webhook;
}

static cJSON *add_requirement(struct arena *arena, cJSON *selector, const char *key, const char *operator)
{
    cJSON *requirement = json_add_object(arena, selector, "matchExpressions");

    json_put_text(arena, requirement, "key", key);
    json_put_text(arena, requirement, "operator", operator);
    return requirement;
}

/* The configuration's `webhooks`, which is empty without a certificate authority. */
static const cJSON *describe_webhooks(struct webhook_registrar *registrar, const char *authority)
{
    struct arena *arena = &registrar->arena;
    cJSON *webhooks = json_array(arena);

    if (!authority)
        return webhooks;
    cJSON *pods = add_webhook(registrar, webhooks, KIND_POD, "pods.autoscaler.lua", authority);
    cJSON *probe = add_webhook(registrar, webhooks, KIND_CHECKPOINT, "probe.autoscaler.lua", authority);
    string_list namespaces = webhook_namespaces(arena, registrar->cluster, registrar->settings);

    add_requirement(arena, json_member(probe, "objectSelector"), PROBE_KEY, "Exists");
    if (namespaces.count > MOST_NAMESPACES_NAMED)
        return webhooks;
    cJSON *among = add_requirement(arena, json_member(pods, "namespaceSelector"), "kubernetes.io/metadata.name", "In");
    vec_each (namespace, &namespaces)
        put_one(arena, among, "values", *namespace);
    return webhooks;
}

static bool set_webhooks(void *context, struct arena *arena, cJSON *configuration)
{
    const struct webhook_registrar *registrar = context;
    const cJSON *present = json_member(configuration, "webhooks");

    if (present ? cJSON_Compare(present, registrar->wanted, true) : !json_first(registrar->wanted))
        return false;
    json_put_text(arena, configuration, "metadata.name", registrar->settings->webhook_service);
    json_put(arena, configuration, "webhooks", json_copy(arena, registrar->wanted));
    return true;
}

static void note_outcome(struct webhook_registrar *registrar, const struct kube_reply *reply, bool ok)
{
    registrar->update = NULL;
    if (!ok && !registrar->failing)
        log_warning("the webhook cannot be set up: %s", reply->message);
    registrar->failing = !ok;
    registrar->retry_at = ok ? 0 : clock_steady() + fmin(RETRY_SECONDS, registrar->settings->updater_interval);
}

static void on_registered(void *context, const struct kube_reply *reply)
{
    struct webhook_registrar *registrar = context;
    bool ok = reply->ok || (!json_first(registrar->wanted) && (reply->status == 404 || reply->status == 403));

    if (!ok && reply->status == 403)
        warn_forbidden("admissionregistration.k8s.io", "mutatingwebhookconfigurations", "get, create, update",
                       "new pods are not sized, and none is evicted");
    note_outcome(registrar, reply, ok);
    registrar->registered_hash = ok ? registrar->sent_hash : 0;
    registrar->registered_at = clock_steady();
}

/* Returns whether the configuration is known to be as wanted. While the webhook is in use, the configuration is read
 * again now and then, in case someone has changed it. */
static bool keep_registered(struct webhook_registrar *registrar, const char *authority)
{
    struct arena *arena = &registrar->arena;

    registrar->wanted = describe_webhooks(registrar, authority);
    const char *text = json_to_text(arena, registrar->wanted);
    registrar->sent_hash = hash_bytes(text, strlen(text));
    if (registrar->sent_hash == registrar->registered_hash &&
        (!authority || registrar->next.key ||
         clock_steady() < registrar->registered_at + registrar->settings->updater_interval))
        return true;
    struct update_request request = {
        .path = kube_path(arena, CONFIGURATIONS "/%s", registrar->settings->webhook_service),
        .create_in = authority ? CONFIGURATIONS : NULL,
        .change = set_webhooks,
        .done = on_registered,
        .context = registrar,
    };
    registrar->update = update_start(registrar->kube, &request);
    return false;
}

static bool set_secret(void *context, struct arena *arena, cJSON *secret)
{
    const struct webhook_registrar *registrar = context;
    const char *present = webhook_secret_certificate(arena, secret);

    /* Someone else has written a certificate that the watch has yet to show, so keep theirs. */
    if (present && !text_equal(present, registrar->replaced))
        return false;
    if (!json_first(secret))
        json_put_text(arena, secret, "type", "kubernetes.io/tls");
    json_put_text(arena, secret, "metadata.name", registrar->settings->webhook_secret);
    json_put(arena, secret, "data", json_copy(arena, registrar->wanted));
    return true;
}

static void on_secret_written(void *context, const struct kube_reply *reply)
{
    note_outcome(context, reply, reply->ok);
}

static void write_secret(struct webhook_registrar *registrar, const struct webhook_identity *identity,
                         const char *authority)
{
    struct arena *arena = &registrar->arena;
    const char *secrets = kube_path(arena, "/api/v1/namespaces/%s/secrets", registrar->settings->namespace);
    cJSON *data = json_object(arena);

    json_set(arena, data, "tls.crt", base64_of(arena, registrar->next.certificate));
    json_set(arena, data, "tls.key", base64_of(arena, registrar->next.key));
    json_set(arena, data, "ca.crt", base64_of(arena, authority));
    registrar->wanted = data;
    registrar->replaced = arena_strdup(arena, identity->pair.certificate);
    struct update_request request = {
        .path = arena_printf(arena, "%s/%s", secrets, url_encode(arena, registrar->settings->webhook_secret)),
        .create_in = secrets,
        .change = set_secret,
        .done = on_secret_written,
        .context = registrar,
    };
    registrar->update = update_start(registrar->kube, &request);
}

/* The host name at which the API server calls the webhook. */
static const char *host_of(struct arena *arena, const struct settings *settings)
{
    struct url url;
    struct error ignored;

    if (!*settings->webhook_url || !url_parse(arena, settings->webhook_url, &url, &ignored))
        return arena_printf(arena, "%s.%s.svc", settings->webhook_service, settings->namespace);
    return *url.host == '[' ? arena_strndup(arena, url.host + 1, strlen(url.host) - 2) : url.host;
}

static void forget_next(struct webhook_registrar *registrar)
{
    arena_free(&registrar->next_arena);
    registrar->next = (struct key_pair){0};
}

static void prepare_next(struct webhook_registrar *registrar, const struct webhook_identity *identity)
{
    const char *host = host_of(&registrar->arena, registrar->settings);
    double lifetime = registrar->settings->webhook_certificate_lifetime, now = clock_wall();
    bool good = !identity->faulty && certificate_serves(identity->pair.certificate, host, now + lifetime / 3);
    struct error err;

    if (good || text_equal(identity->pair.certificate, registrar->next.certificate))
        forget_next(registrar);
    if (good || registrar->next.key)
        return;
    if (certificate_make(&registrar->next_arena, host, now + lifetime, &registrar->next, &err)) {
        log_info("made a new certificate for the webhook at %s", host);
        return;
    }
    forget_next(registrar);
    log_error("%s", err.message);
    registrar->retry_at = clock_steady() + RETRY_SECONDS;
}

void webhook_registrar_step(struct webhook_registrar *registrar, const struct webhook_identity *identity,
                            const char *path)
{
    if (registrar->update || clock_steady() < registrar->retry_at)
        return;
    arena_reset(&registrar->arena);
    registrar->path = arena_strdup(&registrar->arena, path);
    if (!identity) {
        keep_registered(registrar, NULL);
        return;
    }
    if (identity->watch && watch_state(identity->watch) == WATCH_CURRENT)
        prepare_next(registrar, identity);
    if (registrar->next.key) {
        const char *old = identity->pair.certificate;
        const char *both = arena_printf(&registrar->arena, "%s%s", registrar->next.certificate, old ? old : "");

        if (keep_registered(registrar, both))
            write_secret(registrar, identity, both);
    } else if (identity->authority) {
        keep_registered(registrar, identity->authority);
    }
}

void webhook_registrar_stop(struct webhook_registrar *registrar)
{
    update_cancel(registrar->update);
    arena_free(&registrar->arena);
    arena_free(&registrar->next_arena);
    *registrar = (struct webhook_registrar){registrar->kube, registrar->cluster, .settings = registrar->settings};
}

struct kube_call *webhook_probe(struct kube *kube, const struct settings *settings, kube_done *done, void *context)
{
    SCOPED(arena) arena = {0};
    cJSON *body = json_object(&arena);
    const char *path =
        arena_printf(&arena, "%s?dryRun=All", informer_path(&arena, KIND_CHECKPOINT, settings->namespace, NULL));

    json_put_text(&arena, body, "apiVersion", VPA_API_VERSION);
    json_put_text(&arena, body, "kind", kinds[KIND_CHECKPOINT].name);
    json_put_text(&arena, body, "metadata.generateName", "probe-");
    json_put_entry(&arena, body, "metadata.labels", PROBE_KEY, "");
    struct kube_request request = {"POST", path, body, .lane = KUBE_LANE_URGENT, .once = true};
    return kube_send(kube, &request, done, context);
}

const char *webhook_probe_fault(const struct kube_reply *reply)
{
    const char *answer = json_entry(reply->body, "metadata.annotations", PROBE_KEY);

    if (!reply->ok)
        return arena_printf(reply->arena, "the webhook cannot be tried: %s", reply->message);
    if (!answer)
        return "the API server gets no answer from the webhook";
    return text_equal(answer, PROBE_READY) ? NULL : answer;
}
