#include "core/net/tls_server.h"

#include <sys/queue.h>

#include "core/base/text.h"
#include "core/net/server_core.h"

enum {
    MAX_CONNECTIONS = 384,
    MAX_CONNECTIONS_PER_PEER = 256,
    MAX_BYTES_HELD = 16 << 20, /* the total of all request bodies that are still being received */
    READING_SECONDS = 10,
    /* Longer than an API server keeps an idle connection, so that it never sends on one that we are closing. */
    IDLE_SECONDS = 120,
};

/* A request body that is still being received. */
struct upload {
    LIST_ENTRY(upload) link;
    struct buffer body;
    bool dropped;
};

struct state {
    LIST_HEAD(, upload) uploads;
    tls_server_handler *handler;
    void *context;
    size_t bytes_held;
};

static enum MHD_Result answer(const struct state *state, struct MHD_Connection *connection, const char *path,
                              const struct buffer *body, int status)
{
    struct server_response response = {.status = status};

    state->handler(state->context, path, body, &response);
    return server_respond(connection, &response);
}

static enum MHD_Result begin(struct state *state, struct MHD_Connection *connection, const char *path,
                             const char *method, void **request_state)
{
    const char *stated = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
    int64_t length = 0;

    if (!text_equal(method, "POST"))
        return answer(state, connection, path, NULL, MHD_HTTP_BAD_REQUEST);
    if (stated && (!text_to_integer(stated, &length) || length > TLS_SERVER_LARGEST_BODY))
        return answer(state, connection, path, NULL, 413);
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)READING_SECONDS);
    struct upload *upload = *request_state = mem_zeroed(sizeof *upload);
    LIST_INSERT_HEAD(&state->uploads, upload, link);
    return MHD_YES;
}

static void drop(struct state *state, struct upload *upload)
{
    state->bytes_held -= upload->body.length;
    buffer_free(&upload->body);
    upload->dropped = true;
}

/* Frees memory by dropping the largest upload. If the newest were dropped, a few clients that never finish could keep
 * all the memory. */
static void drop_largest(struct state *state)
{
    struct upload *largest = LIST_FIRST(&state->uploads);

    for (struct upload *upload = largest; upload; upload = LIST_NEXT(upload, link))
        if (upload->body.length > largest->body.length)
            largest = upload;
    if (largest)
        drop(state, largest);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *, const char *bytes, size_t *length,
                                  void **request_state)
{
    struct state *state = context;
    struct upload *upload = *request_state;

    if (!upload)
        return begin(state, connection, path, method, request_state);
    /* No answer can be sent in the middle of a body, so the connection is cut. */
    if (upload->dropped || upload->body.length + *length > TLS_SERVER_LARGEST_BODY)
        return MHD_NO;
    if (!*length) {
        MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)IDLE_SECONDS);
        return answer(state, connection, path, &upload->body, MHD_HTTP_OK);
    }
    buffer_add(&upload->body, bytes, *length);
    state->bytes_held += *length;
    *length = 0;
    while (state->bytes_held > MAX_BYTES_HELD)
        drop_largest(state);
    return MHD_YES;
}

static void on_ended(void *context, struct MHD_Connection *, void **request_state, enum MHD_RequestTerminationCode)
{
    struct upload *upload = *request_state;

    if (!upload)
        return;
    drop(context, upload);
    LIST_REMOVE(upload, link);
    free(upload);
    *request_state = NULL;
}

struct server *tls_server_open(struct ev_loop *loop, const char *address, const struct key_pair *pair,
                               tls_server_handler *handler, void *context, struct error *err)
{
    struct state *state = mem_zeroed(sizeof *state);
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)pair->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)pair->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, SERVER_TLS_VERSIONS},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_ended, state},
        {MHD_OPTION_END, 0, NULL},
    };
    struct server_kind kind = {MHD_USE_TLS, options, MAX_CONNECTIONS, MAX_CONNECTIONS_PER_PEER, on_request, state};

    *state = (struct state){.handler = handler, .context = context};
    return server_start(loop, address, &kind, err);
}
