/* `pause` and `resume`, which edit an annotation of the autoscaler's Namespace with the caller's credentials. */
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "core/act/update.h"
#include "core/base/log.h"
#include "core/base/output.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cli/ask.h"
#include "core/cli/commands.h"
#include "core/cluster/pause.h"
#include "core/kube/await.h"
#include "core/net/url.h"
#include "core/source/connection.h"

enum { LONGEST_GROUP_NAME = 500, WATCH_LAG_MICROSECONDS = 500000 };

struct pause_edit {
    struct options *options;
    bool resuming;
    struct pause wanted; /* its kinds are set, also when resuming; its group is not */
    string_list groups;  /* holds one NULL if no group was named */

    pause_list lifted, standing; /* what the edit took away, and the pauses after it */
    const char *failure;
    bool done;
};

static void add_pauses(struct pause_edit *edit, const pause_list *before)
{
    struct arena *arena = &edit->options->arena;

    /* A new pause takes the place of one with the same kinds and group. */
    vec_each (old, before)
        if (old->kinds != edit->wanted.kinds || !vec_any(group, &edit->groups, text_equal(old->group, *group)))
            vec_add(arena, &edit->standing, *old);
    vec_each (group, &edit->groups) {
        vec_add(arena, &edit->standing, edit->wanted);
        vec_last(&edit->standing)->group = *group;
    }
}

static void lift_pauses(struct pause_edit *edit, const pause_list *before)
{
    struct arena *arena = &edit->options->arena;

    vec_each (old, before) {
        struct pause lifted = *old, rest = *old;
        bool named = vec_any(group, &edit->groups, !*group || text_equal(old->group, *group));

        lifted.kinds &= named ? edit->wanted.kinds : 0;
        rest.kinds &= ~lifted.kinds;
        if (lifted.kinds)
            vec_add(arena, &edit->lifted, lifted);
        if (rest.kinds)
            vec_add(arena, &edit->standing, rest);
    }
}

static bool change_namespace(void *context, struct arena *scratch, cJSON *namespace)
{
    struct pause_edit *edit = context;
    struct arena *arena = &edit->options->arena;
    cJSON *annotations = json_ensure_object(scratch, namespace, "metadata.annotations");
    cJSON *present = json_member(annotations, ANNOTATION_PAUSE);
    pause_list stored = pauses_read(arena, cJSON_GetStringValue(present)), before = {0};
    bool whole = edit->wanted.kinds == PAUSE_ALL && !edit->groups.items[0];

    edit->lifted = edit->standing = (pause_list){0};
    /* Overwriting it for the sake of one kind or group would resume all the others unasked. */
    if (stored.count && stored.items[0].damaged && !whole) {
        edit->failure = arena_printf(arena, "%s. Replace it with a plain `%s pause` or `%s resume`",
                                     stored.items[0].description, program_name, program_name);
        return false;
    }
    vec_each (pause, &stored)
        if (clock_wall() < pause->until)
            vec_add(arena, &before, *pause);
    (edit->resuming ? lift_pauses : add_pauses)(edit, &before);
    if (edit->standing.count > MOST_PAUSES) {
        edit->failure = arena_printf(arena, "there can be at most %d pauses", MOST_PAUSES);
        return false;
    }
    json_detach(annotations, present);
    if (edit->standing.count)
        json_set(scratch, annotations, ANNOTATION_PAUSE,
                 json_from_text(scratch, pauses_write(scratch, &edit->standing)));
    return present || edit->standing.count;
}

static void on_edited(void *context, const struct kube_reply *reply)
{
    struct pause_edit *edit = context;

    edit->done = true;
    if (!reply->ok)
        edit->failure = arena_printf(&edit->options->arena, "%s%s", reply->message,
                                     reply->status == 403   ? "; it takes the right to get and update that Namespace"
                                     : reply->status == 404 ? "; pass the daemon's --namespace"
                                                            : "");
}

static bool read_flags(struct pause_edit *edit, struct error *err)
{
    struct options *options = edit->options;
    struct pause *wanted = &edit->wanted;

    *wanted = (struct pause){.since = clock_wall(), .until = INFINITY};
    vec_each (name, &options->only)
        if (!pause_kind_parse(*name, &wanted->kinds, err))
            return error_prefix(err, "--only");
    if (options_given(options, "only") && !wanted->kinds)
        return error_set(err, "--only: name at least one of scale-up, scale-down, replicas, sizes");
    if (options->groups.count && wanted->kinds > PAUSE_NODES)
        return error_set(err, "--group goes only with scale-up and scale-down; replicas and sizes have no node group");
    if (!wanted->kinds)
        wanted->kinds = options->groups.count ? PAUSE_NODES : PAUSE_ALL;
    vec_each (group, &options->groups) {
        if (!**group || strlen(*group) > LONGEST_GROUP_NAME)
            return error_set(err, "--group: must be the name of a node group");
        string_list_add_once(&options->arena, &edit->groups, *group);
    }
    if (!edit->groups.count)
        vec_add(&options->arena, &edit->groups, NULL);
    if (options_given(options, "for") && options->pause_for <= 0)
        return error_set(err, "--for must be above 0s");
    if (options_given(options, "for"))
        wanted->until = wanted->since + options->pause_for;
    wanted->reason = text_empty(options->reason) ? NULL : options->reason;
    /* Invalid UTF-8 grows when it is stored, so the stored form is what must fit. */
    struct pause trial = *wanted;
    pause_list one = {&trial, 1, 1};
    return !pauses_read(&options->arena, pauses_write(&options->arena, &one)).items[0].damaged ||
           error_set(err, "--reason: must be at most %d bytes", MOST_PAUSE_REASON_BYTES);
}

/* The caller's user name, or NULL if the API server does not say. */
static const char *ask_who(struct kube *kube, struct arena *arena)
{
    cJSON *review = json_object(arena);
    struct kube_exchange exchange = {.path = "/apis/authentication.k8s.io/v1/selfsubjectreviews", .body = review};

    json_put_text(arena, review, "apiVersion", "authentication.k8s.io/v1");
    json_put_text(arena, review, "kind", "SelfSubjectReview");
    kube_await_all(kube, arena, &exchange, 1);
    const char *name = json_text(exchange.answer, "status.userInfo.username");
    return text_empty(name) || strlen(name) > MOST_PAUSE_REASON_BYTES ? NULL : name;
}

static enum exit_status write_edit(struct pause_edit *edit)
{
    struct options *options = edit->options;
    struct kube_settings settings = kube_settings_of(&options->settings);
    struct error err;
    struct kube *kube = kube_open(ev_default_loop(0), &settings, &err);

    if (!kube)
        return fail_with(EXIT_USAGE, &err);
    if (!edit->resuming)
        edit->wanted.by = ask_who(kube, &options->arena);
    update_start(kube, &(struct update_request){
                           .path = informer_path(&options->arena, KIND_NAMESPACE, NULL, options->settings.namespace),
                           .lane = KUBE_LANE_URGENT,
                           .change = change_namespace,
                           .done = on_edited,
                           .context = edit});
    while (!edit->done)
        ev_run(kube_loop(kube), EVRUN_ONCE);
    kube_close(kube);
    if (edit->failure)
        return fail_saying(EXIT_FAILED, "cannot %s: %s", edit->resuming ? "resume" : "pause", edit->failure);
    return EXIT_DONE;
}

/* The status leaves out the offerings that are not in use, so the daemon is asked about such a name. */
static bool has_group(struct options *options, const cJSON *status, const char *name)
{
    const char *path = arena_printf(&options->arena, "/api/v1/explain/group/%s", url_encode(&options->arena, name));

    if (json_find(json_at(status, "nodeGroups"), "name", name))
        return true;
    json_each (fleet, json_at(status, "fleets"))
        if (json_text(fleet, "name") && pause_covers(json_text(fleet, "name"), name))
            return daemon_ask(options, path).status != 404;
    return false;
}

/* A pause is known by when it began, to within the rounding of a stored time. */
static bool has_pause(const cJSON *status, const struct pause *wanted)
{
    json_each (pause, json_at(status, "pauses"))
        if (fabs(json_time(pause, "since") - wanted->since) < 0.01)
            return true;
    return false;
}

/* Warns if the pause, though stored, may not do what the caller thinks. Fails if the daemon cannot see it. */
static enum exit_status check_with_daemon(const struct pause_edit *edit)
{
    struct options *options = edit->options;
    struct daemon_answer answer = daemon_ask(options, "/api/v1/status");

    if (answer.outcome == DAEMON_ANSWERED && !has_pause(answer.json, &edit->wanted)) {
        usleep(WATCH_LAG_MICROSECONDS);
        answer = daemon_ask(options, "/api/v1/status");
    }
    if (answer.outcome != DAEMON_ANSWERED) {
        log_warning("the pause is stored in the Namespace %s, but no daemon has confirmed it: %s",
                    options->settings.namespace, answer.why);
        return EXIT_DONE;
    }
    if (json_text(answer.json, "pausesUnreadable"))
        return fail_saying(
            EXIT_FAILED,
            "the pause is stored, but the daemon cannot see it. Let its role list and watch namespaces: %s",
            json_text(answer.json, "pausesUnreadable"));
    if (!has_pause(answer.json, &edit->wanted) && clock_wall() < edit->wanted.until)
        log_warning("the daemon has not seen the pause yet. Is its --namespace %s? Check with `%s status`",
                    options->settings.namespace, program_name);
    vec_each (group, &options->groups)
        if (json_at(answer.json, "lastDecision") && !has_group(options, answer.json, *group))
            log_warning("the daemon has no group %s; `%s status` lists its groups", *group, program_name);
    return EXIT_DONE;
}

static enum exit_status run_edit(struct options *options, bool resuming)
{
    struct pause_edit edit = {.options = options, .resuming = resuming};
    struct arena *arena = &options->arena;
    struct error err;

    if (!read_flags(&edit, &err))
        return fail_with(EXIT_USAGE, &err);
    enum exit_status status = write_edit(&edit);
    if (status != EXIT_DONE)
        return status;
    if (!resuming)
        status = check_with_daemon(&edit);
    if (options_want_json(options)) {
        print_json(json_try_parse(arena, pauses_write(arena, &edit.standing)));
        return status;
    }
    vec_each (pause, &edit.lifted)
        print_line("Lifted:   %s", pause_describe(arena, pause));
    vec_each (pause, &edit.standing)
        print_line("%s %s", status == EXIT_DONE ? "In force:" : "Stored:  ", pause_describe(arena, pause));
    if (!edit.standing.count)
        print_line("Nothing is paused in the Namespace %s.", options->settings.namespace);
    return status;
}

enum exit_status command_pause(struct options *options)
{
    return run_edit(options, false);
}

enum exit_status command_resume(struct options *options)
{
    return run_edit(options, true);
}
