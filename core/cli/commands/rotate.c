/* `rotate`, which asks for a group's nodes to be replaced, and follows the daemon as it does so. The daemon says which
 * nodes the group has, and how far it has got. */
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/base/log.h"
#include "core/base/output.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cli/ask.h"
#include "core/cli/commands.h"
#include "core/cli/rotation_request.h"
#include "core/net/url.h"
#include "core/plan/wording.h"

enum { MOST_NAMES = 5, LAG_SECONDS = 10 };
/* Each look costs the daemon a decision, so they become rarer: a tenth of the time so far, within these bounds. */
static const double LEAST_REST = 0.25, MOST_REST = 5;

struct rotate_run {
    struct options *options;
    struct rotation_request request;
    const char *command; /* "autoscaler rotate GROUP", for advice */
    double started;      /* steady clock */
    struct map awaited;  /* each node that was asked for or seen due; each value is its key, in the options' arena */

    struct arena view_arena; /* holds `view` and `absence` */
    const cJSON *view;       /* the last answer to `explain group`, or NULL */
    const char *absence;     /* why no daemon acts, or NULL */
    int status;              /* of the daemon's reply */
    uint64_t said;           /* a hash of the last progress that was printed */
};

static volatile sig_atomic_t interrupted;

static void on_signal(int number)
{
    interrupted = number;
}

/* A rotation may take days, so each answer replaces the last one in memory. */
static void look(struct rotate_run *run)
{
    struct options asking = *run->options;

    asking.arena = (struct arena){0};
    struct daemon_answer answer = daemon_ask(
        &asking, arena_printf(&asking.arena, "/api/v1/explain/group/%s", url_encode(&asking.arena, run->request.name)));
    run->status = answer.daemon ? answer.status : 0;
    run->absence = answer.outcome != DAEMON_ANSWERED    ? answer.why
                   : json_true(answer.daemon, "dryRun") ? "the daemon that answers is a dry run"
                   : !json_at(answer.json, "rotations") ? "the daemon that answers is too old to rotate nodes"
                                                        : NULL;
    const cJSON *view = run->absence ? json_copy(&asking.arena, run->view) : answer.json;
    arena_reset(&run->view_arena);
    run->view = json_copy(&run->view_arena, view);
    run->absence = arena_strdup(&run->view_arena, run->absence);
    arena_free(&asking.arena);
}

/* Nothing but the result goes to standard output with -o json. */
PRINTF_LIKE(2) static void say(struct rotate_run *run, const char *format, ...)
{
    const char *line = ARENA_FORMAT_ARGUMENTS(&run->view_arena, format);
    if (options_want_json(run->options))
        log_info("%s", line);
    else
        print_line("%s", line);
    fflush(stdout);
}

static void await_node(struct rotate_run *run, const char *name)
{
    if (map_get(&run->awaited, name))
        return;
    char *copy = arena_strdup(&run->options->arena, name);
    map_put(&run->awaited, copy, copy);
}

struct node_tally {
    int due, leaving, kept, gone; /* of the awaited nodes. One that is kept is neither due nor leaving */
};

static struct node_tally count_nodes(struct rotate_run *run)
{
    struct node_tally tally = {0};

    json_each (node, json_at(run->view, "nodes")) {
        if (json_text(node, "due"))
            await_node(run, node->string);
        if (map_get(&run->awaited, node->string))
            ++*(json_text(node, "due") ? &tally.due : json_true(node, "leaving") ? &tally.leaving : &tally.kept);
    }
    tally.gone = (int)run->awaited.count - tally.due - tally.leaving - tally.kept;
    return tally;
}

static const cJSON *find_stop(const struct rotate_run *run)
{
    json_each (rotation, json_at(run->view, "rotations"))
        if (json_at(rotation, "stopped"))
            return rotation;
    return NULL;
}

static void say_progress(struct rotate_run *run, struct node_tally tally)
{
    struct arena *arena = &run->view_arena;
    string_list lines = {0};

    if (run->absence)
        vec_add(arena, &lines, arena_printf(arena, "no daemon is acting, so the rotation waits: %s", run->absence));
    json_each (rotation, run->absence ? NULL : json_at(run->view, "rotations"))
        if (json_text(rotation, "nodeGroup") && json_text(rotation, "description"))
            vec_add(arena, &lines,
                    arena_printf(arena, "%d of %u gone  %s: %s", tally.gone, run->awaited.count,
                                 json_text(rotation, "nodeGroup"), json_text(rotation, "description")));
    const char *all = text_join(arena, &lines, "\n");
    uint64_t hash = hash_bytes(all, strlen(all));
    for (int i = 0; hash != run->said && i < lines.count; i++)
        say(run, "%s  %s", timestamp_format(arena, clock_wall(), 0), lines.items[i]);
    run->said = hash;
}

/* Prints the result for a script. */
static enum exit_status finish(struct rotate_run *run, const char *outcome, enum exit_status status)
{
    struct arena *arena = &run->view_arena;
    struct node_tally tally = count_nodes(run);
    cJSON *root = json_object(arena);

    if (!options_want_json(run->options))
        return status;
    json_put_text(arena, root, "nodeGroup", run->request.name);
    json_put_text(arena, root, "outcome", outcome);
    json_put(arena, root, run->options->cancel ? "withdrawn" : "requested",
             json_from_texts(arena, &run->request.annotated));
    json_put_bool(arena, root, "resumed", run->request.released.count > 0);
    json_put_number(arena, root, "gone", tally.gone);
    json_put_number(arena, root, "due", tally.due);
    json_put(arena, root, "rotations", json_copy(arena, json_at(run->view, "rotations")));
    json_ensure_array(arena, root, "rotations");
    print_json(root);
    return status;
}

static void say_what_goes_on(struct rotate_run *run)
{
    say(run, "The rotation goes on in the daemon. `%s --watch` follows it, and `%s --cancel` ends it.", run->command,
        run->command);
}

static void rest(const struct rotate_run *run)
{
    usleep((useconds_t)(1e6 * fmin(fmax((clock_steady() - run->started) / 10, LEAST_REST), MOST_REST)));
}

static enum exit_status follow(struct rotate_run *run)
{
    double deadline = options_given(run->options, "timeout") ? run->started + run->options->timeout : INFINITY;

    for (;; rest(run), look(run)) {
        struct node_tally tally = count_nodes(run);
        const cJSON *stop = run->absence ? NULL : find_stop(run);

        /* An offering's group may go with its last node. */
        if (run->status == 404) {
            run->view = NULL;
            say(run, "%s no longer exists.", run->request.name);
            return finish(run, "done", EXIT_DONE);
        }
        if (!interrupted)
            say_progress(run, tally);
        if (stop) {
            log_error("the rotation has stopped, and the old nodes stay. Mend the cause, and resume it with `%s`",
                      run->command);
            return finish(run, "stopped", EXIT_FAILED);
        }
        if (!run->absence && !tally.due && !tally.leaving && tally.kept) {
            log_error("the rotation was cancelled: %d of %u nodes are no longer due, and stay", tally.kept,
                      run->awaited.count);
            return finish(run, "cancelled", EXIT_FAILED);
        }
        if (!run->absence && !tally.due && !tally.leaving) {
            if (tally.gone)
                say(run, "Done: %d old node%s of %s %s gone.", tally.gone, text_plural(tally.gone), run->request.name,
                    tally.gone == 1 ? "is" : "are");
            else
                say(run, "%s has no node%s.", run->request.name,
                    json_first(json_at(run->view, "nodes")) ? " that is due" : "s");
            return finish(run, "done", EXIT_DONE);
        }
        if (!run->options->wait) {
            say_what_goes_on(run);
            return finish(run, "underWay", EXIT_DONE);
        }
        if (interrupted || clock_steady() >= deadline) {
            log_error("%s, with %d of %u nodes gone", interrupted ? "interrupted" : "--timeout has passed", tally.gone,
                      run->awaited.count);
            say_what_goes_on(run);
            return finish(run, "underWay", EXIT_FAILED);
        }
    }
}

static bool shows_edits(struct rotate_run *run)
{
    if (!run->options->cancel)
        return !count_nodes(run).kept && !(run->request.released.count && find_stop(run));
    json_each (node, json_at(run->view, "nodes"))
        if (text_equal(json_text(node, "due"), "Requested"))
            return false;
    return true;
}

/* The daemon learns of the annotations from a watch, so its first answers may be from before them. */
static void await_daemon(struct rotate_run *run)
{
    double deadline = clock_steady() + LAG_SECONDS;

    for (look(run); !run->absence && !shows_edits(run) && clock_steady() < deadline; look(run))
        usleep((useconds_t)(1e6 * LEAST_REST));
}

static enum exit_status report_cancellation(struct rotate_run *run)
{
    struct rotation_request *request = &run->request;
    int count = request->annotated.count;

    if (count)
        say(run, "Withdrew the request from %d node%s of %s. A drain that has begun is finished.", count,
            text_plural(count), request->name);
    else
        say(run, "No node of %s was asked for.", request->name);
    if (run->absence)
        log_warning("no daemon is acting, so only the requests of `%s` were looked for: %s", run->command,
                    run->absence);
    else
        await_daemon(run);
    int due = count_nodes(run).due;
    if (due)
        log_warning("a policy still finds %d node%s due; `%s pause --only=scale-down --group=%s` holds that rotation",
                    due, text_plural(due), program_name, request->name);
    return finish(run, "cancelled", EXIT_DONE);
}

static enum exit_status follow_request(struct rotate_run *run)
{
    struct rotation_request *request = &run->request;
    struct arena *arena = &run->options->arena;
    int count = request->annotated.count - request->failed.count;

    if (request->released.count)
        say(run, "Resumed the rotation of %s.", request->name);
    else if (request->under_way)
        say(run, "The rotation of %s is under way already, so its new nodes are left alone.", request->name);
    if (request->failed.count)
        say(run, "The stopped wave's new nodes are replaced too: %s.",
            describe_names(arena, &request->failed, MOST_NAMES));
    if (count > 0)
        say(run, "Asked for %d%s node%s of %s to be replaced.", count, request->under_way ? " more" : "",
            text_plural(count), request->name);
    vec_each (name, &request->annotated)
        await_node(run, *name);
    await_daemon(run);
    if (run->absence || !count_nodes(run).kept)
        return follow(run);
    log_error("the request is stored, but the daemon has not seen it; `%s status` says whether its view is stale",
              program_name);
    return finish(run, "underWay", EXIT_FAILED);
}

static enum exit_status rotate(struct rotate_run *run)
{
    struct options *options = run->options;
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND};
    struct error err;

    look(run);
    if (run->status == 404)
        return fail_saying(EXIT_USAGE, "%s", run->absence);
    if (run->absence && !options->cancel)
        return fail_saying(EXIT_FAILED, "no daemon is acting, so nothing was changed: %s", run->absence);
    run->request.members = json_copy(&options->arena, json_at(run->view, "nodes"));
    run->request.stopped = find_stop(run) != NULL;
    /* The first signal lets the writes finish, so that what is then said is true. A second one kills. */
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (options->watch)
        return follow(run);

    enum exit_status status = rotation_request_write(&run->request, options, &err);
    int count = run->request.annotated.count;
    if (status == EXIT_DONE)
        return options->cancel ? report_cancellation(run) : follow_request(run);
    log_error("cannot %s %s: %s", options->cancel ? "cancel the rotation of" : "rotate", run->request.name,
              err.message);
    if (count)
        log_error("%d node%s had been changed by then; the same command does the rest", count, text_plural(count));
    return status;
}

enum exit_status command_rotate(struct options *options)
{
    const char *name = options->words.count > 1 ? options->words.items[1] : NULL;

    if (text_empty(name))
        return fail_saying(EXIT_USAGE, "usage: %s rotate GROUP; `%s status` lists the groups and Fleets", program_name,
                           program_name);
    if (options->cancel && options->watch)
        return fail_saying(EXIT_USAGE, "--watch changes nothing, so it does not go with --cancel");
    struct rotate_run run = {.options = options,
                             .request.name = name,
                             .command = arena_printf(&options->arena, "%s rotate %s", program_name, name),
                             .started = clock_steady()};
    enum exit_status status = rotate(&run);
    map_free(&run.awaited);
    arena_free(&run.view_arena);
    return status;
}
