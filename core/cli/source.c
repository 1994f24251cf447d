#include "core/cli/source.h"

#include "core/base/log.h"
#include "core/base/times.h"
#include "core/cli/commands.h"
#include "core/cli/connection.h"
#include "core/cli/prices.h"
#include "core/cluster/config_map.h"
#include "core/cluster/loader.h"

void source_heed_snapshot(struct source *source, struct options *options, const struct snapshot *snapshot)
{
    source->hold = arena_strdup(&options->arena, snapshot->hold);
    options->settings.gpu_labels = snapshot->gpu_labels.count ? (string_list){0} : gpu_labels_of(&options->arena, NULL);
    vec_each (label, &snapshot->gpu_labels)
        vec_add(&options->arena, &options->settings.gpu_labels, arena_strdup(&options->arena, *label));
}

static bool read_files(struct source *source, struct options *options, struct error *err)
{
    struct loader loader = {.cluster = &source->cluster};
    bool ok = true;

    vec_each (path, &options->files)
        ok = ok && loader_read_path(&loader, *path, err);
    ok = ok && loader_finish(&loader, err);
    if (loader.newest_time != 0)
        source->now = loader.newest_time;
    source_heed_snapshot(source, options, &loader.snapshot);
    loader_free(&loader);
    return ok;
}

enum exit_status source_open(struct source *source, struct options *options)
{
    const struct settings *settings = &options->settings;
    struct error err;
    double chosen_time = 0;

    if (*options->now && !timestamp_parse(options->now, &chosen_time, &err)) {
        error_prefix(&err, "--now");
        return fail_with(EXIT_USAGE, &err);
    }
    source->now = clock_wall();
    if (options->files.count) {
        if (!read_files(source, options, &err))
            return fail_with(EXIT_USAGE, &err);
    } else {
        enum exit_status status =
            connection_read_once(&source->cluster, options, source->wants_usage, &source->hold, &source->observations);
        if (status != EXIT_DONE)
            return status;
    }
    if (*options->now)
        source->now = chosen_time;
    if (!prices_load(&source->cluster, settings, &err))
        return fail_with(EXIT_USAGE, &err);
    return require_policy_config_map(&source->cluster, options, options->files.count > 0);
}

enum exit_status require_policy_config_map(const struct cluster *cluster, const struct options *options,
                                           bool from_files)
{
    const struct settings *settings = &options->settings;
    struct error err;

    if (options_given(options, "policy-configmap") && *settings->policy_configmap &&
        !cluster_find(cluster, KIND_CONFIG_MAP, settings->namespace, settings->policy_configmap)) {
        error_set(&err, "--policy-configmap: ConfigMap %s/%s %s", settings->namespace, settings->policy_configmap,
                  from_files ? "is not among the files" : "does not exist, or cannot be read");
        return fail_with(EXIT_FAILED, &err);
    }
    return EXIT_DONE;
}

void source_close(struct source *source)
{
    observations_free(&source->observations);
    cluster_free(&source->cluster);
}

static enum exit_status find_policies(const struct cluster *cluster, const struct settings *settings, string_list paths,
                                      struct policy_set **set, struct error *err)
{
    const struct config_map *config_map =
        cluster_find(cluster, KIND_CONFIG_MAP, settings->namespace, settings->policy_configmap);
    struct policy_sources sources = {.config_map = config_map ? config_map->data : NULL,
                                     .paths = paths,
                                     .expanders = settings->expanders,
                                     .replacing = settings->replace_nodes};
    bool missing;

    *set = policy_set_gather(&sources, &missing, err);
    return *set ? EXIT_DONE : missing ? EXIT_USAGE : EXIT_FAILED;
}

enum exit_status gather_policies(const struct cluster *cluster, const struct settings *settings, string_list paths,
                                 struct policy_set **set)
{
    struct error err;
    enum exit_status status = find_policies(cluster, settings, paths, set, &err);

    return status == EXIT_DONE ? status : fail_with(status, &err);
}

const struct policy_error *find_load_error(const struct plan *plan)
{
    vec_each (error, &plan->policies.errors)
        if (error->hook == HOOK_LOAD)
            return error;
    return NULL;
}

static void log_policy_notes(const struct plan *plan)
{
    vec_each (note, &plan->policies.notes) {
        if (note->kind == NOTE_WARNING)
            log_warning("%s: %s", note->policy, note->message);
        else if (note->kind != NOTE_METRIC)
            log_info("%s: %s", note->policy, note->message);
    }
}

enum exit_status verdict_reach(const struct source *source, const struct settings *settings, string_list paths,
                               struct verdict *verdict, struct error *err)
{
    enum exit_status status = find_policies(&source->cluster, settings, paths, &verdict->policies, err);

    if (status != EXIT_DONE)
        return status;
    struct decision_input input = {.cluster = &source->cluster,
                                   .settings = settings,
                                   .now = source->now,
                                   .hold = source->hold,
                                   .rehearsal = verdict->rehearsal,
                                   .observations = source->observations.count ? &source->observations : NULL,
                                   .policies = {.set = verdict->policies, .seed = settings->seed}};
    verdict->plan = decider_run(&verdict->decider, &input, err);
    const struct policy_error *unloaded = verdict->plan ? find_load_error(verdict->plan) : NULL;
    if (unloaded)
        error_set(err, "%s", unloaded->message);
    return verdict->plan && !unloaded ? EXIT_DONE : EXIT_FAILED;
}

enum exit_status source_decide(const struct source *source, const struct options *options, string_list paths,
                               struct verdict *verdict)
{
    struct error err;
    enum exit_status status = verdict_reach(source, &options->settings, paths, verdict, &err);

    if (status != EXIT_DONE)
        return fail_with(status, &err);
    if (!verdict->quiet)
        log_policy_notes(verdict->plan);
    return EXIT_DONE;
}

void verdict_free(struct verdict *verdict)
{
    decider_free(&verdict->decider);
    policy_set_free(verdict->policies);
}
