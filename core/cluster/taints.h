/* Taints that say how a node is doing, and not what it is for. */
#pragma once

#include "core/cluster/settings.h"

/* The node is not ready while it has one. */
bool taint_is_startup(const struct settings *settings, const char *key);
/* It comes and goes on a ready node. */
bool taint_is_status(const struct settings *settings, const char *key);
/* One of ours, of Kubernetes' own or of a cloud's. */
bool taint_is_well_known(const char *key);
/* A termination handler's notice that the machine is about to go. */
bool taint_is_interruption(const struct settings *settings, const char *key);
/* Whether it has such a notice. Never, without --handle-interruptions. */
bool node_is_interrupted(const struct settings *settings, const struct node *node);
