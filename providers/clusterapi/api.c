#include "providers/clusterapi/api.h"

#include <ctype.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/kube/profile.h"

enum { PAGE_SIZE = 500 };

static bool add_rule(struct arena *arena, cJSON *rules, const char *flag, struct error *err)
{
    cJSON *pairs = discovery_parse(arena, flag, "clusterapi:", "namespace=NAME,clusterName=NAME,LABEL=VALUE,...", err);

    json_each (pair, pairs)
        if (text_empty(pair->valuestring))
            return error_set(err, "--node-group-auto-discovery=%s: \"%s\" needs a value", flag, pair->string);
    return json_append(rules, pairs);
}

bool clusterapi_configure(struct cloud *cloud, struct error *err)
{
    struct clusterapi *clusterapi = (struct clusterapi *)cloud;
    const struct provider_env *env = cloud->env;
    struct kube_settings settings = *env->kube_settings;
    cJSON *rules = json_array(&cloud->arena);

    vec_each (flag, &env->node_group_auto_discovery)
        if (!add_rule(&cloud->arena, rules, *flag, err))
            return false;
    if (!json_first(rules))
        json_append(rules, json_object(&cloud->arena));
    if (cloud->named.count)
        log_warning("--nodes has no effect with clusterapi, whose groups are found by their annotations");
    cloud->named.count = 0;
    clusterapi->rules = rules;
    clusterapi->group = setting("CAPI_GROUP") ? setting("CAPI_GROUP") : "cluster.x-k8s.io";
    clusterapi->version = setting("CAPI_VERSION");

    if (!text_empty(env->cloud_config) || env->clusterapi_cloud_config_authoritative) {
        settings.kubeconfig = text_empty(env->cloud_config) ? NULL : env->cloud_config;
        settings.context = settings.server = NULL;
        /* A kubeconfig from KUBECONFIG or the home directory is likely to be the workload cluster's. */
        if (!settings.kubeconfig && (!kube_in_pod() || setting("KUBECONFIG")))
            return error_set(err, "--clusterapi-cloud-config-authoritative without --cloud-config means this pod's own "
                                  "cluster; run in a pod, with KUBECONFIG unset");
    }
    clusterapi->kube = kube_open(env->loop, &settings, err);
    return clusterapi->kube || error_prefix(err, "the management cluster");
}

void clusterapi_release(struct cloud *cloud)
{
    kube_close(((struct clusterapi *)cloud)->kube);
}

/* The Kubernetes client holds and renews the credentials itself. */
bool clusterapi_sign_in(struct cloud_job *job, struct credentials *credentials)
{
    credentials->identity = arena_printf(job->arena, "our user at %s", kube_server(clusterapi_of(job)->kube));
    credentials->remedy = "check the management cluster's kubeconfig";
    return true;
}

struct exchange {
    struct cloud_job *job;
    struct call *call;
    cJSON *body;
    bool ended;
};

static void replied(void *context, const struct kube_reply *reply)
{
    struct exchange *exchange = context;
    struct cloud_job *job = exchange->job;

    exchange->call->status = reply->status;
    if (reply->ok) {
        exchange->body = json_copy(job->arena, reply->body);
    } else {
        const char *words = json_text(reply->body, "message");
        job_fail(job, reply->status == 409 ? FAULT_BUSY : fault_kind_of_status(reply->status), "%s",
                 job_quote(job, words ? words : reply->message));
        job->fault.code = job_quote(job, json_text(reply->body, "reason"));
    }
    exchange->ended = true;
    task_wake(job->task);
}

cJSON *clusterapi_send(struct cloud_job *job, struct call *call)
{
    struct exchange exchange = {.job = job, .call = call};
    struct kube_request request = {
        .method = call->method,
        .path = call->url,
        .body = call->json,
        /* Reads skip the client's rate limit, or listing hundreds of groups would take minutes. A refresh limits its
         * own calls. */
        .lane = call->kind == CALL_READ ? KUBE_LANE_URGENT : KUBE_LANE_NORMAL,
        .once = true,
    };

    kube_send(clusterapi_of(job)->kube, &request, replied, &exchange);
    while (!exchange.ended)
        task_wait(job->task);
    return exchange.body;
}

static const cJSON *discover(struct cloud_job *job, const char *path)
{
    struct call call = {.name = arena_printf(job->arena, "get %s", path), .permission = "API discovery", .url = path};
    return call_send(job, &call);
}

static cJSON *load_preferred_version(struct cloud_job *job, const void *group)
{
    const cJSON *reply = discover(job, call_url(job, "", "/apis/%s", (const char *)group));

    if (json_text(reply, "preferredVersion.version"))
        return json_at(reply, "preferredVersion.version");
    if (reply)
        job_garbled(job, "API discovery", "preferredVersion");
    else if (job->fault.kind == FAULT_MISSING)
        job_fail(job, FAULT_MISSING,
                 "%s does not serve %s; check that it is the management cluster, or set --cloud-config",
                 kube_server(clusterapi_of(job)->kube), (const char *)group);
    return NULL;
}

static const char *preferred_version(struct cloud_job *job, const char *group)
{
    const char *version = json_text(memo_get(job, group, MEMO_EDITABLE, load_preferred_version, group), "");
    return version ? arena_printf(job->arena, "%s/%s", group, version) : NULL;
}

struct group_kind {
    const char *group, *kind;
};

static cJSON *load_version_of_kind(struct cloud_job *job, const void *argument)
{
    const struct group_kind *wanted = argument;
    const char *path = call_url(job, "", "/apis/%s", wanted->group);
    const cJSON *group = discover(job, path);

    json_each (version, json_at(group, "versions")) {
        const char *name = json_text(version, "version");
        const cJSON *served = name ? discover(job, call_url(job, path, "/%s", name)) : NULL;

        if (name && !served)
            return NULL;
        if (json_find(json_at(served, "resources"), "kind", wanted->kind))
            return json_from_text(job->arena, arena_printf(job->arena, "%s/%s", wanted->group, name));
    }
    if (group)
        job_fail(job, FAULT_MISSING, "no version of %s has the kind %s", wanted->group, wanted->kind);
    return NULL;
}

const char *clusterapi_version_of_kind(struct cloud_job *job, const char *group, const char *kind)
{
    return json_text(memo_get(job, arena_printf(job->arena, "kind %s %s", group, kind), MEMO_EDITABLE,
                              load_version_of_kind, &(struct group_kind){group, kind}),
                     "");
}

static bool prepare(struct cloud_job *job, struct object_ref ref, const char *verb, struct call *call)
{
    const struct clusterapi *clusterapi = clusterapi_of(job);
    char *resource = arena_printf(job->arena, "%ss", ref.kind);

    if (!ref.api_version)
        ref.api_version = clusterapi->version
                              ? arena_printf(job->arena, "%s/%s", clusterapi->group, clusterapi->version)
                              : preferred_version(job, clusterapi->group);
    if (!ref.api_version)
        return false;
    string_list api = text_split(job->arena, ref.api_version, '/');
    if (api.count != 2)
        return job_fail(job, FAULT_REFUSED, "\"%s\" is not an API group and version", job_quote(job, ref.api_version));
    for (char *next = resource; *next; next++)
        *next = (char)tolower((unsigned char)*next);

    const char *const path[] = {"apis",        api.items[0], api.items[1], ref.namespace ? "namespaces" : NULL,
                                ref.namespace, resource,     ref.name,     ref.subresource};
    call->url = "";
    for (size_t i = 0; i < COUNT_OF(path); i++)
        if (path[i])
            call->url = call_url(job, call->url, "/%s", path[i]);
    call->name = arena_printf(job->arena, "%s %s", verb, call->url);
    call->permission = arena_printf(job->arena, "%s on %s%s%s in %s", verb, resource, ref.subresource ? "/" : "",
                                    ref.subresource ? ref.subresource : "", api.items[0]);
    return true;
}

cJSON *clusterapi_get(struct cloud_job *job, struct object_ref ref)
{
    struct call call = {0};
    cJSON *object = prepare(job, ref, "get", &call) ? call_send(job, &call) : NULL;

    return job_require(job, object, json_text(object, "metadata.resourceVersion") ? object : NULL, call.name,
                       "resourceVersion");
}

bool clusterapi_put(struct cloud_job *job, struct object_ref ref, const cJSON *object)
{
    struct call call = {.kind = CALL_WRITE, .method = "PUT", .json = object};
    return prepare(job, ref, "update", &call) && call_send(job, &call);
}

cJSON *clusterapi_list(struct cloud_job *job, struct object_ref ref, const char *selector)
{
    cJSON *all = json_array(job->arena);
    struct call call = {0};
    struct pager pager = {0};
    const cJSON *page;

    if (!prepare(job, ref, "list", &call))
        return NULL;
    const char *path = call.url;
    do {
        const char *query = NULL;
        form_add_number(job, &query, "limit", PAGE_SIZE);
        form_add(job, &query, "labelSelector", selector);
        form_add(job, &query, "continue", pager.token);
        call.url = arena_printf(job->arena, "%s?%s", path, query);
        if (!(page = call_send(job, &call)) || !page_take_items(job, call.name, page, "items", all))
            return NULL;
    } while (pager_advance(job, &pager, call.name, json_text(page, "metadata.continue")));
    return pager.failed ? NULL : all;
}

const char *clusterapi_key(struct cloud_job *job, const char *name)
{
    return arena_printf(job->arena, "%s/%s", clusterapi_of(job)->group, name);
}

const char *clusterapi_annotation(const cJSON *object, const char *key)
{
    return json_entry(object, "metadata.annotations", key);
}

struct object_ref clusterapi_ref(struct cloud_job *job, const struct cloud_group *group)
{
    string_list parts = text_split(job->arena, group->id, '/');
    return (struct object_ref){.kind = parts.items[0], .namespace = parts.items[1], .name = parts.items[2]};
}
