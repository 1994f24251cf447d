#include "core/act/nodes/provisioning_writer.h"

#include "core/act/nodes/object_write.h"
#include "core/act/update.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/kube/informer.h"

enum { MOST_IN_FLIGHT = 100 };
static const double WARNING_SECONDS = 60; /* between warnings about failed writes */

struct request_write {
    struct object_write base;
    const char *namespace, *name, *uid, *version;
    cJSON *conditions; /* those to set; NULL for a deletion */
    bool outdated;     /* the request has changed since the plan was made */
};

/* Leaves other controllers' conditions as they are. */
static bool set_conditions(void *context, struct arena *arena, cJSON *object)
{
    struct request_write *write = context;

    write->outdated = !text_equal(json_text(object, "metadata.resourceVersion"), write->version);
    if (write->outdated)
        return false;
    cJSON *conditions = json_ensure_array(arena, object, "status.conditions");
    json_each (wanted, write->conditions) {
        json_detach(conditions, json_find(conditions, "type", json_text(wanted, "type")));
        json_put_number(arena, json_append(conditions, json_copy(arena, wanted)), "observedGeneration",
                        json_number(object, "metadata.generation", 0));
    }
    return true;
}

static void announce_conditions(const struct request_write *write)
{
    json_each (condition, write->conditions) {
        const char *type = json_text(condition, "type"), *reason = json_text(condition, "reason");
        struct event event = {.api_version = "autoscaling.x-k8s.io/v1",
                              .kind = kinds[KIND_PROVISIONING_REQUEST].name,
                              .namespace = write->namespace,
                              .name = write->name,
                              .uid = write->uid,
                              .warning = text_equal(type, request_condition_names[REQUEST_FAILED]),
                              .reason = reason,
                              .message = json_text(condition, "message")};

        if (text_equal(type, request_condition_names[REQUEST_ACCEPTED]))
            continue;
        log_info("ProvisioningRequest %s: %s=%s (%s): %s", write->base.key, type, json_text(condition, "status"),
                 reason, event.message);
        recorder_emit(write->base.actor->env.recorder, &event);
    }
}

static void on_written(void *context, const struct kube_reply *reply)
{
    struct request_write *write = context;
    struct actor *actor = write->base.actor;

    if (reply->ok && !write->conditions) {
        log_info("deleted ProvisioningRequest %s, a week after its outcome", write->base.key);
    } else if (reply->ok && !write->outdated) {
        announce_conditions(write);
    } else if (!reply->ok && reply->status != 404 && reply->status != 409 &&
               clock_steady() >= actor->next_request_warning) {
        actor->next_request_warning = clock_steady() + WARNING_SECONDS;
        log_warning("cannot answer ProvisioningRequest %s: %s", write->base.key, reply->message);
    }
    write->base.update = NULL;
    write->base.call = NULL;
    object_write_end(&write->base);
}

static void start_write(struct actor *actor, const struct plan_request *request)
{
    struct request_write *write = object_write_begin(actor, &actor->request_writes, request->key, sizeof *write);
    struct arena *arena = &write->base.arena;
    const char *path = informer_path(arena, KIND_PROVISIONING_REQUEST, request->namespace, request->name);

    write->namespace = arena_strdup(arena, request->namespace);
    write->name = arena_strdup(arena, request->name);
    write->uid = arena_strdup(arena, request->uid);
    write->version = arena_strdup(arena, request->version);
    if (request->to_delete) {
        cJSON *options = json_object(arena);

        json_put_text(arena, options, "preconditions.uid", write->uid);
        struct kube_request call = {.method = "DELETE", .path = path, .body = options, .lane = KUBE_LANE_BACKGROUND};
        write->base.call = kube_send(actor->env.kube, &call, on_written, write);
        return;
    }
    write->conditions = json_array(arena);
    for (enum request_condition type = 0; type < REQUEST_CONDITION_COUNT; type++)
        if (request->changed & 1U << type)
            json_append(write->conditions, plan_request_condition_to_json(arena, request, type));
    write->base.update =
        update_start(actor->env.kube, &(struct update_request){.path = arena_printf(arena, "%s/status", path),
                                                               .lane = KUBE_LANE_BACKGROUND,
                                                               .change = set_conditions,
                                                               .done = on_written,
                                                               .context = write});
}

/* Namespaces take turns: each pass starts one write in each. */
void provisioning_writes_start(struct actor *actor, const struct plan *plan)
{
    for (const char *served = ""; served;) {
        served = NULL;
        vec_each (request, &plan->requests)
            if ((request->changed || request->to_delete) && actor->request_writes.count < MOST_IN_FLIGHT &&
                !text_equal(request->namespace, served) && !map_get(&actor->request_writes, request->key)) {
                start_write(actor, request);
                served = request->namespace;
            }
    }
}
