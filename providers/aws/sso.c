#include "providers/aws/sso.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/log.h"
#include "core/base/system_clock.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/net/crypto.h"
#include "providers/aws/partitions.h"
#include "providers/common/call.h"
#include "providers/common/settings.h"

enum { REFRESH_EARLY = 900 }; /* seconds, as in botocore */

/* The file that `aws sso login` wrote, which other programs read and refresh too. */
struct token_cache {
    const char *folder, *path;
    cJSON *content;
};

/* `variable` is the service's own override, and `host` the first labels of its usual host. */
static const char *endpoint(struct cloud_job *job, const char *variable, const char *host, const char *region)
{
    struct aws_variant variant = {.fips = setting_is_true(setting("AWS_USE_FIPS_ENDPOINT")),
                                  .dual_stack = setting_is_true(setting("AWS_USE_DUALSTACK_ENDPOINT"))};
    struct error err;
    const char *url = endpoint_setting(job->arena, setting(variable) ? variable : "AWS_ENDPOINT_URL",
                                       aws_regional_url(job->arena, host, region, variant), ENDPOINT_SECURE, &err);

    return url ? url : job_fail_null(job, FAULT_CREDENTIALS, "%s", err.message);
}

/* Seconds until the instant in the cache's member `key`. False if that is not a timestamp. */
static bool time_left(const struct token_cache *cache, const char *key, double *seconds)
{
    const char *text = json_text(cache->content, key);
    struct error err;

    if (!text || !timestamp_parse(text, seconds, &err))
        return false;
    *seconds -= clock_system();
    return true;
}

/* The file is named by the SHA-1 of the session's name, or of the start URL if there is no session. */
static bool load_cache(struct cloud_job *job, const struct sso_profile *profile, struct token_cache *cache)
{
    const char *key = profile->session ? profile->session : profile->start_url, *home = setting("HOME");
    unsigned char hash[SHA_DIGEST_LENGTH];

    SHA1((const unsigned char *)key, strlen(key), hash);
    cache->folder = arena_printf(job->arena, "%s/.aws/sso/cache", home ? home : "");
    cache->path = arena_printf(job->arena, "%s/%s.json", cache->folder,
                               bytes_to_hex(job->arena, (struct bytes){hash, sizeof hash}));
    const char *text = credentials_read_file(job, cache->path);
    cache->content = json_try_parse(job->arena, text);
    return text;
}

/* Replaces the file in one step, so that no reader sees half of it. Only its owner may read the new file. */
static void save_cache(struct cloud_job *job, const struct token_cache *cache)
{
    const char *text = json_to_text(job->arena, cache->content);
    char *draft = arena_printf(job->arena, "%s.XXXXXX", cache->path);
    int file = mkostemp(draft, O_CLOEXEC);

    if (file >= 0 && dprintf(file, "%s", text) >= 0 && fsync(file) == 0 && rename(draft, cache->path) == 0) {
        credentials_watch_anew(job, cache->path);
    } else {
        log_warning("the refreshed SSO token cannot be saved in %s: %s", cache->path, strerror(errno));
        if (file >= 0)
            unlink(draft);
    }
    if (file >= 0)
        close(file);
}

/* Trades the cache's refresh token for a new access token, and saves both. */
static bool refresh(struct cloud_job *job, const struct sso_profile *profile, struct token_cache *cache)
{
    static const char *const PROOFS[] = {"refreshToken", "clientId", "clientSecret"};
    cJSON *body = json_object(job->arena);
    struct call call = {.name = "CreateToken", .kind = CALL_SIGN_IN, .method = "POST", .json = body};
    double registered;

    if (!profile->session)
        return job_fail(job, FAULT_CREDENTIALS, "the profile has no sso_session");
    json_put_text(job->arena, body, "grantType", "refresh_token");
    for (size_t i = 0; i < COUNT_OF(PROOFS); i++) {
        const char *proof = json_text(cache->content, PROOFS[i]);

        if (text_empty(proof))
            return job_fail(job, FAULT_CREDENTIALS, "the file has no %s", PROOFS[i]);
        json_put_text(job->arena, body, PROOFS[i], job_hide(job, proof));
    }
    if (time_left(cache, "registrationExpiresAt", &registered) && registered <= 0)
        return job_fail(job, FAULT_CREDENTIALS, "the client's registration has expired");
    /* AWS may replace the refresh token, and losing the new one would end the login for every program. */
    if (access(cache->folder, W_OK) != 0)
        return job_fail(job, FAULT_CREDENTIALS, "%s cannot be written: %s", cache->folder, strerror(errno));
    const char *base = endpoint(job, "AWS_ENDPOINT_URL_SSO_OIDC", "oidc", profile->region);
    if (!base)
        return false;
    call.url = call_url(job, base, "/token");
    const cJSON *reply = call_send(job, &call);
    if (!reply)
        return false;
    const char *token = json_text(reply, "accessToken"), *next = json_text(reply, "refreshToken");
    int lifetime = reply_count(reply, "expiresIn");
    if (text_empty(token) || lifetime <= 0)
        return job_garbled(job, call.name, "accessToken or expiresIn");
    json_put_text(job->arena, cache->content, "accessToken", token);
    json_put_text(job->arena, cache->content, "expiresAt", timestamp_format(job->arena, clock_system() + lifetime, 0));
    if (!text_empty(next))
        json_put_text(job->arena, cache->content, "refreshToken", job_hide(job, next));
    save_cache(job, cache);
    return true;
}

/* A token that cannot be refreshed is used while it lasts. */
static const char *access_token(struct cloud_job *job, const struct sso_profile *profile)
{
    struct token_cache cache;
    double left;

    if (!load_cache(job, profile, &cache))
        return NULL;
    if (text_empty(job_hide(job, json_text(cache.content, "accessToken"))) || !time_left(&cache, "expiresAt", &left))
        return job_fail_null(job, FAULT_CREDENTIALS, "%s has no valid accessToken and expiresAt", cache.path);
    if (left < REFRESH_EARLY && !refresh(job, profile, &cache)) {
        const char *expiry = json_text(cache.content, "expiresAt");

        if (left <= 0)
            return job_fail_null(job, job->fault.kind, "the SSO token in %s expired at %s, and cannot be refreshed: %s",
                                 cache.path, expiry, job->fault.message);
        log_warning("the SSO token in %s expires at %s, and cannot be refreshed: %s", cache.path, expiry,
                    job->fault.message);
    }
    return job_hide(job, json_text(cache.content, "accessToken"));
}

bool aws_sso_sign_in(struct cloud_job *job, const struct sso_profile *profile, struct credentials *credentials)
{
    struct call call = {.name = "GetRoleCredentials", .kind = CALL_SIGN_IN};

    if (!profile->start_url || !profile->account || !profile->role || !is_host_label(profile->region))
        return job_fail(job, FAULT_CREDENTIALS,
                        "SSO needs sso_start_url, sso_account_id, sso_role_name and an sso_region such as us-east-1");
    credentials->identity = arena_printf(job->arena, "the SSO role %s of account %s", profile->role, profile->account);
    credentials->remedy = "run `aws sso login`, and check sso_account_id and sso_role_name";
    const char *base = endpoint(job, "AWS_ENDPOINT_URL_SSO", "portal.sso", profile->region);
    const char *token = base ? access_token(job, profile) : NULL;
    if (!token)
        return false;
    call.url =
        call_url(job, base, "/federation/credentials?account_id=%s&role_name=%s", profile->account, profile->role);
    call_add_header(job, &call, "x-amz-sso_bearer_token", token);
    const cJSON *reply = call_send(job, &call), *keys = json_at(reply, "roleCredentials");
    if (!reply)
        return false;
    double milliseconds = json_number(keys, "expiration", 0);
    credentials->key_id = json_text(keys, "accessKeyId");
    credentials->secret = json_text(keys, "secretAccessKey");
    credentials->token = json_text(keys, "sessionToken");
    if (text_empty(credentials->key_id) || text_empty(credentials->secret) || !(milliseconds > 0))
        return job_garbled(job, call.name, "roleCredentials");
    credentials_expire_at(credentials, milliseconds / 1000);
    return true;
}
