/* A call has two stages. While libcurl runs, its callbacks only collect bytes and put the call on the `ready` queue.
 * Once libcurl has returned, dispatch() empties that queue: it decompresses bodies and runs the callers' callbacks,
 * which are therefore free to send and cancel calls.
 *
 * libcurl keeps adding calls to an HTTP/2 connection that no longer responds, and cannot be told to avoid one. So
 * multiplexed calls have a connection cache of their own, which is retired at any sign of trouble: later calls get a
 * new cache, and earlier ones run on until they end or time out. */
#include "core/net/http.h"

#include <signal.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/net/gunzip.h"
#include "core/net/http_options.h"

enum {
    DEFAULT_MAX_BYTES = 16 << 20,
    MAX_HEADER_BYTES = 256 << 10,
    GUNZIP_CHUNK = 128 << 10, /* bytes; small enough to stay in the processor's cache */
    /* libcurl counts those in use too, and past this number closes each connection as soon as it is idle. */
    MAX_CONNECTIONS = 256,
    MAX_IDLE_SECONDS = 45, /* below the minute after which many load balancers forget a connection */
};

struct http {
    struct ev_loop *loop;
    CURLM *multi;
    CURLSH *cache; /* for the next multiplexed call; NULL until there is one */
    char *user_agent;
    ev_timer curl_timer, ready_timer;
    LIST_HEAD(, http_call) calls;
    TAILQ_HEAD(, http_call) ready;
    LIST_HEAD(, socket_watcher) sockets;
    struct http_call *in_sink; /* the call whose sink is running; reset to NULL if the sink cancels it */
    double last_timeout;
    bool dispatching, closed;
};

struct socket_watcher {
    ev_io io;
    ev_timer again; /* see read_again */
    bool multiplexed;
    LIST_ENTRY(socket_watcher) link;
};

struct http_call {
    struct http *http;
    LIST_ENTRY(http_call) link;
    TAILQ_ENTRY(http_call) ready_link;
    CURL *easy;    /* NULL once the transfer has ended */
    CURLSH *cache; /* of a multiplexed call */
    struct http_lists lists;
    http_sink *sink;
    http_done *done;
    void *context;

    struct buffer headers, body; /* as received, before decompression */
    struct gunzip *gunzip;       /* NULL unless the body is compressed */
    size_t max_bytes;
    int status;
    enum http_failure failure;
    struct error cause;
    char curl_error[CURL_ERROR_SIZE];
    bool may_be_compressed, repeatable, sent, has_headers, sink_started, is_ready, finishing;
};

static void mark_ready(struct http_call *call)
{
    if (!call->is_ready)
        TAILQ_INSERT_TAIL(&call->http->ready, call, ready_link);
    call->is_ready = true;
}

static void unmark_ready(struct http_call *call)
{
    if (call->is_ready)
        TAILQ_REMOVE(&call->http->ready, call, ready_link);
    call->is_ready = false;
}

/* When one stream's buffer fills, libcurl 7.88 sets aside the rest of what it has read, and forgets it until more bytes
 * arrive. So after a multiplexed call has moved, such connections are read once more, in the next turn of the loop. */
static void read_again(const struct http_call *call)
{
    if (!call->cache)
        return;
    for (struct socket_watcher *watcher = LIST_FIRST(&call->http->sockets); watcher; watcher = LIST_NEXT(watcher, link))
        if (watcher->multiplexed && !ev_is_active(&watcher->again)) {
            ev_timer_set(&watcher->again, 0, 0);
            ev_timer_start(call->http->loop, &watcher->again);
        }
}

/* curl_share_cleanup does nothing to a cache that is in use, so the last call to leave it frees it. */
static void retire_cache(struct http *http)
{
    curl_share_cleanup(http->cache);
    http->cache = NULL;
}

static void end_transfer(struct http_call *call)
{
    if (!call->easy)
        return;
    curl_multi_remove_handle(call->http->multi, call->easy);
    curl_easy_cleanup(call->easy);
    call->easy = NULL;
    read_again(call);
    if (call->cache != call->http->cache)
        curl_share_cleanup(call->cache);
    call->cache = NULL;
}

/* For a call that failed or was given up on. */
static void distrust_connection(const struct http_call *call)
{
    if (call->cache == call->http->cache || call->failure == HTTP_TIMED_OUT)
        retire_cache(call->http);
}

static void detach(struct http_call *call)
{
    end_transfer(call);
    unmark_ready(call);
    LIST_REMOVE(call, link);
}

static void free_call(struct http_call *call)
{
    http_free_lists(&call->lists);
    buffer_free(&call->headers);
    buffer_free(&call->body);
    free(call->gunzip);
    free(call);
}

static bool is_streaming(const struct http_call *call)
{
    return call->sink && call->has_headers && call->status / 100 == 2;
}

static size_t refuse_size(struct http_call *call, size_t limit)
{
    call->failure = HTTP_TOO_LARGE;
    error_set(&call->cause, "the reply is larger than the limit of %zu bytes", limit);
    return 0;
}

static const char *find_header(struct arena *arena, const struct http_call *call, const char *name)
{
    string_list lines = text_split(arena, buffer_text(&call->headers), '\n');
    const char *value = NULL;
    size_t length = strlen(name);

    vec_each (line, &lines)
        if (strncasecmp(*line, name, length) == 0 && (*line)[length] == ':')
            value = *line + length + 1;
    return value ? text_trim(arena, value) : NULL;
}

static void prepare_to_decompress(struct http_call *call)
{
    SCOPED(arena) arena = {0};
    const char *encoding = find_header(&arena, call, "Content-Encoding");

    if (encoding && strcasecmp(encoding, "gzip") == 0)
        call->gunzip = gunzip_new();
}

static size_t on_header(const char *line, size_t size, size_t count, void *context)
{
    struct http_call *call = context;
    size_t length = size * count;
    long status = 0;

    if (call->headers.length + length > MAX_HEADER_BYTES)
        return refuse_size(call, MAX_HEADER_BYTES);
    buffer_add(&call->headers, line, length);
    if (length && (*line == '\r' || *line == '\n')) {
        curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &status);
        call->status = (int)status;
        call->has_headers = status >= 200;
        read_again(call);
        if (is_streaming(call))
            mark_ready(call);
    }
    return length;
}

static size_t on_body(const char *bytes, size_t size, size_t count, void *context)
{
    struct http_call *call = context;
    size_t length = size * count;

    read_again(call);
    if (call->may_be_compressed && length) {
        call->may_be_compressed = false;
        prepare_to_decompress(call);
    }
    if (is_streaming(call))
        mark_ready(call);
    else if (call->body.length + length > call->max_bytes)
        return refuse_size(call, call->max_bytes);
    buffer_add(&call->body, bytes, length);
    return length;
}

/* When a reused connection closes without an answer, libcurl sends the request again, whatever its method. */
static int on_about_to_send(void *context, const char *, const char *, int, int)
{
    struct http_call *call = context;

    if (call->sent && !call->repeatable) {
        call->failure = HTTP_CUT;
        error_set(&call->cause, "the connection closed before any answer");
        return CURL_PREREQFUNC_ABORT;
    }
    call->sent = true;
    return CURL_PREREQFUNC_OK;
}

static curl_socket_t open_socket(void *, curlsocktype, const struct curl_sockaddr *address)
{
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

static enum http_failure classify(CURLcode code)
{
    switch (code) {
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE:
        return HTTP_INVALID;
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_PROXY:
        return HTTP_UNREACHABLE;
    case CURLE_PEER_FAILED_VERIFICATION:
        return HTTP_UNTRUSTED;
    case CURLE_OPERATION_TIMEDOUT:
        return HTTP_TIMED_OUT;
    default:
        return HTTP_CUT;
    }
}

static void note_result(struct http_call *call, CURLcode code)
{
    long system_error = 0;

    if (call->failure || (code == CURLE_OK && call->has_headers))
        return;
    call->failure = classify(code);
    if (call->failure == HTTP_INVALID && call->sent)
        call->failure = HTTP_CUT;
    if (call->failure == HTTP_TIMED_OUT)
        call->http->last_timeout = clock_steady();
    curl_easy_getinfo(call->easy, CURLINFO_OS_ERRNO, &system_error);
    if (code == CURLE_OK)
        error_set(&call->cause, "the connection closed in the middle of the reply's headers");
    else if (code == CURLE_COULDNT_CONNECT && system_error)
        error_set(&call->cause, "cannot connect: %s", strerror((int)system_error));
    else
        error_set(&call->cause, "%s", *call->curl_error ? call->curl_error : curl_easy_strerror(code));
}

/* Returns false if the sink cancelled the call. */
static bool feed_sink(struct http_call *call, const char *bytes, size_t length)
{
    struct http *http = call->http;
    struct error err = {""};

    http->in_sink = call;
    bool taken = call->sink(call->context, bytes, length, &err);
    if (!http->in_sink)
        return false;
    http->in_sink = NULL;
    if (!taken) {
        call->failure = HTTP_REJECTED;
        call->cause = err;
        end_transfer(call);
    }
    return true;
}

/* Passes decompressed bytes to the sink, or buffers them. Returns false if the sink cancelled the call. */
static bool take_decompressed(struct http_call *call, const char *bytes, size_t length)
{
    if (is_streaming(call))
        return !length || feed_sink(call, bytes, length);
    if (call->body.length + length > call->max_bytes)
        refuse_size(call, call->max_bytes);
    else
        buffer_add(&call->body, bytes, length);
    return true;
}

/* Returns false if the sink cancelled the call. */
static bool decompress(struct http_call *call, const struct buffer *compressed)
{
    char piece[GUNZIP_CHUNK];
    enum gunzip_status status = GUNZIP_MORE;

    gunzip_feed(call->gunzip, compressed->bytes, compressed->length);
    while (status == GUNZIP_MORE && !call->failure) {
        size_t length = sizeof piece;

        status = gunzip_next(call->gunzip, piece, &length);
        if (status != GUNZIP_DAMAGED && !take_decompressed(call, piece, length))
            return false;
    }
    if (!call->failure && (status == GUNZIP_DAMAGED || (!call->easy && !gunzip_ended(call->gunzip)))) {
        call->failure = HTTP_CUT;
        error_set(&call->cause, "the compressed reply is damaged or cut short");
        end_transfer(call);
    }
    return true;
}

/* Passes the bytes received so far to the sink, or decompresses a buffered body. False if the sink cancelled. */
static bool deliver_body(struct http_call *call)
{
    if (!is_streaming(call) && !call->gunzip)
        return true;

    struct buffer arrived = call->body; /* taken out, since the sink may free the call */
    bool first = is_streaming(call) && !call->sink_started;

    call->body = (struct buffer){0};
    call->sink_started = true;
    bool alive = !first || feed_sink(call, "", 0);
    if (alive && call->gunzip)
        alive = decompress(call, &arrived);
    else if (alive && arrived.length && call->failure != HTTP_REJECTED)
        alive = feed_sink(call, arrived.bytes, arrived.length);
    buffer_free(&arrived);
    return alive;
}

static void finish(struct http_call *call)
{
    SCOPED(arena) arena = {0};
    struct http_reply reply = {.failure = call->failure, .maybe_sent = call->sent, .arena = &arena, .call = call};

    if (call->failure) {
        reply.cause = call->cause.message;
        reply.body = "";
    } else {
        reply.status = call->status;
        reply.body = buffer_text(&call->body);
        reply.length = call->body.length;
    }
    detach(call);
    call->finishing = true;
    if (call->done)
        call->done(call->context, &reply);
    free_call(call);
}

static void dispatch(struct http *http)
{
    http->dispatching = true;
    for (struct http_call *call; (call = TAILQ_FIRST(&http->ready));) {
        unmark_ready(call); /* NOLINT(clang-analyzer-unix.Malloc): a freed call has left the queue */
        if (deliver_body(call) && !call->easy)
            finish(call);
    }
    http->dispatching = false;
    if (http->closed)
        free(http);
}

/* Multiplexed calls wait for the first one's connection. If that cannot be made, libcurl would let them try one after
 * another, each for the whole connect timeout. */
static void fail_waiting_calls(const struct http_call *failed)
{
    for (struct http_call *call = LIST_FIRST(&failed->http->calls); call; call = LIST_NEXT(call, link))
        if (call != failed && call->cache == failed->cache && !call->sent) {
            call->failure = failed->failure;
            call->cause = failed->cause;
            end_transfer(call);
            mark_ready(call);
        }
}

/* NULL for a handle of libcurl's own. */
static struct http_call *call_of(CURL *easy)
{
    char *private = NULL;

    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &private);
    return (struct http_call *)private;
}

static void drive(struct http *http, curl_socket_t descriptor, int events)
{
    int count;

    curl_multi_socket_action(http->multi, descriptor, events, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(http->multi, &count));) {
        struct http_call *call = call_of(message->easy_handle);

        note_result(call, message->data.result);
        if (call->failure && call->cache && !call->sent)
            fail_waiting_calls(call);
        if (call->failure)
            distrust_connection(call);
        end_transfer(call);
        mark_ready(call);
    }
    dispatch(http);
}

static void on_socket_ready(struct ev_loop *, ev_io *io, int events)
{
    drive(io->data, io->fd, (events & EV_READ ? CURL_CSELECT_IN : 0) | (events & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static void on_timer(struct ev_loop *, ev_timer *timer, int)
{
    drive(timer->data, CURL_SOCKET_TIMEOUT, 0);
}

static void on_read_again(struct ev_loop *, ev_timer *timer, int)
{
    const struct socket_watcher *watcher = timer->data;

    drive(watcher->io.data, watcher->io.fd, CURL_CSELECT_IN);
}

static void free_watcher(const struct http *http, struct socket_watcher *watcher)
{
    ev_io_stop(http->loop, &watcher->io);
    ev_timer_stop(http->loop, &watcher->again);
    LIST_REMOVE(watcher, link);
    free(watcher);
}

static int watch_socket(CURL *easy, curl_socket_t descriptor, int wanted, void *context, void *assigned)
{
    struct http *http = context;
    struct socket_watcher *watcher = assigned;

    if (wanted == CURL_POLL_REMOVE) {
        if (watcher)
            free_watcher(http, watcher);
        return 0;
    }
    if (watcher) {
        ev_io_stop(http->loop, &watcher->io);
    } else {
        const struct http_call *call = call_of(easy);

        watcher = mem_zeroed(sizeof *watcher);
        watcher->multiplexed = call && call->cache;
        ev_timer_init(&watcher->again, on_read_again, 0, 0);
        watcher->again.data = watcher;
        LIST_INSERT_HEAD(&http->sockets, watcher, link);
        curl_multi_assign(http->multi, descriptor, watcher);
    }
    ev_io_init(&watcher->io, on_socket_ready, descriptor,
               (wanted & CURL_POLL_IN ? EV_READ : 0) | (wanted & CURL_POLL_OUT ? EV_WRITE : 0));
    watcher->io.data = http;
    ev_io_start(http->loop, &watcher->io);
    return 0;
}

static int set_curl_timer(CURLM *, long milliseconds, void *context)
{
    struct http *http = context;

    ev_timer_stop(http->loop, &http->curl_timer);
    if (milliseconds >= 0) {
        ev_now_update(http->loop);
        ev_timer_set(&http->curl_timer, (double)milliseconds / 1000, 0);
        ev_timer_start(http->loop, &http->curl_timer);
    }
    return 0;
}

struct http *http_open(struct ev_loop *loop, const char *user_agent)
{
    struct http *http = mem_zeroed(sizeof *http);

    signal(SIGPIPE, SIG_IGN);
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !(http->multi = curl_multi_init()))
        mem_exhausted();
    http->loop = loop;
    http->user_agent = mem_strdup(user_agent);
    TAILQ_INIT(&http->ready);
    ev_timer_init(&http->curl_timer, on_timer, 0, 0);
    ev_timer_init(&http->ready_timer, on_timer, 0, 0);
    http->curl_timer.data = http->ready_timer.data = http;
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERFUNCTION, set_curl_timer);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_MAXCONNECTS, (long)MAX_CONNECTIONS);
    return http;
}

void http_close(struct http *http)
{
    if (!http)
        return;
    for (struct http_call *call = LIST_FIRST(&http->calls), *next; call; call = next) {
        next = LIST_NEXT(call, link);
        http_cancel(call);
    }
    retire_cache(http);
    curl_multi_cleanup(http->multi);
    for (struct socket_watcher *watcher = LIST_FIRST(&http->sockets), *next; watcher; watcher = next) {
        next = LIST_NEXT(watcher, link);
        free_watcher(http, watcher);
    }
    ev_timer_stop(http->loop, &http->curl_timer);
    ev_timer_stop(http->loop, &http->ready_timer);
    free(http->user_agent);
    http->closed = true;
    if (!http->dispatching)
        free(http);
}

static void attach(struct http_call *call)
{
    const struct http *http = call->http;
    CURL *easy = call->easy;

    curl_easy_setopt(easy, CURLOPT_PRIVATE, call);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, call->curl_error);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, http->user_agent);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, call);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, on_about_to_send);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, call);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_MAXAGE_CONN, (long)MAX_IDLE_SECONDS);
    /* A timeout suggests that other pooled connections are dead too, so reuse only those opened since. */
    if (http->last_timeout)
        curl_easy_setopt(easy, CURLOPT_MAXLIFETIME_CONN, MAX_OF(1L, (long)(clock_steady() - http->last_timeout)));
}

static void join_cache(struct http_call *call)
{
    struct http *http = call->http;

    if (!http->cache &&
        (!(http->cache = curl_share_init()) || curl_share_setopt(http->cache, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT)))
        mem_exhausted();
    call->cache = http->cache;
    curl_easy_setopt(call->easy, CURLOPT_SHARE, call->cache);
    curl_easy_setopt(call->easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_2TLS);
    curl_easy_setopt(call->easy, CURLOPT_PIPEWAIT, 1L);
}

struct http_call *http_send(struct http *http, const struct http_request *request, http_done *done, void *context)
{
    struct http_call *call = mem_zeroed(sizeof *call);

    call->http = http;
    call->sink = request->sink;
    call->done = done;
    call->context = context;
    call->max_bytes = request->max_bytes ? request->max_bytes : DEFAULT_MAX_BYTES;
    call->may_be_compressed = request->gzip;
    call->repeatable = !request->method || text_is_any(request->method, "GET", "HEAD");
    call->easy = curl_easy_init();
    if (!call->easy)
        mem_exhausted();
    LIST_INSERT_HEAD(&http->calls, call, link);
    attach(call);
    if (!http_set_options(call->easy, request, &call->lists, &call->cause)) {
        call->failure = HTTP_INVALID;
        end_transfer(call);
        mark_ready(call);
        ev_timer_start(http->loop, &http->ready_timer);
        return call;
    }
    if (request->multiplexed && text_starts_with(request->url, "https:"))
        join_cache(call);
    if (curl_multi_add_handle(http->multi, call->easy) != CURLM_OK)
        mem_exhausted();
    return call;
}

void http_cancel(struct http_call *call)
{
    if (!call || call->finishing)
        return;
    if (call->http->in_sink == call)
        call->http->in_sink = NULL;
    distrust_connection(call);
    detach(call);
    free_call(call);
}

const char *http_header(const struct http_reply *reply, const char *name)
{
    return find_header(reply->arena, reply->call, name);
}

double http_retry_after(const struct http_reply *reply)
{
    double seconds;
    return text_to_number(http_header(reply, "Retry-After"), &seconds) && seconds > 0 ? seconds : 0;
}
