#include "providers/azure/settings.h"

#include <string.h>

#include "core/base/input.h"
#include "core/base/text.h"
#include "providers/azure/certificate.h"
#include "providers/azure/pools.h"

enum { LARGEST_CONFIG = 1 << 20 };

struct config {
    const char *cloud, *subscription, *resource_group, *vm_type, *cluster, *cluster_resource_group;
    const char *hosted_subscription, *hosted_group, *management_url, *aks_url;
    const char *tenant, *client, *secret, *token_file, *assigned_identity, *certificate, *password;
    bool managed_identity, federated, force_delete;
};

/* Go, in which these files are usually read, matches keys in any case. */
static const char *value_of(const cJSON *file, const char *key, const char *from_environment)
{
    const cJSON *member = cJSON_GetObjectItem(file, key);
    const char *text = cJSON_IsTrue(member) ? "true" : cJSON_IsFalse(member) ? "false" : cJSON_GetStringValue(member);

    return from_environment ? from_environment : text_or(text, NULL);
}

static const cJSON *load_json(struct arena *arena, const char *path, struct error *err)
{
    const char *text = input_load_text(arena, path, LARGEST_CONFIG, err);
    const cJSON *value = text ? json_parse(arena, text, strlen(text), err) : NULL;

    if (text && !value)
        error_prefix(err, "%s", path);
    return value;
}

static bool read_config(struct arena *arena, const char *path, struct config *config, struct error *err)
{
    const cJSON *file = text_empty(path) ? json_object(arena) : load_json(arena, path, err);
    const char *federated =
        value_of(file, "useWorkloadIdentityExtension",
                 setting("ARM_USE_WORKLOAD_IDENTITY_EXTENSION", "ARM_USE_FEDERATED_WORKLOAD_IDENTITY_EXTENSION"));

    *config = (struct config){
        .cloud = value_of(file, "cloud", setting("ARM_CLOUD")),
        .subscription = value_of(file, "subscriptionId", setting("ARM_SUBSCRIPTION_ID")),
        .resource_group = value_of(file, "resourceGroup", setting("ARM_RESOURCE_GROUP")),
        .cluster = value_of(file, "clusterName", setting("CLUSTER_NAME")),
        .cluster_resource_group = value_of(file, "clusterResourceGroup", setting("ARM_CLUSTER_RESOURCE_GROUP")),
        .hosted_subscription = value_of(file, "hostedSubscriptionID", setting("HOSTED_SUBSCRIPTION_ID")),
        .hosted_group = value_of(file, "hostedResourceGroup", setting("HOSTED_RESOURCE_GROUP")),
        .management_url = value_of(file, "hostedResourceProxyURL", setting("HOSTED_RESOURCE_PROXY_URL")),
        .aks_url = value_of(file, "armBaseURLForAPClient", setting("ARM_BASE_URL_FOR_AP_CLIENT")),
        .vm_type = value_of(file, "vmType", setting("ARM_VM_TYPE")),
        .tenant = value_of(file, "tenantId", setting("AZURE_TENANT_ID", "ARM_TENANT_ID")),
        .client = value_of(file, "aadClientId", setting("AZURE_CLIENT_ID", "ARM_CLIENT_ID")),
        .secret = value_of(file, "aadClientSecret", setting("ARM_CLIENT_SECRET")),
        .token_file = value_of(file, "aadFederatedTokenFile", setting("AZURE_FEDERATED_TOKEN_FILE")),
        .assigned_identity = value_of(file, "userAssignedIdentityID", setting("ARM_USER_ASSIGNED_IDENTITY_ID")),
        .certificate = value_of(file, "aadClientCertPath", setting("ARM_CLIENT_CERT_PATH")),
        .password = value_of(file, "aadClientCertPassword", setting("ARM_CLIENT_CERT_PASSWORD")),
        .managed_identity = setting_is_true(
            value_of(file, "useManagedIdentityExtension", setting("ARM_USE_MANAGED_IDENTITY_EXTENSION"))),
        .federated = setting_is_true(value_of(file, "useFederatedWorkloadIdentityExtension", federated)),
        .force_delete = setting_is_true(value_of(file, "enableForceDelete", setting("AZURE_ENABLE_FORCE_DELETE"))),
    };
    if (!file)
        return false;
    if (config->managed_identity && config->federated)
        return error_set(err, "ARM_USE_MANAGED_IDENTITY_EXTENSION and ARM_USE_WORKLOAD_IDENTITY_EXTENSION are both "
                              "on; choose one");
    if (config->managed_identity)
        return true;
    config->federated |= config->token_file && !config->secret;
    if (config->federated ? !config->token_file : !config->secret && !config->certificate)
        return error_set(err, "there are no Azure credentials; set ARM_CLIENT_SECRET, ARM_CLIENT_CERT_PATH, "
                              "AZURE_FEDERATED_TOKEN_FILE or "
                              "ARM_USE_MANAGED_IDENTITY_EXTENSION=true");
    return (config->tenant && config->client) || error_set(err, "ARM_TENANT_ID and ARM_CLIENT_ID are both needed");
}

static bool choose_endpoints(struct azure *azure, const struct config *config, struct error *err)
{
    static const char *const CLOUDS[][3] = {
        {"AzurePublicCloud", "https://management.azure.com/", "https://login.microsoftonline.com"},
        {"AzureChinaCloud", "https://management.chinacloudapi.cn/", "https://login.chinacloudapi.cn"},
        {"AzureUSGovernmentCloud", "https://management.usgovcloudapi.net/", "https://login.microsoftonline.us"},
    };
    struct arena *arena = &azure->cloud.arena;
    const char *name = text_or(config->cloud, "AzurePublicCloud");
    const char *management = NULL, *login = NULL, *stack_file = setting("AZURE_ENVIRONMENT_FILEPATH");

    azure->api_version = "2022-03-01";
    for (size_t i = 0; i < COUNT_OF(CLOUDS); i++)
        if (strcasecmp(name, CLOUDS[i][0]) == 0) {
            management = azure->audience = CLOUDS[i][1];
            login = CLOUDS[i][2];
        }
    if (strcasecmp(name, "AzureStackCloud") == 0 && stack_file) {
        const cJSON *stack = load_json(arena, stack_file, err);
        if (!stack)
            return false;
        management = json_text(stack, "resourceManagerEndpoint");
        login = json_text(stack, "activeDirectoryEndpoint");
        azure->audience = json_text(stack, "serviceManagementEndpoint");
        azure->api_version = "2019-07-01";
    }
    if (!management || !login || !azure->audience)
        return error_set(err,
                         "ARM_CLOUD: \"%s\" is not AzurePublicCloud, AzureChinaCloud or AzureUSGovernmentCloud, nor "
                         "AzureStackCloud with its three endpoints in AZURE_ENVIRONMENT_FILEPATH",
                         name);
    management = text_or(config->management_url, management);
    return (azure->management_url =
                endpoint_parse(arena, "HOSTED_RESOURCE_PROXY_URL", management, ENDPOINT_SECURE, err)) &&
           (azure->aks_url = endpoint_parse(arena, "ARM_BASE_URL_FOR_AP_CLIENT", text_or(config->aks_url, management),
                                            ENDPOINT_SECURE, err)) &&
           (azure->login_url = endpoint_setting(arena, "AZURE_AUTHORITY_HOST", login, ENDPOINT_SECURE, err)) &&
           (azure->metadata_url = endpoint_setting(arena, "AZURE_POD_IDENTITY_AUTHORITY_HOST", "169.254.169.254",
                                                   ENDPOINT_METADATA, err));
}

static bool add_rule(struct azure *azure, const char *flag, cJSON *wanted, struct error *err)
{
    struct arena *arena = &azure->cloud.arena;
    const cJSON *pairs = discovery_parse(arena, flag, "label:", "KEY=VALUE,...[,min=N,max=N]", err);
    const char *min = json_text(pairs, "min"), *max = json_text(pairs, "max");
    bool ok = pairs && (!(min || max) || bounds_parse(min, max, &azure->default_bounds, err));
    int tags = 0;

    json_each (pair, pairs) {
        if (text_empty(pair->valuestring))
            ok = error_set(err, "the tag \"%s\" needs a value", pair->string);
        if (text_is_any(pair->string, "min", "max"))
            continue;
        json_set(arena, wanted, pair->string, json_copy(arena, pair));
        tags++;
    }
    if (ok && !tags)
        ok = error_set(err, "it needs a tag to look for");
    return ok || (pairs && error_prefix(err, "--node-group-auto-discovery=%s", flag));
}

bool azure_configure(struct cloud *cloud, struct error *err)
{
    struct azure *azure = (struct azure *)cloud;
    cJSON *wanted = json_object(&cloud->arena);
    struct config config;

    azure->wanted_tags = wanted;
    azure->default_bounds.max = -1;
    vec_each (flag, &cloud->env->node_group_auto_discovery)
        if (!add_rule(azure, *flag, wanted, err))
            return false;
    if (!cloud_needs_groups(cloud, err) || !read_config(&cloud->arena, cloud->env->cloud_config, &config, err))
        return false;
    if (config.vm_type && strcasecmp(config.vm_type, "vmss") != 0)
        return error_set(err, "ARM_VM_TYPE: \"%s\" is not supported; only scale sets (vmss) are", config.vm_type);
    if (!(azure->resource_group = text_or(config.hosted_group, config.resource_group)))
        return error_set(err, "set ARM_RESOURCE_GROUP, or resourceGroup in --cloud-config, to the scale sets' group");
    azure->hosted_group = config.hosted_group;
    azure->subscription = text_or(config.hosted_subscription, config.subscription);
    azure->cluster_subscription = config.subscription;
    azure->force_delete = config.force_delete;
    azure->cluster = config.cluster;
    azure->cluster_resource_group = config.cluster_resource_group;
    return azure_configure_pools(azure, err) && choose_endpoints(azure, &config, err);
}

static cJSON *ask_metadata(struct cloud_job *job, const char *path, const char *query)
{
    struct call call = {
        .name = "the instance metadata service",
        .kind = CALL_METADATA,
        .url = arena_printf(job->arena, "%s/metadata/%s?%s", azure_of(job)->metadata_url, path, query),
    };

    call_add_header(job, &call, "Metadata", "true");
    return call_send(job, &call);
}

bool azure_locate(struct cloud_job *job)
{
    struct azure *azure = azure_of(job);

    if (azure->subscription && (azure->cluster_subscription || !azure->cluster))
        return true;
    const cJSON *reply = ask_metadata(job, "instance/compute", "api-version=2021-02-01");
    azure->cluster_subscription = arena_strdup(&azure->cloud.arena, json_text(reply, "subscriptionId"));
    azure->subscription = text_or(azure->subscription, azure->cluster_subscription);
    return azure->cluster_subscription ||
           job_fail(job, FAULT_REFUSED, "the subscription is unknown (%s); set ARM_SUBSCRIPTION_ID",
                    reply ? "the instance metadata service names none" : job->fault.message);
}

static bool from_managed_identity(struct cloud_job *job, const char *assigned, struct credentials *credentials)
{
    const char *query = "api-version=2018-02-01";

    credentials->identity =
        arena_printf(job->arena, "the managed identity %s", assigned ? assigned : "of this machine");
    credentials->remedy = "check that the identity is assigned to this machine, and ARM_USER_ASSIGNED_IDENTITY_ID";
    form_add(job, &query, "resource", azure_of(job)->audience);
    form_add(job, &query, text_starts_with(assigned, "/") ? "mi_res_id" : "client_id", assigned);
    return credentials_take_token(job, ask_metadata(job, "identity/oauth2/token", query), credentials);
}

static bool from_application(struct cloud_job *job, const struct config *config, struct credentials *credentials)
{
    struct call call = {
        .name = "Microsoft Entra ID",
        .kind = CALL_SIGN_IN,
        .method = "POST",
        .url = call_url(job, azure_of(job)->login_url, "/%s/oauth2/token", config->tenant),
    };

    credentials->identity = arena_printf(job->arena, "the application %s", config->client);
    credentials->remedy = config->federated
                              ? "check the tenant, and the application's federated credential"
                              : "check the tenant, and that the client secret or certificate has not expired";
    bool asserts = config->federated || !config->secret;
    const char *proof = config->federated ? credentials_read_file(job, config->token_file)
                        : config->secret  ? job_hide(job, config->secret)
                                          : azure_certificate_assertion(job, config->certificate, config->password,
                                                                        config->client, call.url);
    if (!proof)
        return false;
    form_add(job, &call.form, "grant_type", "client_credentials");
    form_add(job, &call.form, "client_id", config->client);
    form_add(job, &call.form, "resource", azure_of(job)->audience);
    form_add(job, &call.form, asserts ? "client_assertion" : "client_secret", proof);
    if (asserts)
        form_add(job, &call.form, "client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
    return credentials_take_token(job, call_send(job, &call), credentials);
}

bool azure_sign_in(struct cloud_job *job, struct credentials *credentials)
{
    const char *path = job->cloud->env->cloud_config;
    struct config config;
    struct error err;

    /* The file may hold the secret, so it is read anew. */
    if (!text_empty(path))
        credentials_watch(job, path);
    credentials->identity = "the identity in --cloud-config";
    credentials->remedy = "check that file";
    if (!read_config(job->arena, path, &config, &err))
        return job_fail(job, FAULT_CREDENTIALS, "%s", err.message);
    return config.managed_identity ? from_managed_identity(job, config.assigned_identity, credentials)
                                   : from_application(job, &config, credentials);
}
