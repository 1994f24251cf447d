#include "core/net/deferred_server.h"

#include "core/base/text.h"
#include "core/net/server_core.h"

/* Each connection may hold a whole answer for a client that does not read it, so there are few. */
enum { MAX_CONNECTIONS = 32 };

struct deferred_state {
    deferred_handler *handler;
    void *context;
    struct server *server;
};

struct deferred_exchange {
    struct server_request request; /* first, so that a request leads back to its exchange */
    struct server *server;
    struct MHD_Connection *connection;
    bool suspended, answered;
    struct server_response response;
};

const char *server_header(const struct server_request *request, const char *name)
{
    return MHD_lookup_connection_value(((const struct deferred_exchange *)request)->connection, MHD_HEADER_KIND, name);
}

const char *server_parameter(const struct server_request *request, const char *name)
{
    return MHD_lookup_connection_value(((const struct deferred_exchange *)request)->connection, MHD_GET_ARGUMENT_KIND,
                                       name);
}

void server_answer(struct server_request *request, struct server_response response)
{
    struct deferred_exchange *exchange = (struct deferred_exchange *)request;

    exchange->response = response;
    exchange->answered = true;
    if (exchange->suspended) {
        MHD_resume_connection(exchange->connection);
        server_wake(exchange->server);
    }
}

/* libmicrohttpd calls this with the headers, again once the request is whole, and again after a resumption. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *, const char *, size_t *upload_size,
                                  void **request_state)
{
    const struct deferred_state *state = context;
    struct deferred_exchange *exchange = *request_state;

    if (!text_is_any(method, "GET", "HEAD"))
        return server_respond(connection, &(struct server_response){.status = MHD_HTTP_METHOD_NOT_ALLOWED});
    if (!exchange) {
        *request_state = mem_zeroed(sizeof *exchange);
        return MHD_YES;
    }
    if (*upload_size)
        return MHD_NO;
    if (!exchange->connection) {
        const struct sockaddr *peer =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;

        exchange->server = state->server;
        exchange->connection = connection;
        exchange->request = (struct server_request){path, address_is_loopback(peer)};
        state->handler(state->context, &exchange->request);
    }
    if (!exchange->answered) {
        exchange->suspended = true;
        MHD_suspend_connection(connection);
        return MHD_YES;
    }
    struct server_response response = exchange->response;
    exchange->response.body = (struct buffer){0};
    return server_respond(connection, &response);
}

static void on_ended(void *, struct MHD_Connection *, void **request_state, enum MHD_RequestTerminationCode)
{
    struct deferred_exchange *exchange = *request_state;

    if (exchange)
        buffer_free(&exchange->response.body);
    free(exchange);
    *request_state = NULL;
}

struct server *deferred_server_open(struct ev_loop *loop, const char *address, const struct key_pair *pair,
                                    deferred_handler *handler, void *context, struct error *err)
{
    struct deferred_state *state = mem_zeroed(sizeof *state);
    struct MHD_OptionItem options[5] = {{MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_ended, NULL}};
    struct server_kind kind = {MHD_ALLOW_SUSPEND_RESUME, options, MAX_CONNECTIONS, MAX_CONNECTIONS, on_request, state};

    if (pair) {
        kind.flags |= MHD_USE_TLS;
        options[1] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)pair->certificate};
        options[2] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)pair->key};
        options[3] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_PRIORITIES, 0, SERVER_TLS_VERSIONS};
    }
    *state = (struct deferred_state){handler, .context = context};
    struct server *server = server_start(loop, address, &kind, err);
    if (server)
        state->server = server;
    return server;
}
