#include "core/cli/daemon/policy_feed.h"

#include <errno.h>
#include <string.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cli/daemon/repeats.h"
#include "core/cli/specs/specs.h"
#include "core/cluster/config_map.h"

/* Files are polled, which works on every kind of mount and through the kubelet's swaps of links. A change must be
 * seen twice, so that a folder caught in the middle of a save is not taken for the new set. */
static const double POLL_SECONDS = 0.25, CONFIRM_SECONDS = 0.05;
static const double SPECS_SECONDS = 120;

static const struct settings *settings_of(const struct policy_feed *feed)
{
    return &feed->connection->options->settings;
}

static void stop_judging(struct policy_feed *feed)
{
    ev_io_stop(feed->connection->loop, &feed->specs_ended);
    timer_stop(&feed->specs_deadline);
    child_free(&feed->specs);
    job_free(&feed->trial);
    policy_set_free(feed->candidate);
    feed->candidate = NULL;
}

static void switch_to(struct policy_feed *feed, struct policy_set *set, bool defaults)
{
    feed->handlers->switching(feed->context, feed);
    policy_set_free(feed->set);
    quarantine_clear(&feed->quarantine);
    feed->set = set;
    feed->on_defaults = defaults;
}

static void reject(struct policy_feed *feed, const char *why)
{
    struct error kept, ignored;
    bool missing;

    error_set(&kept, "%s", why);
    stop_judging(feed);
    if (!feed->set)
        switch_to(feed,
                  policy_set_gather(&(struct policy_sources){.expanders = settings_of(feed)->expanders,
                                                             .replacing = settings_of(feed)->replace_nodes},
                                    &missing, &ignored),
                  true);
    feed->handlers->rejected(feed->context, feed, kept.message);
}

static void on_trial_done(void *context, const struct plan *plan, const struct error *err)
{
    struct policy_feed *feed = context;
    struct policy_set *set = feed->candidate;
    bool first = feed->trial.decider.input.cluster == &feed->nothing;

    if (!plan) {
        reject(feed, err->message);
        return;
    }
    vec_each (error, &plan->policies.errors)
        if (!first || error->hook == HOOK_LOAD) {
            reject(feed, error->message);
            return;
        }
    feed->candidate = NULL;
    stop_judging(feed);
    switch_to(feed, set, false);
    feed->handlers->accepted(feed->context, feed);
}

/* At start-up a set need only load. It is what ran before the restart, and a hook that fails on some odd node is
 * dealt with there and then, where a rejection would lose all its other rules. */
static void start_trial(struct policy_feed *feed)
{
    struct arena scratch = {0};
    bool first = !feed->set;
    struct decision_input input = {
        .cluster = first ? &feed->nothing : feed->connection->cluster,
        .settings = settings_of(feed),
        .now = clock_wall(),
        .rehearsal = true,
        .policies = {.set = feed->candidate, .states = history_policy_states(&scratch, feed->history)}};

    connection_recount(feed->connection);
    job_start(&feed->trial, feed->connection->loop, &input, on_trial_done, feed);
    arena_free(&scratch);
}

static void take_specs_result(void *context)
{
    struct policy_feed *feed = context;
    const struct child_page *page = feed->specs.page;

    ev_io_stop(feed->connection->loop, &feed->specs_ended);
    timer_stop(&feed->specs_deadline);
    child_wait(&feed->specs, 0);
    if (!page->finished)
        reject(feed, *page->last_words ? page->last_words : "its specs did not finish");
    else if (page->result)
        reject(feed, page->result);
    else
        start_trial(feed);
}

static void on_specs_ended(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop;
    (void)events;
    take_specs_result(watcher->data);
}

static void *run_specs(void *context, struct arena *out)
{
    const struct policy_feed *feed = context;
    return (void *)specs_run_for_set(feed->candidate, settings_of(feed), out);
}

static void judge(struct policy_feed *feed, struct policy_set *candidate)
{
    bool has_specs = false;
    struct error err;

    feed->candidate = candidate;
    vec_each (file, &candidate->files)
        has_specs |= (*file)->role == ROLE_SPEC;
    if (!has_specs) {
        start_trial(feed);
    } else if (child_start(&feed->specs, run_specs, feed)) {
        ev_io_set(&feed->specs_ended, feed->specs.ended, EV_READ);
        ev_io_start(feed->connection->loop, &feed->specs_ended);
        timer_start(&feed->specs_deadline, SPECS_SECONDS);
    } else {
        error_set(&err, "cannot start a process for its specs: %s", strerror(errno));
        reject(feed, err.message);
    }
}

static bool read_config_map(struct policy_feed *feed, struct policy_sources *sources, struct error *err)
{
    const char *namespace = settings_of(feed)->namespace;
    const struct config_map *config_map =
        cluster_find(feed->connection->cluster, KIND_CONFIG_MAP, namespace, feed->config_map);
    enum watch_state state = mirror_config_map_state(feed->connection->mirror, feed->config_map);

    feed->config_map_seen |= config_map != NULL;
    if (config_map && state != WATCH_FORBIDDEN) {
        sources->config_map = config_map->data;
        return true;
    }
    /* One that was found absent is still taken for absent while its watch is broken. */
    bool known_absent = state != WATCH_BROKEN || (feed->set && !feed->on_defaults);
    if (!*feed->config_map || (known_absent && !feed->config_map_named && !feed->config_map_seen))
        return true;
    return error_set(err, "ConfigMap %s/%s %s", namespace, feed->config_map,
                     state == WATCH_CURRENT ? "does not exist" : "cannot be read");
}

/* Returns whether it saw a change that it has yet to see again. */
static bool look(struct policy_feed *feed, bool needs_confirming)
{
    struct policy_sources sources = {
        .paths = feed->paths, .expanders = settings_of(feed)->expanders, .replacing = settings_of(feed)->replace_nodes};
    struct error err;

    feed->path_missing = false;
    struct policy_set *set =
        read_config_map(feed, &sources, &err) ? policy_set_gather(&sources, &feed->path_missing, &err) : NULL;
    const char *seen = set ? set->version : err.message;
    bool changed = !text_equal(seen, feed->last_seen);
    bool waits = changed && needs_confirming && !text_equal(seen, feed->unconfirmed);

    remember_text(&feed->unconfirmed, waits ? seen : NULL);
    if (!changed || waits) {
        policy_set_free(set);
        return waits;
    }
    remember_text(&feed->last_seen, seen);
    stop_judging(feed);
    if (!set) {
        reject(feed, err.message);
    } else if (feed->set && !feed->on_defaults && text_equal(set->version, feed->set->version)) {
        policy_set_free(set);
        feed->handlers->accepted(feed->context, feed);
    } else {
        judge(feed, set);
    }
    return false;
}

static void on_poll(void *context)
{
    struct policy_feed *feed = context;
    timer_start(&feed->poll, look(feed, true) ? CONFIRM_SECONDS : POLL_SECONDS);
}

void policy_feed_check(struct policy_feed *feed, bool again)
{
    if (!feed->history)
        return;
    if (again) {
        remember_text(&feed->last_seen, NULL);
        quarantine_clear(&feed->quarantine);
    }
    look(feed, false);
}

void policy_feed_start(struct policy_feed *feed, struct history *history)
{
    feed->history = history;
    ev_init(&feed->specs_ended, on_specs_ended);
    feed->specs_ended.data = feed;
    timer_prepare(&feed->specs_deadline, feed->connection->loop, take_specs_result, feed);
    timer_prepare(&feed->poll, feed->connection->loop, on_poll, feed);
    if (feed->paths.count)
        timer_start(&feed->poll, POLL_SECONDS);
    look(feed, false);
}

void policy_feed_close(struct policy_feed *feed)
{
    if (!feed->history)
        return;
    timer_stop(&feed->poll);
    stop_judging(feed);
    policy_set_free(feed->set);
    quarantine_clear(&feed->quarantine);
    free(feed->last_seen);
    free(feed->unconfirmed);
}
