/* A server that accepts POST requests over TLS. Stop it with server_close. */
#pragma once

#include "core/net/certificate.h"
#include "core/net/server.h"

/* The API server takes an object of 3 MiB, and wraps it in a review. */
enum { TLS_SERVER_LARGEST_BODY = 4 << 20 };

/* `body` is NULL if the request is to be refused with the status that `response` already has. */
typedef void tls_server_handler(void *context, const char *path, const struct buffer *body,
                                struct server_response *response);

/* `pair` is read only during the call. */
[[nodiscard]] struct server *tls_server_open(struct ev_loop *loop, const char *address, const struct key_pair *pair,
                                             tls_server_handler *handler, void *context, struct error *err);
