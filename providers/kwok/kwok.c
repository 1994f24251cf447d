#include "providers/kwok/kwok.h"

#include <math.h>
#include <openssl/rand.h>
#include <string.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/cluster.h"
#include "core/cluster/names.h"
#include "core/net/timer.h"
#include "providers/kwok/config.h"

#define ID_PREFIX "kwok:"
enum { MOST_TRIES = 3 };
enum { LONGEST_NAME_PREFIX = 57 }; /* a node's name is also a label's value, which has at most 63 characters */
/* How often, and for how long, to look for our own writes in the watched nodes. */
static const double ECHO_POLL_SECONDS = 0.05, ECHO_PATIENCE_SECONDS = 120;

/* One call of a provider_type function, from its start to its callback. */
struct kwok_job {
    struct kwok *kwok;
    provider_done *done;
    void *context;
    int calls_left;
    bool changed_nodes;
    enum provider_outcome outcome;
    struct error error;
};

/* A node that we are creating or deleting. It corrects the count until the watch has caught up. */
struct kwok_write {
    struct kwok_job *job;   /* NULL once the server has answered */
    char *group, *manifest; /* the group's name, and the new node as JSON; both NULL when deleting */
    bool deleting;
    struct kube_call *call;
    int tries;
    double answered_at;
    char node[];
};

struct kwok {
    struct provider base;
    const struct provider_env *env;
    struct kube *kube, *own_kube;
    const char *namespace, *config_name;
    struct kwok_config config;
    bool configured;
    struct kube_call *reading;

    VEC(struct kwok_job *) jobs;
    struct map writes; /* by node */
    struct timer sweep;
    uint64_t counted_revision; /* of the nodes and Fleets; 0 asks for a recount */
};

static void free_write(struct kwok_write *write)
{
    free(write->group);
    free(write->manifest);
    free(write);
}

/* The offering that this provider made the node for, or NULL. */
static const char *offering_of(struct arena *arena, const struct node *node)
{
    return labels_get(node->annotations, KWOK_FLEET_DIGEST_ANNOTATION) && text_starts_with(node->provider_id, ID_PREFIX)
               ? offering_name_of_node(arena, node)
               : NULL;
}

static const char *group_of(const struct kwok *kwok, const struct node *node)
{
    const struct kwok_config *config = &kwok->config;
    const char *name = labels_get(node->annotations, KWOK_GROUP_ANNOTATION("name"));

    if (!text_starts_with(node->provider_id, "kwok") && !labels_get(node->annotations, KWOK_NODE_ANNOTATION))
        return NULL;
    if (!text_empty(name) || (!config->label_key && !config->annotation_key))
        return name;
    return config->label_key ? labels_get(node->labels, config->label_key)
                             : labels_get(node->annotations, config->annotation_key);
}

static const char *why_not_deletable(const struct node *node)
{
    return text_equal(labels_get(node->annotations, KWOK_NODE_ANNOTATION), "fake")
               ? NULL
               : "the node is not annotated " KWOK_NODE_ANNOTATION ": fake, so it may be a real one";
}

static cJSON *add_instance(struct arena *arena, cJSON *group, const char *node, const char *state)
{
    cJSON *instance = json_append(json_at(group, "status.instances"), json_object(arena));

    json_put_text(arena, instance, "providerID", arena_printf(arena, ID_PREFIX "%s", node));
    json_put_text(arena, instance, "nodeName", node);
    json_put_text(arena, instance, "state", state);
    json_at(group, "spec.targetSize")->valuedouble += !text_equal(state, "Deleting");
    return instance;
}

static cJSON *describe_group(struct arena *arena, const struct kwok_group *group)
{
    static const char *const template_paths[] = {"metadata.labels", "spec.taints", "status.capacity",
                                                 "status.allocatable", NULL};
    cJSON *json = json_object(arena);

    json_put_text(arena, json, "metadata.name", group->name);
    json_put_number(arena, json, "spec.minSize", group->min_size);
    json_put_number(arena, json, "spec.maxSize", group->max_size);
    json_put_number(arena, json, "spec.targetSize", 0);
    if (!isnan(group->price))
        json_put_number(arena, json, "spec.pricePerHour", group->price);
    for (const char *const *path = template_paths; *path; path++)
        json_put(arena, json_ensure_object(arena, json, "spec.template"), *path,
                 json_copy(arena, json_at(group->node, *path)));
    if (group->slices)
        json_put(arena, json, "spec.resourceSlices", json_copy(arena, group->slices));
    json_ensure_array(arena, json, "status.instances");
    return json;
}

/* `groups` starts with the configured groups, so a name that it lacks is an offering's. */
static cJSON *find_or_add_group(struct arena *arena, struct map *groups, const char *name)
{
    cJSON *group = map_get(groups, name);

    if (!group) {
        map_put(groups, name, group = offering_group_manifest(arena, name));
        json_put_number(arena, group, "spec.targetSize", 0);
        json_ensure_array(arena, group, "status.instances");
    }
    return group;
}

static void note_drift(struct arena *arena, const struct cluster *cluster, const struct node *node, cJSON *instance)
{
    const struct fleet *fleet = cluster_get(cluster, KIND_FLEET, labels_get(node->labels, LABEL_FLEET));

    if (fleet && !fleet->object.problem)
        json_put_bool(arena, instance, "drifted",
                      !text_equal(labels_get(node->annotations, KWOK_FLEET_DIGEST_ANNOTATION), fleet->digest));
}

static void withdraw_empty_offerings(const struct kwok *kwok, struct arena *arena, const struct map *in_use)
{
    string_list empty = {0};

    map_each_value (const struct node_group, group, &kwok->env->cluster->objects[KIND_NODE_GROUP])
        if (group->fleet && group->instances.count && !map_get(in_use, group->object.name))
            vec_add(arena, &empty, arena_strdup(arena, group->object.name));
    vec_each (name, &empty)
        kwok->env->withdraw(kwok->env->context, *name);
}

static void kwok_recount(struct provider *provider)
{
    struct kwok *kwok = (struct kwok *)provider;
    const struct cluster *cluster = kwok->env->cluster;
    SCOPED(arena) arena = {0};
    SCOPED(map) groups = {0};
    uint64_t revision = MAX_OF(cluster->kind_revision[KIND_NODE], cluster->kind_revision[KIND_FLEET]) + 1;

    if (!kwok->configured || kwok->counted_revision == revision)
        return;
    kwok->counted_revision = revision;
    vec_each (group, &kwok->config.groups)
        map_put(&groups, group->name, describe_group(&arena, group));

    object_list nodes = cluster_list(&arena, cluster, KIND_NODE);
    vec_each_value (const struct node, node, &nodes) {
        const struct kwok_write *write = map_get(&kwok->writes, node->object.name);
        const char *offering = offering_of(&arena, node);
        cJSON *group = offering ? find_or_add_group(&arena, &groups, offering) : map_get(&groups, group_of(kwok, node));

        if (!group)
            continue;
        bool deleting = node->deleting || (write && write->deleting && !write->job);
        cJSON *instance = add_instance(&arena, group, node->object.name, deleting ? "Deleting" : "Running");
        json_put_text(&arena, instance, "deletionBlocked", why_not_deletable(node));
        if (offering)
            note_drift(&arena, cluster, node, instance);
    }
    map_each_value (const struct kwok_write, write, &kwok->writes)
        if (!write->deleting && !cluster_get(cluster, KIND_NODE, write->node))
            add_instance(&arena, find_or_add_group(&arena, &groups, write->group), write->node, "Creating");
    map_each (entry, &groups)
        kwok->env->publish(kwok->env->context, entry->value);
    withdraw_empty_offerings(kwok, &arena, &groups);
}

static void publish_now(struct kwok *kwok)
{
    kwok->counted_revision = 0;
    kwok_recount(&kwok->base);
}

static struct kwok_job *add_job(struct kwok *kwok, provider_done *done, void *context)
{
    struct kwok_job *job = mem_zeroed(sizeof *job);

    *job = (struct kwok_job){.kwok = kwok, .done = done, .context = context};
    vec_push(&kwok->jobs, job);
    return job;
}

/* Jobs end from the sweep, so that no callback runs inside the call that started it. */
static void sweep_soon(struct kwok *kwok)
{
    timer_start(&kwok->sweep, 0);
}

static void fail(struct kwok_job *job, const char *message)
{
    if (job->outcome == PROVIDER_OK)
        error_set(&job->error, "kwok: %s", message);
    job->outcome = PROVIDER_FAILED;
}

static void forget_echoed_writes(struct kwok *kwok)
{
    map_each_backwards (entry, &kwok->writes) {
        const struct kwok_write *write = entry->value;
        bool listed = cluster_get(kwok->env->cluster, KIND_NODE, write->node) != NULL;
        if (!write->job && (listed != write->deleting || clock_steady() - write->answered_at > ECHO_PATIENCE_SECONDS)) {
            free_write(map_remove(&kwok->writes, write->node));
            kwok->counted_revision = 0;
        }
    }
}

static void on_sweep(void *context)
{
    struct kwok *kwok = context;

    forget_echoed_writes(kwok);
    if (kwok->writes.count)
        timer_start(&kwok->sweep, ECHO_POLL_SECONDS);
    for (int i = 0; i < kwok->jobs.count; i++) {
        struct kwok_job *job = kwok->jobs.items[i];
        if (job->calls_left)
            continue;
        kwok->jobs.items[i--] = kwok->jobs.items[--kwok->jobs.count];
        if (job->changed_nodes)
            publish_now(kwok);
        job->done(job->context, &(struct provider_result){.outcome = job->outcome, .message = job->error.message});
        free(job);
    }
}

static void send_write(struct kwok *kwok, struct kwok_write *write);

/* The node's name makes a repeat safe: a second create conflicts, and a second delete finds nothing. */
static void on_written(void *context, const struct kube_reply *reply)
{
    struct kwok_write *write = context;
    struct kwok_job *job = write->job;
    bool done = reply->ok || (write->deleting ? reply->status == 404 : reply->status == 409 && write->tries > 1);

    write->call = NULL;
    if (!done && (reply->status == 0 || reply->status >= 500) && write->tries < MOST_TRIES) {
        send_write(job->kwok, write);
        return;
    }
    write->job = NULL;
    write->answered_at = clock_steady();
    job->changed_nodes = true;
    if (!done) {
        fail(job, reply->message);
        if (reply->status == 429)
            job->outcome = PROVIDER_LATER;
        free_write(map_remove(&job->kwok->writes, write->node));
    }
    if (--job->calls_left == 0)
        sweep_soon(job->kwok);
}

static void send_write(struct kwok *kwok, struct kwok_write *write)
{
    SCOPED(arena) arena = {0};
    struct kube_request request = {.method = "DELETE", .path = kube_path(&arena, "/api/v1/nodes/%s", write->node)};

    if (!write->deleting) {
        cJSON *node = json_try_parse(&arena, write->manifest);
        json_put_text(&arena, node, "metadata.name", write->node);
        json_put_text(&arena, node, "spec.providerID", arena_printf(&arena, ID_PREFIX "%s", write->node));
        json_put_entry(&arena, node, "metadata.labels", LABEL_HOSTNAME, write->node);
        request = (struct kube_request){.method = "POST", .path = "/api/v1/nodes", .body = node};
    }
    write->tries++;
    write->call = kube_send(kwok->kube, &request, on_written, write);
}

/* Without a manifest, it deletes the node. */
static void start_write(struct kwok_job *job, const char *node, const char *group, const char *manifest)
{
    struct kwok_write *write = map_add_keyed(&job->kwok->writes, struct kwok_write, node, node);

    write->job = job;
    write->group = mem_strdup(group);
    write->manifest = mem_strdup(manifest);
    write->deleting = !manifest;
    job->calls_left++;
    send_write(job->kwok, write);
}

static const char *choose_name(struct arena *arena, const struct kwok *kwok, const char *prefix)
{
    static const char alphabet[] = "bcdfghjklmnpqrstvwxz2456789"; /* no vowels, as in generateName */

    for (;;) {
        unsigned char suffix[6] = {0};
        RAND_bytes(suffix, 5);
        for (int i = 0; i < 5; i++)
            suffix[i] = (unsigned char)alphabet[suffix[i] % (sizeof alphabet - 1)];
        const char *name = arena_printf(arena, "%s-%s", prefix, (const char *)suffix);
        if (!map_get(&kwok->writes, name) && !cluster_get(kwok->env->cluster, KIND_NODE, name))
            return name;
    }
}

static const struct kwok_group *find_group(struct kwok_job *job, const char *name)
{
    vec_each (group, &job->kwok->config.groups)
        if (text_equal(group->name, name))
            return group;
    fail(job, "there is no such group");
    return NULL;
}

static void kwok_grow(struct provider *provider, const char *name, int count, provider_done *done, void *context)
{
    struct kwok *kwok = (struct kwok *)provider;
    struct kwok_job *job = add_job(kwok, done, context);
    const struct offering *offering = offering_find(kwok->env->cluster, name);
    const struct kwok_group *group = offering ? NULL : find_group(job, name);
    SCOPED(arena) arena = {0};
    const char *manifest = group ? json_to_text(&arena, group->node) : NULL, *prefix = name;

    if (offering && offering->closed) {
        fail(job, offering->closed);
    } else if (offering) {
        manifest = json_to_text(&arena, kwok_offering_node(&arena, &kwok->config, offering));
        prefix = arena_printf(&arena, "%.*s", LONGEST_NAME_PREFIX, offering->fleet->object.name);
    }
    for (int i = 0; manifest && i < count; i++)
        start_write(job, choose_name(&arena, kwok, prefix), name, manifest);
    kwok->counted_revision = 0;
    sweep_soon(kwok);
}

static void kwok_remove(struct provider *provider, const char *name, const char *provider_id, provider_done *done,
                        void *context)
{
    struct kwok *kwok = (struct kwok *)provider;
    struct kwok_job *job = add_job(kwok, done, context);
    /* An offering's group is withdrawn with its last node, and the removal of a node that is gone must succeed. */
    bool is_ours = strchr(name, '/') || find_group(job, name);
    const char *node_name = text_starts_with(provider_id, ID_PREFIX) ? provider_id + strlen(ID_PREFIX) : "";
    const struct node *node = cluster_get(kwok->env->cluster, KIND_NODE, node_name);
    const struct kwok_write *earlier = map_get(&kwok->writes, node_name);

    if (earlier && earlier->job) {
        fail(job, "the node is still being written");
        job->outcome = PROVIDER_LATER;
    } else if (node && why_not_deletable(node)) {
        fail(job, why_not_deletable(node));
    } else if (node && is_ours) {
        if (earlier)
            free_write(map_remove(&kwok->writes, node_name));
        start_write(job, node_name, NULL, NULL);
    }
    sweep_soon(kwok);
}

/* The target is the number of nodes, so there is never an order to cancel. */
static void kwok_cancel(struct provider *provider, const char *name, int, provider_done *done, void *context)
{
    struct kwok_job *job = add_job((struct kwok *)provider, done, context);

    if (!offering_find(job->kwok->env->cluster, name))
        find_group(job, name);
    sweep_soon((struct kwok *)provider);
}

/* Ends a refresh. After an error in the configuration, the next refresh reads all of it again. */
static void end_reading(struct kwok_job *job, bool ok, const struct error *err)
{
    struct kwok *kwok = job->kwok;

    kwok->configured = job->changed_nodes = ok;
    if (ok) {
        kwok->base.gpu_label = kwok->config.gpu_label;
        if (kwok->config.catalog)
            kwok->env->publish(kwok->env->context, kwok->config.catalog);
    } else {
        fail(job, err->message);
        arena_free(&kwok->config.arena);
        kwok->config = (struct kwok_config){0};
    }
    job->calls_left = 0;
    sweep_soon(kwok);
}

static bool read_key(struct kwok *kwok, const struct kube_reply *reply, const char *name, const char *key,
                     bool (*read)(struct kwok_config *, const char *, struct error *), struct error *err)
{
    const char *text = json_text(json_at(reply->body, "data"), key);

    if (!reply->ok)
        error_set(err, "%s", reply->message);
    else if (!text)
        error_set(err, "it has no key \"%s\"", key);
    else if (read(&kwok->config, text, err))
        return true;
    else
        error_prefix(err, "%s", key);
    return error_prefix(err, "ConfigMap %s/%s", kwok->namespace, name);
}

static void on_templates(void *context, const struct kube_reply *reply)
{
    struct kwok_job *job = context;
    struct kwok *kwok = job->kwok;
    struct error err;
    bool ok;

    kwok->reading = NULL;
    if (kwok->config.templates_config_map) {
        ok = read_key(kwok, reply, kwok->config.templates_config_map, "templates", kwok_read_templates, &err);
    } else {
        ok = reply->ok || error_set(&err, "%s", reply->message);
        json_each (node, json_at(reply->body, "items"))
            ok = ok && kwok_add_template(&kwok->config, node, &err);
    }
    end_reading(job, ok, &err);
}

/* Reads a ConfigMap; with a NULL name, the nodes. */
static void start_reading(struct kwok_job *job, const char *config_map, kube_done *done)
{
    struct kwok *kwok = job->kwok;
    const char *path =
        config_map ? kube_path(&kwok->config.arena, "/api/v1/namespaces/%s/configmaps/%s", kwok->namespace, config_map)
                   : "/api/v1/nodes";

    job->calls_left = 1;
    kwok->reading = kube_send(kwok->kube, &(struct kube_request){.path = path, .lane = KUBE_LANE_URGENT}, done, job);
}

static void on_config(void *context, const struct kube_reply *reply)
{
    struct kwok_job *job = context;
    struct kwok *kwok = job->kwok;
    struct error err;

    kwok->reading = NULL;
    bool has_catalog = json_at(reply->body, "data.catalog"), has_config = json_at(reply->body, "data.config");
    bool ok = !has_catalog || read_key(kwok, reply, kwok->config_name, "catalog", kwok_read_catalog, &err);
    if (ok && (has_config || !has_catalog))
        ok = read_key(kwok, reply, kwok->config_name, "config", kwok_read_config, &err);
    if (ok && (kwok->config.label_key || kwok->config.annotation_key))
        start_reading(job, kwok->config.templates_config_map, on_templates);
    else
        end_reading(job, ok, &err);
}

static void kwok_refresh(struct provider *provider, provider_done *done, void *context)
{
    struct kwok *kwok = (struct kwok *)provider;
    struct kwok_job *job = add_job(kwok, done, context);

    if (kwok->configured)
        sweep_soon(kwok);
    else
        start_reading(job, kwok->config_name, on_config);
}

/* Upstream's local mode takes the default kubeconfig for the provider's own calls. We do too, but only if it names
 * the cluster that is being scaled: it must not create nodes in whichever other one is current. */
static struct kube *open_local_client(const struct provider_env *env)
{
    struct kube_settings settings = *env->kube_settings;
    struct error ignored;

    if (!text_equal(getenv("KWOK_PROVIDER_MODE"), "local") || !settings.kubeconfig ||
        text_equal(settings.kubeconfig, getenv("KUBECONFIG")))
        return NULL;
    settings.kubeconfig = settings.context = settings.server = NULL;
    struct kube *kube = kube_open(env->loop, &settings, &ignored);
    if (!kube || text_equal(kube_server(kube), kube_server(env->kube)))
        return kube;
    kube_close(kube);
    return NULL;
}

static struct provider *kwok_open(const struct provider_env *env, struct error *)
{
    struct kwok *kwok = mem_zeroed(sizeof *kwok);

    *kwok = (struct kwok){.base.type = &kwok_provider,
                          .env = env,
                          .own_kube = open_local_client(env),
                          .namespace = text_or(getenv("POD_NAMESPACE"), env->namespace),
                          .config_name = text_or(getenv("KWOK_PROVIDER_CONFIGMAP"), "kwok-provider-config")};
    kwok->kube = kwok->own_kube ? kwok->own_kube : env->kube;
    timer_prepare(&kwok->sweep, env->loop, on_sweep, kwok);
    return &kwok->base;
}

static void kwok_close(struct provider *provider)
{
    struct kwok *kwok = (struct kwok *)provider;

    timer_stop(&kwok->sweep);
    kube_cancel(kwok->reading);
    map_each_value (struct kwok_write, write, &kwok->writes) {
        kube_cancel(write->call);
        free_write(write);
    }
    map_free(&kwok->writes);
    vec_each (job, &kwok->jobs)
        free(*job);
    vec_free(&kwok->jobs);
    kube_close(kwok->own_kube);
    arena_free(&kwok->config.arena);
    free(kwok);
}

const struct provider_type kwok_provider = {
    .name = "kwok",
    .buys_fleets = true,
    .open = kwok_open,
    .close = kwok_close,
    .refresh = kwok_refresh,
    .recount = kwok_recount,
    .grow = kwok_grow,
    .remove = kwok_remove,
    .cancel = kwok_cancel,
};
