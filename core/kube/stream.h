/* Private to core/kube: requests whose replies are too long to hold. */
#pragma once

#include "core/kube/client.h"
#include "core/net/http.h"

/* An urgent GET with no retries, whose 2xx body goes to `sink`. The reply is ok once all of it has; it has no body.
 * `timeout` is in seconds. */
struct kube_call *kube_stream(struct kube *kube, const char *path, double timeout, http_sink *sink, kube_done *done,
                              void *context);
/* During `done`: why no answer came, if none did. */
enum http_failure kube_call_failure(const struct kube_call *call);
