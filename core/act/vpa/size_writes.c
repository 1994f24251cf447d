#include "core/act/vpa/size_writes.h"

#include "core/base/log.h"
#include "core/base/metrics.h"

static struct metric writes =
    COUNTER_OF("autoscaler_size_writes_total",
               "Statuses and checkpoints written, and pods resized and evicted, for sizing.", "kind", "result");

const struct vpa *size_writes_find(const struct size_writes *env, const char *key, uint64_t spec_hash)
{
    const struct vpa *vpa = cluster_get(env->cluster, KIND_VPA, key);
    return vpa && vpa->spec_hash == spec_hash ? vpa : NULL;
}

void size_writes_count(const char *what, const struct kube_reply *reply)
{
    metric_add(&writes, 1, what, reply->ok ? "succeeded" : "failed");
    if (!reply->ok)
        log_detail(1, "%s", reply->message);
}

void size_writes_tell(const struct size_writes *env, const struct vpa *vpa, bool warning, const char *reason,
                      const char *message)
{
    const struct object *object = &vpa->object;

    (warning ? log_warning : log_info)("%s %s: %s", kinds[KIND_VPA].name, object->key, message);
    recorder_emit(env->recorder, &(struct event){VPA_API_VERSION, kinds[KIND_VPA].name, object->namespace, object->name,
                                                 object->uid, warning, reason, message, .by_message = !warning});
}
