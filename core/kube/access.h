/* Private to core/kube: the address and credentials for the next request, kept fresh as files rotate and plugins'
 * credentials expire. */
#pragma once

#include "core/kube/profile.h"

/* `ready` is called whenever an ACCESS_WAIT has ended. */
[[nodiscard]] struct access *access_open(struct ev_loop *loop, const struct kube_settings *settings,
                                         void (*ready)(void *context), void *context, struct error *err);
void access_close(struct access *access);
/* Never changes. */
const char *access_server(const struct access *access);

enum access_state { ACCESS_READY, ACCESS_WAIT, ACCESS_FAILED };

/* Re-reads what has changed, and starts the plugin if it is due. `err` is set for ACCESS_FAILED. */
enum access_state access_check(struct access *access, struct error *err);

/* Fills in the request's TLS settings and proxy, and adds the headers that say who we are. Returns a number for
 * these credentials. What it fills in is valid until the loop next runs. */
int access_apply(const struct access *access, struct arena *arena, struct http_request *request, string_list *headers);
/* The server answered 401 to the credentials of that number. */
void access_refused(struct access *access, int credentials);
