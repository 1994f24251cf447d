#include "providers/gce/credentials.h"

#include <string.h>

#include "core/base/system_clock.h"
#include "core/base/text.h"
#include "core/net/crypto.h"
#include "providers/gce/subject_token.h"

#define SCOPES "https://www.googleapis.com/auth/"

cJSON *gce_metadata(struct cloud_job *job, const char *path, bool plain_text)
{
    struct call call = {
        .name = "the metadata server",
        .kind = CALL_METADATA,
        .url = arena_printf(job->arena, "%s/computeMetadata/v1/%s", gce_of(job)->metadata_url, path),
        .plain_text = plain_text,
    };

    call_add_header(job, &call, "Metadata-Flavor", "Google");
    return call_send(job, &call);
}

/* One step of a token exchange: posts `call` to `url` with the current token, if any, and stores the token in the
 * reply. `place` is where the URL was configured, for errors. */
static bool exchange(struct cloud_job *job, const char *place, const char *url, struct call call,
                     struct credentials *credentials)
{
    struct error err;

    if (!(call.url = endpoint_parse(job->arena, place, url ? url : "", ENDPOINT_SECURE, &err)))
        return job_fail(job, FAULT_CREDENTIALS, "%s", err.message);
    call.kind = CALL_SIGN_IN;
    call.method = "POST";
    if (credentials->token)
        call_sign_with_bearer(job, credentials, &call);
    return credentials_take_token(job, call_send(job, &call), credentials);
}

static const char *scopes_of(struct cloud_job *job)
{
    return gce_of(job)->reads_prices ? SCOPES "compute " SCOPES "cloud-billing.readonly" : SCOPES "compute";
}

static const char *token_uri(const cJSON *file)
{
    return text_or(setting("CLOUDSDK_AUTH_TOKEN_HOST"),
                   json_text_or(file, "token_uri", "https://oauth2.googleapis.com/token"));
}

static bool from_key(struct cloud_job *job, const cJSON *file, const char *scopes, struct credentials *credentials)
{
    struct arena *arena = job->arena;
    const char *email = json_text(file, "client_email"), *key = json_text(file, "private_key"), *form = NULL;
    const char *url = token_uri(file);
    cJSON *claims = json_object(arena);
    double issued = (double)(int64_t)clock_system() - 10; /* Google refuses a token from its future */

    if (!email || !key)
        return job_fail(job, FAULT_CREDENTIALS, "client_email or private_key is missing");
    credentials->identity = email;
    credentials->remedy = "check that the key in GOOGLE_APPLICATION_CREDENTIALS still exists, and this machine's clock";
    json_put_text(arena, claims, "iss", email);
    json_put_text(arena, claims, "scope", scopes);
    json_put_text(arena, claims, "aud", url);
    json_put_number(arena, claims, "iat", issued);
    json_put_number(arena, claims, "exp", issued + 3600);

    const char *assertion = credentials_sign_jwt(job, key, "kid", json_text(file, "private_key_id"), claims);
    if (!assertion)
        return job_fail(job, FAULT_CREDENTIALS, "private_key is not an RSA key in PEM form");
    form_add(job, &form, "grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer");
    form_add(job, &form, "assertion", assertion);
    return exchange(job, "token_uri", url, (struct call){.name = "the token service", .form = form}, credentials);
}

/* The email of the service account that the file impersonates, or NULL. */
static const char *impersonated_account(struct cloud_job *job, const cJSON *file)
{
    const char *account = last_segment(json_text(file, "service_account_impersonation_url"));

    return account ? arena_strndup(job->arena, account, strcspn(account, ":")) : NULL;
}

/* Trades the current token for that account's. */
static bool impersonate(struct cloud_job *job, const cJSON *file, struct credentials *credentials)
{
    string_list scopes = text_split(job->arena, scopes_of(job), ' ');
    cJSON *body = json_object(job->arena);

    json_put(job->arena, body, "scope", json_from_texts(job->arena, &scopes));
    if (json_first(json_at(file, "delegates")))
        json_put(job->arena, body, "delegates", json_copy(job->arena, json_at(file, "delegates")));
    return exchange(job, "service_account_impersonation_url", json_text(file, "service_account_impersonation_url"),
                    (struct call){.name = "generateAccessToken", .json = body}, credentials);
}

/* A call to Google's token exchange, which takes the file's OAuth client, if it has one, in a header. */
static bool call_sts(struct cloud_job *job, const cJSON *file, const char *form, struct credentials *credentials)
{
    const char *client = json_text(file, "client_id"), *secret = job_hide(job, json_text(file, "client_secret"));
    struct call call = {.name = "the token exchange", .form = form};

    if (client && secret) {
        const char *pair = bytes_to_base64(job->arena, bytes_of(arena_printf(job->arena, "%s:%s", client, secret)));
        call_add_header(job, &call, "Authorization", arena_printf(job->arena, "Basic %s", job_hide(job, pair)));
    }
    return exchange(job, "token_url", json_text(file, "token_url"), call, credentials);
}

static bool from_federation(struct cloud_job *job, const cJSON *file, struct credentials *credentials)
{
    const char *audience = json_text(file, "audience"), *account = impersonated_account(job, file), *form = NULL;
    cJSON *options = json_object(job->arena);

    if (!audience)
        return job_fail(job, FAULT_CREDENTIALS, "audience is missing");
    credentials->identity = account ? account : audience;
    credentials->remedy = "check that the workload identity pool accepts this token, and the account's IAM binding";
    const char *subject = job_hide(job, gce_subject_token(job, file, account));
    if (!subject)
        return false;
    form_add(job, &form, "grant_type", "urn:ietf:params:oauth:grant-type:token-exchange");
    form_add(job, &form, "audience", audience);
    form_add(job, &form, "scope", SCOPES "cloud-platform");
    form_add(job, &form, "requested_token_type", "urn:ietf:params:oauth:token-type:access_token");
    form_add(job, &form, "subject_token_type", json_text(file, "subject_token_type"));
    form_add(job, &form, "subject_token", subject);
    json_put_text(job->arena, options, "userProject", json_text(file, "workforce_pool_user_project"));
    if (json_first(options) && !json_text(file, "client_id"))
        form_add(job, &form, "options", json_to_text(job->arena, options));
    return call_sts(job, file, form, credentials) && (!account || impersonate(job, file, credentials));
}

/* The file that `gcloud auth application-default login` writes, for a Google user or one of a workforce pool. */
static bool from_user(struct cloud_job *job, const cJSON *file, bool workforce, struct credentials *credentials)
{
    const char *form = "grant_type=refresh_token";

    credentials->remedy = "run `gcloud auth application-default login` again";
    if (!json_text(file, "refresh_token"))
        return job_fail(job, FAULT_CREDENTIALS, "refresh_token is missing");
    form_add(job, &form, "refresh_token", job_hide(job, json_text(file, "refresh_token")));
    if (workforce)
        return call_sts(job, file, form, credentials);
    form_add(job, &form, "client_id", json_text(file, "client_id"));
    form_add(job, &form, "client_secret", job_hide(job, json_text(file, "client_secret")));
    return exchange(job, "token_uri", token_uri(file), (struct call){.name = "the token service", .form = form},
                    credentials);
}

/* `file` may be the source_credentials of an impersonated account. Only a key's token can be limited to `scopes`. */
static bool from_source(struct cloud_job *job, const cJSON *file, const char *scopes, struct credentials *credentials)
{
    const char *type = json_text(file, "type");

    if (text_equal(type, "service_account"))
        return from_key(job, file, scopes, credentials);
    if (text_equal(type, "external_account"))
        return from_federation(job, file, credentials);
    if (text_is_any(type, "authorized_user", "external_account_authorized_user"))
        return from_user(job, file, !text_equal(type, "authorized_user"), credentials);
    return job_fail(
        job, FAULT_CREDENTIALS,
        "its type must be service_account, external_account, authorized_user, external_account_authorized_user, or "
        "impersonated_service_account with one of these as its source_credentials");
}

static bool from_file(struct cloud_job *job, const char *path, struct credentials *credentials)
{
    struct error err;

    credentials->identity = arena_printf(job->arena, "the account in %s", path);
    credentials->remedy = "check GOOGLE_APPLICATION_CREDENTIALS";
    const char *text = credentials_read_file(job, path);
    if (!text)
        return false;
    const cJSON *file = json_parse(job->arena, text, strlen(text), &err);
    if (!file)
        return job_fail(job, FAULT_CREDENTIALS, "%s", err.message);
    if (!text_equal(json_text(file, "type"), "impersonated_service_account"))
        return from_source(job, file, scopes_of(job), credentials);
    bool has_source = from_source(job, json_at(file, "source_credentials"), SCOPES "cloud-platform", credentials);
    credentials->identity = text_or(impersonated_account(job, file), credentials->identity);
    if (has_source)
        credentials->remedy = "check that its source has the role Service Account Token Creator on it";
    return has_source && impersonate(job, file, credentials);
}

static bool from_metadata(struct cloud_job *job, struct credentials *credentials)
{
    credentials->identity = "this machine's service account";
    credentials->remedy = "check that it has one with the compute scope, or set GOOGLE_APPLICATION_CREDENTIALS";
    if (!credentials_take_token(job, gce_metadata(job, "instance/service-accounts/default/token", false), credentials))
        return false;
    const char *email = json_text(gce_metadata(job, "instance/service-accounts/default/email", true), "");
    if (!text_empty(email))
        credentials->identity = job_quote(job, email);
    return true;
}

bool gce_sign_in(struct cloud_job *job, struct credentials *credentials)
{
    const char *token_url = json_text(gce_of(job)->config, "token-url");
    const char *file = setting("GOOGLE_APPLICATION_CREDENTIALS");

    /* Kubernetes' own set-up scripts write "nil" for none. */
    if (text_empty(token_url) || text_equal(token_url, "nil"))
        return file ? from_file(job, file, credentials) : from_metadata(job, credentials);

    const char *text = json_text(gce_of(job)->config, "token-body");
    struct call call = {.name = "token-url", .json = json_try_parse(job->arena, text)};
    if (!from_metadata(job, credentials))
        return false;
    credentials->remedy = "check token-url and token-body in --cloud-config";
    if (text && !call.json)
        return job_fail(job, FAULT_CREDENTIALS, "token-body is not JSON");
    return exchange(job, "token-url", token_url, call, credentials);
}
