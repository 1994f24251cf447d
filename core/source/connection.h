/* Keeps the model up to date with a live cluster and its cloud. The daemon stays connected; the read-only commands
 * connect, read and close. */
#pragma once

#include "core/cluster/hpa/observation.h"
#include "core/config/options.h"
#include "core/kube/informer.h"
#include "core/source/order_store.h"
#include "providers/provider.h"

/* Set the first four fields and zero the rest. It must not move once open. */
struct connection {
    struct cluster *cluster;
    struct options *options;
    informer_changed *changed; /* also told, with KIND_NODE_GROUP, when a refresh ends; may be NULL */
    void *context;

    struct ev_loop *loop;
    struct kube_settings kube_settings;
    struct kube *kube;
    struct informer *informer;
    struct input_fetcher *inputs; /* NULL until a set of policies mentions inputs */
    struct price_fetcher *prices; /* NULL until something needs a price; see price_needs.h */
    struct order_store orders;

    struct provider_env env;
    const struct provider_type *provider_type;
    struct provider *provider;  /* NULL with --cloud-provider=none */
    bool refreshing, refreshed; /* `refreshed`: at least one refresh has succeeded or failed */
    char *refresh_failure;      /* why the last refresh failed, or NULL */
    double refresh_started, refresh_seconds;
};

/* Checks the flags and files, and starts the watches; the cloud is not asked yet. Call connection_close either way. */
[[nodiscard]] bool connection_open(struct connection *connection, struct error *err);
void connection_close(struct connection *connection);
/* The last step of connection_open, for a caller that goes on although the provider did not open. */
void connection_start_watches(struct connection *connection);

/* Drops the provider's calls in flight, and removes its groups from the model. */
void connection_close_provider(struct connection *connection);
/* Opens it again after connection_close_provider. */
[[nodiscard]] bool connection_open_provider(struct connection *connection, struct error *err);

/* Asks the provider for its groups, unless that is under way. */
void connection_refresh(struct connection *connection);
/* Whether every watch, and the provider, has loaded or failed once. */
bool connection_settled(const struct connection *connection);
/* Updates the groups' sizes, for a provider that derives them from Node objects. Call it before a decision. */
void connection_recount(struct connection *connection);

/* Runs the loop until everything has loaded or failed. Fails if no decision could be made on the result. */
[[nodiscard]] bool connection_load(struct connection *connection, struct error *err);

/* How the flags say to reach the API server. It points into `settings`. */
struct kube_settings kube_settings_of(const struct settings *settings);
/* The name of the Lease, which is in --namespace. */
const char *lease_name_of(const struct settings *settings);
/* The labels that mark a GPU node on that provider; with NULL, on any. */
string_list gpu_labels_of(struct arena *arena, const char *provider);
/* The provider that --cloud-provider names, or NULL for none. Fails on an unknown name, or on groups without one. */
[[nodiscard]] bool find_provider_type(struct options *options, const struct provider_type **found, struct error *err);
