/* An HTTP client on the event loop. It never follows a redirect, and resends only GET and HEAD requests.
 *
 * Callbacks run from the loop, never inside http_send or libcurl. They may send and cancel calls, or close the
 * client. */
#pragma once

#include <ev.h>

#include "core/base/arena.h"
#include "core/base/error.h"
#include "core/net/url.h"

/* When zeroed, the server is verified against the system's certificate authorities, or those in $SSL_CERT_FILE. */
struct http_tls {
    const char *ca_pem, *ca_file; /* either one replaces the system's authorities */
    const char *cert_pem, *key_pem;
    const char *server_name; /* the name to ask for and verify, if not the URL's host */
    bool insecure;
};

/* Receives a 2xx body in pieces. Returning false, with `err` set, ends the call with HTTP_REJECTED. */
typedef bool http_sink(void *context, const char *bytes, size_t length, struct error *err);

struct http_request {
    const char *method;         /* NULL means GET */
    const char *url;            /* http or https; sent as it is, so encode its parts with url_encode */
    const char *const *headers; /* "Name: value", NULL-terminated; see HTTP_HEADERS */
    const char *body;
    size_t body_length; /* 0 means strlen(body) */
    struct http_tls tls;
    const char *proxy; /* NULL: the environment's proxy, except for loopback. "": no proxy */
    double timeout;    /* seconds for the whole exchange; 0 means 30. Connecting gets at most 10 of them */
    size_t max_bytes;  /* of a buffered body; 0 means 16 MiB */
    bool gzip;         /* ask for a compressed reply, and decompress it */
    bool http2;        /* in place of HTTP/1.1, on a connection of its own. Trailers count as headers */
    bool multiplexed;  /* for a GET: share one connection with other such calls, if the server offers HTTP/2 over TLS */
    http_sink *sink;   /* NULL buffers the body. The sink's first call has no bytes: a 2xx has begun */
};

/* Lives until the end of the enclosing block. A NULL ends the list early. */
#define HTTP_HEADERS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum http_failure {
    HTTP_ANSWERED,    /* a whole reply came, of any status */
    HTTP_INVALID,     /* the request or its TLS material is malformed */
    HTTP_UNREACHABLE, /* no address, or no connection */
    HTTP_UNTRUSTED,   /* the server's certificate did not verify */
    HTTP_TIMED_OUT,
    HTTP_CUT,       /* the connection broke, or the reply was not HTTP */
    HTTP_TOO_LARGE, /* the body passed `max_bytes` */
    HTTP_REJECTED,  /* the sink returned false */
};

/* Valid only during the callback. */
struct http_reply {
    int status; /* 0 after any failure, even one that came after the status line */
    enum http_failure failure;
    const char *cause; /* after a failure: one line, without the URL's path or any header */
    bool maybe_sent;   /* after a failure: false only if the server cannot have seen the request */
    const char *body;  /* NUL-terminated; empty if it went to the sink */
    size_t length;
    struct arena *arena; /* scratch memory for the callback */
    struct http_call *call;
};

/* The last value of a reply header, by its name in any case; NULL if there is none. */
const char *http_header(const struct http_reply *reply, const char *name);
/* Seconds from a numeric Retry-After header, or 0. */
double http_retry_after(const struct http_reply *reply);

typedef void http_done(void *context, const struct http_reply *reply);

/* A pool of connections. It makes the process ignore SIGPIPE. `user_agent` is copied, and may be NULL. */
[[nodiscard]] struct http *http_open(struct ev_loop *loop, const char *user_agent) __attribute__((returns_nonnull));
/* Drops every call still in flight, without its callback. NULL is accepted. */
void http_close(struct http *http);

/* Copies the request. `context` goes to `done` and to the sink. The handle is valid until `done` is called. */
struct http_call *http_send(struct http *http, const struct http_request *request, http_done *done, void *context);
/* Aborts the call without running its callbacks. NULL is accepted. */
void http_cancel(struct http_call *call);
