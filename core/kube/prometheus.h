/* Instant queries to the one Prometheus server that the flags name. */
#pragma once

#include "core/cluster/replicas/readings.h"
#include "core/cluster/settings.h"
#include "core/net/http.h"

/* Checks the flags, and sends nothing. Without --prometheus-url it opens, and every query fails. */
[[nodiscard]] struct prometheus *prometheus_open(struct ev_loop *loop, const struct settings *settings,
                                                 struct error *err);
void prometheus_close(struct prometheus *prometheus);

/* NULL, with `err` set, if the query cannot be sent. */
struct http_call *prometheus_ask(struct prometheus *prometheus, const char *expression, http_done *done, void *context,
                                 struct error *err);
/* Adds a reply's samples as series. Returns NULL, or what is wrong with it, in the reply's arena. */
const char *prometheus_read(const struct http_reply *reply, struct readings *readings);
