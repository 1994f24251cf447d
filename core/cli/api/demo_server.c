#include "core/cli/api/demo_server.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "core/base/output.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cli/api/overview.h"
#include "core/cli/api/routes.h"
#include "core/cli/api/status.h"
#include "core/cli/cost/cost_report.h"
#include "core/daemon/api_access.h"

/* Virtual seconds to a real one. */
enum { SPEED = 20 };
/* The share of the scenario that has passed when serving begins, so that the chart has something to show. */
static const double HEAD_START = 0.55;

struct demo_server {
    const struct scenario *scenario;
    const struct sim_run *run;
    struct api_access access;
    double started; /* steady clock */
};

/* The demo's timeline scales its workloads, so they have no autoscaler to be listed by. */
static void add_workloads(struct arena *arena, cJSON *root, const struct world *world)
{
    vec_each (controller, &world->controllers) {
        if ((*controller)->kind == KIND_DAEMON_SET)
            continue;
        cJSON *entry = json_append(json_member(root, "workloads"), json_object(arena));

        json_put_text(arena, entry, "target", (*controller)->key);
        json_put_number(arena, entry, "replicas", (*controller)->replicas);
    }
}

const char *demo_describe(struct arena *arena, const struct world *world, const struct history *history,
                          const struct plan *plan)
{
    const struct cluster *cluster = world->cluster;
    object_list price_tables = cluster_list(arena, cluster, KIND_PRICE_TABLE);
    cJSON *root = json_object(arena), *groups = json_ensure_array(arena, root, "nodeGroups");
    double cost = 0;

    vec_each (node, &plan->nodes)
        cost += price_of_planned_node(cluster, &price_tables, plan, node);
    vec_each (group, &plan->groups)
        json_append(groups, group_status_to_json(arena, cluster, history, group, plan->now));
    policy_errors_add_to_json(arena, root, &plan->policies.errors);
    json_put_figure(arena, root, "cost", cost);
    json_put_number(arena, root, "revision", (double)cluster->revision);
    json_put_number(arena, root, "nodes", plan->nodes.count);
    json_put_number(arena, root, "pendingPods", world->pending.count);
    json_put_time(arena, root, "lastDecision.time", plan->now);
    json_put_text(arena, root, "lastDecision.halt", plan->halt);
    json_put_number(arena, root, "lastDecision.unhelpedPods", plan->unhelped.count);
    overview_add(arena, root, cluster, plan, NULL);
    add_workloads(arena, root, world);
    return json_to_text(arena, root);
}

/* In this file `elapsed` is virtual seconds from the scenario's start. A play decides at 0, so it has a frame. */
static cJSON *overview_at(struct arena *arena, const struct demo_server *demo, double elapsed)
{
    const struct outcome *outcome = demo->run->outcome;
    const struct policy_set *set = demo->run->play.policies;
    int count = 1;

    while (count < outcome->frames.count && outcome->frames.items[count].at <= elapsed)
        count++;
    cJSON *root = json_try_parse(arena, outcome->frames.items[count - 1].text);
    json_put_text(arena, root, "role", "demo");
    json_put_text(arena, root, "version", AUTOSCALER_VERSION);
    json_put_time(arena, root, "time", demo->scenario->start + elapsed);
    json_put_number(arena, root, "lastDecision.number", count);
    json_ensure_array(arena, root, "pauses");
    json_ensure_array(arena, root, "removals");
    status_add_policies(arena, root, set);
    return root;
}

static cJSON *trend_at(struct arena *arena, const struct demo_server *demo, double elapsed)
{
    SCOPED(trend) trend = {0};

    vec_each (frame, &demo->run->outcome->frames) {
        if (frame->at > elapsed)
            break;
        const cJSON *overview = json_try_parse(arena, frame->text);
        trend_note(&trend, (struct trend_sample){.at = demo->scenario->start + frame->at,
                                                 .cost = (float)json_number(overview, "cost", NAN),
                                                 .nodes = (int)json_number(overview, "nodes", 0)});
    }
    return trend_to_json(arena, &trend);
}

static cJSON *history_at(struct arena *arena, const struct demo_server *demo, double elapsed)
{
    static const char *const actions[TOPIC_COUNT] = {
        [TOPIC_LOAD] = "scale",      [TOPIC_SCALE_UP] = "add",   [TOPIC_SCALE_DOWN] = "remove",
        [TOPIC_REPLACE] = "replace", [TOPIC_REPLICAS] = "scale", [TOPIC_REQUESTS] = "resize"};
    cJSON *root = json_object(arena), *events = json_ensure_array(arena, root, "events");

    vec_each (entry, &demo->run->outcome->journal) {
        if (entry->at > elapsed || !actions[entry->topic])
            continue;
        cJSON *event = json_append(events, json_object(arena));
        json_put_time(arena, event, "time", demo->scenario->start + entry->at);
        json_put_text(arena, event, "action", actions[entry->topic]);
        json_put_text(arena, event, "detail",
                      entry->reason ? arena_printf(arena, "%s; %s", entry->text, entry->reason) : entry->text);
        json_ensure_array(arena, event, "pods");
    }
    json_put_number(arena, root, "omitted", 0);
    return root;
}

static void on_checked(void *context, struct server_request *request, int status, const char *why)
{
    const struct demo_server *demo = context;
    double duration = demo->scenario->duration;
    double elapsed = fmod(HEAD_START * duration + (clock_steady() - demo->started) * SPEED, duration);
    SCOPED(arena) arena = {0};
    struct api_call call = {.arena = &arena};

    if (why)
        api_reply_error(&call, status, "%s", why);
    else if (text_is_any(request->path, "/api/v1/status", "/api/v1/overview"))
        api_reply_json(&call, overview_at(&arena, demo, elapsed));
    else if (text_equal(request->path, "/api/v1/trend"))
        api_reply_json(&call, trend_at(&arena, demo, elapsed));
    else if (text_equal(request->path, "/api/v1/history"))
        api_reply_json(&call, history_at(&arena, demo, elapsed));
    else if (!page_file_respond(request->path, &call.response))
        api_reply_error(&call, 404, "the demo has no such route");
    server_answer(request, call.response);
}

static void on_request(void *context, struct server_request *request)
{
    struct demo_server *demo = context;
    api_access_check(&demo->access, request);
}

static void on_signal(struct ev_loop *loop, ev_signal *, int)
{
    ev_break(loop, EVBREAK_ALL);
}

static void run_until_signal(struct ev_loop *loop)
{
    ev_signal interrupt, terminate;

    ev_signal_init(&interrupt, on_signal, SIGINT);
    ev_signal_init(&terminate, on_signal, SIGTERM);
    ev_signal_start(loop, &interrupt);
    ev_signal_start(loop, &terminate);
    fflush(stdout); /* whoever waits for the address may send a signal at once */
    ev_run(loop, 0);
    ev_signal_stop(loop, &interrupt);
    ev_signal_stop(loop, &terminate);
}

enum exit_status demo_serve(const struct simulation *simulation, const char *address)
{
    struct ev_loop *loop = ev_default_loop(0);
    struct demo_server demo = {.scenario = &simulation->scenario,
                               .run = &simulation->runs.items[0],
                               .access = {.loopback_only = true, .checked = on_checked, .context = &demo},
                               .started = clock_steady()};
    struct error why;
    struct server *server = deferred_server_open(loop, address, NULL, on_request, &demo, &why);

    if (!server)
        return fail_saying(EXIT_FAILED, "--api-address: %s", why.message);
    if (!server_is_loopback(server)) {
        server_close(server);
        return fail_saying(EXIT_USAGE,
                           "--api-address: the demo cannot check who calls, so it needs a loopback address");
    }
    print_line("The demo is at http://%.*s:%d/ and plays at %d times real speed. Ctrl-C ends it.",
               (int)(strrchr(address, ':') - address), address, server_port(server), SPEED);
    run_until_signal(loop);
    server_close(server);
    return EXIT_DONE;
}
