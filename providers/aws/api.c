#include "providers/aws/api.h"

#include <string.h>
#include <time.h>

#include "core/base/text.h"
#include "providers/aws/credentials.h"
#include "providers/aws/partitions.h"
#include "providers/aws/signature.h"

static const struct {
    const char *name, *version, *variable;
} SERVICES[AWS_SERVICE_COUNT] = {
    [AWS_AUTOSCALING] = {"autoscaling", "2011-01-01", "AWS_ENDPOINT_URL_AUTO_SCALING"},
    [AWS_EC2] = {"ec2", "2016-11-15", "AWS_ENDPOINT_URL_EC2"},
    [AWS_EKS] = {"eks", NULL, "AWS_ENDPOINT_URL_EKS"},
    [AWS_STS] = {"sts", "2011-06-15", "AWS_ENDPOINT_URL_STS"},
    [AWS_SQS] = {"sqs", NULL, "AWS_ENDPOINT_URL_SQS"},
};

static bool is_override(const cJSON *section)
{
    return strncasecmp(section->string, "ServiceOverride", strlen("ServiceOverride")) == 0;
}

static bool read_config(struct aws *aws, const char *path, struct error *err)
{
    struct arena *arena = &aws->cloud.arena;

    if (!(aws->config = ini_load(arena, path, err)))
        return false;
    json_each (section, aws->config) {
        if (!is_override(section))
            continue;
        const char *place = arena_printf(arena, "%s: [%s]", path, section->string), *url = json_text(section, "url");
        if (!url || !json_text(section, "service") || !json_text(section, "region") ||
            !json_text(section, "signingregion"))
            return error_set(err, "%s: Service, Region, URL and SigningRegion are all required", place);
        if (!(url = endpoint_parse(arena, place, url, ENDPOINT_SECURE, err)))
            return false;
        json_put_text(arena, section, "url", url);
    }
    return true;
}

bool aws_configure_endpoints(struct aws *aws, struct error *err)
{
    struct arena *arena = &aws->cloud.arena;
    const char *region = setting("AWS_REGION", "AWS_DEFAULT_REGION"), *config = aws->cloud.env->cloud_config;

    if (region && !is_host_label(region))
        return error_set(err, "AWS_REGION: \"%s\" is not a region such as us-east-1", region);
    for (int service = 0; service < AWS_SERVICE_COUNT; service++) {
        const char *variable = setting(SERVICES[service].variable) ? SERVICES[service].variable : "AWS_ENDPOINT_URL";
        if (setting(variable) &&
            !(aws->endpoints[service].url = endpoint_setting(arena, variable, NULL, ENDPOINT_SECURE, err)))
            return false;
    }
    if (!setting_is_true(setting("AWS_EC2_METADATA_DISABLED")) &&
        !(aws->metadata.url =
              endpoint_setting(arena, "AWS_EC2_METADATA_SERVICE_ENDPOINT", "169.254.169.254", ENDPOINT_METADATA, err)))
        return false;
    aws->metadata.token_header = "X-aws-ec2-metadata-token";
    aws->metadata.needs_token = setting_is_true(setting("AWS_EC2_METADATA_V1_DISABLED"));
    aws->cloud.ca_file = setting("AWS_CA_BUNDLE");
    return text_empty(config) || read_config(aws, config, err);
}

static void settle_endpoint(struct aws *aws, enum aws_service service)
{
    struct aws_endpoint *endpoint = &aws->endpoints[service];
    const char *name = SERVICES[service].name;

    endpoint->signing_region = aws->region;
    endpoint->signing_name = name;
    json_each (section, aws->config) {
        if (!is_override(section) || !text_equal(json_text(section, "service"), name) ||
            !text_equal(json_text(section, "region"), aws->region))
            continue;
        endpoint->url = json_text(section, "url");
        endpoint->signing_region = json_text(section, "signingregion");
        if (!text_empty(json_text(section, "signingname")))
            endpoint->signing_name = json_text(section, "signingname");
    }
    struct aws_variant variant = {.fips = setting_is_true(setting("AWS_USE_FIPS_ENDPOINT")),
                                  .dual_stack = setting_is_true(setting("AWS_USE_DUALSTACK_ENDPOINT"))};
    if (!endpoint->url)
        endpoint->url = aws_regional_url(&aws->cloud.arena, name, aws->region, variant);
}

bool aws_locate(struct cloud_job *job)
{
    struct aws *aws = aws_of(job);
    const char *region = setting("AWS_REGION", "AWS_DEFAULT_REGION");

    if (aws->region)
        return true;
    if (!region && !aws_profile_region(job, &region))
        return false;
    if (!region) {
        const cJSON *document = instance_metadata_get(job, &aws->metadata, "dynamic/instance-identity/document", false);
        region = json_text(document, "region");
        if (!is_host_label(region))
            return job_fail(job, FAULT_REFUSED, "the region is unknown (%s); set AWS_REGION",
                            document ? "the instance's identity document names none" : job->fault.message);
    }
    aws->region = arena_strdup(&aws->cloud.arena, region);
    for (int service = 0; service < AWS_SERVICE_COUNT; service++)
        settle_endpoint(aws, service);
    return true;
}

struct call aws_call(struct cloud_job *job, const struct aws_endpoint *endpoint, const char *service,
                     const char *action)
{
    return (struct call){.name = action,
                         .permission = arena_printf(job->arena, "%s:%s", service, action),
                         .service = endpoint,
                         .method = "POST",
                         .url = call_url(job, endpoint->url, "/")};
}

cJSON *aws_query(struct cloud_job *job, enum aws_service service, enum call_kind kind, const char *action,
                 const char *form)
{
    struct call call = aws_call(job, &aws_of(job)->endpoints[service], SERVICES[service].name, action);

    form_add(job, &form, "Action", action);
    form_add(job, &form, "Version", SERVICES[service].version);
    call.kind = kind;
    call.form = form;
    cJSON *reply = call_send(job, &call);
    /* A proxy's error page can be well-formed, and can come with a 200. */
    if (reply && !text_equal(reply->string, arena_printf(job->arena, "%sResponse", action)))
        return job_garbled_null(job, action, "response element");
    cJSON *result = json_member(reply, arena_printf(job->arena, "%sResult", action));
    return result ? result : reply;
}

cJSON *aws_write_idempotently(struct cloud_job *job, const char *action, const char *form)
{
    static const double DELAYS[] = {1, 2, 4}; /* seconds before each repeat */

    for (size_t repeats = 0;; repeats++) {
        cJSON *reply = aws_query(job, AWS_EC2, CALL_WRITE, action, form);

        if (reply || (job->fault.kind != FAULT_UNANSWERED && !repeats))
            return reply;
        /* The refusal of a repeat does not say what came of the first call. */
        if (job->fault.kind != FAULT_UNANSWERED || repeats == COUNT_OF(DELAYS))
            break;
        task_sleep(job->task, DELAYS[repeats]);
    }
    job_fail(job, FAULT_UNANSWERED, "%s; it may have been done", job->fault.message);
    job->fault.maybe_done = true;
    return NULL;
}

bool aws_code_is_throttling(const char *code)
{
    return text_is_any(code, "Throttling", "ThrottlingException", "ThrottledException", "RequestLimitExceeded",
                       "RequestThrottled", "RequestThrottledException", "EC2ThrottledException",
                       "TooManyRequestsException");
}

bool aws_code_is_lack_of_capacity(const char *code)
{
    return text_is_any(code, "InsufficientInstanceCapacity", "InsufficientCapacity", "InsufficientHostCapacity",
                       "UnfulfillableCapacity", "ReservationCapacityExceeded", "SpotMaxPriceTooLow", "Unsupported");
}

void aws_sign(struct cloud_job *job, const struct credentials *credentials, struct call *call)
{
    const struct aws_endpoint *endpoint = call->service;
    const char *authority = strstr(call->url, "://") + strlen("://"), *path = strchrnul(authority, '/');
    char date[sizeof "20150830T123600Z"];
    time_t now = time(NULL);

    strftime(date, sizeof date, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &(struct tm){0}));
    struct aws_request request = {
        .method = call->method,
        .host = arena_strndup(job->arena, authority, (size_t)(path - authority)),
        .path = path,
        .content_type = call_content_type(call),
        .body = call->form,
        .region = endpoint->signing_region,
        .service = endpoint->signing_name,
        .date = date,
    };
    vec_each (header, &call->headers)
        if (text_starts_with(*header, "X-Amz-Target: "))
            request.target = *header + strlen("X-Amz-Target: ");
    call_add_header(job, call, "Host", request.host);
    call_add_header(job, call, "X-Amz-Date", date);
    if (credentials->token)
        call_add_header(job, call, "X-Amz-Security-Token", credentials->token);
    call_add_header(job, call, "Authorization", aws_authorization(job->arena, &request, credentials));
}

void aws_read_error(const cJSON *body, struct fault *fault)
{
    const cJSON *error = json_at(body, "Error") ? json_at(body, "Error") : json_at(body, "Errors.Error");
    /* In JSON, a code may be written as NAMESPACE#CODE. */
    const char *type = json_text_or(body, "__type", fault->code), *mark = type ? strrchr(type, '#') : NULL;
    const char *code = fault->code = mark ? mark + 1 : json_text_or(error, "Code", type);

    fault->message = json_text_or(error ? error : body, "Message", json_text(body, "message"));
    fault_drop_echo(fault, "The Canonical String");
    if (aws_code_is_throttling(code))
        fault->kind = FAULT_THROTTLED;
    else if (aws_code_is_lack_of_capacity(code))
        fault->kind = FAULT_REFUSED; /* although it may come with a 500 */
    else if (text_is_any(code, "ScalingActivityInProgress", "ResourceContention"))
        fault->kind = FAULT_BUSY;
    else if (text_is_any(code, "InvalidClientTokenId", "SignatureDoesNotMatch", "ExpiredToken", "ExpiredTokenException",
                         "RequestExpired", "AuthFailure", "IncompleteSignature", "UnrecognizedClientException",
                         "InvalidSignatureException"))
        fault->kind = FAULT_CREDENTIALS;
    else if (text_equal(code, "AccessDeniedException"))
        fault->kind = FAULT_DENIED;
}
