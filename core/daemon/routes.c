#include "core/daemon/routes.h"

#include "core/base/metrics.h"
#include "core/base/text.h"
#include "core/base/times.h"

static struct metric leading = GAUGE_OF("autoscaler_leader", "1 while this process is the one that acts.");
static struct metric dry_run = GAUGE_OF("autoscaler_dry_run", "1 if this process only decides, and writes nothing.");
static struct metric view_current =
    GAUGE_OF("autoscaler_view_current", "0 while some watch is partial or stale, when nothing is removed.");

/* The status code is for a liveness probe. A restart cures few failures, so the code turns to 500 only after
 * --max-inactivity or --max-failing-time. The body reports a failure at once. */
static void serve_health_check(const struct routes_env *env, struct server_response *response)
{
    const struct settings *settings = &env->connection->options->settings;
    double idle = clock_steady() - env->health->last_scan, failing = clock_steady() - env->health->last_success;
    const char *error = informer_stale(env->connection->informer);

    error = error ? error : env->health->scan_error;
    bool overdue = idle > settings->max_inactivity || failing > settings->max_failing_time;
    /* The first lists of a large cluster are slow, so the first scan has the longest of the three limits. */
    if (!env->health->has_succeeded)
        overdue =
            failing > MAX_OF(settings->max_startup_time, MAX_OF(settings->max_inactivity, settings->max_failing_time));
    response->status = overdue ? 500 : 200;
    if (response->status == 500)
        buffer_printf(&response->body, "Error: last activity %.0fs ago, last success %.0fs ago: %s", idle, failing,
                      error ? error : "no scan has run");
    else if (env->policies->on_defaults)
        buffer_printf(&response->body, "Degraded, so no node is added or removed: " NO_POLICIES ": %s",
                      env->health->policy_error);
    else if (error)
        buffer_printf(&response->body, "Degraded, so no node is removed: %s", error);
    else
        buffer_add_text(&response->body, "OK");
}

static void serve_metrics(const struct routes_env *env, struct server_response *response)
{
    const struct leader *leader = *env->leader;
    bool is_dry_run = env->connection->options->settings.dry_run;

    metric_set(&leading, leader && !is_dry_run);
    metric_set(&dry_run, is_dry_run);
    metric_set(&view_current, !informer_stale(env->connection->informer));
    replica_loop_set_gauges(leader ? &leader->replicas : NULL);
    response->status = 200;
    response->content_type = "text/plain; version=0.0.4; charset=utf-8";
    metrics_print(&response->body);
}

static const struct {
    const char *path;
    void (*serve)(const struct routes_env *env, struct server_response *response);
} routes[] = {
    {"/health-check", serve_health_check},
    {"/metrics", serve_metrics},
};

void routes_serve(void *env, const char *path, struct server_response *response)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (text_equal(routes[i].path, path))
            routes[i].serve(env, response);
}
