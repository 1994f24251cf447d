/* Our HTTP servers, with clients that are slow or send too much. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/net/tls_server.h"
#include "spec/unit/harness.h"

static struct sockaddr_in address;

static void serve(void *context, const char *path, struct server_response *response)
{
    (void)context;
    response->status = 200;
    buffer_printf(&response->body, "%*s", text_equal(path, "/large") ? 16 << 20 : 0, "fine");
}

static void close_server(const void *server)
{
    server_close((struct server *)server);
}

static void close_socket(const void *descriptor)
{
    close(*(const int *)descriptor);
}

/* A socket on 127.0.0.`host`, with a port of the system's choosing. */
static int bind_loopback(int host)
{
    struct sockaddr_in own = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK - 1 + (unsigned)host)};
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    CHECK(bind(descriptor, (struct sockaddr *)&own, sizeof own) == 0);
    return descriptor;
}

static const char *find_address(void)
{
    int finder = bind_loopback(1);

    CHECK(getsockname(finder, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    close(finder);
    return arena_printf(test_arena, "127.0.0.1:%d", ntohs(address.sin_port));
}

static bool start_server(void)
{
    struct error err;
    struct server *server = server_open(EV_DEFAULT, find_address(), serve, NULL, &err);

    arena_defer(test_arena, close_server, server);
    return server != NULL;
}

static int visit(int host, const char *text)
{
    int descriptor = bind_loopback(host);

    arena_defer(test_arena, close_socket, arena_copy(test_arena, &descriptor, sizeof descriptor));
    CHECK(connect(descriptor, (struct sockaddr *)&address, sizeof address) == 0);
    CHECK(send(descriptor, text, strlen(text), MSG_NOSIGNAL) == (ssize_t)strlen(text));
    ev_run(EV_DEFAULT, EVRUN_NOWAIT);
    return descriptor;
}

static void stop_waiting(struct ev_loop *loop, ev_io *io, int events)
{
    (void)events;
    ev_io_stop(loop, io);
}

/* The start of the reply; empty if the server closed the connection. */
static const char *reply_on(int descriptor)
{
    char *text = arena_alloc(test_arena, 16);
    ev_io readable;

    ev_io_init(&readable, stop_waiting, descriptor, EV_READ);
    ev_io_start(EV_DEFAULT, &readable);
    while (ev_is_active(&readable))
        ev_run(EV_DEFAULT, EVRUN_ONCE);
    return recv(descriptor, text, strlen("HTTP/1.1 200"), 0) > 0 ? text : "";
}

#define REQUEST "GET / HTTP/1.1\r\nHost: here\r\n\r\n"

TEST(unfinished_requests_from_its_own_host_do_not_lock_a_probe_out)
{
    REQUIRE(start_server());
    for (int i = 0; i < 40; i++)
        visit(1, "GET / HT");
    CHECK_TEXT(reply_on(visit(1, REQUEST)), "HTTP/1.1 200");
}

TEST(nor_do_those_of_many_hosts)
{
    REQUIRE(start_server());
    int first = visit(2, "GET / HT");
    for (int i = 0; i < 300; i++)
        visit(2 + i % 20, "GET / HT");
    CHECK_TEXT(reply_on(visit(1, REQUEST)), "HTTP/1.1 200");
    CHECK_TEXT(reply_on(first), "");
}

TEST(one_host_cannot_push_out_the_connection_of_another)
{
    REQUIRE(start_server());
    int patient = visit(1, "");
    for (int i = 0; i < 200; i++)
        visit(2, "GET / HT");
    CHECK(send(patient, REQUEST, strlen(REQUEST), MSG_NOSIGNAL) > 0);
    CHECK_TEXT(reply_on(patient), "HTTP/1.1 200");
}

TEST(a_client_that_reads_nothing_holds_up_no_other)
{
    REQUIRE(start_server());
    CHECK_TEXT(reply_on(visit(1, "GET /large HTTP/1.1\r\nHost: here\r\n\r\n")), "HTTP/1.1 200");
    CHECK_TEXT(reply_on(visit(1, REQUEST)), "HTTP/1.1 200");
}

TEST(a_long_head_and_a_body_are_refused)
{
    REQUIRE(start_server());
    const char *long_head = arena_printf(test_arena, "GET / HTTP/1.1\r\nHost: here\r\nA: %020000d\r\n\r\n", 0);
    CHECK_TEXT(reply_on(visit(1, long_head)), "HTTP/1.1 431");
    CHECK_TEXT(reply_on(visit(1, "GET / HTTP/1.1\r\nHost: here\r\nContent-Length: 9999999999\r\n\r\nx")), "");
}

static void accept_body(void *context, const char *path, const struct buffer *body, struct server_response *response)
{
    (void)path;
    (void)context, (void)body, (void)response;
}

static void free_session(const void *session)
{
    SSL_free((SSL *)session);
}

static bool is_waiting(const SSL *session, int result)
{
    return SSL_get_error(session, result) == SSL_ERROR_WANT_READ ||
           SSL_get_error(session, result) == SSL_ERROR_WANT_WRITE;
}

/* Posts `sent` bytes of a body that is said to have `stated`. */
static SSL *post(SSL_CTX *settings, int stated, int sent)
{
    const char *text =
        arena_printf(test_arena, "POST / HTTP/1.1\r\nHost: here\r\nContent-Length: %d\r\n\r\n%*s", stated, sent, "");
    int descriptor = visit(1, ""), result;
    SSL *session = SSL_new(settings);

    arena_defer(test_arena, free_session, session);
    fcntl(descriptor, F_SETFL, O_NONBLOCK);
    SSL_set_fd(session, descriptor);
    SSL_set_connect_state(session);
    while ((result = SSL_write(session, text, (int)strlen(text))) <= 0 && is_waiting(session, result))
        ev_run(EV_DEFAULT, EVRUN_NOWAIT);
    for (int turn = 0; turn < 500; turn++) /* the server reads a few KiB a turn */
        ev_run(EV_DEFAULT, EVRUN_NOWAIT);
    return session;
}

TEST(unfinished_bodies_leave_room_for_an_admission_request)
{
    struct key_pair pair;
    struct error err;
    char reply[16] = "";
    int result;

    signal(SIGPIPE, SIG_IGN);
    REQUIRE(certificate_make(test_arena, "localhost", clock_wall() + 3600, &pair, &err));
    struct server *server = tls_server_open(EV_DEFAULT, find_address(), &pair, accept_body, NULL, &err);
    REQUIRE(server);
    arena_defer(test_arena, close_server, server);
    SSL_CTX *settings = SSL_CTX_new(TLS_client_method());
    for (int i = 0; i < 4; i++)
        post(settings, TLS_SERVER_LARGEST_BODY, TLS_SERVER_LARGEST_BODY - 1);
    SSL *session = post(settings, 4096, 4096);
    while ((result = SSL_read(session, reply, strlen("HTTP/1.1 200"))) <= 0 && is_waiting(session, result))
        ev_run(EV_DEFAULT, EVRUN_NOWAIT);
    CHECK_TEXT(reply, "HTTP/1.1 200");
    SSL_CTX_free(settings);
}
