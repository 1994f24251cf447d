#include "core/daemon/daemon.h"

#include <limits.h>
#include <malloc.h>
#include <unistd.h>

#include "core/act/nodes/gauges.h"
#include "core/base/code_pages.h"
#include "core/base/log.h"
#include "core/base/times.h"
#include "core/daemon/routes.h"
#include "core/daemon/shadow.h"
#include "core/daemon/webhook.h"
#include "core/kube/lease.h"
#include "core/record/demand_log.h"
#include "core/source/price_needs.h"
#include "core/source/prices.h"

/* How long a stop may spend on untainting nodes. A pod's default grace period is 30 s. */
static const double WIND_DOWN_SECONDS = 10, STOP_POLL_SECONDS = 0.02;
/* The least time between two turns of the loop while the first list of pods loads, once it has proved large. It arrives
 * in thousands of small pieces, and waking for each would cost more than reading it. */
static const double LISTING_TURN_SECONDS = 0.005;
enum { LARGE_LIST = 1000 }; /* pods */

struct daemon {
    struct options *options;
    const struct settings *settings;
    struct cluster cluster;
    struct connection connection;
    struct server *server;
    struct lease *lease;           /* NULL without an election */
    struct leader *leader;         /* NULL on a standby */
    struct recorder *recorder;     /* NULL in a dry run */
    struct demand_log *demand_log; /* NULL without --record */
    struct observer *observer;
    struct reporter reporter;
    struct policy_watcher policies;
    struct policy_store *policy_store; /* NULL until the stage is RUNNING */
    struct shadow shadow;
    struct webhook webhook;
    struct health health;
    struct api_env view;    /* what the routes of both servers read */
    struct api_server *api; /* NULL if it is off, or its default port was taken */

    enum daemon_stage { CONNECTING, RUNNING, STOPPING } stage;
    enum exit_status exit_status;
    struct timer scan, settle, stop_poll;
    ev_signal signals[4];
    double stop_by;                                  /* steady clock */
    bool gave_back_start;                            /* the memory that only starting needs */
    uint32_t most_pods;                              /* since memory was last given back */
    char *price_file_fault, *price_config_map_fault; /* the last of each that was logged */
    struct arena price_stamp_arena;
    file_stamp_list price_stamps; /* of --price-table as it was last read */
};

static bool may_write(void *context)
{
    const struct daemon *daemon = context;
    return daemon->leader && daemon->stage == RUNNING && (!daemon->lease || lease_held(daemon->lease));
}

static void set_stage(struct daemon *daemon, enum daemon_stage stage)
{
    daemon->stage = stage;
    ev_set_io_collect_interval(daemon->connection.loop, 0);
    daemon->webhook.running = stage == RUNNING;
}

static void stop_now(struct daemon *daemon, enum exit_status status)
{
    daemon->exit_status = status;
    set_stage(daemon, STOPPING);
    ev_break(daemon->connection.loop, EVBREAK_ALL);
}

/* Works out whether this scan counts as a success. Logs when scans start to fail, why, and when they recover. */
static void update_health(struct daemon *daemon)
{
    const struct connection *connection = &daemon->connection;
    const char *trouble = informer_stale(connection->informer), *type = "apiCallError",
               *what = "the view of the cluster is not current, so nothing is removed";

    if (!trouble && policy_store_is_unreadable(daemon->policy_store)) {
        trouble = "the stored policies cannot be read";
        what = "no decision can be made";
    } else if (!trouble && (trouble = connection->refresh_failure)) {
        type = "cloudProviderError";
        what = "the node groups cannot be read";
    } else if (!trouble && daemon->leader && (trouble = daemon->leader->nodes.decision_failure)) {
        type = "internalError";
        what = "no decision can be made";
    }
    daemon->health.has_succeeded |= !trouble;
    if (!trouble)
        daemon->health.last_success = clock_steady();
    if (daemon->leader && trouble)
        count_error(type);
    else if (daemon->leader)
        gauges_note_successful_scan();
    if (!remember_text(&daemon->health.scan_error, trouble))
        return;
    /* A plan that was made during a failure removed nothing, so decide again at the next scan. */
    if (daemon->leader)
        daemon->leader->nodes.history_changed = true;
    if (trouble)
        log_error("%s: %s", what, trouble);
    else
        log_info("the cluster and its node groups can be read again");
}

static void note_price_fault(char **last, bool ok, const struct error *err)
{
    if (remember_text(last, ok ? NULL : err->message) && !ok)
        log_warning("%s; the last good prices stay", err->message);
}

static bool read_price_file(struct daemon *daemon, struct error *err)
{
    arena_free(&daemon->price_stamp_arena);
    daemon->price_stamps = (file_stamp_list){0};
    if (*daemon->settings->price_table)
        file_stamps_add(&daemon->price_stamp_arena, &daemon->price_stamps, daemon->settings->price_table);
    return prices_load_file(&daemon->cluster, daemon->settings, err);
}

static void follow_price_file(struct daemon *daemon)
{
    struct error err;

    if (file_stamps_changed(&daemon->price_stamps))
        note_price_fault(&daemon->price_file_fault, read_price_file(daemon, &err), &err);
}

static void follow_price_config_map(struct daemon *daemon)
{
    struct error err;
    bool ok = prices_load_config_map(&daemon->cluster, daemon->settings, &err);

    note_price_fault(&daemon->price_config_map_fault, ok, &err);
}

/* Only the leader asks the cloud. */
static void follow_cloud_prices(struct daemon *daemon)
{
    if (daemon->leader)
        prices_follow(&daemon->connection,
                      prices_are_read(&daemon->connection, daemon->policies.set) ||
                          prices_are_read(&daemon->connection, daemon->shadow.watcher.set),
                      may_write(daemon) && !daemon->settings->dry_run);
}

/* After many pods have gone, malloc keeps the freed pages, which count against the container's memory limit. */
static void give_memory_back(struct daemon *daemon)
{
    enum { WORTH_IT = 2000 }; /* pods */
    uint32_t pods = daemon->cluster.objects[KIND_POD].count;

    if (!daemon->gave_back_start && daemon->policies.stage == POLICIES_FOLLOWING) {
        daemon->gave_back_start = true;
        malloc_trim(0);
        code_pages_release();
    }
    daemon->most_pods = MAX_OF(daemon->most_pods, pods);
    if (daemon->most_pods - pods < MAX_OF(WORTH_IT, pods / 4))
        return;
    malloc_trim(0);
    daemon->most_pods = pods;
}

static void on_scan(void *context)
{
    struct daemon *daemon = context;

    timer_start(&daemon->scan, daemon->settings->scan_interval);
    if (daemon->leader)
        observe_duration("loopWait", clock_steady() - daemon->health.last_scan);
    daemon->health.last_scan = clock_steady();
    if (daemon->stage != RUNNING)
        return;
    update_health(daemon);
    give_memory_back(daemon);
    follow_price_file(daemon);
    follow_cloud_prices(daemon);
    if (daemon->leader) {
        observe_duration("cloudProviderRefresh", daemon->connection.refresh_seconds);
        node_loop_scan(&daemon->leader->nodes);
        if (connection_settled(&daemon->connection) && !informer_unsynced(daemon->connection.informer))
            demand_log_sample(daemon->demand_log, clock_wall(), &daemon->leader->env.history);
        connection_refresh(&daemon->connection);
    }
}

static void on_switching(void *context, struct policy_watcher *)
{
    struct daemon *daemon = context;

    if (daemon->leader)
        leader_start_over(daemon->leader);
}

static void on_accepted(void *context, struct policy_watcher *watcher)
{
    struct daemon *daemon = context;

    report_accepted(&daemon->reporter, watcher);
    follow_cloud_prices(daemon);
    if (watcher != &daemon->policies)
        return;
    remember_text(&daemon->health.policy_error, NULL);
    if (may_write(daemon) && !daemon->settings->dry_run)
        policy_store_save(daemon->policy_store, watcher->set, watcher->config_map_seen);
    if (daemon->leader)
        node_loop_wake(&daemon->leader->nodes);
}

static void on_rejected(void *context, struct policy_watcher *watcher, const char *why)
{
    struct daemon *daemon = context;

    /* A --policy path that has never existed is a mistake on the command line, so exit. */
    if (watcher->path_missing && !watcher->paths_known) {
        log_error("%s", why);
        stop_now(daemon, EXIT_USAGE);
        return;
    }
    if (watcher == &daemon->policies)
        remember_text(&daemon->health.policy_error, why);
    report_rejected(&daemon->reporter, watcher, why);
    if (daemon->leader)
        node_loop_wake(&daemon->leader->nodes);
}

static void on_policy_store_read(void *context)
{
    struct daemon *daemon = context;
    timer_start(&daemon->settle, 0);
}

/* Pauses the policies and reads the set that the last leader stored. resume_policies goes on from that set. */
static void restore_policies(struct daemon *daemon)
{
    policy_watcher_pause(&daemon->policies);
    policy_store_close(daemon->policy_store);
    daemon->policy_store = policy_store_open(daemon->connection.kube, daemon->settings, lease_name_of(daemon->settings),
                                             on_policy_store_read, daemon);
}

static void start_leading(struct daemon *daemon)
{
    restore_policies(daemon);
    daemon->leader = leader_open(&(struct loop_env){.settings = daemon->settings,
                                                    .cluster = &daemon->cluster,
                                                    .connection = &daemon->connection,
                                                    .recorder = daemon->recorder,
                                                    .demand_log = daemon->demand_log,
                                                    .policies = &daemon->policies,
                                                    .reporter = &daemon->reporter,
                                                    .shadow = &daemon->shadow,
                                                    .observer = daemon->observer,
                                                    .webhook = &daemon->webhook,
                                                    .scan_error = &daemon->health.scan_error,
                                                    .may_write = may_write,
                                                    .context = daemon});
}

static void stop_leading(struct daemon *daemon)
{
    struct leader *leader = daemon->leader;

    if (!leader)
        return;
    daemon->leader = NULL;
    policy_store_abandon_write(daemon->policy_store);
    leader_close(leader);
}

static void on_lease_changed(void *context, bool leading)
{
    struct daemon *daemon = context;
    struct error err;

    if (!leading) {
        log_warning("the Lease is lost: all writes have stopped, and this process stands by");
        stop_leading(daemon);
    } else if (daemon->stage != RUNNING) {
        return;
    } else if (!daemon->connection.provider && !connection_open_provider(&daemon->connection, &err)) {
        stop_now(daemon, fail_with(EXIT_FAILED, &err));
    } else {
        log_info("this process now leads");
        start_leading(daemon);
    }
}

static const char *make_identity(struct arena *arena)
{
    char host[HOST_NAME_MAX + 1] = "autoscaler";

    gethostname(host, sizeof host - 1);
    /* Two replicas may share a host name, as with hostNetwork. */
    return arena_printf(arena, "%s_%x%llx", host, (unsigned)getpid(),
                        (unsigned long long)(clock_wall() * 1e6) & 0xFFFFFF);
}

static void start_election(struct daemon *daemon)
{
    const struct settings *settings = daemon->settings;
    const char *api_url = daemon->api ? arena_printf(&daemon->options->arena, "http%s://localhost:%d",
                                                     *settings->api_tls_cert_file ? "s" : "", api_port(daemon->api))
                                      : NULL;
    struct lease_settings lease = {settings->namespace,
                                   lease_name_of(settings),
                                   daemon->view.identity,
                                   settings->leader_elect_lease_duration,
                                   settings->leader_elect_renew_deadline,
                                   settings->leader_elect_retry_period,
                                   api_url};
    daemon->lease = lease_start(daemon->connection.kube, &lease, on_lease_changed, daemon);
    daemon->webhook.lease = daemon->lease;
}

static void start_policies(struct daemon *daemon)
{
    static const struct policy_watcher_handlers handlers = {on_switching, on_accepted, on_rejected};
    const struct settings *settings = daemon->settings;
    struct policy_watcher *shadow = &daemon->shadow.watcher;

    daemon->policies = (struct policy_watcher){.role = "active",
                                               .connection = &daemon->connection,
                                               .config_map = settings->policy_configmap,
                                               .config_map_named = options_given(daemon->options, "policy-configmap"),
                                               .paths = settings->policies,
                                               .handlers = &handlers,
                                               .context = daemon};
    *shadow = daemon->policies;
    shadow->role = "shadow";
    shadow->history = &daemon->shadow.history;
    if (settings->shadow_policies.count)
        shadow->paths = settings->shadow_policies;
    if (*settings->shadow_policy_configmap) {
        shadow->config_map = settings->shadow_policy_configmap;
        shadow->config_map_named = true;
    }
    policy_watcher_start(&daemon->policies);
    if (settings->shadow_policies.count || *settings->shadow_policy_configmap) {
        policy_watcher_start(shadow);
        policy_watcher_resume(shadow, (struct stored_policies){0});
    }
}

/* A leader waits for its node groups, since without them a trial cannot ask `expand` or `can_remove`. */
static void resume_policies(struct daemon *daemon)
{
    if (daemon->policies.stage == POLICIES_PAUSED && policy_store_is_read(daemon->policy_store) &&
        (!daemon->leader || connection_settled(&daemon->connection)))
        policy_watcher_resume(&daemon->policies, policy_store_load(daemon->policy_store));
}

/* Exits if nothing at all could be listed, which is a fault in the set-up. Any later failure is waited out. */
static void start_running(struct daemon *daemon)
{
    const struct connection *connection = &daemon->connection;
    const struct settings *settings = daemon->settings;

    if (informer_unsynced(connection->informer) && !informer_ever_loaded(connection->informer)) {
        log_error("cannot read the cluster at %s: %s", kube_server(connection->kube),
                  informer_unsynced(connection->informer));
        stop_now(daemon, EXIT_FAILED);
        return;
    }
    start_policies(daemon);
    if (daemon->stage != CONNECTING)
        return;
    set_stage(daemon, RUNNING);
    malloc_trim(0); /* returns the buffers of the first listings */
    log_info("autoscaler " AUTOSCALER_VERSION " sees %u nodes and %u pods at %s; cloud provider %s%s",
             daemon->cluster.objects[KIND_NODE].count, daemon->cluster.objects[KIND_POD].count,
             kube_server(connection->kube), settings->cloud_provider, settings->dry_run ? "; dry run" : "");
    follow_price_config_map(daemon);
    if (settings->leader_elect && !settings->dry_run) {
        restore_policies(daemon);
        start_election(daemon);
    } else {
        start_leading(daemon);
    }
}

/* Acts on what on_changed has seen. It runs from a timer, as a watch's handler must not start or stop anything. */
static void on_settle(void *context)
{
    struct daemon *daemon = context;

    if (daemon->stage == CONNECTING && informer_settled(daemon->connection.informer))
        start_running(daemon);
    if (daemon->stage != RUNNING)
        return;
    resume_policies(daemon);
    policy_watcher_check(&daemon->policies, false);
    policy_watcher_check(&daemon->shadow.watcher, false);
    follow_price_config_map(daemon);
    follow_cloud_prices(daemon);
    if (daemon->connection.refresh_failure && !daemon->health.scan_error)
        update_health(daemon);
}

static void on_changed(void *context, enum kind kind, const void *object)
{
    struct daemon *daemon = context;
    bool refresh_failed = kind == KIND_NODE_GROUP && daemon->connection.refresh_failure;

    if (daemon->stage == CONNECTING && kind == KIND_POD)
        ev_set_io_collect_interval(daemon->connection.loop,
                                   object && daemon->cluster.objects[KIND_POD].count > LARGE_LIST ? LISTING_TURN_SECONDS
                                                                                                  : 0);
    if ((daemon->policies.stage == POLICIES_PAUSED && !object) || kind == KIND_CONFIG_MAP || refresh_failed)
        timer_start(&daemon->settle, 0);
    if (daemon->leader && kind == KIND_NAMESPACE)
        pause_watcher_wake(&daemon->leader->pauses);
    if (daemon->leader)
        node_loop_note_change(&daemon->leader->nodes, kind, object);
}

/* Only a leader starts observations, and it cancels them when it ends. */
static void on_observed(void *context, struct observation *observation)
{
    struct daemon *daemon = context;
    replica_loop_observe(&daemon->leader->replicas, observation);
}

static void on_lease_released(void *daemon)
{
    stop_now(daemon, EXIT_DONE);
}

static void on_stop_poll(void *context)
{
    struct daemon *daemon = context;

    if (daemon->leader && !(leader_idle(daemon->leader) && policy_store_idle(daemon->policy_store)) &&
        clock_steady() < daemon->stop_by) {
        timer_start(&daemon->stop_poll, STOP_POLL_SECONDS);
        return;
    }
    stop_leading(daemon);
    if (daemon->lease)
        lease_release(daemon->lease, on_lease_released, daemon);
    else
        stop_now(daemon, EXIT_DONE);
}

static void on_signal(struct ev_loop *, ev_signal *watcher, int)
{
    struct daemon *daemon = watcher->data;

    if (watcher->signum == SIGHUP) {
        log_info("SIGHUP: reading the policies again");
        policy_watcher_check(&daemon->policies, true);
        policy_watcher_check(&daemon->shadow.watcher, true);
    } else if (daemon->stage == STOPPING) {
        daemon->stop_by = 0;
    } else {
        log_info("stopping; nodes are left as they are");
        set_stage(daemon, STOPPING);
        daemon->stop_by = clock_steady() + WIND_DOWN_SECONDS;
        if (daemon->leader)
            leader_wind_down(daemon->leader);
        timer_start(&daemon->stop_poll, 0);
    }
}

static void start_watchers(struct daemon *daemon)
{
    static const int numbers[COUNT_OF(daemon->signals)] = {SIGTERM, SIGINT, SIGQUIT, SIGHUP};
    struct ev_loop *loop = daemon->connection.loop;

    timer_prepare(&daemon->scan, loop, on_scan, daemon);
    timer_prepare(&daemon->settle, loop, on_settle, daemon);
    timer_prepare(&daemon->stop_poll, loop, on_stop_poll, daemon);
    timer_start(&daemon->scan, daemon->settings->scan_interval);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        ev_signal_init(&daemon->signals[i], on_signal, numbers[i]);
        daemon->signals[i].data = daemon;
        ev_signal_start(loop, &daemon->signals[i]);
    }
}

/* The default port may belong to another program on the host, which is no reason to stop scaling. */
static bool open_api(struct daemon *daemon, const struct api_route *routes, struct error *err)
{
    if (!*daemon->settings->api_address || (daemon->api = api_open(&daemon->view, routes, err)))
        return true;
    error_prefix(err, "--api-address");
    if (options_given(daemon->options, "api-address") || *daemon->settings->api_tls_cert_file)
        return false;
    log_warning("%s; the daemon runs without its API, so no command can ask it", err->message);
    return true;
}

static enum exit_status open_daemon(struct daemon *daemon, const struct api_route *api_routes)
{
    struct connection *connection = &daemon->connection;
    struct error err;

    *connection = (struct connection){
        .cluster = &daemon->cluster, .options = daemon->options, .changed = on_changed, .context = daemon};
    if (*daemon->settings->record && !(daemon->demand_log = demand_log_open(&daemon->cluster, daemon->options, &err)))
        return fail_with(EXIT_USAGE, &err);
    if (!read_price_file(daemon, &err) || !connection_open(connection, &err))
        return fail_with(EXIT_USAGE, &err);
    daemon->observer =
        observer_open(&(struct observer_env){connection->kube, &daemon->cluster, connection->informer, daemon->settings,
                                             daemon->settings->own_hpas, on_observed, daemon},
                      &err);
    if (!daemon->observer)
        return fail_with(EXIT_USAGE, &err);
    daemon->view = (struct api_env){{connection, &daemon->policies, &daemon->health, &daemon->leader},
                                    &daemon->lease,
                                    make_identity(&daemon->options->arena),
                                    clock_wall()};
    daemon->server = server_open(connection->loop, daemon->settings->address, routes_serve, &daemon->view.parts, &err);
    if (!daemon->server) {
        error_prefix(&err, "--address");
        return fail_with(EXIT_FAILED, &err);
    }
    if (!open_api(daemon, api_routes, &err))
        return fail_with(EXIT_FAILED, &err);
    if (!daemon->settings->dry_run)
        daemon->recorder =
            recorder_open(connection->kube, "cluster-autoscaler", daemon->settings->record_duplicated_events);
    webhook_open(&daemon->webhook, (struct webhook_env){connection->loop, connection->kube, &daemon->cluster,
                                                        daemon->settings, may_write, daemon});
    start_watchers(daemon);
    set_stage(daemon, CONNECTING);
    return EXIT_DONE;
}

static void close_daemon(struct daemon *daemon)
{
    api_close(daemon->api);
    demand_log_close(daemon->demand_log);
    stop_leading(daemon);
    observer_close(daemon->observer);
    webhook_close(&daemon->webhook);
    shadow_close(&daemon->shadow);
    policy_watcher_close(&daemon->policies);
    policy_store_close(daemon->policy_store);
    reporter_close(&daemon->reporter);
    lease_free(daemon->lease);
    recorder_close(daemon->recorder);
    server_close(daemon->server);
    connection_close(&daemon->connection);
    cluster_free(&daemon->cluster);
    free(daemon->health.scan_error);
    free(daemon->price_file_fault);
    free(daemon->price_config_map_fault);
    arena_free(&daemon->price_stamp_arena);
    free(daemon->health.policy_error);
}

enum exit_status daemon_run(struct options *options, const struct api_route *api_routes)
{
    struct daemon daemon = {.options = options,
                            .settings = &options->settings,
                            .health = {.last_scan = clock_steady(), .last_success = clock_steady()}};

    daemon.reporter = (struct reporter){.cluster = &daemon.cluster, .settings = daemon.settings};
    daemon.exit_status = open_daemon(&daemon, api_routes);
    if (daemon.exit_status == EXIT_DONE)
        ev_run(daemon.connection.loop, 0);
    close_daemon(&daemon);
    return daemon.exit_status;
}
