#include "core/act/action_log.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/act/action_segment.h"
#include "core/act/config_map_writer.h"
#include "core/act/update.h"
#include "core/base/log.h"
#include "core/base/times.h"
#include "core/kube/forbidden.h"
#include "core/kube/informer.h"
#include "core/net/timer.h"

enum { NODE_RING, WORKLOAD_RING, OPERATOR_RING, RING_COUNT };
enum { MOST_SLOTS = 16, MOST_PODS = 256, MOST_DETAIL_BYTES = 1000 };
/* Lines are compressed in batches of about this size. While the stored log cannot be read, up to MOST_PENDING_BYTES
 * wait in each ring. */
enum { BATCH_BYTES = 8 << 10, MOST_PENDING_BYTES = 128 << 10 };
static const double RETRY_SECONDS = 2, FORBIDDEN_RETRY_SECONDS = 60;

/* The chart's role names each of these ConfigMaps. */
static const struct ring_layout {
    const char *name;
    int slots;
    double seconds_between_writes;
} layouts[RING_COUNT] = {{"nodes", MOST_SLOTS, 0.5}, {"workloads", 8, 5}, {"operator", 2, 0.5}};

static const struct {
    const char *name;
    int ring;
} action_kinds[] = {
    [ACTION_ADD] = {"add", NODE_RING},           [ACTION_DRAIN] = {"drain", NODE_RING},
    [ACTION_EVICT] = {"evict", NODE_RING},       [ACTION_REMOVE] = {"remove", NODE_RING},
    [ACTION_RELEASE] = {"release", NODE_RING},   [ACTION_REPLACE] = {"replace", NODE_RING},
    [ACTION_SCALE] = {"scale", WORKLOAD_RING},   [ACTION_RESIZE] = {"resize", WORKLOAD_RING},
    [ACTION_POLICY] = {"policy", OPERATOR_RING}, [ACTION_PAUSE] = {"pause", OPERATOR_RING},
    [ACTION_RESUME] = {"resume", OPERATOR_RING},
};

struct ring {
    const struct ring_layout *layout;
    struct action_segment segments[MOST_SLOTS]; /* segment N is in slot (N - 1) % slots */
    bool unsaved[MOST_SLOTS];
    int64_t newest;        /* the sequence of the segment that takes new lines */
    struct buffer pending; /* lines that are in no segment yet */

    struct timer timer;
    bool resting; /* a write has just ended, and the timer starts the next */
    struct update *update;
    int writing;   /* the slot of `update` */
    char *failure; /* why the last write failed, or NULL */
};

static struct action_log {
    struct action_log_env env;
    struct ring rings[RING_COUNT];
    bool loaded, forbidden;
    int dropped; /* actions that came while too many were waiting for the stored log */

    /* While loading: */
    struct timer load_timer;
    struct kube_call *call;
    int next_ring, next_slot;
    bool load_has_failed;
} * current;

static char policy_version[32];

static int slot_of(const struct ring *ring, int64_t sequence)
{
    return (int)((sequence - 1) % ring->layout->slots);
}

static const char *name_of(struct arena *arena, const struct ring *ring, int slot)
{
    return arena_printf(arena, "%s-history-%s-%d", current->env.lease, ring->layout->name, slot);
}

static bool is_stored(void)
{
    return current->env.lease && !current->forbidden;
}

/* Moves the pending lines into the newest segment, and on into the next ones as each fills up. */
static void compress_pending(struct ring *ring)
{
    const char *lines = buffer_text(&ring->pending), *end = lines + ring->pending.length;

    while (lines < end) {
        const char *stop = end - lines > BATCH_BYTES ? strchr(lines + BATCH_BYTES, '\n') + 1 : end;

        if (action_segment_is_full(&ring->segments[slot_of(ring, ring->newest)]))
            action_segment_free(&ring->segments[slot_of(ring, ++ring->newest)]);
        int slot = slot_of(ring, ring->newest);
        ring->segments[slot].sequence = ring->newest;
        action_segment_append(&ring->segments[slot], lines, (size_t)(stop - lines));
        ring->unsaved[slot] = true;
        lines = stop;
    }
    buffer_free(&ring->pending);
}

static bool put_segment(void *context, struct arena *arena, cJSON *config_map)
{
    struct ring *ring = context;

    ring->unsaved[ring->writing] = false;
    json_put_text(arena, config_map, "metadata.name", name_of(arena, ring, ring->writing));
    action_segment_store(&ring->segments[ring->writing], arena, config_map);
    return true;
}

static void on_written(void *context, const struct kube_reply *reply)
{
    struct ring *ring = context;

    if (reply->status == 403)
        warn_config_maps_forbidden(current->env.namespace, name_of(reply->arena, ring, ring->writing));
    else if (!reply->ok && !ring->failure)
        log_warning("cannot store the history: %s", reply->message);
    mem_replace_text(&ring->failure, reply->ok ? NULL : reply->message);
    ring->unsaved[ring->writing] |= !reply->ok;
    ring->update = NULL;
    ring->resting = true;
    timer_start(&ring->timer, reply->ok              ? ring->layout->seconds_between_writes
                              : reply->status == 403 ? FORBIDDEN_RETRY_SECONDS
                                                     : RETRY_SECONDS);
}

/* The slot of the oldest segment that has yet to be written, or -1. */
static int find_unsaved(const struct ring *ring)
{
    for (int i = 1; i <= ring->layout->slots; i++)
        if (ring->unsaved[slot_of(ring, ring->newest + i)])
            return slot_of(ring, ring->newest + i);
    return -1;
}

static void write_next(void *context)
{
    struct ring *ring = context;
    const struct action_log_env *env = &current->env;
    SCOPED(arena) scratch = {0};

    ring->resting = false;
    if (ring->update || !current->loaded)
        return;
    compress_pending(ring);
    if (!is_stored() || (ring->writing = find_unsaved(ring)) < 0)
        return;
    /* The writes pace themselves, and must not wait behind the evictions and events that they tell of. */
    struct update_request request = {
        informer_path(&scratch, KIND_CONFIG_MAP, env->namespace, name_of(&scratch, ring, ring->writing)),
        informer_path(&scratch, KIND_CONFIG_MAP, env->namespace, NULL),
        KUBE_LANE_URGENT,
        put_segment,
        on_written,
        ring};
    ring->update = update_start(env->kube, &request);
}

static const char *encode(struct arena *arena, const struct action *action)
{
    cJSON *record = json_object(arena);
    string_list pods = action->pods;

    pods.count = MIN_OF(pods.count, MOST_PODS);
    json_put_number(arena, record, "time", floor((action->time != 0 ? action->time : clock_wall()) * 1000));
    json_put_text(arena, record, "action", action_kinds[action->kind].name);
    json_put_text(arena, record, "policyVersion", *policy_version ? policy_version : NULL);
    json_put_text(arena, record, "policy", action->policy);
    json_put_text(arena, record, "nodeGroup", action->group);
    json_put_text(arena, record, "node", action->node);
    json_put_text(arena, record, "id", action->id);
    json_put_text(arena, record, "autoscaler", action->autoscaler);
    json_put_text(arena, record, "workload", action->workload);
    if (action->detail)
        json_put_text(arena, record, "detail", arena_printf(arena, "%.*s", MOST_DETAIL_BYTES, action->detail));
    if (pods.count)
        json_put(arena, record, "pods", json_from_texts(arena, &pods));
    return json_to_text(arena, record);
}

void action_record(const struct action *action)
{
    SCOPED(arena) scratch = {0};

    if (!current)
        return;
    struct ring *ring = &current->rings[action_kinds[action->kind].ring];
    if (ring->pending.length > MOST_PENDING_BYTES) {
        current->dropped++;
        return;
    }
    buffer_printf(&ring->pending, "%s\n", encode(&scratch, action));
    if (current->loaded && ring->pending.length >= BATCH_BYTES)
        compress_pending(ring);
    if (!ring->resting)
        timer_start(&ring->timer, 0);
}

void action_set_policy_version(const char *version)
{
    snprintf(policy_version, sizeof policy_version, "%s", version);
}

static void take_segment(struct ring *ring, int slot, const struct kube_reply *reply)
{
    struct action_segment *segment = &ring->segments[slot];
    struct error err;

    if (action_segment_load(segment, reply->body, &err) &&
        (slot_of(ring, segment->sequence) == slot || error_set(&err, "data.sequence does not match its name"))) {
        ring->newest = MAX_OF(ring->newest, segment->sequence);
        return;
    }
    action_segment_free(segment);
    log_warning("ConfigMap %s/%s: %s; that part of the history is lost", current->env.namespace,
                name_of(reply->arena, ring, slot), err.message);
}

static void load_next(void *context);

static void on_read(void *context, const struct kube_reply *reply)
{
    struct action_log *log = context;
    struct ring *ring = &log->rings[log->next_ring];

    log->call = NULL;
    if (reply->status == 403) {
        warn_config_maps_forbidden(log->env.namespace, name_of(reply->arena, ring, log->next_slot));
        log->forbidden = true;
    } else if (reply->ok) {
        take_segment(ring, log->next_slot, reply);
    } else if (reply->status != 404) {
        /* Writing before everything is read could overwrite the newest segment. */
        if (!log->load_has_failed)
            log_warning("the history is not stored until its earlier part can be read: %s", reply->message);
        log->load_has_failed = true;
        timer_start(&log->load_timer, RETRY_SECONDS);
        return;
    }
    if (++log->next_slot == ring->layout->slots) {
        log->next_ring++;
        log->next_slot = 0;
    }
    load_next(log);
}

static void load_next(void *context)
{
    struct action_log *log = context;
    SCOPED(arena) scratch = {0};

    if (is_stored() && log->next_ring < RING_COUNT) {
        const char *name = name_of(&scratch, &log->rings[log->next_ring], log->next_slot);

        log->call = config_map_fetch(log->env.kube, log->env.namespace, name, on_read, log);
        return;
    }
    log->loaded = true;
    if (log->dropped)
        log_warning("the history lacks %d actions from while its earlier part could not be read", log->dropped);
    for (int i = 0; i < RING_COUNT; i++)
        write_next(&log->rings[i]);
    log->env.loaded(log->env.context);
}

void action_log_open(const struct action_log_env *env)
{
    current = mem_zeroed(sizeof *current);
    current->env = *env;
    for (int i = 0; i < RING_COUNT; i++) {
        current->rings[i] = (struct ring){.layout = &layouts[i], .newest = 1};
        timer_prepare(&current->rings[i].timer, kube_loop(env->kube), write_next, &current->rings[i]);
    }
    timer_prepare(&current->load_timer, kube_loop(env->kube), load_next, current);
    timer_start(&current->load_timer, 0);
}

void action_log_close(void)
{
    kube_cancel(current->call);
    timer_stop(&current->load_timer);
    for (struct ring *ring = current->rings; ring < current->rings + RING_COUNT; ring++) {
        timer_stop(&ring->timer);
        update_cancel(ring->update);
        for (int slot = 0; slot < MOST_SLOTS; slot++)
            action_segment_free(&ring->segments[slot]);
        buffer_free(&ring->pending);
        free(ring->failure);
    }
    free(current);
    current = NULL;
}

bool action_log_is_loaded(void)
{
    return current && current->loaded;
}

bool action_log_drain(void)
{
    bool idle = true;

    if (!is_stored() || !current->loaded)
        return !is_stored() || current->load_has_failed;
    for (struct ring *ring = current->rings; ring < current->rings + RING_COUNT; ring++) {
        if (ring->failure)
            continue;
        write_next(ring);
        idle &= !ring->update;
    }
    return idle;
}

const char *action_log_problem(void)
{
    if (!current->env.lease)
        return "this is a dry run, which does nothing and does not read the leader's history";
    if (current->forbidden)
        return "the daemon's role may not get its history ConfigMaps, so the history begins when this process became "
               "the leader, and ends with it";
    for (int i = 0; i < RING_COUNT; i++)
        if (current->rings[i].failure)
            return current->rings[i].failure;
    return NULL;
}

static void visit_lines(struct buffer *text, const char *needle, void (*visit)(void *, const cJSON *), void *context)
{
    SCOPED(arena) scratch = {0};
    struct error ignored;

    for (char *line = text->bytes, *end; line && (end = strchr(line, '\n')); line = end + 1) {
        size_t length = (size_t)(end - line);
        const cJSON *record = !needle || memmem(line, length, needle, strlen(needle))
                                  ? json_parse(&scratch, line, length, &ignored)
                                  : NULL;

        if (json_text(record, "action"))
            visit(context, record);
        arena_reset(&scratch);
    }
}

void action_log_each(const char *needle, void (*visit)(void *context, const cJSON *record), void *context)
{
    for (int i = 0; current && i < RING_COUNT; i++) {
        struct ring *ring = &current->rings[i];

        for (int age = 1; age <= ring->layout->slots; age++) {
            SCOPED(buffer) text = {0};

            action_segment_expand(&ring->segments[slot_of(ring, ring->newest + age)], &text);
            visit_lines(&text, needle, visit, context);
        }
        visit_lines(&ring->pending, needle, visit, context);
    }
}
