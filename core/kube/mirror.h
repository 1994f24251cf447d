/* Keeps a cluster in step with the API server, and knows how far it can be trusted. */
#pragma once

#include "core/cluster/cluster.h"
#include "core/kube/watch.h"

/* `object` is what was put; NULL for a removal, or for a change in the state of a watch. */
typedef void mirror_changed(void *context, enum kind kind, const void *object);

/* Follows nothing yet. `changed` may be NULL. */
struct mirror *mirror_open(struct kube *kube, struct cluster *cluster, mirror_changed *changed, void *context);
void mirror_close(struct mirror *mirror);

/* Follows a kind across the cluster. Without an `essential` one, nothing can be decided. */
void mirror_follow(struct mirror *mirror, enum kind kind, bool essential);
/* The same for those of a kind that match a field selector. */
void mirror_follow_some(struct mirror *mirror, enum kind kind, const char *field_selector);
/* Follows one ConfigMap; an empty or repeated name is ignored. */
void mirror_follow_config_map(struct mirror *mirror, const char *namespace, const char *name);

/* Whether every watch has either loaded or failed. */
bool mirror_settled(const struct mirror *mirror);
bool mirror_ever_loaded(const struct mirror *mirror);
/* Why an essential kind is not current, or NULL. */
const char *mirror_blind(const struct mirror *mirror);
/* Why some kind may be partial or out of date, or NULL. A forbidden one is in `cluster->unavailable` instead. */
const char *mirror_stale(const struct mirror *mirror);
bool mirror_follows(const struct mirror *mirror, enum kind kind);
/* WATCH_NOT_SERVED for a kind that is not followed. */
enum watch_state mirror_kind_state(const struct mirror *mirror, enum kind kind);
enum watch_state mirror_config_map_state(const struct mirror *mirror, const char *name);

/* The URL path of a kind's objects; `namespace` and `name` may be NULL. */
const char *mirror_path(struct arena *arena, enum kind kind, const char *namespace, const char *name);
