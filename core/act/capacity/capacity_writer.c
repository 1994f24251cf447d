#include "core/act/capacity/capacity_writer.h"

#include <math.h>

#include "core/act/capacity/buffer_copy.h"
#include "core/act/update.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/capacity/capacity_quota.h"
#include "core/kube/forbidden.h"
#include "core/kube/informer.h"

static const double RETRY_SECONDS = 60;
/* A buffer's pod is copied afresh this often, since admission and a workload's template may change unseen. */
static const double RECOPY_SECONDS = 300;

/* The writes for one buffer or quota. Instants are on the wall clock. */
struct capacity_writes {
    struct capacity_writer *writer;
    enum kind kind;
    uint64_t round; /* the last plan that named it */

    struct update *update;
    char *old_status, *new_status; /* JSON, of the write in flight */
    double status_retry_at;

    struct buffer_copy *copy;
    char *source_id;    /* of the last copy that was started */
    char *copy_failure; /* of that copy, or NULL */
    double copied_at;
    char uid[];
};

struct capacity_writer {
    struct kube *kube;
    const struct cluster *cluster;
    const struct settings *settings;
    struct map writes; /* by uid */
    uint64_t round;
    double due;
};

static void ask_for_plan(struct capacity_writer *writer, double instant)
{
    writer->due = MIN_OF(writer->due, instant);
}

static struct capacity_writes *writes_of(struct capacity_writer *writer, enum kind kind, const struct object *object)
{
    struct capacity_writes *writes = map_ensure_keyed(&writer->writes, struct capacity_writes, uid, object->uid);

    writes->writer = writer;
    writes->kind = kind;
    writes->round = writer->round;
    return writes;
}

static void free_writes(struct capacity_writes *writes)
{
    update_cancel(writes->update);
    buffer_copy_cancel(writes->copy);
    free(writes->old_status);
    free(writes->new_status);
    free(writes->source_id);
    free(writes->copy_failure);
    free(writes);
}

static cJSON *parse_status(struct arena *arena, const char *text)
{
    cJSON *status = json_try_parse(arena, text);

    return cJSON_IsObject(status) ? status : json_object(arena);
}

/* If someone else has written the status meanwhile, the watch will bring that, and a new plan with it. */
static bool put_status(void *context, struct arena *arena, cJSON *object)
{
    const struct capacity_writes *writes = context;

    if (!text_equal(json_text(object, "metadata.uid"), writes->uid) ||
        !cJSON_Compare(json_ensure_object(arena, object, "status"), parse_status(arena, writes->old_status), true))
        return false;
    json_put(arena, object, "status", parse_status(arena, writes->new_status));
    return true;
}

static void on_status_written(void *context, const struct kube_reply *reply)
{
    struct capacity_writes *writes = context;
    const struct kind_info *info = &kinds[writes->kind];

    writes->update = NULL;
    if (reply->ok)
        return;
    writes->status_retry_at = clock_wall() + RETRY_SECONDS;
    ask_for_plan(writes->writer, writes->status_retry_at);
    if (reply->status == 403)
        warn_forbidden(info->group, arena_printf(reply->arena, "%s/status", info->resource), "update",
                       "their statuses are not written; that also takes get on the objects");
    else if (reply->status != 404)
        log_warning("cannot write the status of a %s: %s", info->name, reply->message);
}

static void write_status(struct capacity_writes *writes, struct arena *arena, const struct object *object,
                         const char *old_status, const cJSON *status)
{
    if (writes->update || cJSON_Compare(parse_status(arena, old_status), status, true))
        return;
    if (clock_wall() < writes->status_retry_at) {
        ask_for_plan(writes->writer, writes->status_retry_at);
        return;
    }
    mem_replace_text(&writes->old_status, old_status);
    mem_replace_text(&writes->new_status, json_to_text(arena, status));
    const char *path = informer_path(arena, writes->kind, object->namespace, object->name);
    struct update_request request = {
        .path = path, .lane = KUBE_LANE_BACKGROUND, .change = put_status, .done = on_status_written, .context = writes};
    writes->update = update_start_status(writes->writer->kube, &request);
}

static void on_copied(void *context, const char *failure)
{
    struct capacity_writes *writes = context;

    writes->copy = NULL;
    writes->copied_at = clock_wall();
    if (failure && !text_equal(failure, writes->copy_failure))
        log_detail(1, "cannot copy the pod of a CapacityBuffer: %s", failure);
    mem_replace_text(&writes->copy_failure, failure);
    ask_for_plan(writes->writer, writes->copied_at);
}

static void copy_if_due(struct capacity_writes *writes, const struct capacity_buffer *buffer,
                        const struct plan_buffer *planned)
{
    struct capacity_writer *writer = writes->writer;
    double due = writes->copied_at + (planned->copy_is_current ? RECOPY_SECONDS : RETRY_SECONDS);

    if (writes->copy)
        return;
    if (!text_equal(writes->source_id, planned->source.id)) {
        mem_replace_text(&writes->source_id, planned->source.id);
        mem_replace_text(&writes->copy_failure, NULL);
    } else if (clock_wall() < due) {
        ask_for_plan(writer, due);
        return;
    }
    writes->copy = buffer_copy_start(writer->kube, buffer, &planned->source,
                                     writer->settings->capacity_buffer_pod_dry_run, on_copied, writes);
}

static void follow_buffer(struct capacity_writer *writer, struct arena *arena, struct plan_buffer planned, double now)
{
    const struct capacity_buffer *buffer = cluster_get(writer->cluster, KIND_CAPACITY_BUFFER, planned.key);

    if (!buffer)
        return;
    struct capacity_writes *writes = writes_of(writer, KIND_CAPACITY_BUFFER, &buffer->object);
    cJSON *status = parse_status(arena, buffer->status);

    if (planned.controls && planned.source.name)
        copy_if_due(writes, buffer, &planned);
    if (planned.awaits_copy && writes->copy_failure)
        planned.not_ready = arena_printf(arena, "its pod cannot be made: %.1000s", writes->copy_failure);
    plan_buffer_update_status(arena, &planned, status, now);
    write_status(writes, arena, &buffer->object, buffer->status, status);
}

static void follow_quota(struct capacity_writer *writer, struct arena *arena, const struct plan_quota *planned,
                         double now)
{
    const struct capacity_quota *quota = cluster_get(writer->cluster, KIND_CAPACITY_QUOTA, planned->name);

    if (!quota)
        return;
    cJSON *status = parse_status(arena, quota->status);
    plan_quota_update_status(arena, planned, status, now);
    write_status(writes_of(writer, KIND_CAPACITY_QUOTA, &quota->object), arena, &quota->object, quota->status, status);
}

static void forget_unplanned(struct capacity_writer *writer)
{
    map_each_backwards (entry, &writer->writes)
        if (((const struct capacity_writes *)entry->value)->round != writer->round)
            free_writes(map_remove(&writer->writes, entry->key));
}

void capacity_writer_follow(struct capacity_writer *writer, const struct plan *plan)
{
    SCOPED(arena) scratch = {0};

    writer->round++;
    writer->due = INFINITY;
    vec_each (quota, &plan->capacity.quotas)
        follow_quota(writer, &scratch, quota, plan->now);
    vec_each (buffer, &plan->capacity.buffers) {
        follow_buffer(writer, &scratch, *buffer, plan->now);
        arena_reset(&scratch);
    }
    forget_unplanned(writer);
}

bool capacity_writer_is_due(const struct capacity_writer *writer, double now)
{
    return writer && now >= writer->due;
}

struct capacity_writer *capacity_writer_open(struct kube *kube, const struct cluster *cluster,
                                             const struct settings *settings)
{
    struct capacity_writer *writer = mem_zeroed(sizeof *writer);

    *writer = (struct capacity_writer){.kube = kube, .cluster = cluster, .settings = settings, .due = INFINITY};
    return writer;
}

void capacity_writer_close(struct capacity_writer *writer)
{
    if (!writer)
        return;
    map_each (entry, &writer->writes)
        free_writes(entry->value);
    map_free(&writer->writes);
    free(writer);
}
