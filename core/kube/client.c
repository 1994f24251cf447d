/* Each call waits in one of three queues, called lanes, which are served in order: urgent, normal, background. A call
 * is sent once credentials are ready and, unless it is urgent, the rate limit and its lane's limit on concurrent calls
 * allow. After a failure that may be retried, it sleeps and then rejoins its lane at the front. */
#include "core/kube/client.h"

#include <curl/curl.h>
#include <math.h>
#include <string.h>
#include <sys/queue.h>

#include "core/base/log.h"
#include "core/base/system_clock.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/base/token_bucket.h"
#include "core/kube/access.h"
#include "core/kube/protobuf_stream.h"
#include "core/net/timer.h"

enum {
    LANE_COUNT = KUBE_LANE_BACKGROUND + 1,
    MAX_IN_FLIGHT = 16, /* each takes a connection; urgent calls are not counted */
    MAX_BACKGROUND_IN_FLIGHT = 4,
    MAX_ATTEMPTS = 5,
    MAX_THROTTLED_ATTEMPTS = 10,
    RETRY_WINDOW = 60, /* seconds from the first attempt, after which no failure is retried */
    MAX_RETRY_AFTER = 60,
    MAX_REPLY_BYTES = 64 << 20,
};

/* A new connection costs more than many calls on an old one. So a lane starts with a quarter of its limit on concurrent
 * calls, and each further one is for a call that has waited this many seconds longer. */
static const double WAIT_PER_CONNECTION = 0.1;
/* How long a background call waits for normal calls under way, such as an order for nodes. About one write's time. */
static const double GIVE_WAY_SECONDS = 0.02;

TAILQ_HEAD(lane, kube_call);

struct kube {
    struct ev_loop *loop;
    struct http *http;
    struct access *access;
    LIST_HEAD(, kube_call) calls;
    struct lane lanes[LANE_COUNT];
    int in_flight[LANE_COUNT];
    struct timer wake;
    double qps, burst;
    struct token_bucket bucket;
    ev_prepare end_of_turn; /* active while the clock waits to be corrected */
};

struct kube_call {
    struct kube *kube;
    LIST_ENTRY(kube_call) link;
    TAILQ_ENTRY(kube_call) lane_link;
    bool queued, finishing;
    struct http_call *transfer;
    struct timer sleep;

    char *method, *path, *body, *content_type;
    enum kube_lane lane;
    double timeout;
    bool once, protobuf, multiplexed;
    http_sink *sink;
    kube_done *done;
    void *context;

    int attempts, credentials_generation;
    double created, first_sent, last_sent; /* from clock_steady() */
    bool maybe_sent, reauthenticated;
    enum http_failure failure;
    char *unsent_cause; /* why the call could not be sent; reported from the `sleep` timer */
};

static void wake_soon(void *context)
{
    timer_start(&((struct kube *)context)->wake, 0);
}

static void enqueue(struct kube_call *call)
{
    struct lane *lane = &call->kube->lanes[call->lane];

    if (call->attempts)
        TAILQ_INSERT_HEAD(lane, call, lane_link);
    else
        TAILQ_INSERT_TAIL(lane, call, lane_link);
    call->queued = true;
    wake_soon(call->kube);
}

static void end_transfer(struct kube_call *call)
{
    if (!call->transfer)
        return;
    http_cancel(call->transfer);
    call->transfer = NULL;
    call->kube->in_flight[call->lane]--;
    wake_soon(call->kube);
}

static void detach(struct kube_call *call)
{
    if (call->queued)
        TAILQ_REMOVE(&call->kube->lanes[call->lane], call, lane_link);
    end_transfer(call);
    timer_stop(&call->sleep);
    LIST_REMOVE(call, link);
}

static void free_call(struct kube_call *call)
{
    free(call->method);
    free(call->path);
    free(call->body);
    free(call->content_type);
    free(call->unsent_cause);
    free(call);
}

/* `cause` is NULL for success. The callback may close the client, so nothing here touches it afterwards. */
static void finish(struct kube_call *call, struct kube_reply *reply, const char *cause)
{
    reply->ok = !cause;
    reply->maybe_sent = call->maybe_sent;
    if (cause)
        reply->message =
            arena_printf(reply->arena, "%s %s%.*s: %s", call->method, reply->status ? "" : kube_server(call->kube),
                         (int)strcspn(call->path, "?"), call->path, cause);
    detach(call);
    call->finishing = true;
    if (call->done)
        call->done(call->context, reply);
    free_call(call);
}

static const char *explain_answer(const struct kube_reply *reply, const char *text)
{
    const char *message = json_text(reply->body, "message");
    char *cause;

    if (reply->status == 401)
        return "401: the server does not accept our credentials; have they expired?";
    if (reply->status / 100 == 2)
        return arena_printf(reply->arena, "%d: the reply is not JSON; is this a Kubernetes API server?", reply->status);
    if (message)
        cause = arena_printf(reply->arena, "%d: %.600s", reply->status, message);
    else
        cause = arena_printf(reply->arena, "%d: %.200s", reply->status, *text ? text : "no reason given");
    for (char *next = cause; (next = strpbrk(next, "\r\n"));)
        *next = ' ';
    return text_trim(reply->arena, cause);
}

static const char *explain(const struct kube_call *call, const struct http_reply *answer,
                           const struct kube_reply *reply)
{
    if (answer->failure == HTTP_UNTRUSTED)
        return arena_printf(reply->arena, "%s; check the certificate authority and the server's name", answer->cause);
    if (answer->failure)
        return answer->cause;
    return answer->status / 100 == 2 && (reply->body || call->sink) ? NULL : explain_answer(reply, answer->body);
}

static bool should_retry(const struct kube_call *call, const struct http_reply *answer)
{
    if (call->once || clock_steady() - call->first_sent > RETRY_WINDOW)
        return false;
    if (answer->status == 429)
        return call->attempts < MAX_THROTTLED_ATTEMPTS;
    bool lost = answer->failure == HTTP_UNREACHABLE || answer->failure == HTTP_TIMED_OUT || answer->failure == HTTP_CUT;
    if (call->attempts >= MAX_ATTEMPTS || (!lost && answer->status < 500))
        return false;
    /* After any other 5xx the write may have happened, even if the server asks for another try. */
    bool turned_away = answer->status == 503 && http_retry_after(answer) > 0;
    return turned_away || (lost && !answer->maybe_sent) || !text_is_any(call->method, "POST", "PATCH");
}

/* The clock changes between two turns of the loop, so that the daemon notices the jump before it reads the time. */
static void correct_clock(struct ev_loop *loop, ev_prepare *end_of_turn, int)
{
    ev_prepare_stop(loop, end_of_turn);
    clock_correct();
    if (clock_correction() != 0)
        log_warning("this machine's clock is %.0fs %s the API server's, so the server's time is used",
                    fabs(clock_correction()), clock_correction() > 0 ? "behind" : "ahead of");
}

/* A failure may come from a load balancer, whose clock says nothing about the server's. */
static void compare_clocks(const struct kube_call *call, const struct http_reply *answer)
{
    const char *date = answer->status / 100 == 2 ? http_header(answer, "Date") : NULL;
    double server_time = date ? (double)curl_getdate(date, NULL) : 0;

    if (server_time > 0 && clock_compare(server_time, clock_steady() - call->last_sent))
        ev_prepare_start(call->kube->loop, &call->kube->end_of_turn);
}

static void on_answer(void *context, const struct http_reply *answer)
{
    struct kube_call *call = context;
    struct kube_reply reply = {.status = answer->status, .arena = answer->arena};
    struct error not_json;

    compare_clocks(call, answer);
    end_transfer(call);
    call->failure = answer->failure;
    call->maybe_sent |= answer->maybe_sent;
    log_detail(6, "%s %s: %d in %.0f ms", call->method, call->path, answer->status,
               (clock_steady() - call->last_sent) * 1000);
    if (answer->status == 401 && !call->reauthenticated) {
        call->reauthenticated = true;
        access_refused(call->kube->access, call->credentials_generation);
        enqueue(call);
        return;
    }
    if (call->protobuf)
        reply.body = protobuf_status(reply.arena, answer->body, answer->length);
    if (answer->length && !reply.body)
        reply.body = json_parse(reply.arena, answer->body, answer->length, &not_json);
    const char *cause = explain(call, answer, &reply);
    if (cause)
        reply.retry_after = fmin(http_retry_after(answer), MAX_RETRY_AFTER);
    if (!cause || !should_retry(call, answer)) {
        finish(call, &reply, cause);
        return;
    }
    double delay = fmax(reply.retry_after, backoff_delay(call->attempts - 1, 0.25, 8));
    log_detail(1, "%s %s: %s; trying again in %.1fs", call->method, call->path, cause, delay);
    timer_start(&call->sleep, delay);
}

static bool on_bytes(void *context, const char *bytes, size_t length, struct error *err)
{
    const struct kube_call *call = context;
    return call->sink(call->context, bytes, length, err);
}

static void transmit(struct kube_call *call)
{
    struct kube *kube = call->kube;
    SCOPED(arena) arena = {0};
    string_list headers = {0};
    struct http_request request = {.method = call->method,
                                   .url = arena_printf(&arena, "%s%s", kube_server(kube), call->path),
                                   .body = call->body,
                                   .timeout = call->timeout,
                                   .max_bytes = MAX_REPLY_BYTES,
                                   .multiplexed = call->multiplexed,
                                   .sink = call->sink ? on_bytes : NULL};

    call->credentials_generation = access_apply(kube->access, &arena, &request, &headers);
    vec_add(&arena, &headers,
            call->protobuf ? "Accept: application/vnd.kubernetes.protobuf, application/json"
                           : "Accept: application/json");
    if (call->body)
        vec_add(&arena, &headers, arena_printf(&arena, "Content-Type: %s", call->content_type));
    vec_add(&arena, &headers, NULL);
    request.headers = headers.items;
    /* Watches are not compressed: an idle one would hold decompression buffers for little gain. */
    request.gzip = request.gzip && !strstr(call->path, "watch=");

    call->last_sent = clock_steady();
    if (!call->attempts++)
        call->first_sent = call->last_sent;
    call->transfer = http_send(kube->http, &request, on_answer, call);
    kube->in_flight[call->lane]++;
}

static void on_sleep_over(void *context)
{
    struct kube_call *call = context;
    SCOPED(arena) arena = {0};

    if (call->unsent_cause)
        finish(call, &(struct kube_reply){.arena = &arena}, call->unsent_cause);
    else
        enqueue(call);
}

/* Seconds until the first call of a lane may be sent: 0 if it may now, and infinity if another call must end first. */
static double delay_of(const struct kube_call *call)
{
    const struct kube *kube = call->kube;
    bool background = call->lane == KUBE_LANE_BACKGROUND;
    int most = background ? MAX_BACKGROUND_IN_FLIGHT : MAX_IN_FLIGHT, in_flight = kube->in_flight[call->lane];

    if (call->lane == KUBE_LANE_URGENT)
        return 0;
    if (in_flight >= most || (background && !TAILQ_EMPTY(&kube->lanes[KUBE_LANE_NORMAL])))
        return INFINITY;
    double wait = (in_flight + 1 - most / 4.0) * WAIT_PER_CONNECTION +
                  (background && kube->in_flight[KUBE_LANE_NORMAL] ? GIVE_WAY_SECONDS : 0);
    double needed = 1 + (background ? floor(kube->burst / 2) : 0);
    return fmax(kube->qps > 0 ? fmax(needed - kube->bucket.tokens, 0) / kube->qps : 0,
                call->created + wait - clock_steady());
}

static void send_what_is_due(void *context)
{
    static const enum kube_lane order[] = {KUBE_LANE_URGENT, KUBE_LANE_NORMAL, KUBE_LANE_BACKGROUND};
    struct kube *kube = context;
    double next = INFINITY;
    struct error err;

    if (TAILQ_EMPTY(&kube->lanes[0]) && TAILQ_EMPTY(&kube->lanes[1]) && TAILQ_EMPTY(&kube->lanes[2]))
        return;
    enum access_state access = access_check(kube->access, &err);
    if (access == ACCESS_WAIT)
        return;
    token_bucket_refill(&kube->bucket, clock_steady(), kube->burst, kube->qps);
    for (size_t i = 0; i < COUNT_OF(order); i++)
        for (struct kube_call *call; (call = TAILQ_FIRST(&kube->lanes[order[i]]));) {
            double delay = access == ACCESS_READY ? delay_of(call) : 0;
            if (delay > 0) {
                next = fmin(next, delay);
                break;
            }
            TAILQ_REMOVE(&kube->lanes[order[i]], call, lane_link);
            call->queued = false;
            if (access == ACCESS_READY) {
                kube->bucket.tokens -= kube->qps > 0 && order[i] != KUBE_LANE_URGENT;
                transmit(call);
            } else {
                call->failure = HTTP_INVALID;
                call->unsent_cause = mem_strdup(err.message);
                timer_start(&call->sleep, 0);
            }
        }
    if (isfinite(next))
        timer_start(&kube->wake, next);
}

struct kube *kube_open(struct ev_loop *loop, const struct kube_settings *settings, struct error *err)
{
    struct kube *kube = mem_zeroed(sizeof *kube);

    kube->access = access_open(loop, settings, wake_soon, kube, err);
    if (!kube->access) {
        free(kube);
        return NULL;
    }
    kube->loop = loop;
    kube->http = http_open(loop, settings->user_agent ? settings->user_agent : "autoscaler/" AUTOSCALER_VERSION);
    kube->qps = fmax(settings->qps, 0);
    kube->burst = MAX_OF(settings->burst, 1);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        TAILQ_INIT(&kube->lanes[lane]);
    ev_prepare_init(&kube->end_of_turn, correct_clock);
    timer_prepare(&kube->wake, loop, send_what_is_due, kube);
    return kube;
}

void kube_close(struct kube *kube)
{
    if (!kube)
        return;
    for (struct kube_call *call = LIST_FIRST(&kube->calls), *next; call; call = next) {
        next = LIST_NEXT(call, link);
        kube_cancel(call);
    }
    timer_stop(&kube->wake);
    ev_prepare_stop(kube->loop, &kube->end_of_turn);
    http_close(kube->http);
    access_close(kube->access);
    free(kube);
}

struct ev_loop *kube_loop(const struct kube *kube)
{
    return kube->loop;
}

const char *kube_server(const struct kube *kube)
{
    return access_server(kube->access);
}

struct kube_call *kube_send(struct kube *kube, const struct kube_request *request, kube_done *done, void *context)
{
    struct kube_call *call = mem_zeroed(sizeof *call);

    *call = (struct kube_call){.kube = kube,
                               .method = mem_strdup(request->method ? request->method : "GET"),
                               .path = mem_strdup(request->path),
                               .lane = request->lane,
                               .timeout = request->timeout,
                               .once = request->once,
                               .created = clock_steady(),
                               .done = done,
                               .context = context};
    if (request->body) {
        struct buffer text = {0};
        json_print(&text, request->body);
        call->body = text.bytes;
        call->content_type = mem_strdup(request->content_type ? request->content_type : "application/json");
    }
    timer_prepare(&call->sleep, kube->loop, on_sleep_over, call);
    LIST_INSERT_HEAD(&kube->calls, call, link);
    enqueue(call);
    return call;
}

struct kube_call *kube_stream(struct kube *kube, const char *path, double timeout, http_sink *sink, kube_done *done,
                              void *context)
{
    struct kube_request request = {.path = path, .lane = KUBE_LANE_URGENT, .timeout = timeout, .once = true};
    struct kube_call *call = kube_send(kube, &request, done, context);

    call->sink = sink;
    return call;
}

void kube_prefer_protobuf(struct kube_call *call)
{
    call->protobuf = true;
}

void kube_multiplex(struct kube_call *call)
{
    call->multiplexed = true;
}

enum http_failure kube_call_failure(const struct kube_call *call)
{
    return call->failure;
}

void kube_cancel(struct kube_call *call)
{
    if (!call || call->finishing)
        return;
    detach(call);
    free_call(call);
}

const char *kube_path(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *path = url_vformat(arena, format, arguments);
    va_end(arguments);
    return path;
}
