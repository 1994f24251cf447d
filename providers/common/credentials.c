#include "providers/common/credentials.h"

#include <math.h>
#include <string.h>

#include "core/base/input.h"
#include "core/base/log.h"
#include "core/base/system_clock.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/net/crypto.h"
#include "providers/common/cloud.h"

enum { LARGEST_FILE = 1 << 20 };
enum { RENEW_EARLY = 300, RETRY_AFTER = 5, SHORTEST_LIFE = 30 }; /* seconds */

static struct credentials copy_credentials(struct arena *arena, const struct credentials *from)
{
    return (struct credentials){
        .identity = arena_strdup(arena, from->identity),
        .remedy = arena_strdup(arena, from->remedy),
        .key_id = arena_strdup(arena, from->key_id),
        .secret = arena_strdup(arena, from->secret),
        .token = arena_strdup(arena, from->token),
    };
}

static void renew(struct cloud_job *job, struct credential_cache *cache)
{
    struct credentials earlier = copy_credentials(job->arena, &cache->current), fresh = {0};
    double began = clock_steady();

    arena_free(&cache->arena);
    *cache = (struct credential_cache){.expires_at = cache->expires_at, .renewing = true};
    if (job->cloud->ops->sign_in(job, &fresh)) {
        cache->current = copy_credentials(&cache->arena, &fresh);
        cache->expires_at = fresh.lifetime > 0 ? began + fresh.lifetime : INFINITY;
        cache->renew_at = cache->expires_at - fmin(RENEW_EARLY, fresh.lifetime / 2);
        return;
    }
    bool throttled = job->fault.kind == FAULT_THROTTLED;
    cache->current = copy_credentials(&cache->arena, &earlier);
    cache->failure = (struct fault){
        .kind = throttled ? FAULT_THROTTLED : FAULT_CREDENTIALS,
        .code = arena_strdup(&cache->arena, job->fault.code),
        .message = arena_printf(&cache->arena, "no credentials for %s: %s; %s", fresh.identity, job->fault.message,
                                throttled ? "it will be asked again" : fresh.remedy),
    };
    cache->renew_at = clock_steady() + RETRY_AFTER;
    if (clock_steady() < cache->expires_at)
        log_warning("%s; the earlier credentials are used meanwhile", cache->failure.message);
}

bool credentials_get(struct cloud_job *job, struct credentials *credentials)
{
    struct credential_cache *cache = &job->cloud->credentials;

    task_lock(job->task, &cache->renewing);
    if (clock_steady() >= cache->renew_at || file_stamps_changed(&cache->files))
        renew(job, cache);
    task_unlock(job->task, &cache->renewing);

    if (cache->failure.message && clock_steady() >= cache->expires_at) {
        job->fault = fault_copy(job->arena, &cache->failure);
        return false;
    }
    *credentials = copy_credentials(job->arena, &cache->current);
    job_hide(job, credentials->secret);
    job_hide(job, credentials->token);
    return true;
}

void credentials_reject(struct cloud_job *job, const struct credentials *credentials)
{
    struct credential_cache *cache = &job->cloud->credentials;

    /* Another job may have replaced the rejected credentials already. */
    if (text_equal(cache->current.token, credentials->token) && text_equal(cache->current.secret, credentials->secret))
        cache->renew_at = cache->expires_at = 0;
}

void credentials_watch(struct cloud_job *job, const char *path)
{
    struct credential_cache *cache = &job->cloud->credentials;

    file_stamps_add(&cache->arena, &cache->files, path);
}

void credentials_watch_anew(struct cloud_job *job, const char *path)
{
    file_stamp_list *files = &job->cloud->credentials.files;

    vec_keep(file, files, !text_equal(file->path, path));
    credentials_watch(job, path);
}

const char *credentials_read_file(struct cloud_job *job, const char *path)
{
    struct error err;

    credentials_watch(job, path);
    const char *text = input_load_text(job->arena, path, LARGEST_FILE, &err);
    const char *trimmed = text ? text_trim(job->arena, text) : NULL;
    if (!text_empty(trimmed))
        return job_hide(job, trimmed);
    return job_fail_null(job, FAULT_CREDENTIALS, "%s",
                         text ? arena_printf(job->arena, "%s is empty", path) : err.message);
}

const char *credentials_sign_jwt(struct cloud_job *job, const char *key, const char *key_name, const char *key_id,
                                 const cJSON *claims)
{
    struct arena *arena = job->arena;
    cJSON *header = json_object(arena);

    json_put_text(arena, header, "alg", "RS256");
    json_put_text(arena, header, "typ", "JWT");
    json_put_text(arena, header, key_name, key_id);
    const char *text = arena_printf(arena, "%s.%s", bytes_to_base64url(arena, bytes_of(json_to_text(arena, header))),
                                    bytes_to_base64url(arena, bytes_of(json_to_text(arena, claims))));
    struct bytes signature = key ? crypto_sign_rsa(arena, key, text) : (struct bytes){0};
    return signature.length ? job_hide(job, arena_printf(arena, "%s.%s", text, bytes_to_base64url(arena, signature)))
                            : NULL;
}

bool credentials_check_keys(struct cloud_job *job, const char *source, struct credentials *credentials)
{
    const char *id = credentials->key_id ? credentials->key_id : "";

    credentials->identity =
        arena_printf(job->arena, "the access key ...%s from %s", id + MAX_OF(strlen(id), 4) - 4, source);
    credentials->remedy = "check that the key is active, that the secret belongs to it, and this machine's clock";
    if (text_empty(credentials->token))
        credentials->token = NULL;
    return (*id && !text_empty(credentials->secret)) ||
           job_fail(job, FAULT_CREDENTIALS, "an access key id and a secret access key are both needed");
}

/* A clock that runs ahead of the cloud's must not make every call fetch new credentials. */
void credentials_expire_at(struct credentials *credentials, double instant)
{
    credentials->lifetime = fmax(instant - clock_system(), SHORTEST_LIFE);
}

static bool take_expiry(struct cloud_job *job, const cJSON *reply, const char *key, struct credentials *credentials)
{
    const char *text = json_text(reply, key);
    struct error err;
    double instant;

    if (!text || !timestamp_parse(text, &instant, &err))
        return job_garbled(job, "signing in", key);
    credentials_expire_at(credentials, instant);
    return true;
}

bool credentials_take_keys(struct cloud_job *job, const cJSON *reply, const char *secret_key, const char *token_key,
                           struct credentials *credentials)
{
    credentials->key_id = json_text(reply, "AccessKeyId");
    credentials->secret = json_text(reply, secret_key);
    credentials->token = json_text(reply, token_key);
    if (text_empty(credentials->key_id) || text_empty(credentials->secret))
        return job_garbled(job, "signing in", "access key");
    return take_expiry(job, reply, "Expiration", credentials);
}

bool credentials_take_token(struct cloud_job *job, const cJSON *reply, struct credentials *credentials)
{
    bool oauth = json_text(reply, "access_token");

    if (!reply)
        return false;
    credentials->token = job_hide(job, json_text(reply, oauth ? "access_token" : "accessToken"));
    if (text_empty(credentials->token))
        return job_garbled(job, "signing in", "access token");
    if (!oauth)
        return take_expiry(job, reply, "expireTime", credentials);
    credentials->lifetime = reply_number(reply, "expires_in", 0);
    return credentials->lifetime > 0 || job_garbled(job, "signing in", "expires_in");
}
