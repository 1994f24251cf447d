/* Private to core/kube: requests whose replies are too long to buffer. */
#pragma once

#include "core/kube/client.h"
#include "core/net/http.h"

/* An urgent GET with no retries, whose 2xx body goes to `sink`. The reply passed to `done` has no body, and is ok if
 * the sink received all of it. `timeout` is in seconds. */
struct kube_call *kube_stream(struct kube *kube, const char *path, double timeout, http_sink *sink, kube_done *done,
                              void *context);
/* Makes a call that kube_stream has just returned ask for protobuf. JSON may still come. */
void kube_prefer_protobuf(struct kube_call *call);
/* Lets a call that kube_stream has just returned share an HTTP/2 connection. */
void kube_multiplex(struct kube_call *call);
/* Why the call got no answer, or HTTP_ANSWERED. Valid only during `done`. */
enum http_failure kube_call_failure(const struct kube_call *call);
