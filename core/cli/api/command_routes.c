#include "core/cli/api/command_routes.h"

#include <stdio.h>
#include <string.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/cli/api/decision.h"
#include "core/cli/cost/cost.h"
#include "core/cli/doctor/doctor.h"
#include "core/cli/explain/explain.h"

/* Runs `print`, and replies with its standard output, or if it fails with the last line that it logged. This changes
 * the process's streams and options for good, so it is only for a route's child. */
static void reply_with_output(struct api_call *call, enum decision_kind kind, explainer *print, const char *name)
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

void answer_explain(struct api_call *call)
{
    const char *slash = strchrnul(call->rest, '/'), *name = *slash ? slash + 1 : NULL;
    const struct explain_subject *subject =
        explain_find_subject(arena_strndup(call->arena, call->rest, (size_t)(slash - call->rest)), name != NULL);

    /* These two have routes of their own, which their other names do not reach. */
    if (subject && subject->explain != explain_hpa && subject->explain != explain_vpa)
        reply_with_output(call, DECIDE_NODES, subject->explain, name);
    else
        api_reply_error(call, 404, "there is no such route");
}

void answer_explain_hpa(struct api_call *call)
{
    if (call->observations->count)
        reply_with_output(call, DECIDE_REPLICAS, explain_hpa, call->rest);
    else
        api_reply_error(call, API_NOT_MINE, "it runs no horizontal autoscaler %s", call->rest);
}

void answer_explain_vpa(struct api_call *call)
{
    const struct loop_env *env = &call->leader->env;
    const struct vpa *vpa = cluster_get(env->cluster, KIND_VPA, call->rest);

    if (vpa && vpa_is_ours(vpa, env->settings->own_vpas))
        reply_with_output(call, DECIDE_SIZES, explain_vpa, call->rest);
    else
        api_reply_error(call, API_NOT_MINE, "it runs no vertical autoscaler %s", call->rest);
}

static enum exit_status print_cost(struct options *options, const struct source *source, const char *)
{
    return cost_print(options, source);
}

void answer_cost(struct api_call *call)
{
    reply_with_output(call, DECIDE_NODES, print_cost, NULL);
}

void answer_doctor(struct api_call *call)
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

void answer_plan(struct api_call *call)
{
    const struct plan *plan = api_decide(call);

    if (plan)
        api_reply_json(call, plan_to_json(call->arena, plan));
}
