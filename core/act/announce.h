/* Events about nodes, pods and ConfigMaps. A NULL recorder sends nothing. */
#pragma once

#include "core/kube/events.h"
#include "core/plan/plan.h"

enum severity { NORMAL, WARNING };

void announce_on_node(struct recorder *recorder, const char *name, const char *uid, enum severity severity,
                      const char *reason, const char *message);
void announce_on_pod(struct recorder *recorder, const struct pod_ref *pod, enum severity severity, const char *reason,
                     const char *message);
/* On the pod's controller, or on its Deployment if that is a ReplicaSet. A pod's own events go with the pod. */
void announce_on_owner(struct recorder *recorder, const struct cluster *cluster, const struct pod *pod,
                       const char *reason, const char *message);
void announce_on_config_map(struct recorder *recorder, const struct cluster *cluster, const char *namespace,
                            const char *name, enum severity severity, const char *reason, const char *message);

/* Sends an event on the status ConfigMap, and logs it. */
void announce(struct recorder *recorder, const struct settings *settings, enum severity severity, const char *reason,
              const char *format, ...) PRINTF_LIKE(5);
/* Like announce, and sends the event on the node too. */
void announce_about_node(struct recorder *recorder, const struct settings *settings, const char *name, const char *uid,
                         enum severity severity, const char *reason, const char *message);
/* Notes the status ConfigMap's uid, as `kubectl describe` finds an object's events by its uid. */
void announce_set_status_uid(const char *uid);
