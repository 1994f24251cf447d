#include "core/daemon/policy_watcher.h"

#include <errno.h>
#include <string.h>

#include "core/base/repeats.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/config_map.h"
#include "core/policy/regressions.h"
#include "core/source/single_decision.h"
#include "core/spec/specs.h"

/* Files are polled with stat(), which works on every kind of mount, and when the kubelet swaps a volume's symlinks. A
 * change must be seen twice, so that a folder caught in the middle of a save is not taken for the new set. */
static const double POLL_SECONDS = 0.25, CONFIRM_SECONDS = 0.05;
static const double SPECS_SECONDS = 120;

static const struct settings *settings_of(const struct policy_watcher *watcher)
{
    return &watcher->connection->options->settings;
}

static void stop_validating(struct policy_watcher *watcher)
{
    ev_io_stop(watcher->connection->loop, &watcher->specs_ended);
    timer_stop(&watcher->specs_deadline);
    child_free(&watcher->specs);
    job_free(&watcher->trial);
    job_free(&watcher->baseline);
    set_inputs_close(watcher->candidate_inputs);
    watcher->candidate_inputs = NULL;
    policy_set_free(watcher->candidate);
    watcher->candidate = NULL;
}

/* Takes over `set` and its `inputs`. */
static void switch_to(struct policy_watcher *watcher, struct policy_set *set, struct set_inputs *inputs, bool defaults)
{
    watcher->handlers->switching(watcher->context, watcher);
    set_inputs_close(watcher->inputs);
    policy_set_free(watcher->set);
    overrun_backoff_clear(&watcher->backoff);
    watcher->set = set;
    watcher->inputs = inputs;
    watcher->on_defaults = defaults;
}

static void reject(struct policy_watcher *watcher, const char *why)
{
    struct error kept, ignored;
    bool missing;

    error_set(&kept, "%s", why);
    stop_validating(watcher);
    if (!watcher->set)
        switch_to(watcher,
                  policy_set_gather(&(struct policy_sources){.expanders = settings_of(watcher)->expanders,
                                                             .replacing = settings_of(watcher)->replace_nodes},
                                    &missing, &ignored),
                  NULL, true);
    watcher->stage = POLICIES_FOLLOWING;
    watcher->handlers->rejected(watcher->context, watcher, kept.message);
    watcher->paths_known = true;
}

static void report_acceptance(struct policy_watcher *watcher)
{
    watcher->stage = POLICIES_FOLLOWING;
    watcher->paths_known = true;
    watcher->handlers->accepted(watcher->context, watcher);
}

/* Rejects the candidate for `fault`, or with NULL puts it in force. */
static void conclude(struct policy_watcher *watcher, const struct policy_error *fault)
{
    struct policy_set *set = watcher->candidate;
    struct set_inputs *inputs = watcher->candidate_inputs;

    if (fault) {
        reject(watcher, fault->message);
        return;
    }
    watcher->candidate = NULL;
    watcher->candidate_inputs = NULL;
    stop_validating(watcher);
    switch_to(watcher, set, inputs, false);
    report_acceptance(watcher);
}

/* The first set only has to load. There is no older set to fall back on, and a hook that fails holds up only the node
 * or workload that it was asked about. */
static bool is_first_set(const struct policy_watcher *watcher)
{
    return !watcher->set || watcher->on_defaults;
}

static void start_trial(struct policy_watcher *watcher, struct job *job, const struct policy_set *set, job_done *done)
{
    /* The daemon holds no readings, so the trial asks about autoscalers only with invented ones. */
    static const observation_list none;
    SCOPED(arena) scratch = {0};
    policy_state_list states =
        watcher->history ? history_policy_states(&scratch, watcher->history) : (policy_state_list){0};
    struct decision_input input = {.cluster =
                                       is_first_set(watcher) ? &watcher->empty_cluster : watcher->connection->cluster,
                                   .settings = settings_of(watcher),
                                   .now = clock_wall(),
                                   .is_trial = !is_first_set(watcher),
                                   .replicas.observations = &none,
                                   .policies = {.set = set, .states = states}};

    connection_recount(watcher->connection);
    job_start(job, watcher->connection->loop, &input, done, watcher);
}

static void on_baseline_done(void *context, const struct plan *plan, const struct error *)
{
    struct policy_watcher *watcher = context;
    const policy_error_list *errors = &decider_plan(&watcher->trial.decider)->policies.errors;

    conclude(watcher, find_regression(watcher->candidate, errors, watcher->set, plan ? &plan->policies.errors : NULL));
}

static void on_trial_done(void *context, const struct plan *plan, const struct error *err)
{
    struct policy_watcher *watcher = context;

    if (!plan) {
        reject(watcher, err->message);
        return;
    }
    const struct policy_error *unloaded = find_load_error(plan);
    if (!unloaded && !is_first_set(watcher) &&
        find_regression(watcher->candidate, &plan->policies.errors, watcher->set, NULL))
        start_trial(watcher, &watcher->baseline, watcher->set, on_baseline_done);
    else
        conclude(watcher, unloaded);
}

static void try_candidate(void *context)
{
    struct policy_watcher *watcher = context;
    start_trial(watcher, &watcher->trial, watcher->candidate, on_trial_done);
}

/* The trial, and the first decision after it, must see the candidate's inputs. */
static void fetch_and_try_candidate(struct policy_watcher *watcher)
{
    watcher->candidate_inputs = set_inputs_open(watcher->connection, watcher->candidate, try_candidate, watcher);
    if (!watcher->candidate_inputs)
        try_candidate(watcher);
}

static void take_specs_result(void *context)
{
    struct policy_watcher *watcher = context;
    const struct child_page *page = watcher->specs.page;

    ev_io_stop(watcher->connection->loop, &watcher->specs_ended);
    timer_stop(&watcher->specs_deadline);
    child_wait(&watcher->specs, 0);
    if (!page->finished)
        reject(watcher, *page->last_words ? page->last_words : "its specs did not finish");
    else if (page->result)
        reject(watcher, page->result);
    else
        fetch_and_try_candidate(watcher);
}

static void on_specs_ended(struct ev_loop *, ev_io *io, int)
{
    take_specs_result(io->data);
}

static void *run_specs(void *context, struct arena *out)
{
    const struct policy_watcher *watcher = context;
    return (void *)specs_run_for_set(watcher->candidate, settings_of(watcher), out);
}

static void validate(struct policy_watcher *watcher, struct policy_set *candidate)
{
    bool has_specs = false;
    struct error err;

    watcher->candidate = candidate;
    watcher->names_max_replicas = false;
    vec_each (file, &candidate->files) {
        has_specs |= (*file)->role == ROLE_SPEC;
        watcher->names_max_replicas |= !text_equal((*file)->origin, "bundled") && strstr((*file)->text, "max_replicas");
    }
    if (!has_specs) {
        fetch_and_try_candidate(watcher);
    } else if (child_start(&watcher->specs, MAY_FORK, run_specs, watcher)) {
        ev_io_set(&watcher->specs_ended, watcher->specs.ended, EV_READ);
        ev_io_start(watcher->connection->loop, &watcher->specs_ended);
        timer_start(&watcher->specs_deadline, SPECS_SECONDS);
    } else {
        error_set(&err, "cannot start a process for its specs: %s", strerror(errno));
        reject(watcher, err.message);
    }
}

static bool read_config_map(struct policy_watcher *watcher, struct policy_sources *sources, struct error *err)
{
    const char *namespace = settings_of(watcher)->namespace;
    const struct config_map *config_map =
        cluster_find(watcher->connection->cluster, KIND_CONFIG_MAP, namespace, watcher->config_map);
    enum watch_state state = informer_config_map_state(watcher->connection->informer, watcher->config_map);

    watcher->config_map_seen |= config_map != NULL;
    if (config_map && state != WATCH_FORBIDDEN) {
        sources->config_map = config_map->data;
        return true;
    }
    /* While the watch is broken, a ConfigMap that was absent at the last good load still counts as absent. */
    bool known_absent = state != WATCH_BROKEN || (watcher->set && !watcher->on_defaults);
    if (!*watcher->config_map || (known_absent && !watcher->config_map_named && !watcher->config_map_seen))
        return true;
    return error_set(err, "ConfigMap %s/%s %s", namespace, watcher->config_map,
                     state == WATCH_CURRENT ? "does not exist" : "cannot be read");
}

/* Reads the ConfigMap and the files, and starts to validate them if they have changed. With `needs_confirming`, a
 * change counts only when it is read twice in a row; returns true if that second read is still due. */
static bool read_sources(struct policy_watcher *watcher, bool needs_confirming)
{
    struct policy_sources sources = {.stamps = &watcher->stamps,
                                     .stamp_arena = &watcher->stamp_arena,
                                     .paths = watcher->paths,
                                     .expanders = settings_of(watcher)->expanders,
                                     .replacing = settings_of(watcher)->replace_nodes};
    struct error err;

    arena_free(&watcher->stamp_arena);
    watcher->stamps = (file_stamp_list){0};
    watcher->path_missing = false;
    struct policy_set *set =
        read_config_map(watcher, &sources, &err) ? policy_set_gather(&sources, &watcher->path_missing, &err) : NULL;
    const char *seen = set ? set->version : err.message;
    bool changed = !text_equal(seen, watcher->last_seen);
    bool waits = changed && needs_confirming && !text_equal(seen, watcher->unconfirmed);

    remember_text(&watcher->unconfirmed, waits ? seen : NULL);
    if (!changed || waits) {
        policy_set_free(set);
        return waits;
    }
    remember_text(&watcher->last_seen, seen);
    stop_validating(watcher);
    if (!set) {
        reject(watcher, err.message);
    } else if (watcher->set && !watcher->on_defaults && text_equal(set->version, watcher->set->version)) {
        policy_set_free(set);
        report_acceptance(watcher);
    } else {
        validate(watcher, set);
    }
    return false;
}

static void on_poll(void *context)
{
    struct policy_watcher *watcher = context;
    bool changed = file_stamps_changed(&watcher->stamps);

    /* File times are coarse, so files that have just changed are read a second time a moment later. */
    if (changed || watcher->must_reread)
        watcher->must_reread = read_sources(watcher, true) || changed;
    timer_start(&watcher->poll, watcher->must_reread ? CONFIRM_SECONDS : POLL_SECONDS);
}

void policy_watcher_check(struct policy_watcher *watcher, bool force)
{
    if (watcher->stage == POLICIES_PAUSED)
        return;
    if (force) {
        remember_text(&watcher->last_seen, NULL);
        overrun_backoff_clear(&watcher->backoff);
    }
    read_sources(watcher, false);
}

void policy_watcher_start(struct policy_watcher *watcher)
{
    ev_init(&watcher->specs_ended, on_specs_ended);
    watcher->specs_ended.data = watcher;
    timer_prepare(&watcher->specs_deadline, watcher->connection->loop, take_specs_result, watcher);
    timer_prepare(&watcher->poll, watcher->connection->loop, on_poll, watcher);
}

void policy_watcher_pause(struct policy_watcher *watcher)
{
    timer_stop(&watcher->poll);
    stop_validating(watcher);
    watcher->stage = POLICIES_PAUSED;
}

/* Tells the daemon, so that a decision that has been waiting starts. */
static void on_stored_inputs_ready(void *context)
{
    const struct connection *connection = context;
    connection->changed(connection->context, KIND_POLICY_INPUT, NULL);
}

void policy_watcher_resume(struct policy_watcher *watcher, struct stored_policies stored)
{
    watcher->config_map_seen |= stored.had_config_map;
    watcher->paths_known |= stored.same_paths;
    if (stored.set)
        switch_to(watcher, stored.set,
                  set_inputs_open(watcher->connection, stored.set, on_stored_inputs_ready, watcher->connection), false);
    watcher->stage = POLICIES_RESUMING;
    remember_text(&watcher->last_seen, NULL);
    if (watcher->paths.count)
        timer_start(&watcher->poll, POLL_SECONDS);
    read_sources(watcher, false);
}

void policy_watcher_close(struct policy_watcher *watcher)
{
    if (!watcher->connection)
        return;
    timer_stop(&watcher->poll);
    stop_validating(watcher);
    set_inputs_close(watcher->inputs);
    policy_set_free(watcher->set);
    overrun_backoff_clear(&watcher->backoff);
    arena_free(&watcher->stamp_arena);
    free(watcher->last_seen);
    free(watcher->unconfirmed);
}
