#include "core/act/announce.h"

#include <stdio.h>
#include <string.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/cluster/workload.h"

static char status_uid[64];

static void emit(struct recorder *recorder, struct event about, enum severity severity, const char *reason,
                 const char *message)
{
    about.api_version = about.api_version ? about.api_version : "v1";
    about.uid = text_empty(about.uid) ? NULL : about.uid;
    about.warning = severity == WARNING;
    about.reason = reason;
    about.message = message;
    if (recorder)
        recorder_emit(recorder, &about);
}

void announce_on_node(struct recorder *recorder, const char *name, const char *uid, enum severity severity,
                      const char *reason, const char *message)
{
    emit(recorder, (struct event){.kind = "Node", .name = name, .uid = uid, .by_message = true}, severity, reason,
         message);
}

void announce_on_pod(struct recorder *recorder, const struct pod_ref *pod, enum severity severity, const char *reason,
                     const char *message)
{
    char namespace[64];
    int length = (int)strcspn(pod->key, "/");

    if (strchr(pod->key, '+'))
        return; /* the pod stands for a replica that does not exist yet */
    snprintf(namespace, sizeof namespace, "%.*s", length, pod->key);
    emit(recorder,
         (struct event){.kind = "Pod", .namespace = namespace, .name = pod->key + length + 1, .uid = pod->uid},
         severity, reason, message);
}

void announce_on_owner(struct recorder *recorder, const struct cluster *cluster, const struct pod *pod,
                       const char *reason, const char *message)
{
    struct owner owner = pod->shape->owner;
    const struct workload *controller = NULL;

    if (!owner.kind)
        return;
    cluster_find_owner(cluster, pod->shape, &controller);
    if (controller && text_equal(controller->owner_kind, "Deployment"))
        owner = (struct owner){"apps/v1", controller->owner_kind, controller->owner_name, controller->owner_uid};
    emit(
        recorder,
        (struct event){owner.api_version, owner.kind, pod->object.namespace, owner.name, owner.uid, .by_message = true},
        NORMAL, reason, message);
}

static struct event about_config_map(const char *namespace, const char *name, const char *uid)
{
    return (struct event){.kind = "ConfigMap", .namespace = namespace, .name = name, .uid = uid, .by_message = true};
}

void announce_on_config_map(struct recorder *recorder, const struct cluster *cluster, const char *namespace,
                            const char *name, enum severity severity, const char *reason, const char *message)
{
    const struct object *config_map = cluster_find(cluster, KIND_CONFIG_MAP, namespace, name);
    emit(recorder, about_config_map(namespace, name, config_map ? config_map->uid : NULL), severity, reason, message);
}

void announce(struct recorder *recorder, const struct settings *settings, enum severity severity, const char *reason,
              const char *format, ...)
{
    SCOPED(arena) scratch = {0};

    const char *message = ARENA_FORMAT_ARGUMENTS(&scratch, format);
    (severity == WARNING ? log_warning : log_info)("%s", message);
    emit(recorder, about_config_map(settings->namespace, settings->status_config_map_name, status_uid), severity,
         reason, message);
}

void announce_about_node(struct recorder *recorder, const struct settings *settings, const char *name, const char *uid,
                         enum severity severity, const char *reason, const char *message)
{
    log_next_is_about(name, NULL, NULL);
    announce(recorder, settings, severity, reason, "%s", message);
    announce_on_node(recorder, name, uid, severity, reason, message);
}

void announce_set_status_uid(const char *uid)
{
    snprintf(status_uid, sizeof status_uid, "%s", uid ? uid : "");
}
