#include "core/source/source.h"

#include "core/base/times.h"
#include "core/cluster/files/loader.h"
#include "core/source/connection.h"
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

enum exit_status source_open(struct source *source, struct options *options)
{
    const struct settings *settings = &options->settings;
    struct error err;

    source->now = clock_wall();
    if (options->files.count) {
        if (!read_files(source, options, &err))
            return fail_with(EXIT_USAGE, &err);
    } else {
        enum exit_status status = connection_read_once(&source->cluster, options, source->wants_usage,
                                                       source->wants_prices, &source->hold, &source->observations);
        if (status != EXIT_DONE)
            return status;
        source->live_cluster = &source->cluster;
        source->live_settings = settings;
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
