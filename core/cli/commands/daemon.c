#include "core/daemon/daemon.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/cli/api/routes.h"
#include "core/cli/commands.h"
#include "core/kube/profile.h"

/* Plays the demo: someone who tries the program on a laptop must never change their current cluster by accident. */
static enum exit_status run_without_provider(struct options *options)
{
    static const char *const cluster_flags[] = {
        "kubeconfig",   "context",      "kubernetes", "nodes", "node-group-auto-discovery",
        "cluster-name", "cloud-config", "record"};

    for (size_t i = 0; i < COUNT_OF(cluster_flags); i++)
        if (options_given(options, cluster_flags[i]))
            return fail_saying(
                EXIT_USAGE, "--%s is for a real cluster, which needs --cloud-provider too (use none to scale no nodes)",
                cluster_flags[i]);
    options_warn_of_unused(options);
    return command_demo(options);
}

enum exit_status command_daemon(struct options *options)
{
    struct settings *settings = &options->settings;

    if (!*settings->cloud_provider && !kube_in_pod())
        return run_without_provider(options);
    if (!*settings->cloud_provider)
        settings->cloud_provider = "gce";
    log_configure(text_equal(settings->logging_format, "json") ? LOG_FORMAT_JSON : LOG_FORMAT_TEXT,
                  settings->verbosity);
    options_warn_of_unused(options);
    return daemon_run(options, api_routes);
}
