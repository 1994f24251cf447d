#include "core/kube/webhook_identity.h"

#include <string.h>

#include "core/base/base64.h"
#include "core/base/input.h"
#include "core/base/map.h"
#include "core/kube/forbidden.h"
#include "core/kube/secrets.h"

enum { LARGEST_FILE = 1 << 20 };

/* The decoded value of `key` in the Secret, or "" if it is absent or not base64. */
static const char *secret_value(struct arena *arena, const cJSON *secret, const char *key)
{
    const char *encoded = json_entry(secret, "data", key);
    size_t length;
    const char *text = encoded ? base64_decode(arena, encoded, &length) : NULL;

    return text ? text : "";
}

const char *webhook_secret_certificate(struct arena *arena, const cJSON *secret)
{
    const char *certificate = secret_value(arena, secret, "tls.crt");
    struct error ignored;

    return secret_check_key_pair(certificate, secret_value(arena, secret, "tls.key"), &ignored) ? certificate : NULL;
}

static void note_fault(struct webhook_identity *identity, const char *cause)
{
    identity->faulty = true;
    identity->source_hash = 0;
    error_set(&identity->fault, "%s", cause);
}

static void adopt_if_valid(struct webhook_identity *identity, struct key_pair pair, const char *authority,
                           const char *source)
{
    const char *texts[] = {pair.certificate, pair.key, authority};
    uint64_t hash = 1;

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        hash = hash * 31 + hash_bytes(texts[i], strlen(texts[i]));
    if (hash == identity->source_hash)
        return;
    identity->source_hash = hash;
    identity->faulty = !secret_check_key_pair(pair.certificate, pair.key, &identity->fault) ||
                       (*authority && !secret_check_certificates(authority, &identity->fault));
    if (identity->faulty) {
        error_prefix(&identity->fault, "%s", source);
        return;
    }
    struct arena *arena = &identity->arena;
    arena_reset(arena);
    identity->pair = (struct key_pair){arena_strdup(arena, pair.certificate), arena_strdup(arena, pair.key)};
    identity->authority = arena_strdup(arena, *authority ? authority : pair.certificate);
    identity->generation++;
}

static void on_list_begun(void *context)
{
    ((struct webhook_identity *)context)->listed = false;
}

static void on_removed(void *context, const cJSON *secret)
{
    (void)secret;
    note_fault(context, "the leader has not written --webhook-secret yet");
}

static void on_list_done(void *context)
{
    if (!((const struct webhook_identity *)context)->listed)
        on_removed(context, NULL);
}

static void on_put(void *context, const cJSON *secret)
{
    struct webhook_identity *identity = context;
    SCOPED(arena) scratch = {0};
    struct key_pair pair = {secret_value(&scratch, secret, "tls.crt"), secret_value(&scratch, secret, "tls.key")};
    const char *authority = secret_value(&scratch, secret, "ca.crt");
    struct error ignored;

    identity->listed = true;
    adopt_if_valid(identity, pair, secret_check_certificates(authority, &ignored) ? authority : "", "--webhook-secret");
}

static void on_state_changed(void *context, enum watch_state state, const char *cause)
{
    if (state == WATCH_FORBIDDEN)
        warn_forbidden("", "secrets", "get, list, watch, create, update",
                       "the webhook has no certificate; the rule is needed for --webhook-secret alone");
    if (state != WATCH_CURRENT)
        error_set(&((struct webhook_identity *)context)->fault, "%s", cause);
}

void webhook_identity_open(struct webhook_identity *identity, struct kube *kube, const struct settings *settings)
{
    static const struct watch_handlers handlers = {on_list_begun, on_list_done,     on_put,
                                                   on_removed,    on_state_changed, NULL};
    SCOPED(arena) scratch = {0};

    *identity = (struct webhook_identity){.settings = settings};
    if (!*settings->tls_cert_file)
        identity->watch =
            watch_start(kube, kube_path(&scratch, "/api/v1/namespaces/%s/secrets", settings->namespace),
                        arena_printf(&scratch, "metadata.name=%s", settings->webhook_secret), &handlers, identity);
}

void webhook_identity_refresh(struct webhook_identity *identity)
{
    const struct settings *settings = identity->settings;
    SCOPED(arena) scratch = {0};
    struct key_pair pair;
    const char *authority = "";
    struct error err;

    if (identity->watch)
        return;
    if ((pair.certificate = input_load_text(&scratch, settings->tls_cert_file, LARGEST_FILE, &err)) &&
        (pair.key = input_load_text(&scratch, settings->tls_private_key, LARGEST_FILE, &err)) &&
        (!*settings->client_ca_file ||
         (authority = input_load_text(&scratch, settings->client_ca_file, LARGEST_FILE, &err))))
        adopt_if_valid(identity, pair, authority, "--tls-cert-file, --tls-private-key or --client-ca-file");
    else
        note_fault(identity, err.message);
}

void webhook_identity_close(struct webhook_identity *identity)
{
    watch_stop(identity->watch);
    arena_free(&identity->arena);
    *identity = (struct webhook_identity){0};
}
