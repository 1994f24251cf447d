#include "providers/common/instance_metadata.h"

cJSON *instance_metadata_get(struct cloud_job *job, const struct instance_metadata *service, const char *path,
                             bool plain_text)
{
    struct call call = {.name = "the instance metadata service", .kind = CALL_METADATA}, session = call;

    if (!service->url)
        return job_fail_null(job, FAULT_REFUSED, "%s is turned off", call.name);
    session.method = "PUT";
    session.url = call_url(job, service->url, "/latest/api/token");
    session.plain_text = true;
    session.once = !service->needs_token;
    call_add_header(job, &session, arena_printf(job->arena, "%s-ttl-seconds", service->token_header), "60");
    const char *token = job_hide(job, json_text(call_send(job, &session), ""));
    /* A service that answers with an error is worth the usual retries. */
    if (!token && session.once && session.status && job->fault.kind == FAULT_UNANSWERED) {
        session.once = false;
        token = job_hide(job, json_text(call_send(job, &session), ""));
    }
    /* With a hop limit of 1, the answer that holds the token never reaches a pod, though other answers do. */
    bool unanswered = !token && !session.status;
    if (token)
        call_add_header(job, &call, service->token_header, token);
    else if (service->needs_token ||
             !(unanswered || session.status == 403 || session.status == 404 || session.status == 405))
        return NULL;
    call.url = arena_printf(job->arena, "%s/latest/%s", service->url, path);
    call.plain_text = plain_text;
    cJSON *reply = call_send(job, &call);
    if (!reply && unanswered && call.status == 401)
        job_fail(job, FAULT_UNANSWERED,
                 "%s requires a token, but the token did not arrive; raise the instance's metadata hop limit to 2",
                 call.name);
    return reply;
}

cJSON *instance_metadata_role(struct cloud_job *job, const struct instance_metadata *service, const char *roles_path,
                              struct credentials *credentials)
{
    credentials->identity = "the instance's role";
    const char *role = json_text(instance_metadata_get(job, service, roles_path, true), "");
    if (!role)
        return NULL;
    credentials->identity = arena_printf(job->arena, "the instance's role %s", job_quote(job, role));
    /* The service does not decode its paths, and a role's name may hold any of +=,.@ */
    return instance_metadata_get(job, service, arena_printf(job->arena, "%s%s", roles_path, role), false);
}
