#include "providers/aws/credentials.h"

#include <unistd.h>

#include "core/base/text.h"
#include "providers/aws/api.h"
#include "providers/aws/sso.h"
#include "providers/common/credential_program.h"

static bool from_environment(struct cloud_job *job, struct credentials *credentials)
{
    credentials->key_id = setting("AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY");
    credentials->secret = setting("AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY");
    credentials->token = setting("AWS_SESSION_TOKEN");
    return credentials_check_keys(job, "AWS_ACCESS_KEY_ID", credentials);
}

static bool from_web_identity(struct cloud_job *job, const char *token_file, const char *role, const char *session,
                              struct credentials *credentials)
{
    const char *form = NULL;

    credentials->identity = arena_printf(job->arena, "the role %s", role ? role : "of the service account");
    credentials->remedy = "check AWS_ROLE_ARN, and that the role trusts this service account";
    if (!role)
        return job_fail(job, FAULT_CREDENTIALS, "AWS_WEB_IDENTITY_TOKEN_FILE is set, but AWS_ROLE_ARN is not");
    const char *token = credentials_read_file(job, token_file);
    if (!token)
        return false;
    form_add(job, &form, "RoleArn", role);
    form_add(job, &form, "RoleSessionName", session ? session : "autoscaler");
    form_add(job, &form, "WebIdentityToken", token);
    const cJSON *reply = aws_query(job, AWS_STS, CALL_SIGN_IN, "AssumeRoleWithWebIdentity", form);
    return reply &&
           credentials_take_keys(job, json_at(reply, "Credentials"), "SecretAccessKey", "SessionToken", credentials);
}

static bool from_pod_identity(struct cloud_job *job, const char *address, struct credentials *credentials)
{
    const char *token_file = setting("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    struct call call = {.name = "the Pod Identity agent", .kind = CALL_METADATA, .url = address};
    struct error err;

    credentials->identity = "the role of the Pod Identity association";
    credentials->remedy = "check the association, and that the Pod Identity agent runs on this node";
    if (!endpoint_check(job->arena, "AWS_CONTAINER_CREDENTIALS_FULL_URI", address, ENDPOINT_METADATA, &err))
        return job_fail(job, FAULT_CREDENTIALS, "%s", err.message);
    const char *token = token_file ? credentials_read_file(job, token_file)
                                   : job_hide(job, setting("AWS_CONTAINER_AUTHORIZATION_TOKEN"));
    if (token)
        call_add_header(job, &call, "Authorization", token);
    else if (token_file)
        return false;
    const cJSON *reply = call_send(job, &call);
    return reply && credentials_take_keys(job, reply, "SecretAccessKey", "Token", credentials);
}

static bool from_instance_role(struct cloud_job *job, struct credentials *credentials)
{
    credentials->remedy = "give the pod a role (IRSA or Pod Identity), or set AWS_ACCESS_KEY_ID";
    const cJSON *reply =
        instance_metadata_role(job, &aws_of(job)->metadata, "meta-data/iam/security-credentials/", credentials);
    return reply && credentials_take_keys(job, reply, "SecretAccessKey", "Token", credentials);
}

/* ECS gives a path on its agent, and EKS a whole URL. NULL if there is neither. */
static const char *container_agent(struct cloud_job *job)
{
    const char *path = setting("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
               *host = setting("AWS_CONTAINER_SERVICE_ENDPOINT");

    if (!path)
        return setting("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    return arena_printf(job->arena, "%s/%s", host ? host : "http://169.254.170.2", path + (*path == '/'));
}

/* The shared credentials file and the config file, either of which may be NULL. */
struct shared_files {
    const cJSON *credentials, *config;
    const char *credentials_path;
};

static const char *shared_path(struct cloud_job *job, const char *variable, const char *name)
{
    const char *home = setting("HOME");

    return setting(variable) ? setting(variable) : arena_printf(job->arena, "%s/.aws/%s", home ? home : "", name);
}

static const cJSON *config_profile(struct cloud_job *job, const struct shared_files *files, const char *name)
{
    const cJSON *profile = json_member(files->config, arena_printf(job->arena, "profile %s", name));

    return profile || !text_equal(name, "default") ? profile : json_member(files->config, name);
}

/* The credentials file wins over the config file. */
static const char *profile_value(struct cloud_job *job, const struct shared_files *files, const char *name,
                                 const char *key)
{
    const char *value = json_text(json_member(files->credentials, name), key);

    return value ? value : json_text(config_profile(job, files, name), key);
}

/* Trades `credentials` for those of the role that `form` names. */
static bool assume_role(struct cloud_job *job, const char *form, struct credentials *credentials)
{
    struct call call = aws_call(job, &aws_of(job)->endpoints[AWS_STS], "sts", "AssumeRole");

    call.kind = CALL_SIGN_IN;
    call.form = form;
    form_add(job, &call.form, "Action", "AssumeRole");
    form_add(job, &call.form, "Version", "2011-06-15");
    job_hide(job, credentials->secret);
    job_hide(job, credentials->token);
    aws_sign(job, credentials, &call);
    const cJSON *reply = call_send(job, &call);
    return reply && credentials_take_keys(job, json_at(reply, "AssumeRoleResult.Credentials"), "SecretAccessKey",
                                          "SessionToken", credentials);
}

static bool from_process(struct cloud_job *job, const char *command, struct credentials *credentials)
{
    credentials->remedy = "run the profile's credential_process by hand, as its output is never logged";
    const cJSON *output =
        credential_program_run(job, &(struct credential_program){.place = "credential_process", .command = command});
    if (!output)
        return false;
    credentials->key_id = json_text(output, "AccessKeyId");
    credentials->secret = json_text(output, "SecretAccessKey");
    if (json_number(output, "Version", 0) != 1 || text_empty(credentials->key_id) || text_empty(credentials->secret))
        return job_fail(job, FAULT_CREDENTIALS,
                        "credential_process must print Version 1, an AccessKeyId and a SecretAccessKey");
    /* Keys without an expiry last until AWS refuses them. */
    if (json_text(output, "Expiration") &&
        !credentials_take_keys(job, output, "SecretAccessKey", "SessionToken", credentials))
        return false;
    credentials->token = text_empty(json_text(output, "SessionToken")) ? NULL : json_text(output, "SessionToken");
    return true;
}

static bool from_sso(struct cloud_job *job, const struct shared_files *files, const char *name,
                     struct credentials *credentials)
{
    struct sso_profile profile = {
        .session = profile_value(job, files, name, "sso_session"),
        .start_url = profile_value(job, files, name, "sso_start_url"),
        .region = profile_value(job, files, name, "sso_region"),
        .account = profile_value(job, files, name, "sso_account_id"),
        .role = profile_value(job, files, name, "sso_role_name"),
    };

    if (profile.session) {
        const cJSON *session = json_member(files->config, arena_printf(job->arena, "sso-session %s", profile.session));

        if (!session)
            return job_fail(job, FAULT_CREDENTIALS, "the config file has no [sso-session %s]", profile.session);
        profile.start_url = json_text(session, "sso_start_url");
        profile.region = json_text(session, "sso_region");
    }
    return aws_sso_sign_in(job, &profile, credentials);
}

static bool uses_sso(struct cloud_job *job, const struct shared_files *files, const char *name)
{
    return profile_value(job, files, name, "sso_account_id") || profile_value(job, files, name, "sso_role_name");
}

static bool has_own_keys(struct cloud_job *job, const struct shared_files *files, const char *name)
{
    return profile_value(job, files, name, "aws_access_key_id") || uses_sso(job, files, name) ||
           profile_value(job, files, name, "credential_process");
}

/* Keys that are written in the profile come first, then SSO, then credential_process. */
static bool from_profile_keys(struct cloud_job *job, const struct shared_files *files, const char *name,
                              struct credentials *credentials)
{
    if (!json_member(files->credentials, name) && !config_profile(job, files, name))
        return job_fail(job, FAULT_CREDENTIALS, "%s has no [%s]", files->credentials_path, name);
    credentials->key_id = profile_value(job, files, name, "aws_access_key_id");
    credentials->secret = profile_value(job, files, name, "aws_secret_access_key");
    credentials->token = profile_value(job, files, name, "aws_session_token");
    if (!credentials->key_id && uses_sso(job, files, name))
        return from_sso(job, files, name, credentials);
    if (!credentials->key_id && profile_value(job, files, name, "credential_process"))
        return from_process(job, profile_value(job, files, name, "credential_process"), credentials);
    return credentials_check_keys(job, arena_printf(job->arena, "[%s] in %s", name, files->credentials_path),
                                  credentials);
}

static bool from_credential_source(struct cloud_job *job, const char *source, struct credentials *credentials)
{
    if (text_equal(source, "Environment"))
        return from_environment(job, credentials);
    if (text_equal(source, "Ec2InstanceMetadata"))
        return from_instance_role(job, credentials);
    if (text_equal(source, "EcsContainer") && container_agent(job))
        return from_pod_identity(job, container_agent(job), credentials);
    return job_fail(job, FAULT_CREDENTIALS,
                    "role_arn needs source_profile, web_identity_token_file, or a "
                    "credential_source that is available");
}

/* A profile holds keys, or names a role and where the credentials to assume it come from. */
static bool from_profile(struct cloud_job *job, const struct shared_files *files, const char *name, int depth,
                         struct credentials *credentials)
{
    enum { LONGEST_CHAIN = 5 };
    const char *role = profile_value(job, files, name, "role_arn"), *form = NULL;
    const char *source = profile_value(job, files, name, "source_profile");
    const char *session = profile_value(job, files, name, "role_session_name");
    const char *token_file = profile_value(job, files, name, "web_identity_token_file");

    if (!role || (depth > 0 && profile_value(job, files, name, "aws_access_key_id")))
        return from_profile_keys(job, files, name, credentials);
    if (profile_value(job, files, name, "mfa_serial"))
        return job_fail(job, FAULT_CREDENTIALS,
                        "[%s] has mfa_serial, but nobody is there to type a code; use a role that needs no MFA", name);
    if (depth == LONGEST_CHAIN)
        return job_fail(job, FAULT_CREDENTIALS, "source_profile leads through more than %d roles", LONGEST_CHAIN);
    if (token_file && !source)
        return from_web_identity(job, token_file, role, session, credentials);
    if (!(source ? from_profile(job, files, source, depth + 1, credentials)
                 : from_credential_source(job, profile_value(job, files, name, "credential_source"), credentials)))
        return false;
    form_add(job, &form, "RoleArn", role);
    form_add(job, &form, "RoleSessionName", session ? session : "autoscaler");
    form_add(job, &form, "ExternalId", job_hide(job, profile_value(job, files, name, "external_id")));
    form_add(job, &form, "DurationSeconds", profile_value(job, files, name, "duration_seconds"));
    credentials->identity = arena_printf(job->arena, "the role %s", role);
    credentials->remedy = "check the profile's role_arn, and that the role trusts the profile's source";
    return assume_role(job, form, credentials);
}

static const char *named_profile(void)
{
    return setting("AWS_PROFILE", "AWS_DEFAULT_PROFILE");
}

bool aws_profile_region(struct cloud_job *job, const char **region)
{
    const char *path = shared_path(job, "AWS_CONFIG_FILE", "config");
    struct shared_files files = {0};
    struct error err;

    if (access(path, F_OK) == 0 && !(files.config = ini_load(job->arena, path, &err)))
        return job_fail(job, FAULT_REFUSED, "the region is unknown (%s); set AWS_REGION", err.message);
    *region = text_or(profile_value(job, &files, text_or(named_profile(), "default"), "region"), NULL);
    return !*region || is_host_label(*region) ||
           job_fail(job, FAULT_REFUSED, "%s: \"%s\" is not a region such as us-east-1", path, job_quote(job, *region));
}

bool aws_sign_in(struct cloud_job *job, struct credentials *credentials)
{
    const char *web_token = setting("AWS_WEB_IDENTITY_TOKEN_FILE");
    const char *name = text_or(named_profile(), "default");
    const char *config_path = shared_path(job, "AWS_CONFIG_FILE", "config");
    struct shared_files files = {.credentials_path = shared_path(job, "AWS_SHARED_CREDENTIALS_FILE", "credentials")};
    bool has_file = setting("AWS_SHARED_CREDENTIALS_FILE") || access(files.credentials_path, F_OK) == 0;
    struct error err;

    if (setting("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY") ||
        (setting("AWS_ACCESS_KEY") && setting("AWS_SECRET_KEY")))
        return from_environment(job, credentials);
    if (web_token)
        return from_web_identity(job, web_token, setting("AWS_ROLE_ARN"), setting("AWS_ROLE_SESSION_NAME"),
                                 credentials);
    credentials->identity = arena_printf(job->arena, "the profile %s", name);
    credentials->remedy = "check AWS_SHARED_CREDENTIALS_FILE, AWS_CONFIG_FILE and AWS_PROFILE";
    credentials_watch(job, files.credentials_path);
    credentials_watch(job, config_path);
    if ((has_file && !(files.credentials = ini_load(job->arena, files.credentials_path, &err))) ||
        (access(config_path, F_OK) == 0 && !(files.config = ini_load(job->arena, config_path, &err))))
        return job_fail(job, FAULT_CREDENTIALS, "%s", err.message);
    /* A config file that only sets a region is no source of credentials. */
    if (has_file || (named_profile() && !config_profile(job, &files, name)) ||
        profile_value(job, &files, name, "role_arn") || has_own_keys(job, &files, name))
        return from_profile(job, &files, name, 0, credentials);
    credentials->identity = "the instance's role";
    return container_agent(job) ? from_pod_identity(job, container_agent(job), credentials)
                                : from_instance_role(job, credentials);
}
