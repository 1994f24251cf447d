#include "providers/gce/subject_token.h"

#include <string.h>
#include <time.h>

#include "core/base/input.h"
#include "core/base/system_clock.h"
#include "core/base/text.h"
#include "core/net/url.h"
#include "providers/aws/signature.h"
#include "providers/common/call.h"
#include "providers/common/credential_program.h"
#include "providers/common/settings.h"

#define TOKEN_TYPE "urn:ietf:params:oauth:token-type:"
#define VARIABLE "GOOGLE_EXTERNAL_ACCOUNT_"

enum { LARGEST_OUTPUT_FILE = 1 << 20, SHORTEST_TIMEOUT_MS = 5000, LONGEST_TIMEOUT_MS = 120000 };

static const char *refuse(struct cloud_job *job, const char *why)
{
    return job_fail_null(job, FAULT_CREDENTIALS, "%s", why);
}

/* Sends `call` to the URL in the source's member `key`, followed by `suffix`. */
static const cJSON *ask_source(struct cloud_job *job, const cJSON *source, const char *key, const char *suffix,
                               struct call call)
{
    const char *url = json_text(source, key);
    struct error err;

    call.name = arena_printf(job->arena, "credential_source.%s", key);
    call.kind = CALL_METADATA;
    call.url = arena_printf(job->arena, "%s%s", url ? url : "", suffix);
    if (!url)
        return job_fail_null(job, FAULT_CREDENTIALS, "%s is missing", call.name);
    if (!endpoint_check(job->arena, call.name, url, ENDPOINT_METADATA, &err))
        return job_fail_null(job, FAULT_CREDENTIALS, "%s", err.message);
    return call_send(job, &call);
}

static const char *from_file_or_url(struct cloud_job *job, const cJSON *source)
{
    const char *field = json_text(source, "format.subject_token_field_name"), *text;
    struct call call = {.plain_text = true};

    if (json_text(source, "file")) {
        text = credentials_read_file(job, json_text(source, "file"));
    } else {
        json_each (header, json_at(source, "headers"))
            if (header->string && header->valuestring)
                call_add_header(job, &call, header->string, job_hide(job, header->valuestring));
        text = json_text(ask_source(job, source, "url", "", call), "");
    }
    if (!text || !text_equal(json_text(source, "format.type"), "json"))
        return text;
    text = cJSON_GetStringValue(json_member(json_try_parse(job->arena, text), field ? field : ""));
    return text ? text : refuse(job, "credential_source does not hold the member that its format names");
}

/* A response that is kept in a file must say when it expires. */
static const char *token_in_response(struct cloud_job *job, const cJSON *response, bool kept)
{
    const char *type = json_text(response, "token_type"), *token = NULL;
    double expires = json_number(response, "expiration_time", 0);

    if (json_number(response, "version", 0) != 1)
        return refuse(job, "the executable's response is not of version 1");
    if (!json_true(response, "success"))
        return refuse(job, "the executable reports a failure; run it by hand, as its output is never logged");
    if (expires == 0 && kept)
        return refuse(job, "the executable's response has no expiration_time, which output_file needs");
    if (expires != 0 && expires <= clock_system())
        return refuse(job, "the executable's token has expired");
    if (text_is_any(type, TOKEN_TYPE "jwt", TOKEN_TYPE "id_token"))
        token = json_text(response, "id_token");
    else if (text_equal(type, TOKEN_TYPE "saml2"))
        token = json_text(response, "saml_response");
    return text_empty(token) ? refuse(job, "the executable's response has no token of a known token_type") : token;
}

static const char *from_executable(struct cloud_job *job, const cJSON *file, const char *impersonated)
{
    const cJSON *executable = json_at(file, "credential_source.executable");
    const char *output_file = json_text(executable, "output_file");
    double milliseconds = json_number(executable, "timeout_millis", 0);
    struct credential_program program = {.place = "credential_source.executable.command",
                                         .command = json_text(executable, "command"),
                                         .timeout = milliseconds / 1000};
    struct error ignored;

    if (!text_equal(setting(VARIABLE "ALLOW_EXECUTABLES"), "1"))
        return refuse(job, "credential_source names a program, which runs only with " VARIABLE "ALLOW_EXECUTABLES=1");
    if (milliseconds != 0 && (milliseconds < SHORTEST_TIMEOUT_MS || milliseconds > LONGEST_TIMEOUT_MS))
        return refuse(job, "credential_source.executable.timeout_millis must be from 5000 to 120000");
    if (text_empty(output_file))
        output_file = NULL;

    /* The program may keep its last response in output_file. It is run unless that response is still good. */
    const char *kept = output_file ? input_load_text(job->arena, output_file, LARGEST_OUTPUT_FILE, &ignored) : NULL;
    const char *token = kept ? token_in_response(job, json_try_parse(job->arena, kept), true) : NULL;
    if (token)
        return token;

    const char *const variables[][2] = {
        {"AUDIENCE", json_text(file, "audience")},
        {"TOKEN_TYPE", json_text(file, "subject_token_type")},
        {"INTERACTIVE", "0"},
        {"IMPERSONATED_EMAIL", impersonated},
        {"OUTPUT_FILE", output_file},
    };
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (variables[i][1])
            vec_add(job->arena, &program.environment,
                    arena_printf(job->arena, VARIABLE "%s=%s", variables[i][0], variables[i][1]));
    const cJSON *response = credential_program_run(job, &program);
    return response ? token_in_response(job, response, output_file) : NULL;
}

/* Takes AWS's keys and region from the environment, and what it lacks from the instance metadata service. */
static bool find_aws_identity(struct cloud_job *job, const cJSON *source, struct credentials *keys, const char **region)
{
    struct call read = {.plain_text = true}, session = {.method = "PUT", .plain_text = true};

    *region = setting("AWS_REGION", "AWS_DEFAULT_REGION");
    keys->key_id = setting("AWS_ACCESS_KEY_ID");
    keys->secret = setting("AWS_SECRET_ACCESS_KEY");
    keys->token = setting("AWS_SESSION_TOKEN");
    bool has_keys = keys->key_id && keys->secret;
    if (!(has_keys && *region) && json_text(source, "imdsv2_session_token_url")) {
        call_add_header(job, &session, "X-aws-ec2-metadata-token-ttl-seconds", "60");
        const char *token = json_text(ask_source(job, source, "imdsv2_session_token_url", "", session), "");
        if (!token)
            return false;
        call_add_header(job, &read, "X-aws-ec2-metadata-token", job_hide(job, token));
    }
    if (!*region) {
        /* The reply is a zone: the region and one letter. */
        const char *zone = json_text(ask_source(job, source, "region_url", "", read), "");
        if (!zone)
            return false;
        *region = arena_strndup(job->arena, zone, MAX_OF(strlen(zone), 1) - 1);
    }
    if (!is_host_label(*region))
        return job_fail(job, FAULT_CREDENTIALS, "AWS's region is not one such as us-east-1; set AWS_REGION");
    if (has_keys)
        return true;
    const char *role = json_text(ask_source(job, source, "url", "", read), "");
    read.plain_text = false;
    const cJSON *reply = role ? ask_source(job, source, "url", arena_printf(job->arena, "/%s", role), read) : NULL;
    return reply && credentials_take_keys(job, reply, "SecretAccessKey", "Token", keys);
}

/* The token is a signed GetCallerIdentity request. Google sends it to AWS, and so learns who signed it. */
static const char *from_aws(struct cloud_job *job, const cJSON *source, const char *audience)
{
    struct arena *arena = job->arena;
    const char *url = json_text(source, "regional_cred_verification_url"), *region;
    struct credentials keys = {0};
    char date[sizeof "20150830T123600Z"];

    if (!text_equal(json_text(source, "environment_id"), "aws1"))
        return refuse(job, "credential_source.environment_id must be aws1");
    url = url ? url : "https://sts.{region}.amazonaws.com?Action=GetCallerIdentity&Version=2011-06-15";
    if (!text_starts_with(url, "https://") || !strchr(url, '?'))
        return refuse(job, "credential_source.regional_cred_verification_url must be an https URL with a query");
    if (!find_aws_identity(job, source, &keys, &region))
        return NULL;
    const char *mark = strstr(url, "{region}");
    if (mark)
        url = arena_printf(arena, "%.*s%s%s", (int)(mark - url), url, region, mark + strlen("{region}"));
    const char *host = url + strlen("https://"), *path = host + strcspn(host, "/?"), *query = strchrnul(path, '?');
    time_t now = time(NULL);
    strftime(date, sizeof date, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &(struct tm){0}));
    struct aws_request request = {
        .method = "POST",
        .host = arena_strndup(arena, host, (size_t)(path - host)),
        .path = arena_strndup(arena, path, (size_t)(query - path)),
        .query = query + 1,
        .region = region,
        .service = "sts",
        .date = date,
        .google_audience = audience,
    };
    const char *const headers[][2] = {
        {"Authorization", job_hide(job, aws_authorization(arena, &request, &keys))},
        {"host", request.host},
        {"x-amz-date", date},
        {"x-amz-security-token", job_hide(job, keys.token)},
        {"x-goog-cloud-target-resource", audience},
    };
    cJSON *token = json_object(arena);
    json_put_text(arena, token, "url", url);
    json_put_text(arena, token, "method", request.method);
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        if (!headers[i][1])
            continue;
        cJSON *header = json_object(arena);
        json_put_text(arena, header, "key", headers[i][0]);
        json_put_text(arena, header, "value", headers[i][1]);
        json_append(json_ensure_array(arena, token, "headers"), header);
    }
    return url_encode(arena, json_to_text(arena, token));
}

const char *gce_subject_token(struct cloud_job *job, const cJSON *file, const char *impersonated)
{
    const cJSON *source = json_at(file, "credential_source");

    if (json_text(source, "environment_id"))
        return from_aws(job, source, json_text(file, "audience"));
    if (json_text(source, "file") || json_text(source, "url"))
        return from_file_or_url(job, source);
    if (json_at(source, "executable"))
        return from_executable(job, file, impersonated);
    return refuse(job, "credential_source needs a file, a url, an executable or an environment_id");
}
