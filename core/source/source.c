#include "core/source/source.h"

#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/times.h"
#include "core/cluster/files/loader.h"
#include "core/kube/await.h"
#include "core/kube/observer.h"
#include "core/kube/pod_usage.h"
#include "core/policy/stored_state.h"
#include "core/source/connection.h"
#include "core/source/price_needs.h"
#include "core/source/prices.h"

void source_heed_snapshot_file(struct source *source, struct options *options, const struct snapshot_file *snapshot)
{
    source->hold = arena_strdup(&options->arena, snapshot->hold);
    options->settings.gpu_labels = snapshot->gpu_labels.count ? (string_list){0} : gpu_labels_of(&options->arena, NULL);
    vec_each (label, &snapshot->gpu_labels)
        vec_add(&options->arena, &options->settings.gpu_labels, arena_strdup(&options->arena, *label));
}

static bool read_files(struct source *source, struct options *options, struct error *err)
{
    SCOPED(loader) loader = {.cluster = &source->cluster};
    bool ok = true;

    vec_each (path, &options->files)
        ok = ok && loader_read_path(&loader, *path, err);
    ok = ok && loader_finish(&loader, err);
    if (loader.newest_time != 0)
        source->now = loader.newest_time;
    source_heed_snapshot_file(source, options, &loader.snapshot);
    return ok;
}

/* Reads every pod's usage. If RBAC forbids that, keeps what was read for the namespaces that have vertical autoscalers.
 */
static void widen_usage(const struct connection *connection)
{
    struct readings *all = kube_await_usage(connection->kube, &connection->options->settings);
    struct readings *some = connection->cluster->readings;
    bool better = !some || (all && !all->problem);

    connection->cluster->readings = better ? all : some;
    readings_release(better ? some : all);
}

/* Reads every policy's ctx.state, so that a plan starts where the daemon's would. Without it, the states are empty. */
static void read_stored_state(const struct connection *connection)
{
    const struct settings *settings = &connection->options->settings;
    SCOPED(arena) scratch = {0};

    if (!*settings->policy_state_configmap)
        return;
    const char *path = informer_path(&scratch, KIND_CONFIG_MAP, settings->namespace, settings->policy_state_configmap);
    const cJSON *json = kube_await(connection->kube, &scratch, path).answer;
    const char *text = cJSON_GetStringValue(json_member(json_at(json, "data"), STORED_STATE_KEY));
    struct error err;

    if (text && stored_state_parse(&scratch, text, &(policy_state_list){0}, &err))
        cluster_put(connection->cluster, KIND_CONFIG_MAP, json, NULL);
    else if (text)
        log_warning("ConfigMap %s: " STORED_STATE_KEY ": %s", settings->policy_state_configmap, err.message);
}

bool source_read_autoscalers(struct source *source, const struct connection *connection, struct error *err)
{
    struct options *options = connection->options;
    struct observer_env env = {connection->kube, &source->cluster, connection->informer, &options->settings,
                               .all_hpas = true};
    bool ok = observe_once(&env, &source->observations, err) &&
              read_sizing_once(connection->kube, &source->cluster, &options->settings, err);

    source->hold = arena_strdup(&options->arena, informer_stale(connection->informer));
    source->live_cluster = &source->cluster;
    source->live_settings = &options->settings;
    return ok;
}

static enum exit_status read_live(struct source *source, struct connection *connection)
{
    struct error err;

    if (!connection_open(connection, &err))
        return fail_with(EXIT_USAGE, &err);
    if (!connection_load(connection, &err))
        return fail_with(EXIT_FAILED, &err);
    if (!source_read_autoscalers(source, connection, &err))
        return fail_with(EXIT_USAGE, &err);
    read_stored_state(connection);
    prices_fetch_once(connection, source->wants_prices);
    if (source->wants_usage)
        widen_usage(connection);
    return EXIT_DONE;
}

enum exit_status source_open(struct source *source, struct options *options)
{
    const struct settings *settings = &options->settings;
    struct error err;

    source->now = clock_wall();
    if (options->files.count) {
        if (!read_files(source, options, &err))
            return fail_with(EXIT_USAGE, &err);
    } else {
        struct connection connection = {.cluster = &source->cluster, .options = options};
        enum exit_status status = read_live(source, &connection);

        connection_close(&connection);
        if (status != EXIT_DONE)
            return status;
    }
    source->now = options_now(options, source->now);
    if (!prices_load(&source->cluster, settings, &err))
        return fail_with(EXIT_USAGE, &err);
    return require_policy_config_map(&source->cluster, options, options->files.count > 0);
}

enum exit_status require_policy_config_map(const struct cluster *cluster, const struct options *options,
                                           bool from_files)
{
    const struct settings *settings = &options->settings;

    if (options_given(options, "policy-configmap") && *settings->policy_configmap &&
        !cluster_find(cluster, KIND_CONFIG_MAP, settings->namespace, settings->policy_configmap))
        return fail_saying(EXIT_FAILED, "--policy-configmap: ConfigMap %s/%s %s", settings->namespace,
                           settings->policy_configmap,
                           from_files ? "is not among the files" : "does not exist, or cannot be read");
    return EXIT_DONE;
}

void source_free(struct source *source)
{
    observations_free(&source->observations);
    cluster_free(&source->cluster);
}

void options_adapt_to_simulation(struct options *options)
{
    options->settings.gpu_labels = gpu_labels_of(&options->arena, NULL);
    options->settings.own_vpas = true;
    options->settings.dry_run = false;
}
