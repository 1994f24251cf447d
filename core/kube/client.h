/* Requests to the Kubernetes API: authenticated, rate-limited, retried, and never blocking the loop.
 * No callback in core/kube runs before the function that was given it has returned. */
#pragma once

#include <ev.h>

#include "core/base/json.h"
#include "core/net/http.h"

struct kube_settings {
    const char *kubeconfig; /* NULL: KUBECONFIG, then the pod's service account, then ~/.kube/config */
    const char *context;    /* NULL: the current one */
    const char *server;     /* --kubernetes: a URL, used when `kubeconfig` is NULL */
    const char *user_agent;
    double qps; /* 0 or less: no limit */
    int burst;
};

/* Reads the configuration and copies the settings, but sends nothing. */
[[nodiscard]] struct kube *kube_open(struct ev_loop *loop, const struct kube_settings *settings, struct error *err);
/* Drops every call still in flight, without its callback. Stop watches, leases and recorders first. */
void kube_close(struct kube *kube);
struct ev_loop *kube_loop(const struct kube *kube);
/* The server's URL, for messages. */
const char *kube_server(const struct kube *kube);

enum kube_lane {
    KUBE_LANE_NORMAL,
    KUBE_LANE_URGENT,     /* skips the rate limit: the Lease, lists and watches */
    KUBE_LANE_BACKGROUND, /* waits behind normal calls, and leaves them half the burst: events, soft taints */
};

struct kube_request {
    const char *method; /* NULL means GET */
    const char *path;   /* with its query; build it with kube_path */
    const cJSON *body;
    const char *content_type; /* NULL means application/json */
    enum kube_lane lane;
    double timeout; /* seconds for each attempt; 0 means 30 */
    bool once;      /* retry only after a 401, because the caller has its own retry schedule */
};

/* Valid only during the callback. */
struct kube_reply {
    int status;          /* 0 if no answer came, in which case a write may or may not have happened */
    bool ok;             /* 2xx, with a JSON body */
    cJSON *body;         /* NULL if it was not JSON */
    struct arena *arena; /* holds `body`; the callback may allocate from it */
    const char *message; /* if not ok: one line with the method, the path and the cause */
    bool maybe_sent;     /* with status 0: false only if the server cannot have seen any attempt */
    double retry_after;  /* seconds that the server asked us to wait, or 0 */
};

typedef void kube_done(void *context, const struct kube_reply *reply);

/* Copies the request. Unless `once`, a 429 is retried with backoff, honouring Retry-After; so are a 5xx and a lost
 * answer where repeating is safe (a 503 with Retry-After, or anything but POST and PATCH). `done` may be NULL.
 * The handle is valid until `done` is called. */
struct kube_call *kube_send(struct kube *kube, const struct kube_request *request, kube_done *done, void *context);
/* Aborts the call without running `done`. NULL is accepted. */
void kube_cancel(struct kube_call *call);

/* Like printf with only %s, each argument percent-encoded: kube_path(arena, "/api/v1/nodes/%s", name). */
const char *kube_path(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);

/* For a reply too long to buffer: an urgent GET with no retries, whose 2xx body goes to `sink`. The reply passed to
 * `done` has no body, and is ok if the sink received all of it. `timeout` is in seconds. */
struct kube_call *kube_stream(struct kube *kube, const char *path, double timeout, http_sink *sink, kube_done *done,
                              void *context);
/* Makes a call that kube_stream has just returned ask for protobuf. JSON may still come. */
void kube_prefer_protobuf(struct kube_call *call);
/* Lets a call that kube_stream has just returned share an HTTP/2 connection. */
void kube_multiplex(struct kube_call *call);
/* Why the call got no answer, or HTTP_ANSWERED. Valid only during `done`. */
enum http_failure kube_call_failure(const struct kube_call *call);
