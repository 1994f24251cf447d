#include "core/cli/api/routes.h"

#include <stdio.h>
#include <string.h>

#include "core/act/action_log.h"
#include "core/act/action_query.h"
#include "core/base/embedded.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cli/api/overview.h"
#include "core/cli/api/status.h"
#include "core/cli/cost/cost.h"
#include "core/cli/doctor/examine.h"
#include "core/cli/explain/explain.h"
#include "core/plan/plan_json.h"
#include "core/source/single_decision.h"

enum { DEFAULT_LIMIT = 2000, LARGEST_LIMIT = 1000000 };

static const char *content_type_of(const char *path)
{
    const char *ending = strrchr(path, '.');

    return text_equal(ending, ".html")  ? "text/html; charset=utf-8"
           : text_equal(ending, ".js")  ? "text/javascript; charset=utf-8"
           : text_equal(ending, ".css") ? "text/css; charset=utf-8"
           : text_equal(ending, ".svg") ? "image/svg+xml"
                                        : NULL;
}

bool page_file_respond(const char *path, struct server_response *response)
{
    SCOPED(arena) arena = {0};
    const struct embedded_file *file =
        embedded_find(text_equal(path, "/") ? "web/page/index.html" : arena_printf(&arena, "web%s", path));

    if (!file)
        return false;
    response->status = 200;
    response->content_type = content_type_of(file->path);
    buffer_add(&response->body, file->text, file->length);
    return true;
}

/* The daemon's own state as the source of a decision. A heavy route decides anew in its child, from the daemon's flags,
 * policies, timers and backoffs, so that the plan matches the cluster that is shown with it. Nothing is done with that
 * plan. The source borrows everything from the daemon, so it must not be freed. */
static struct source api_source(const struct api_call *call, enum decision_kind kind)
{
    struct leader *leader = call->leader;
    struct decision_input *input = arena_new(call->arena, struct decision_input);

    *input = kind == DECIDE_NODES ? node_loop_input(&leader->nodes, call->arena)
                                  : loop_workload_decision_input(&leader->env, call->arena);
    input->kind = kind;
    input->replicas.observations = call->observations;
    input->replicas.wants_steps = true;
    if (kind == DECIDE_SIZES)
        input->sizes = size_loop_input(&leader->sizes);
    input->sizes.hold = input->replicas.hold;
    input->sizes.wants_steps = true;
    return (struct source){.cluster = *leader->env.cluster, .now = input->now, .daemon = input};
}

/* Decides about nodes. On failure, replies with the error and returns NULL. The plan lasts as long as the child. */
static const struct plan *api_decide(struct api_call *call)
{
    struct source source = api_source(call, DECIDE_NODES);
    struct single_decision *decision = arena_new(call->arena, struct single_decision);
    struct error err;

    if (single_decision_make(&source, source.daemon->settings, (string_list){0}, decision, &err) == EXIT_DONE)
        return decision->plan;
    api_reply_error(call, 500, "%s", err.message);
    return NULL;
}

static void answer_status(struct api_call *call)
{
    api_reply_json(call, status_to_json(call));
}

/* A leader answers even while it cannot read the cluster, as that is when people ask. */
static void answer_history(struct api_call *call)
{
    const char *since = server_parameter(call->request, "since"), *limit = server_parameter(call->request, "limit");
    struct action_query query = {.node = server_parameter(call->request, "node"),
                                 .group = server_parameter(call->request, "group"),
                                 .pod = server_parameter(call->request, "pod"),
                                 .workload = server_parameter(call->request, "workload")};
    const char *leader = api_leader_identity(call->daemon);
    int64_t most = DEFAULT_LIMIT;
    double age = 0;
    struct error err;

    if (since && (!duration_parse(since, &age, &err) || age < 0)) {
        api_reply_error(call, 400, "since: must be a duration such as 90m");
    } else if (limit && (!text_to_integer(limit, &most) || most < 1 || most > LARGEST_LIMIT)) {
        api_reply_error(call, 400, "limit: must be a whole number from 1 to %d", LARGEST_LIMIT);
    } else if (!call->leader && leader && !text_equal(leader, call->daemon->identity)) {
        api_reply_error(call, 503, "this process stands by; ask the leader, %s", leader);
    } else if (!call->leader || !action_log_is_loaded()) {
        api_reply_error(call, 503, HISTORY_NOT_LOADED);
    } else {
        query.since = since ? clock_wall() - age : 0;
        query.limit = (int)most;
        api_reply_json(call, action_query_run(call->arena, call->leader->env.cluster, &query));
    }
}

static void answer_overview(struct api_call *call)
{
    const struct plan *plan = api_decide(call);

    if (!plan)
        return;
    cJSON *root = status_to_json(call);
    overview_add(call->arena, root, call->leader->env.cluster, plan, &call->leader->replicas.history);
    api_reply_json(call, root);
}

/* Answers as a command would: runs `print`, and replies with its standard output, or if it fails with the last line
 * that it logged. The output is JSON, or with ?output=table the command's text. This changes the process's streams and
 * options for good, so it is only for a route's child. */
static void reply_with_output(struct api_call *call, enum decision_kind kind, source_printer *print, const char *name)
{
    static const char prefix[] = "autoscaler: ";
    struct options *options = call->leader->env.connection->options;
    struct source source = api_source(call, kind);
    const char *namespace = server_parameter(call->request, "namespace");
    struct buffer printed = {0}, logged = {0};

    options->output = text_equal(server_parameter(call->request, "output"), "table") ? "table" : "json";
    options->object_namespace = namespace ? namespace : "";
    stdout = open_memstream(&printed.bytes, &printed.length);
    stderr = open_memstream(&logged.bytes, &logged.length);
    if (!stdout || !stderr)
        mem_exhausted();
    log_configure(LOG_FORMAT_COMMAND, 0);
    enum exit_status status = print(options, &source, name);
    fflush(stdout);
    fflush(stderr);
    if (status == EXIT_DONE) {
        call->response = (struct server_response){200, options_want_json(options) ? "application/json" : NULL, printed};
        return;
    }
    const char *lines = text_trim(call->arena, logged.bytes);
    const char *last = strrchr(lines, '\n') ? strrchr(lines, '\n') + 1 : lines;
    api_reply_error(call, status == EXIT_USAGE ? 404 : 500, "%s",
                    last + (text_starts_with(last, prefix) ? strlen(prefix) : 0));
}

/* The rest of the path is "pod/NS/NAME", "node/NAME" and so on. */
static void answer_explain(struct api_call *call)
{
    const char *slash = strchrnul(call->rest, '/'), *name = *slash ? slash + 1 : NULL;
    const struct explain_subject *subject =
        explain_find_subject(arena_strndup(call->arena, call->rest, (size_t)(slash - call->rest)), name != NULL);

    /* explain/hpa and explain/vpa have routes of their own. Their other spellings must not be served here. */
    if (subject && subject->explain != explain_hpa && subject->explain != explain_vpa)
        reply_with_output(call, DECIDE_NODES, subject->explain, name);
    else
        api_reply_error(call, 404, "there is no such route");
}

static void answer_explain_hpa(struct api_call *call)
{
    if (call->observations->count)
        reply_with_output(call, DECIDE_REPLICAS, explain_hpa, call->rest);
    else
        api_reply_error(call, API_NOT_MINE, "it runs no horizontal autoscaler %s", call->rest);
}

static void answer_explain_vpa(struct api_call *call)
{
    const struct loop_env *env = &call->leader->env;
    const struct vpa *vpa = cluster_get(env->cluster, KIND_VPA, call->rest);

    if (vpa && vpa_is_ours(vpa, env->settings->own_vpas))
        reply_with_output(call, DECIDE_SIZES, explain_vpa, call->rest);
    else
        api_reply_error(call, API_NOT_MINE, "it runs no vertical autoscaler %s", call->rest);
}

static void answer_cost(struct api_call *call)
{
    reply_with_output(call, DECIDE_NODES, cost_print, NULL);
}

static void answer_doctor(struct api_call *call)
{
    const struct routes_env *parts = &call->daemon->parts;
    struct doctor doctor = {.arena = call->arena,
                            .given = parts->connection->options,
                            .daemon = parts->connection->options,
                            .source = api_source(call, DECIDE_NODES),
                            .connection = *parts->connection};

    examine_own_state(&doctor, parts->health->scan_error, parts->health->policy_error);
    api_reply_json(call, doctor_to_json(&doctor));
}

static void answer_plan(struct api_call *call)
{
    const struct plan *plan = api_decide(call);

    if (plan)
        api_reply_json(call, plan_to_json(call->arena, plan));
}

static void answer_page_file(struct api_call *call)
{
    if (!page_file_respond(call->request->path, &call->response))
        api_reply_error(call, 404, "the page has no such file");
}

static void answer_trend(struct api_call *call)
{
    api_reply_json(call, trend_to_json(call->arena, &call->leader->nodes.trend));
}

/* The first row that matches is used. */
const struct api_route api_routes[] = {
    {"/api/v1/status", API_ANY_PROCESS, answer_status},
    {"/api/v1/history", API_HEAVY | API_ANY_PROCESS, answer_history},
    {"/api/v1/overview", API_HEAVY, answer_overview},
    {"/api/v1/plan", API_HEAVY, answer_plan},
    {"/api/v1/explain/hpa/*", API_HEAVY | API_OBSERVATION, answer_explain_hpa},
    {"/api/v1/explain/vpa/*", API_HEAVY, answer_explain_vpa},
    {"/api/v1/explain/*", API_HEAVY, answer_explain},
    {"/api/v1/cost", API_HEAVY | API_USAGE | API_PRICES, answer_cost},
    {"/api/v1/doctor", API_HEAVY, answer_doctor},
    {"/api/v1/trend", API_HEAVY, answer_trend},
    {"/", API_ANY_PROCESS, answer_page_file},
    {"/page/*", API_ANY_PROCESS, answer_page_file},
    {0},
};
