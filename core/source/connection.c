#include "core/source/connection.h"

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/instance_catalog.h"
#include "core/cluster/names.h"
#include "core/cluster/offerings.h"
#include "core/cluster/service.h"
#include "core/kube/input_fetcher.h"
#include "core/source/expander_relay.h"
#include "core/source/price_fetcher.h"
#include "providers/registry/registry.h"

string_list gpu_labels_of(struct arena *arena, const char *provider)
{
    string_list labels = {0};

    for (const struct provider_type *const *type = provider_types; *type; type++)
        if ((*type)->gpu_label && (!provider || text_equal(provider, (*type)->name)))
            vec_add(arena, &labels, (*type)->gpu_label);
    return labels;
}

const char *lease_name_of(const struct settings *settings)
{
    if (*settings->leader_elect_resource_name)
        return settings->leader_elect_resource_name;
    return text_equal(settings->cloud_provider, "none") ? "autoscaler-lua" : "cluster-autoscaler";
}

static void notify(const struct connection *connection, enum kind kind, const void *object)
{
    if (connection->changed)
        connection->changed(connection->context, kind, object);
}

static void warn_of_problem(enum kind kind, const struct object *object)
{
    const char *problem = object->problem || kind != KIND_NODE_GROUP
                              ? object->problem
                              : ((const struct node_group *)object)->cloud_problem;

    if (!problem && kind == KIND_INSTANCE_CATALOG)
        problem = ((const struct instance_catalog *)object)->cloud_problem;
    if (problem && kind == KIND_NODE_GROUP)
        log_warning("node group %s is left alone: %s", object->name, problem);
    else if (problem)
        log_warning("%s %s is not used: %s", kinds[kind].name, object->name, problem);
}

/* Providers publish at every refresh. A digest of the object serves as its uid, so that an unchanged one leaves the
 * model's revision alone. */
static void publish_object(void *context, const cJSON *published)
{
    struct connection *connection = context;
    SCOPED(arena) scratch = {0};
    SCOPED(buffer) text = {0};

    json_print(&text, published);
    const char *version = digest_format(&scratch, digest_of(text.bytes, text.length), 32);
    enum kind kind = text_equal(json_text(published, "kind"), kinds[KIND_INSTANCE_CATALOG].name) ? KIND_INSTANCE_CATALOG
                                                                                                 : KIND_NODE_GROUP;
    const struct object *known = cluster_get(connection->cluster, kind, json_text(published, "metadata.name"));
    if (known && text_equal(known->uid, version))
        return;
    cJSON *json = json_copy(&scratch, published);
    json_put_text(&scratch, json, "metadata.uid", version);
    const struct object *object = cluster_put(connection->cluster, kind, json, NULL);
    warn_of_problem(kind, object);
    offerings_update(connection->cluster);
    notify(connection, kind, object);
}

static void withdraw_group(void *context, const char *name)
{
    struct connection *connection = context;
    cluster_remove(connection->cluster, KIND_NODE_GROUP, name);
    offerings_update(connection->cluster);
}

static bool watches_settled(void *context)
{
    const struct connection *connection = context;

    return !connection->informer || informer_settled(connection->informer);
}

static void sync_orders(void *context, const char *text, orders_synced *done, void *done_context)
{
    order_store_sync(&((struct connection *)context)->orders, text, done, done_context);
}

bool find_provider_type(struct options *options, const struct provider_type **found, struct error *err)
{
    const char *name = options->settings.cloud_provider;
    string_list names = {0};

    *found = NULL;
    for (const struct provider_type *const *type = provider_types; *type; type++) {
        vec_add(&options->arena, &names, (*type)->name);
        if (text_equal((*type)->name, name))
            *found = *type;
    }
    if (*found)
        return true;
    if (!text_is_any(name, "", "none"))
        return error_set(err, "--cloud-provider: \"%s\" is not one of %s, none", name,
                         text_join(&options->arena, &names, ", "));
    if (options->settings.nodes.count || options->settings.node_group_auto_discovery.count)
        return error_set(err, "--nodes and --node-group-auto-discovery need a --cloud-provider: %s",
                         text_join(&options->arena, &names, ", "));
    return true;
}

bool connection_open_provider(struct connection *connection, struct error *err)
{
    const struct provider_type *type = connection->provider_type;
    struct settings *settings = &connection->options->settings;

    connection->env = (struct provider_env){
        .loop = connection->loop,
        .kube = connection->kube,
        .kube_settings = &connection->kube_settings,
        .cluster = connection->cluster,
        .namespace = settings->namespace,
        .cloud_config = settings->cloud_config,
        .user_agent = settings->user_agent,
        .nodes = settings->nodes,
        .node_group_auto_discovery = settings->node_group_auto_discovery,
        .interruption_queue = settings->interruption_queue,
        .cluster_name = settings->cluster_name,
        .fetch_prices = settings->fetch_prices,
        .regional = settings->regional,
        .clusterapi_cloud_config_authoritative = settings->clusterapi_cloud_config_authoritative,
        .group_defaults = settings->group_defaults,
        .publish = publish_object,
        .withdraw = withdraw_group,
        .watches_settled = watches_settled,
        .sync_orders = sync_orders,
        .context = connection,
    };
    connection->orders =
        (struct order_store){.kube = connection->kube, .settings = settings, .lease_name = lease_name_of(settings)};
    connection->env.group_defaults.ignore_daemonsets_utilization = settings->ignore_daemonsets_utilization;
    settings->gpu_labels = gpu_labels_of(&connection->options->arena, type ? type->name : NULL);
    if (!text_empty(settings->interruption_queue) && !(type && text_equal(type->name, "aws")))
        return error_set(err, "--interruption-queue needs --cloud-provider=aws");
    return !type || (connection->provider = type->open(&connection->env, err)) != NULL;
}

static void stop_provider(struct connection *connection)
{
    price_fetcher_close(connection->prices);
    connection->prices = NULL;
    order_store_cancel(&connection->orders);
    if (connection->provider)
        connection->provider->type->close(connection->provider);
    connection->provider = NULL;
    mem_replace_text(&connection->refresh_failure, NULL);
    connection->refreshing = connection->refreshed = false;
}

void connection_close_provider(struct connection *connection)
{
    stop_provider(connection);
    cluster_begin_listing(connection->cluster, KIND_NODE_GROUP);
    cluster_end_listing(connection->cluster, KIND_NODE_GROUP);
    cluster_begin_listing(connection->cluster, KIND_INSTANCE_CATALOG);
    cluster_end_listing(connection->cluster, KIND_INSTANCE_CATALOG);
    offerings_update(connection->cluster);
}

static void follow_capacity(struct informer *informer, const struct settings *settings)
{
    if (settings->capacity_quotas)
        informer_follow(informer, KIND_CAPACITY_QUOTA, false);
    if (settings_use_buffers(settings)) {
        informer_follow(informer, KIND_CAPACITY_BUFFER, false);
        informer_follow(informer, KIND_QUOTA, false);
        informer_follow(informer, KIND_POD_TEMPLATE, false);
    }
}

void connection_start_watches(struct connection *connection)
{
    const struct settings *settings = &connection->options->settings;
    const char *config_maps[] = {settings->policy_configmap, settings->shadow_policy_configmap,
                                 settings->price_configmap, PRIORITY_CONFIG_MAP};

    connection->informer =
        informer_open(connection->kube, connection->cluster, connection->changed, connection->context);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (kinds[kind].watched)
            informer_follow(connection->informer, kind, kind == KIND_POD || kind == KIND_NODE);
    if (services_are_read)
        informer_follow(connection->informer, KIND_SERVICE, false);
    follow_capacity(connection->informer, settings);
    if (connection->provider_type && connection->provider_type->buys_fleets)
        informer_follow(connection->informer, KIND_FLEET, false);
    for (size_t i = 0; i < COUNT_OF(config_maps); i++)
        informer_follow_config_map(connection->informer, settings->namespace, config_maps[i]);
    if (settings->provisioning_requests)
        informer_follow(connection->informer, KIND_PROVISIONING_REQUEST, false);
    if (settings->provisioning_requests && !informer_follows(connection->informer, KIND_POD_TEMPLATE))
        informer_follow(connection->informer, KIND_POD_TEMPLATE, false);
}

struct kube_settings kube_settings_of(const struct settings *settings)
{
    return (struct kube_settings){
        .kubeconfig = text_or(settings->kubeconfig, NULL),
        .context = text_or(settings->context, NULL),
        .server = text_or(settings->kubernetes, NULL),
        .user_agent = "autoscaler/" AUTOSCALER_VERSION,
        .qps = settings->kube_client_qps,
        .burst = settings->kube_client_burst,
    };
}

bool connection_open(struct connection *connection, struct error *err)
{
    const struct settings *settings = &connection->options->settings;

    connection->loop = ev_default_loop(0);
    connection->kube_settings = kube_settings_of(settings);
    if (!find_provider_type(connection->options, &connection->provider_type, err) ||
        !expander_relay_check(settings, err) ||
        !(connection->kube = kube_open(connection->loop, &connection->kube_settings, err)) ||
        !connection_open_provider(connection, err))
        return false;
    connection_start_watches(connection);
    return true;
}

void connection_close(struct connection *connection)
{
    stop_provider(connection);
    input_fetcher_close(connection->inputs);
    informer_close(connection->informer);
    if (connection->kube)
        kube_close(connection->kube);
}

static void on_refreshed(void *context, const struct provider_result *result)
{
    struct connection *connection = context;
    struct options *options = connection->options;
    const char *gpu_label = connection->provider->gpu_label;

    connection->refreshing = false;
    connection->refreshed = true;
    connection->refresh_seconds = clock_steady() - connection->refresh_started;
    mem_replace_text(&connection->refresh_failure, result->outcome == PROVIDER_OK ? NULL : result->message);
    if (gpu_label && !string_list_has(&options->settings.gpu_labels, gpu_label))
        vec_add(&options->arena, &options->settings.gpu_labels, arena_strdup(&options->arena, gpu_label));
    notify(connection, KIND_NODE_GROUP, NULL);
}

void connection_refresh(struct connection *connection)
{
    if (!connection->provider || connection->refreshing)
        return;
    connection->refreshing = true;
    connection->refresh_started = clock_steady();
    connection->provider->type->refresh(connection->provider, on_refreshed, connection);
}

bool connection_settled(const struct connection *connection)
{
    return informer_settled(connection->informer) && (!connection->provider || connection->refreshed);
}

void connection_recount(struct connection *connection)
{
    offerings_update(connection->cluster);
    if (connection->provider && connection->provider->type->recount)
        connection->provider->type->recount(connection->provider);
}

bool connection_load(struct connection *connection, struct error *err)
{
    const struct informer *informer = connection->informer;
    const char *policies = connection->options->settings.policy_configmap;

    connection_refresh(connection);
    while (!connection_settled(connection) && !(informer_settled(informer) && informer_unsynced(informer)))
        ev_run(connection->loop, EVRUN_ONCE);
    if (informer_unsynced(informer))
        return error_set(err, "cannot read the cluster at %s: %s", kube_server(connection->kube),
                         informer_unsynced(informer));
    if (connection->refresh_failure)
        return error_set(err, "cannot read the node groups: %s", connection->refresh_failure);
    if (informer_config_map_state(informer, policies) == WATCH_BROKEN)
        return error_set(err, "cannot read the policies in ConfigMap %s", policies);
    connection_recount(connection);
    return true;
}
