#include "core/daemon/api.h"

#include <errno.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/resource.h>

#include "core/base/input.h"
#include "core/base/text.h"
#include "core/daemon/api_access.h"
#include "core/source/price_needs.h"

enum { LARGEST_PEM = 1 << 20, CHILD_NICENESS = 10, CHILD_SECONDS = 60 };

/* A request for a heavy route. */
struct heavy_request {
    STAILQ_ENTRY(heavy_request) link;
    struct server_request *request;
    const struct api_route *route;
};

struct api_server {
    const struct api_env *env;
    const struct api_route *routes;
    struct server *server;
    struct api_access access;
    struct arena arena;

    /* The rest is about the first request in the queue. */
    STAILQ_HEAD(, heavy_request) queue;
    struct usage_fetch *fetch;
    struct readings *usage;
    struct observer *observer;
    observation_list observations;
    struct child child;
    ev_io ended;
    struct timer turn, observed, deadline;
};

const char *api_leader_identity(const struct api_env *env)
{
    if (env->parts.connection->options->settings.dry_run)
        return NULL;
    if (*env->lease)
        return lease_holder(*env->lease);
    return *env->parts.leader ? env->identity : NULL;
}

void api_reply_json(struct api_call *call, const cJSON *json)
{
    call->response.status = 200;
    call->response.content_type = "application/json";
    buffer_truncate(&call->response.body, 0);
    json_print(&call->response.body, json);
    buffer_add_char(&call->response.body, '\n');
}

void api_reply_error(struct api_call *call, int status, const char *format, ...)
{
    cJSON *json = json_object(call->arena);

    json_put_text(call->arena, json, "error", ARENA_FORMAT_ARGUMENTS(call->arena, format));
    api_reply_json(call, json);
    call->response.status = status;
}

static void refuse(struct server_request *request, int status, const char *why)
{
    SCOPED(arena) arena = {0};
    struct api_call call = {.arena = &arena};

    api_reply_error(&call, status, "%s", why);
    server_answer(request, call.response);
}

/* Refuses the request if only a leader that is ready to decide could answer it, and this process is not one. */
static bool refuse_unless_ready(const struct api_server *api, const struct api_route *route,
                                struct server_request *request)
{
    struct leader *leader = *api->env->parts.leader;
    const char *holder = api_leader_identity(api->env);
    struct error why;

    if (route->flags & API_ANY_PROCESS ||
        (leader && loop_can_decide(&leader->env) && connection_settled(leader->env.connection)))
        return false;
    if (!leader && holder)
        error_set(&why, "this process stands by; ask the leader, %s", holder);
    else if (!leader && *api->env->lease)
        error_set(&why, "this process stands by, and nobody leads at the moment");
    else
        error_set(&why,
                  "the daemon is starting or stopping, or cannot read the cluster; `autoscaler status` tells more");
    refuse(request, 503, why.message);
    return true;
}

static struct server_response call_route(const struct api_server *api, const struct api_route *route,
                                         const struct server_request *request)
{
    SCOPED(arena) arena = {0};
    struct api_call call = {.daemon = api->env,
                            .request = request,
                            .leader = *api->env->parts.leader,
                            .rest = request->path + strcspn(route->path, "*"),
                            .arena = &arena,
                            .observations = &api->observations};

    route->answer(&call);
    return call.response;
}

static void *answer_in_child(void *context, struct arena *out)
{
    const struct api_server *api = context;
    const struct heavy_request *first = STAILQ_FIRST(&api->queue);

    api->env->parts.connection->cluster->readings = api->usage;
    struct server_response response = call_route(api, first->route, first->request);
    response.body.bytes = arena_copy(out, buffer_text(&response.body), response.body.length + 1);
    return arena_copy(out, &response, sizeof response);
}

/* Forgets the first request, which has been answered, and gives the next its turn. */
static void end_turn(struct api_server *api)
{
    struct heavy_request *first = STAILQ_FIRST(&api->queue);

    ev_io_stop(api->turn.loop, &api->ended);
    timer_stop(&api->deadline);
    child_free(&api->child);
    usage_fetch_cancel(api->fetch);
    if (api->usage)
        readings_release(api->usage);
    api->fetch = NULL;
    api->usage = NULL;
    timer_stop(&api->observed);
    observer_close(api->observer);
    api->observer = NULL;
    observations_free(&api->observations);
    STAILQ_REMOVE_HEAD(&api->queue, link);
    free(first);
    if (!STAILQ_EMPTY(&api->queue))
        timer_start(&api->turn, 0);
}

static void collect(void *context)
{
    struct api_server *api = context;
    struct server_request *request = STAILQ_FIRST(&api->queue)->request;

    child_wait(&api->child, 0);
    if (api->child.page && api->child.page->finished) {
        const struct server_response *shared = api->child.page->result;
        struct server_response response = {.status = shared->status, .content_type = shared->content_type};

        buffer_add(&response.body, shared->body.bytes, shared->body.length);
        server_answer(request, response);
    } else {
        refuse(request, 500, "the process that was working out the answer was killed, or ran out of time");
    }
    end_turn(api);
}

static void on_ended(struct ev_loop *, ev_io *watcher, int)
{
    collect(watcher->data);
}

static void start_child(void *context)
{
    struct api_server *api = context;
    const struct heavy_request *first = STAILQ_FIRST(&api->queue);
    struct leader *leader = *api->env->parts.leader;
    struct error why;

    if (refuse_unless_ready(api, first->route, first->request)) {
        end_turn(api);
        return;
    }
    if (leader)
        connection_recount(leader->env.connection);
    if (!child_start(&api->child, MAY_FORK, answer_in_child, api)) {
        error_set(&why, "cannot start a process for the answer: %s", strerror(errno));
        refuse(first->request, 500, why.message);
        end_turn(api);
        return;
    }
    setpriority(PRIO_PROCESS, (id_t)api->child.pid, getpriority(PRIO_PROCESS, 0) + CHILD_NICENESS);
    ev_io_set(&api->ended, api->child.ended, EV_READ);
    ev_io_start(api->turn.loop, &api->ended);
}

static void on_usage(void *context, struct readings *readings)
{
    struct api_server *api = context;

    api->fetch = NULL;
    api->usage = readings;
    start_child(api);
}

/* The observer may call this from within its start, so the child is started from the loop. */
static void on_observed(void *context, struct observation *observation)
{
    struct api_server *api = context;

    vec_push(&api->observations, observation);
    if (!observer_under_way(api->observer))
        timer_start(&api->observed, 0);
}

static const double PRICE_POLL_SECONDS = 0.1;

static void on_turn(void *context)
{
    struct api_server *api = context;
    const struct connection *connection = api->env->parts.connection;
    const struct heavy_request *first = STAILQ_FIRST(&api->queue);
    const struct leader *leader = *api->env->parts.leader;
    struct error err;

    if (first->route->flags & API_PRICES && leader && prices_demand(leader->env.connection)) {
        timer_start(&api->turn, PRICE_POLL_SECONDS);
        return;
    }
    timer_start(&api->deadline, CHILD_SECONDS);
    if (first->route->flags & API_OBSERVATION && leader &&
        (api->observer = observer_open_beside(
             leader->env.observer, first->request->path + strcspn(first->route->path, "*"), on_observed, api))) {
        observer_start(api->observer);
        if (observer_under_way(api->observer) || api->observations.count)
            return;
    }
    if (first->route->flags & API_USAGE)
        api->fetch = usage_fetch_everywhere(connection->kube, &connection->options->settings, on_usage, api, &err);
    if (!api->fetch)
        start_child(api);
}

static bool matches(const char *pattern, const char *path)
{
    size_t fixed = strcspn(pattern, "*");
    return pattern[fixed] ? !strncmp(pattern, path, fixed) : text_equal(pattern, path);
}

static void on_checked(void *context, struct server_request *request, int status, const char *why)
{
    struct api_server *api = context;
    const struct api_route *route = api->routes;

    if (why) {
        refuse(request, status, why);
        return;
    }
    while (route->path && !matches(route->path, request->path))
        route++;
    if (!route->path) {
        refuse(request, 404, "there is no such route");
    } else if (refuse_unless_ready(api, route, request)) {
        return;
    } else if (route->flags & API_HEAVY) {
        struct heavy_request *heavy = mem_zeroed(sizeof *heavy);

        *heavy = (struct heavy_request){.request = request, .route = route};
        if (STAILQ_EMPTY(&api->queue))
            timer_start(&api->turn, 0);
        STAILQ_INSERT_TAIL(&api->queue, heavy, link);
    } else {
        server_answer(request, call_route(api, route, request));
    }
}

static void on_request(void *context, struct server_request *request)
{
    struct api_server *api = context;
    api_access_check(&api->access, request);
}

static bool start_server(struct api_server *api, const struct settings *settings, struct error *err)
{
    struct key_pair pair = {0};

    if (*settings->api_tls_cert_file &&
        (!(pair.certificate = input_load_text(&api->arena, settings->api_tls_cert_file, LARGEST_PEM, err)) ||
         !(pair.key = input_load_text(&api->arena, settings->api_tls_private_key, LARGEST_PEM, err))))
        return false;
    api->access.certificate = pair.certificate;
    api->server = deferred_server_open(api->turn.loop, settings->api_address, pair.certificate ? &pair : NULL,
                                       on_request, api, err);
    return api->server != NULL;
}

struct api_server *api_open(const struct api_env *env, const struct api_route *routes, struct error *err)
{
    const struct connection *connection = env->parts.connection;
    const struct settings *settings = &connection->options->settings;
    struct api_server *api = mem_zeroed(sizeof *api);

    *api = (struct api_server){
        .env = env,
        .routes = routes,
        .access = {.kube = connection->kube, .namespace = settings->namespace, .checked = on_checked, .context = api}};
    STAILQ_INIT(&api->queue);
    timer_prepare(&api->turn, connection->loop, on_turn, api);
    timer_prepare(&api->observed, connection->loop, start_child, api);
    timer_prepare(&api->deadline, connection->loop, collect, api);
    ev_init(&api->ended, on_ended);
    api->ended.data = api;
    if (!start_server(api, settings, err)) {
        api_close(api);
        return NULL;
    }
    api->access.loopback_only = server_is_loopback(api->server);
    return api;
}

int api_port(const struct api_server *api)
{
    return server_port(api->server);
}

void api_close(struct api_server *api)
{
    if (!api)
        return;
    api_access_close(&api->access);
    while (!STAILQ_EMPTY(&api->queue)) {
        refuse(STAILQ_FIRST(&api->queue)->request, 503, "the daemon is stopping");
        end_turn(api);
    }
    timer_stop(&api->turn);
    server_close(api->server);
    arena_free(&api->arena);
    free(api);
}
