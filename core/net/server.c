#include "core/net/server.h"

#include <ctype.h>
#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "core/base/text.h"
#include "core/net/server_core.h"

/* At either connection limit, the oldest connection is closed to make room. If new ones were refused instead, clients
 * that send just often enough never to be idle could lock out the kubelet's probe. */
enum {
    MAX_CONNECTIONS = 128,
    MAX_CONNECTIONS_PER_PEER = 32,
    CONNECTION_BYTES = 16 << 10,
    IDLE_SECONDS = 10,
};

struct client {
    TAILQ_ENTRY(client) link;
    int socket;
    char host[INET6_ADDRSTRLEN];
    bool closing; /* we have shut the socket down, and libmicrohttpd has yet to close it */
};

struct server {
    struct ev_loop *loop;
    TAILQ_HEAD(, client) clients; /* oldest first */
    struct MHD_Daemon *daemon;
    ev_io io;
    ev_timer timer;
    struct server_kind kind;
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address;
};

struct plain_state {
    server_handler *handler;
    void *context;
};

/* Returns the socket, or -1. */
static int listen_at(const char *host, const char *port, struct error *err)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int problem = getaddrinfo(host, port, &hints, &found), on = 1, off = 0;

    if (problem) {
        error_set(err, "%s", gai_strerror(problem));
        return -1;
    }
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    int listener = socket(chosen->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 && chosen->ai_family == AF_INET6)
        setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(listener, chosen->ai_addr, chosen->ai_addrlen) != 0 || listen(listener, SOMAXCONN) != 0) {
        error_set(err, "%s", strerror(errno));
        if (listener >= 0)
            close(listener);
        listener = -1;
    }
    freeaddrinfo(found);
    return listener;
}

bool server_address_check(const char *address, struct error *err)
{
    const char *colon = strrchr(address, ':');
    int64_t port;

    return (colon && isdigit((unsigned char)colon[1]) && text_to_integer(colon + 1, &port) && port <= 65535) ||
           error_set(err, "expected HOST:PORT or :PORT, with a port up to 65535");
}

static int open_listener(const char *address, struct error *err)
{
    const char *colon = strrchr(address, ':');

    if (!server_address_check(address, err))
        return -1;
    if (colon == address) {
        int both_families = listen_at("::", colon + 1, err);
        return both_families >= 0 ? both_families : listen_at("0.0.0.0", colon + 1, err);
    }
    SCOPED(arena) arena = {0};
    size_t brackets = *address == '[' && colon[-1] == ']';
    const char *host = arena_strndup(&arena, address + brackets, (size_t)(colon - address) - 2 * brackets);
    return listen_at(host, colon + 1, err);
}

bool address_is_loopback(const struct sockaddr *address)
{
    if (address->sa_family != AF_INET6)
        return address->sa_family == AF_INET &&
               ntohl(((const struct sockaddr_in *)(const void *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    const struct in6_addr *host = &((const struct sockaddr_in6 *)(const void *)address)->sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(host) || (IN6_IS_ADDR_V4MAPPED(host) && host->s6_addr[12] == IN_LOOPBACKNET);
}

bool server_is_loopback(const struct server *server)
{
    return address_is_loopback(&server->address.any);
}

int server_port(const struct server *server)
{
    return ntohs(server->address.any.sa_family == AF_INET6 ? server->address.v6.sin6_port
                                                           : server->address.v4.sin_port);
}

enum MHD_Result server_respond(struct MHD_Connection *connection, struct server_response *answer)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(answer->body.length, answer->body.bytes, MHD_RESPMEM_MUST_FREE);

    if (!response)
        mem_exhausted();
    MHD_add_response_header(response, "Content-Type",
                            answer->content_type ? answer->content_type : "text/plain; charset=utf-8");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Cache-Control", "no-store");
    /* The page may load only its own files and ask only this server. It can neither be framed nor parse text as HTML.
     */
    MHD_add_response_header(response, "Content-Security-Policy",
                            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                            "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
                            "require-trusted-types-for 'script'; trusted-types 'none'");
    if (answer->status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (answer->status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, (unsigned)answer->status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *, const char *, size_t *upload_size,
                                  void **request_state)
{
    struct plain_state *server = context;
    struct server_response answer = {.status = MHD_HTTP_NOT_FOUND};

    if (!text_is_any(method, "GET", "HEAD")) {
        answer.status = MHD_HTTP_METHOD_NOT_ALLOWED;
        return server_respond(connection, &answer);
    }
    /* libmicrohttpd first calls with only the headers, and closes the connection if that call is answered. */
    if (!*request_state) {
        *request_state = server;
        return MHD_YES;
    }
    if (*upload_size)
        return MHD_NO;
    server->handler(server->context, path, &answer);
    return server_respond(connection, &answer);
}

/* Shuts down the oldest connection from `host` if it has more than `most`. A NULL host counts all connections. */
static void limit_connections(struct server *server, const char *host, int most)
{
    struct client *oldest = NULL;
    int count = 0;

    for (struct client *client = TAILQ_FIRST(&server->clients); client; client = TAILQ_NEXT(client, link))
        if (!client->closing && (!host || text_equal(client->host, host)) && !count++)
            oldest = client;
    if (oldest && count > most) {
        oldest->closing = true;
        shutdown(oldest->socket, SHUT_RDWR);
    }
}

static void on_connection(void *context, struct MHD_Connection *connection, void **connection_state,
                          enum MHD_ConnectionNotificationCode change)
{
    struct server *server = context;
    struct client *client = *connection_state;

    if (change == MHD_CONNECTION_NOTIFY_CLOSED) {
        TAILQ_REMOVE(&server->clients, client, link);
        free(client);
        return;
    }
    const struct sockaddr *peer = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    socklen_t peer_size = peer->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in);

    *connection_state = client = mem_zeroed(sizeof *client);
    client->socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    getnameinfo(peer, peer_size, client->host, sizeof client->host, NULL, 0, NI_NUMERICHOST);
    TAILQ_INSERT_TAIL(&server->clients, client, link);
    limit_connections(server, client->host, server->kind.most_per_peer);
    limit_connections(server, NULL, server->kind.most_connections);
}

static void serve(struct server *server)
{
    MHD_UNSIGNED_LONG_LONG milliseconds;

    MHD_run(server->daemon);
    ev_timer_stop(server->loop, &server->timer);
    /* Poll even if the library asks for no timeout, or a server that was full would never accept again. */
    bool timed = MHD_get_timeout(server->daemon, &milliseconds) == MHD_YES;
    ev_timer_set(&server->timer, timed ? (double)MIN_OF(milliseconds, 1000U) / 1000 : IDLE_SECONDS, 0);
    ev_timer_start(server->loop, &server->timer);
}

void server_wake(struct server *server)
{
    ev_feed_event(server->loop, &server->io, EV_READ);
}

static void on_io(struct ev_loop *, ev_io *io, int)
{
    serve(io->data);
}

static void on_timer(struct ev_loop *, ev_timer *timer, int)
{
    serve(timer->data);
}

struct server *server_start(struct ev_loop *loop, const char *address, const struct server_kind *kind,
                            struct error *err)
{
    int listener = open_listener(address, err);

    if (listener < 0) {
        error_prefix(err, "cannot listen on \"%s\"", address);
        free(kind->state);
        return NULL;
    }
    struct server *server = mem_zeroed(sizeof *server);
    *server = (struct server){.loop = loop, .kind = *kind};
    getsockname(listener, &server->address.any, &(socklen_t){sizeof server->address});
    TAILQ_INIT(&server->clients);
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, (intptr_t)2 * kind->most_connections,
         NULL}, /* with room for connections that are being closed */
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, server},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    server->daemon = MHD_start_daemon(MHD_USE_EPOLL | kind->flags, 0, NULL, NULL, kind->on_request, kind->state,
                                      MHD_OPTION_ARRAY, options, MHD_OPTION_ARRAY, kind->options, MHD_OPTION_END);
    if (!server->daemon) {
        error_set(err, "cannot serve on \"%s\": %s", address, strerror(errno));
        free(kind->state);
        free(server);
        return NULL;
    }
    ev_io_init(&server->io, on_io, MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, EV_READ);
    ev_timer_init(&server->timer, on_timer, 0, 0);
    server->io.data = server->timer.data = server;
    ev_io_start(loop, &server->io);
    ev_timer_start(loop, &server->timer);
    return server;
}

struct server *server_open(struct ev_loop *loop, const char *address, server_handler *handler, void *context,
                           struct error *err)
{
    static struct MHD_OptionItem no_options[] = {{MHD_OPTION_END, 0, NULL}};
    struct plain_state *state = mem_zeroed(sizeof *state);
    struct server_kind kind = {0, no_options, MAX_CONNECTIONS, MAX_CONNECTIONS_PER_PEER, on_request, state};

    *state = (struct plain_state){handler, context};
    return server_start(loop, address, &kind, err);
}

void server_close(struct server *server)
{
    if (!server)
        return;
    ev_io_stop(server->loop, &server->io);
    ev_timer_stop(server->loop, &server->timer);
    MHD_stop_daemon(server->daemon);
    free(server->kind.state);
    free(server);
}
