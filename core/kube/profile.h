/* Private to core/kube: the API server's address and our credentials, as loaded from files at one moment. */
#pragma once

#include "core/base/file_stamps.h"
#include "core/base/vec.h"
#include "core/kube/client.h"
#include "core/net/http.h"

/* Where the profile is loaded from. This is fixed at start-up, so that `kubectl config use-context` cannot move a
 * running autoscaler to another cluster. */
struct profile_source {
    string_list kubeconfigs; /* if empty, `server` or the pod's service account is used */
    bool may_be_missing;     /* missing files are skipped, as in a KUBECONFIG list */
    const char *context, *server;
};

struct exec_command {
    string_list arguments;   /* the program first; none if there is no plugin */
    string_list environment; /* NAME=VALUE, with KUBERNETES_EXEC_INFO */
    const char *api_version, *install_hint;
};

struct profile {
    struct arena arena;
    file_stamp_list files; /* every file that was read or tried */
    const char *context;
    const char *server; /* with no / at its end */
    const char *proxy;
    struct http_tls tls;
    bool no_gzip;
    const char *token;
    string_list impersonation; /* Impersonate-* headers */
    struct exec_command exec;
};

[[nodiscard]] bool profile_find_source(struct arena *arena, const struct kube_settings *settings,
                                       struct profile_source *source, struct error *err);
/* Fills a zeroed profile, whose arena must be freed even after a failure. */
[[nodiscard]] bool profile_load(struct profile *profile, const struct profile_source *source, struct error *err);

/* Helpers for profile.c and kubeconfig.c. Callers add the place to an error. No error quotes a credential. */

[[nodiscard]] const char *profile_read_file(struct profile *profile, const char *path, struct error *err);
[[nodiscard]] bool profile_set_server(struct profile *profile, const char *server, struct error *err);
[[nodiscard]] bool profile_set_token(struct profile *profile, const char *token, struct error *err);

/* Whether this process runs in a pod. */
bool kube_in_pod(void);
