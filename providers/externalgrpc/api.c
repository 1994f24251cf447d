#include "providers/externalgrpc/api.h"

#include "core/base/input.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/net/grpc.h"

#define SERVICE "clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider"

enum { DEFAULT_TIMEOUT = 5, LONGEST_TIMEOUT = 3600 }; /* seconds */
enum { LARGEST_PEM = 1 << 20 };

/* The files are read for every call, so a renewed certificate is used at once. */
static bool load_tls(struct arena *arena, const struct externalgrpc *self, struct http_tls *tls, struct error *err)
{
    const char *const paths[] = {self->cert_file, self->key_file, self->ca_file};
    const char **const texts[] = {&tls->cert_pem, &tls->key_pem, &tls->ca_pem};

    for (size_t i = 0; self->cert_file && i < COUNT_OF(paths); i++) {
        if (!(*texts[i] = input_load_text(arena, paths[i], LARGEST_PEM, err)))
            return false;
        if (!**texts[i])
            return error_set(err, "%s: the file is empty", paths[i]);
    }
    return true;
}

/* A misspelt `cert` must not turn TLS off. */
static bool check_keys(const cJSON *config, struct error *err)
{
    if (!cJSON_IsObject(config))
        return error_set(err, "expected a mapping with address, cert, key and cacert");
    json_each (member, config) {
        bool is_switch = text_equal(member->string, "insecure");
        if (!is_switch && !text_is_any(member->string, "address", "cert", "key", "cacert", "grpc_timeout"))
            return error_set(err, "%s: unknown key; expected address, cert, key, cacert, grpc_timeout or insecure",
                             member->string);
        if (!cJSON_IsNull(member) && !(is_switch ? cJSON_IsBool(member) : cJSON_IsString(member)))
            return error_set(err, "%s: expected %s", member->string, is_switch ? "true or false" : "a string");
    }
    return true;
}

static const char *path_in(struct externalgrpc *self, const cJSON *config, const char *key)
{
    return text_empty(json_text(config, key)) ? NULL : arena_strdup(&self->cloud.arena, json_text(config, key));
}

static bool read_config(struct externalgrpc *self, struct arena *scratch, const cJSON *config, struct error *err)
{
    const char *address = json_text(config, "address"), *timeout = json_text(config, "grpc_timeout");
    struct url url;

    self->cert_file = path_in(self, config, "cert");
    self->key_file = path_in(self, config, "key");
    self->ca_file = path_in(self, config, "cacert");
    if (!self->cert_file != !self->key_file || !self->cert_file != !self->ca_file)
        return error_set(err, "mutual TLS needs all of cert, key and cacert");
    self->url = grpc_url(&self->cloud.arena, address ? address : "", self->cert_file != NULL, err);
    if (!self->url || !url_parse(scratch, self->url, &url, err))
        return error_prefix(err, "address");
    if (!self->cert_file && !url_is_loopback(&url) && !json_true(config, "insecure"))
        return error_set(err,
                         "without TLS, anyone on the way to %s could pose as the server; set cert, key and cacert, "
                         "or set insecure: true if something else protects the connection",
                         address);
    self->timeout = DEFAULT_TIMEOUT;
    if (timeout && !duration_parse(timeout, &self->timeout, err))
        return error_prefix(err, "grpc_timeout");
    if (self->timeout <= 0 || self->timeout > LONGEST_TIMEOUT)
        return error_set(err, "grpc_timeout: must be above 0 and at most 1h");
    return load_tls(scratch, self, &(struct http_tls){0}, err);
}

bool externalgrpc_configure(struct cloud *cloud, struct error *err)
{
    const char *path = cloud->env->cloud_config;
    SCOPED(arena) scratch = {0};

    if (text_empty(path))
        return error_set(err, "--cloud-provider=externalgrpc needs --cloud-config, a file with the server's address");
    if (cloud->named.count || cloud->env->node_group_auto_discovery.count)
        log_warning(
            "--nodes and --node-group-auto-discovery are ignored: the gRPC server names the groups and their sizes");
    cloud->named.count = 0;
    const cJSON *config = input_load_value(&scratch, path, err);
    return config && ((check_keys(config, err) && read_config((struct externalgrpc *)cloud, &scratch, config, err)) ||
                      error_prefix(err, "%s", path));
}

bool externalgrpc_sign_in(struct cloud_job *job, struct credentials *credentials)
{
    const char *cert_file = externalgrpc_of(job)->cert_file;

    credentials->identity =
        cert_file ? arena_printf(job->arena, "the certificate %s", cert_file) : "a client without a certificate";
    credentials->remedy = "check cert and key in --cloud-config";
    return true;
}

struct grpc_attempt {
    struct cloud_job *job;
    const struct grpc_method *method;
    cJSON *answer;
    bool ended;
};

static enum fault_kind kind_of_status(enum grpc_status status)
{
    switch (status) {
    case GRPC_CANCELLED:
    case GRPC_DEADLINE_EXCEEDED:
    case GRPC_INTERNAL:
    case GRPC_UNAVAILABLE:
    case GRPC_DATA_LOSS:
        return FAULT_UNANSWERED;
    case GRPC_ABORTED:
        return FAULT_BUSY;
    case GRPC_PERMISSION_DENIED:
        return FAULT_DENIED;
    case GRPC_UNAUTHENTICATED:
        return FAULT_CREDENTIALS;
    case GRPC_UNIMPLEMENTED:
        return FAULT_MISSING;
    default: /* including ResourceExhausted, which may mean that the cloud has no machines left */
        return FAULT_REFUSED;
    }
}

static enum fault_kind kind_without_status(const struct grpc_method *method, const struct http_reply *reply)
{
    /* A write that cannot have reached the server, as during its restart, is no fault of the group's. */
    if (reply->failure != HTTP_ANSWERED && !reply->maybe_sent && method->role == METHOD_WRITES)
        return FAULT_BUSY;
    return reply->status == 429 ? FAULT_THROTTLED : FAULT_UNANSWERED;
}

static void replied(void *context, const struct http_reply *http_reply)
{
    struct grpc_attempt *attempt = context;
    struct cloud_job *job = attempt->job;
    struct grpc_reply reply = grpc_read_reply(http_reply);
    struct error err;

    if (reply.status == GRPC_NO_STATUS) {
        job_fail(job, kind_without_status(attempt->method, http_reply), "%s", reply.message);
    } else if (reply.status != GRPC_OK) {
        job_fail(job, kind_of_status(reply.status), "%s: %s", reply.code, job_quote(job, reply.message));
        job->fault.code = reply.code;
    } else if (!(attempt->answer = proto_decode(job->arena, attempt->method->reply, reply.bytes, reply.length, &err))) {
        job_fail(job, FAULT_UNANSWERED, "the reply is garbled: %s", err.message);
    }
    attempt->ended = true;
    task_wake(job->task);
}

cJSON *externalgrpc_send(struct cloud_job *job, struct call *call)
{
    struct externalgrpc *self = externalgrpc_of(job);
    struct grpc_attempt attempt = {.job = job, .method = call->service};
    struct grpc_server server = {.url = self->url, .timeout = self->timeout};
    /* Cluster Autoscaler reads one group after another, so a server's caches may not be safe to read in parallel. */
    bool takes_turn = attempt.method->role == METHOD_READS;
    struct buffer message = {0};
    struct error err;

    if (!load_tls(job->arena, self, &server.tls, &err))
        return job_fail_null(job, FAULT_CREDENTIALS, "%s", err.message);
    if (takes_turn)
        task_lock(job->task, &self->reading);
    proto_encode(&message, attempt.method->request, call->json);
    grpc_send(job->cloud->http, &server, arena_printf(job->arena, SERVICE "/%s", call->name), &message, replied,
              &attempt);
    buffer_free(&message);
    while (!attempt.ended)
        task_wait(job->task);
    if (takes_turn)
        task_unlock(job->task, &self->reading);
    log_detail(6, "%s: %s", call->name, attempt.answer ? "ok" : job->fault.message);
    return attempt.answer;
}

cJSON *externalgrpc_call(struct cloud_job *job, enum method_id method, const cJSON *request)
{
    const struct grpc_method *row = &externalgrpc_methods[method];

    return call_send(job, &(struct call){.name = row->name,
                                         .permission = row->name,
                                         .service = row,
                                         .kind = row->role == METHOD_WRITES ? CALL_WRITE : CALL_READ,
                                         .json = request});
}

cJSON *externalgrpc_request(struct cloud_job *job, const char *group)
{
    cJSON *request = json_object(job->arena);

    json_put_text(job->arena, request, "id", group);
    return request;
}
