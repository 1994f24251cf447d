#include "core/kube/killed_pods.h"

#include "core/cluster/pod.h"

static void forget(struct killed_pods *killed, const char *key)
{
    struct pod *pod = map_remove(&killed->pods, key);

    if (pod)
        pod_free(pod);
}

static void on_put(void *context, const cJSON *json)
{
    struct killed_pods *killed = context;
    struct pod *pod = pod_read(&(struct reader){.root = json}, json);

    forget(killed, pod->object.key);
    if (pod->trouble && pod->trouble->killed_container)
        map_put(&killed->pods, pod->object.key, pod);
    else
        pod_free(pod);
}

static void on_removed(void *context, const cJSON *json)
{
    struct pod *pod = pod_read(&(struct reader){.root = json}, json);

    forget(context, pod->object.key);
    pod_free(pod);
}

/* Forgets every pod, so that deleted ones go. The new list brings back the pods that still exist. */
static void on_list_begun(void *context)
{
    struct killed_pods *killed = context;

    map_each (entry, &killed->pods)
        pod_free(entry->value);
    map_free(&killed->pods);
    killed->pods = (struct map){0};
}

static void on_list_done(void *)
{
}

/* The informer's watch of pods fails for the same causes, and reports them. */
static void on_state_changed(void *, enum watch_state, const char *)
{
}

void killed_pods_follow(struct killed_pods *killed, struct kube *kube)
{
    static const struct watch_handlers handlers = {on_list_begun, on_list_done,     on_put,
                                                   on_removed,    on_state_changed, NULL};

    if (!killed->watch)
        killed->watch = watch_start(kube, "/api/v1/pods", "status.phase=Failed", &handlers, killed);
}

void killed_pods_close(struct killed_pods *killed)
{
    if (killed->watch)
        watch_stop(killed->watch);
    killed->watch = NULL;
    on_list_begun(killed);
}
