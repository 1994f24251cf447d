#include "core/net/tls_server.h"

#include "core/base/text.h"
#include "core/net/server_core.h"

enum {
    MAX_CONNECTIONS = 384,
    MAX_CONNECTIONS_PER_PEER = 256,
    MAX_BYTES_HELD = 16 << 20, /* by all the bodies that are on their way */
    READING_SECONDS = 10,
    /* Longer than an API server keeps an idle connection, so that it never sends on one that we are closing. */
    IDLE_SECONDS = 120,
};

struct state {
    tls_server_handler *handler;
    void *context;
    size_t bytes_held;
};

static enum MHD_Result answer(const struct state *state, struct MHD_Connection *connection, const struct buffer *body,
                              int status)
{
    struct server_response response = {.status = status};

    state->handler(state->context, body, &response);
    return server_respond(connection, &response);
}

static enum MHD_Result begin(const struct state *state, struct MHD_Connection *connection, const char *method,
                             void **request_state)
{
    const char *stated = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
    int64_t length = 0;

    if (!text_equal(method, "POST"))
        return answer(state, connection, NULL, MHD_HTTP_BAD_REQUEST);
    if (stated && (!text_to_integer(stated, &length) || length > TLS_SERVER_LARGEST_BODY))
        return answer(state, connection, NULL, 413);
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)READING_SECONDS);
    *request_state = mem_zeroed(sizeof(struct buffer));
    return MHD_YES;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload, size_t *upload_size,
                                  void **request_state)
{
    struct state *state = context;
    struct buffer *body = *request_state;

    (void)path, (void)version;
    if (!body)
        return begin(state, connection, method, request_state);
    if (!*upload_size) {
        MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)IDLE_SECONDS);
        return answer(state, connection, body, MHD_HTTP_OK);
    }
    /* No answer can be sent in the middle of a body, so the connection is cut. */
    if (body->length + *upload_size > TLS_SERVER_LARGEST_BODY || state->bytes_held + *upload_size > MAX_BYTES_HELD)
        return MHD_NO;
    buffer_add(body, upload, *upload_size);
    state->bytes_held += *upload_size;
    *upload_size = 0;
    return MHD_YES;
}

static void on_ended(void *context, struct MHD_Connection *connection, void **request_state,
                     enum MHD_RequestTerminationCode why)
{
    struct buffer *body = *request_state;

    (void)connection, (void)why;
    if (!body)
        return;
    ((struct state *)context)->bytes_held -= body->length;
    buffer_free(body);
    free(body);
    *request_state = NULL;
}

struct server *tls_server_open(struct ev_loop *loop, const char *address, const struct key_pair *pair,
                               tls_server_handler *handler, void *context, struct error *err)
{
    struct state *state = mem_zeroed(sizeof *state);
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)pair->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)pair->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_ended, state},
        {MHD_OPTION_END, 0, NULL},
    };
    struct server_kind kind = {MHD_USE_TLS, options, MAX_CONNECTIONS, MAX_CONNECTIONS_PER_PEER, on_request, state};

    *state = (struct state){.handler = handler, .context = context};
    return server_start(loop, address, &kind, err);
}
