/* The client against a socket that answers with set bytes, and against our own server. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "core/base/text.h"
#include "core/net/gunzip.h"
#include "core/net/http.h"
#include "core/net/server.h"
#include "spec/unit/harness.h"

/* Takes one request and sends `answer`. It closes the connection unless it is to `linger`. */
static struct {
    ev_io listener, connection;
    const char *url, *answer;
    size_t answer_length; /* 0 means strlen */
    bool linger;
    int connections;
    struct buffer request;
} peer;

static struct http *http;
static struct http_call *call;
static struct http_reply last; /* with its text copied */
static const char *last_header;
static struct buffer streamed;
static int replies;

static int listen_on_loopback(int *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    CHECK(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 8) == 0 &&
          getsockname(listener, (struct sockaddr *)&address, &size) == 0);
    *port = ntohs(address.sin_port);
    return listener;
}

static void close_watcher(ev_io *watcher)
{
    if (ev_is_active(watcher)) {
        ev_io_stop(EV_DEFAULT, watcher);
        close(watcher->fd);
    }
}

static void on_request_bytes(struct ev_loop *loop, ev_io *connection, int events)
{
    char bytes[4096];
    ssize_t got = read(connection->fd, bytes, sizeof bytes);
    size_t length = peer.answer_length ? peer.answer_length : strlen(peer.answer);

    (void)loop, (void)events;
    if (got > 0) {
        buffer_add(&peer.request, bytes, (size_t)got);
        CHECK(write(connection->fd, peer.answer, length) == (ssize_t)length);
    }
    if (got <= 0 || !peer.linger)
        close_watcher(connection);
}

static void on_connection(struct ev_loop *loop, ev_io *listener, int events)
{
    (void)events;
    peer.connections++;
    close_watcher(&peer.connection);
    ev_io_init(&peer.connection, on_request_bytes, accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC), EV_READ);
    ev_io_start(loop, &peer.connection);
}

static void end_test(const void *unused)
{
    (void)unused;
    http_close(http);
    close_watcher(&peer.listener);
    close_watcher(&peer.connection);
    buffer_free(&peer.request);
    buffer_free(&streamed);
}

static void answer_with(const char *answer)
{
    int port;

    memset(&peer, 0, sizeof peer);
    ev_io_init(&peer.listener, on_connection, listen_on_loopback(&port), EV_READ);
    ev_io_start(EV_DEFAULT, &peer.listener);
    peer.url = arena_printf(test_arena, "http://127.0.0.1:%d/a/../b?c=%%20", port);
    peer.answer = answer;
    http = http_open(EV_DEFAULT, "tester/1");
    replies = 0;
    arena_defer(test_arena, end_test, NULL);
}

static void on_reply(void *context, const struct http_reply *reply)
{
    (void)context;
    last = *reply;
    last.body = arena_strdup(test_arena, reply->body);
    last.cause = arena_strdup(test_arena, reply->cause);
    last_header = arena_strdup(test_arena, http_header(reply, "content-type"));
    replies++;
}

static void exchange(struct http_request request)
{
    int before = replies;

    request.url = request.url ? request.url : peer.url;
    call = http_send(http, &request, on_reply, NULL);
    CHECK_INT(replies, before);
    while (replies == before)
        ev_run(EV_DEFAULT, EVRUN_ONCE);
}

static bool collect(void *context, const char *bytes, size_t length, struct error *err)
{
    (void)context;
    buffer_add(&streamed, length ? bytes : "^", length ? length : 1);
    return !strstr(buffer_text(&streamed), "bad") || error_set(err, "a bad piece");
}

TEST(multiplexed_calls_fail_together_if_their_connection_cannot_be_made)
{
    answer_with("this is not TLS");
    struct http_request request = {.url = arena_printf(test_arena, "https%s", peer.url + strlen("http")),
                                   .tls.insecure = true,
                                   .multiplexed = true};
    for (int i = 0; i < 5; i++)
        http_send(http, &request, on_reply, NULL);
    while (replies < 5)
        ev_run(EV_DEFAULT, EVRUN_ONCE);
    CHECK(last.failure == HTTP_UNREACHABLE && !last.maybe_sent);
    CHECK_INT(peer.connections, 1);
}

TEST(sends_what_it_is_given_and_reads_the_reply)
{
    answer_with("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 201 -\r\nContent-TYPE:  a/b \r\nContent-Length: 2\r\n\r\nok");
    exchange(
        (struct http_request){.method = "PATCH", .headers = HTTP_HEADERS("X-A: 1"), .body = "a\0b", .body_length = 3});
    CHECK_INT(last.status, 201);
    CHECK_TEXT(last.body, "ok");
    CHECK_TEXT(last_header, "a/b");
    const char *request = buffer_text(&peer.request);
    CHECK(text_starts_with(request, "PATCH /a/../b?c=%20 HTTP/1.1\r\n") && !strstr(request, "Content-Type"));
    CHECK_CONTAINS(request, "User-Agent: tester/1\r\n");
    CHECK_CONTAINS(request, "X-A: 1\r\n");
    CHECK(peer.request.length > 3 && memcmp(request + peer.request.length - 3, "a\0b", 3) == 0);
}

TEST(follows_no_redirect)
{
    answer_with("HTTP/1.1 302 -\r\nLocation: /elsewhere\r\nContent-Length: 0\r\n\r\n");
    exchange((struct http_request){0});
    CHECK_INT(last.status, 302);
}

/* A hundred times "a". */
static const char GZIPPED[] =
    "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x4b\x4c\xa4\x3d\x00\x00\x64\x7a\x70\xaf\x64\x00\x00\x00";
enum { GZIPPED_LENGTH = sizeof GZIPPED - 1, CHECKSUM_AT = GZIPPED_LENGTH - 8 };

/* With the first `length` bytes of GZIPPED. Returns them, for the test to damage. */
static char *answer_gzipped(int status, size_t length)
{
    const char *head = arena_printf(
        test_arena, "HTTP/1.1 %d -\r\nContent-Encoding: gzip\r\nContent-Length: %zu\r\n\r\n", status, length);
    char *answer = arena_alloc(test_arena, strlen(head) + length + 1);

    peer.answer = answer;
    peer.answer_length = strlen(head) + length;
    return memcpy(stpcpy(answer, head), GZIPPED, length);
}

TEST(expands_gzip_and_limits_the_expanded_size)
{
    answer_with("");
    answer_gzipped(200, GZIPPED_LENGTH);
    exchange((struct http_request){.gzip = true});
    CHECK_INT(strspn(last.body, "a"), 100);
    exchange((struct http_request){.gzip = true, .max_bytes = 99});
    CHECK(last.failure == HTTP_TOO_LARGE && last.status == 0);
}

TEST(expands_gzip_for_a_sink_and_in_the_refusal_of_one)
{
    answer_with("");
    answer_gzipped(403, GZIPPED_LENGTH);
    exchange((struct http_request){.gzip = true, .sink = collect});
    CHECK(last.status == 403 && strspn(last.body, "a") == 100 && !streamed.length);
    answer_gzipped(200, GZIPPED_LENGTH);
    exchange((struct http_request){.gzip = true, .sink = collect});
    CHECK(last.status == 200 && strspn(buffer_text(&streamed) + 1, "a") == 100);
}

TEST(gzip_that_is_cut_short_or_damaged_is_a_failure)
{
    answer_with("");
    for (int streaming = 0; streaming < 2; streaming++) {
        struct http_request request = {.gzip = true, .sink = streaming ? collect : NULL};

        for (size_t length = 1; length < GZIPPED_LENGTH; length++) {
            answer_gzipped(200, length);
            exchange(request);
            CHECK_INT(last.failure, HTTP_CUT);
        }
        answer_gzipped(200, GZIPPED_LENGTH)[CHECKSUM_AT] ^= 1;
        exchange(request);
        CHECK_TEXT(last.cause, "the compressed reply is damaged or cut short");
    }
}

TEST(gzip_may_arrive_and_be_taken_in_pieces_of_any_size)
{
    for (size_t fed = 1; fed <= GZIPPED_LENGTH; fed++)
        for (size_t room = 1; room <= 101; room++) {
            struct gunzip *gunzip = gunzip_new();
            char text[256] = "";
            size_t filled = 0;

            for (size_t start = 0; start < GZIPPED_LENGTH; start += fed) {
                enum gunzip_status status = GUNZIP_MORE;

                gunzip_feed(gunzip, GZIPPED + start, MIN_OF(fed, GZIPPED_LENGTH - start));
                for (size_t length = room; status == GUNZIP_MORE; filled += length, length = room)
                    status = gunzip_next(gunzip, text + filled, &length);
                CHECK_INT(status, GUNZIP_DRAINED);
            }
            CHECK(gunzip_ended(gunzip) && filled == 100 && strspn(text, "a") == 100);
            free(gunzip);
        }
}

TEST(a_reply_that_stops_early_is_a_failure)
{
    answer_with("HTTP/1.1 200 -\r\nContent-Length: 9\r\n\r\nhalf");
    exchange((struct http_request){0});
    CHECK(last.failure == HTTP_CUT && last.status == 0 && last.maybe_sent);
    peer.answer = "HTTP/1.1 200 -\r\nX: y\r\n";
    exchange((struct http_request){0});
    CHECK(last.failure == HTTP_CUT && last.status == 0);
}

TEST(streams_only_a_success_and_keeps_its_deadline)
{
    answer_with("HTTP/1.1 500 -\r\nContent-Length: 2\r\n\r\nno");
    exchange((struct http_request){.sink = collect});
    CHECK_TEXT(last.body, "no");
    CHECK_TEXT(buffer_text(&streamed), "");

    peer.answer = "HTTP/1.1 200 -\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n";
    peer.linger = true;
    exchange((struct http_request){.sink = collect, .timeout = 1, .max_bytes = 1});
    CHECK_TEXT(buffer_text(&streamed), "^abc");
    CHECK_INT(last.failure, HTTP_TIMED_OUT);
}

TEST(a_sink_can_reject_the_body)
{
    answer_with("HTTP/1.1 200 -\r\nContent-Length: 3\r\n\r\nbad");
    exchange((struct http_request){.sink = collect});
    CHECK(last.failure == HTTP_REJECTED && last.status == 0);
    CHECK_TEXT(last.cause, "a bad piece");
}

static bool cancel_and_resend(void *context, const char *bytes, size_t length, struct error *err)
{
    http_cancel(call);
    http_send(http, &(struct http_request){.url = peer.url}, on_reply, NULL);
    return collect(context, bytes, length, err);
}

static bool close_client(void *context, const char *bytes, size_t length, struct error *err)
{
    http_close(http);
    http = NULL;
    return collect(context, bytes, length, err);
}

TEST(a_callback_may_cancel_send_and_close)
{
    answer_with("HTTP/1.1 200 -\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok");
    exchange((struct http_request){.sink = cancel_and_resend});
    CHECK_TEXT(last.body, "ok");

    http_send(http, &(struct http_request){.url = peer.url, .sink = close_client}, on_reply, NULL);
    while (http)
        ev_run(EV_DEFAULT, EVRUN_ONCE);
    CHECK_TEXT(buffer_text(&streamed), "^^");
    CHECK_INT(replies, 1);
}

TEST(a_malformed_request_fails_unsent)
{
    answer_with("");
    exchange((struct http_request){.url = arena_printf(test_arena, "file://%s", test_file("x", 1))});
    CHECK(last.failure == HTTP_INVALID && !last.maybe_sent);
    exchange((struct http_request){.headers = HTTP_HEADERS("Authorization: secret\r\nX: y")});
    CHECK_TEXT(last.cause, "the Authorization header holds a line break");
    exchange((struct http_request){.method = "GET /"});
    CHECK_INT(last.failure, HTTP_INVALID);
    CHECK_INT(peer.request.length, 0);
}

static void serve_page(void *context, const char *path, struct server_response *response)
{
    if (text_equal(path, "/page")) {
        response->status = 200;
        buffer_printf(&response->body, "%*s", *(int *)context, "end");
    }
}

TEST(the_server_answers_reads_only_and_leaks_no_descriptor_to_a_program)
{
    int port, size = 3 << 20;
    struct error err;
    bool inherited[64];

    answer_with("");
    for (int descriptor = 0; descriptor < 64; descriptor++)
        inherited[descriptor] = fcntl(descriptor, F_GETFD) == 0;
    close(listen_on_loopback(&port));
    const char *address = arena_printf(test_arena, "127.0.0.1:%d", port);
    struct server *server = server_open(EV_DEFAULT, address, serve_page, &size, &err);
    REQUIRE(server);

    const char *url = arena_printf(test_arena, "http://%s/page?query", address);
    exchange((struct http_request){.url = url});
    CHECK(last.status == 200 && last.length == (size_t)size && text_ends_with(last.body, "end"));
    CHECK_TEXT(last_header, "text/plain; charset=utf-8");
    exchange((struct http_request){.url = url, .method = "HEAD"});
    CHECK(last.status == 200 && last.length == 0);
    exchange((struct http_request){.url = arena_printf(test_arena, "http://%s/other", address)});
    CHECK_INT(last.status, 404);
    for (int descriptor = 0; descriptor < 64; descriptor++)
        CHECK(inherited[descriptor] || fcntl(descriptor, F_GETFD) != 0);
    exchange((struct http_request){.url = url, .method = "POST"});
    CHECK_INT(last.status, 405);

    CHECK(!server_open(EV_DEFAULT, address, serve_page, NULL, &err));
    CHECK_CONTAINS(err.message, "Address already in use");
    CHECK(!server_open(EV_DEFAULT, "8085", serve_page, NULL, &err));
    CHECK_CONTAINS(err.message, "cannot listen on \"8085\": expected HOST:PORT");
    server_close(server);
    exchange((struct http_request){.url = url});
    CHECK(last.failure == HTTP_UNREACHABLE && !last.maybe_sent);
}
