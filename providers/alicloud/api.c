#include "providers/alicloud/api.h"

#include <string.h>

#include "core/base/system_clock.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/net/crypto.h"
#include "providers/alicloud/signature.h"

static const struct {
    const char *name, *version, *variable;
} SERVICES[ALICLOUD_SERVICE_COUNT] = {
    [ALICLOUD_ESS] = {"ess", "2014-08-28", "ALIBABA_CLOUD_ESS_ENDPOINT"},
    [ALICLOUD_ECS] = {"ecs", "2014-05-26", "ALIBABA_CLOUD_ECS_ENDPOINT"},
    [ALICLOUD_VPC] = {"vpc", "2016-04-28", "ALIBABA_CLOUD_VPC_ENDPOINT"},
    [ALICLOUD_STS] = {"sts", "2015-04-01", "ALIBABA_CLOUD_STS_ENDPOINT"},
};

bool alicloud_configure(struct cloud *cloud, struct error *err)
{
    struct alicloud *alicloud = (struct alicloud *)cloud;

    if (cloud->env->node_group_auto_discovery.count)
        return error_set(err, "--node-group-auto-discovery: alicloud has no discovery; name each group with --nodes");
    if (!cloud->named.count)
        return error_set(err, "--cloud-provider=alicloud needs --nodes=MIN:MAX:ID, to know its groups");
    if (setting("REGION_ID") && !is_host_label(setting("REGION_ID")))
        return error_set(err, "REGION_ID: \"%s\" is not a region such as cn-hangzhou", setting("REGION_ID"));
    for (int service = 0; service < ALICLOUD_SERVICE_COUNT; service++) {
        const char *variable = SERVICES[service].variable;
        if (setting(variable) &&
            !(alicloud->urls[service] = endpoint_setting(&cloud->arena, variable, NULL, ENDPOINT_SECURE, err)))
            return false;
    }
    alicloud->metadata.token_header = "X-aliyun-ecs-metadata-token";
    alicloud->metadata.url =
        endpoint_setting(&cloud->arena, "METADATA_ENDPOINT", "100.100.100.200", ENDPOINT_METADATA, err);
    return alicloud->metadata.url;
}

static const char *default_url(struct arena *arena, enum alicloud_service service, const char *region)
{
    /* For the older regions, the official SDK sends ESS calls to one shared host. */
    bool shared = service == ALICLOUD_STS ||
                  (service == ALICLOUD_ESS &&
                   text_is_any(region, "cn-qingdao", "cn-beijing", "cn-hangzhou", "cn-shanghai", "cn-shenzhen",
                               "cn-hongkong", "ap-southeast-1", "us-east-1", "us-west-1", "cn-shanghai-finance-1",
                               "cn-shenzhen-finance-1", "cn-hangzhou-finance", "cn-north-2-gov-1"));

    return arena_printf(arena, "https://%s%s%s.aliyuncs.com", SERVICES[service].name, shared ? "" : ".",
                        shared ? "" : region);
}

bool alicloud_locate(struct cloud_job *job)
{
    struct alicloud *alicloud = alicloud_of(job);
    const char *region = setting("REGION_ID");

    if (alicloud->region)
        return true;
    if (!region)
        region = json_text(instance_metadata_get(job, &alicloud->metadata, "meta-data/region-id", true), "");
    if (!is_host_label(region))
        return job_fail(job, FAULT_REFUSED, "the region is unknown (%s); set REGION_ID",
                        region ? "the instance metadata service names none" : job->fault.message);
    alicloud->region = arena_strdup(&alicloud->cloud.arena, region);
    for (int service = 0; service < ALICLOUD_SERVICE_COUNT; service++)
        if (!alicloud->urls[service])
            alicloud->urls[service] = default_url(&alicloud->cloud.arena, service, region);
    return true;
}

static void add_time_and_nonce(struct cloud_job *job, const char **form)
{
    form_add(job, form, "Timestamp", timestamp_format(job->arena, clock_system(), 0));
    form_add(job, form, "SignatureNonce", crypto_uuid(job->arena));
}

/* Parameters go in the query, as the official SDKs send them; but STS takes its own, with their long token, as a form.
 */
cJSON *alicloud_call(struct cloud_job *job, enum alicloud_service service, enum call_kind kind, const char *action,
                     const char *form)
{
    bool signing_in = kind == CALL_SIGN_IN;
    const char *query = signing_in ? NULL : form;

    form_add(job, &query, "Action", action);
    form_add(job, &query, "Version", SERVICES[service].version);
    form_add(job, &query, "Format", "JSON");
    if (signing_in)
        add_time_and_nonce(job, &query);
    else
        form_add(job, &query, "RegionId", alicloud_of(job)->region);

    struct call call = {
        .name = action,
        .permission = arena_printf(job->arena, "%s:%s", SERVICES[service].name, action),
        .kind = kind,
        .method = "POST",
        .url = arena_printf(job->arena, "%s/?%s", alicloud_of(job)->urls[service], query),
        .form = signing_in ? form : NULL,
    };
    cJSON *reply = call_send(job, &call);
    return job_require(job, reply, json_text(reply, "RequestId") ? reply : NULL, action, "RequestId");
}

void alicloud_sign(struct cloud_job *job, const struct credentials *credentials, struct call *call)
{
    add_time_and_nonce(job, &call->url);
    form_add(job, &call->url, "AccessKeyId", credentials->key_id);
    form_add(job, &call->url, "SecurityToken", credentials->token);
    form_add(job, &call->url, "SignatureMethod", "HMAC-SHA1");
    form_add(job, &call->url, "SignatureVersion", "1.0");
    form_add(job, &call->url, "Signature",
             alicloud_signature(job->arena, call->method, strchr(call->url, '?') + 1, credentials->secret));
}

void alicloud_read_error(const cJSON *body, struct fault *fault)
{
    const char *code = fault->code = json_text(body, "Code");

    fault->message = json_text(body, "Message");
    fault_drop_echo(fault, "server string to sign");
    if (text_starts_with(code, "Throttling"))
        fault->kind = FAULT_THROTTLED;
    else if (text_is_any(code, "ScalingActivityInProgress", "InvalidInstanceId.NotFound"))
        fault->kind = FAULT_BUSY; /* the group is busy, or the instance has gone since it was listed */
    else if (text_starts_with(code, "InvalidAccessKeyId") || text_starts_with(code, "InvalidSecurityToken") ||
             text_is_any(code, "SignatureDoesNotMatch", "IncompleteSignature", "InvalidTimeStamp.Expired"))
        fault->kind = FAULT_CREDENTIALS;
    else if (text_starts_with(code, "Forbidden") || text_equal(code, "NoPermission"))
        fault->kind = FAULT_DENIED;
    else if (code && fault->kind == FAULT_DENIED)
        fault->kind = FAULT_REFUSED; /* quotas and unpaid bills are 403s too */
}

static bool from_rrsa(struct cloud_job *job, const char *token_file, struct credentials *credentials)
{
    const char *role = setting("ALIBABA_CLOUD_ROLE_ARN", "ALICLOUD_ROLE_ARN"), *form = NULL;
    const char *issuer = setting("ALIBABA_CLOUD_OIDC_PROVIDER_ARN", "ALICLOUD_OIDC_PROVIDER_ARN");
    const char *session = setting("ALIBABA_CLOUD_SESSION_NAME", "ALICLOUD_SESSION_NAME");

    credentials->identity = arena_printf(job->arena, "the role %s", role ? role : "of the service account");
    credentials->remedy = "check ALIBABA_CLOUD_ROLE_ARN, and that the role trusts this service account";
    if (!role || !issuer)
        return job_fail(job, FAULT_CREDENTIALS,
                        "ALIBABA_CLOUD_ROLE_ARN and ALIBABA_CLOUD_OIDC_PROVIDER_ARN are both needed");
    form_add(job, &form, "OIDCToken", credentials_read_file(job, token_file));
    if (!form)
        return false;
    form_add(job, &form, "OIDCProviderArn", issuer);
    form_add(job, &form, "RoleArn", role);
    form_add(job, &form, "RoleSessionName", session ? session : "autoscaler");
    const cJSON *reply = alicloud_call(job, ALICLOUD_STS, CALL_SIGN_IN, "AssumeRoleWithOIDC", form);
    return reply &&
           credentials_take_keys(job, json_at(reply, "Credentials"), "AccessKeySecret", "SecurityToken", credentials);
}

bool alicloud_sign_in(struct cloud_job *job, struct credentials *credentials)
{
    const char *token_file = setting("ALIBABA_CLOUD_OIDC_TOKEN_FILE", "ALICLOUD_OIDC_TOKEN_FILE_PATH");

    if (setting("ACCESS_KEY_ID", "ACCESS_KEY_SECRET")) {
        credentials->key_id = setting("ACCESS_KEY_ID");
        credentials->secret = setting("ACCESS_KEY_SECRET");
        return credentials_check_keys(job, "ACCESS_KEY_ID", credentials);
    }
    if (token_file)
        return from_rrsa(job, token_file, credentials);
    credentials->remedy = "give the pod a role (RRSA), or set ACCESS_KEY_ID and ACCESS_KEY_SECRET";
    const cJSON *reply =
        instance_metadata_role(job, &alicloud_of(job)->metadata, "meta-data/ram/security-credentials/", credentials);
    return reply && credentials_take_keys(job, reply, "AccessKeySecret", "SecurityToken", credentials);
}
