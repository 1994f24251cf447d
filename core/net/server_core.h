/* Private to core/net: what the kinds of server share. */
#pragma once

#include <microhttpd.h>

#include "core/net/server.h"

struct server_kind {
    unsigned flags;
    struct MHD_OptionItem *options; /* ends with MHD_OPTION_END; read only at the start */
    int most_connections, most_per_peer;
    MHD_AccessHandlerCallback on_request;
    void *state; /* for on_request; from the heap, and freed with the server, or at once if that cannot start */
};

[[nodiscard]] struct server *server_start(struct ev_loop *loop, const char *address, const struct server_kind *kind,
                                          struct error *err);
enum MHD_Result server_respond(struct MHD_Connection *connection, struct server_response *answer);
