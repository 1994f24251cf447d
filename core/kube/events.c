/* Events are sent one at a time, so that the PATCH for a repeat always follows the POST that created its Event. */
#include "core/kube/events.h"

#include <inttypes.h>
#include <string.h>
#include <sys/queue.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/kube/event_filter.h"
#include "core/net/timer.h"

enum {
    MAX_QUEUED = 1000,
    MAX_MESSAGE_BYTES = 2048,
    MAX_NAME_PREFIX = 253 - 17, /* a dot and 16 digits follow */
    MAX_ATTEMPTS = 4,
};

struct queued_event {
    STAILQ_ENTRY(queued_event) link;
    struct arena arena;
    struct event event;
    struct event_series series;
    double happened_at;
    bool patch;
    int failures;
};

STAILQ_HEAD(event_queue, queued_event);

struct recorder {
    struct kube *kube;
    char *component;
    struct event_filter *filter;
    struct event_queue on_pods, on_others;
    int queued;
    struct queued_event *sending;
    struct kube_call *call;
    struct timer retry;
    bool warned_forbidden, warned_invalid;
};

static void free_event(struct queued_event *queued)
{
    if (queued)
        arena_free(&queued->arena);
    free(queued);
}

static struct queued_event *take_first(struct recorder *recorder, struct event_queue *queue)
{
    struct queued_event *first = STAILQ_FIRST(queue);

    if (first) {
        STAILQ_REMOVE_HEAD(queue, link);
        recorder->queued--;
    }
    return first;
}

static const char *object_name(struct arena *arena, const struct queued_event *queued)
{
    const char *about = queued->event.name;
    size_t length = strnlen(about, MAX_NAME_PREFIX);

    while (length && strchr(".-", about[length - 1]))
        length--;
    return arena_printf(arena, "%.*s.%" PRIx64, (int)length, about, queued->series.id);
}

static cJSON *build_body(struct arena *arena, const struct recorder *recorder, const struct queued_event *queued)
{
    const struct event *event = &queued->event;
    cJSON *body = json_object(arena);

    json_put_number(arena, body, "count", queued->series.count);
    json_put_time(arena, body, "lastTimestamp", queued->happened_at);
    if (queued->patch)
        return body;
    json_put_text(arena, body, "apiVersion", "v1");
    json_put_text(arena, body, "kind", "Event");
    json_put_text(arena, body, "metadata.name", object_name(arena, queued));
    json_put_text(arena, body, "involvedObject.apiVersion", event->api_version);
    json_put_text(arena, body, "involvedObject.kind", event->kind);
    json_put_text(arena, body, "involvedObject.namespace", event->namespace);
    json_put_text(arena, body, "involvedObject.name", event->name);
    json_put_text(arena, body, "involvedObject.uid", event->uid);
    json_put_text(arena, body, "type", event->warning ? "Warning" : "Normal");
    json_put_text(arena, body, "reason", event->reason);
    json_put_text(arena, body, "message", event->message);
    json_put_time(arena, body, "firstTimestamp", (double)queued->series.id / 1e9);
    json_put_text(arena, body, "source.component", recorder->component);
    json_put_text(arena, body, "reportingComponent", recorder->component);
    return body;
}

static void on_written(void *context, const struct kube_reply *reply);

static void write_current(void *context)
{
    struct recorder *recorder = context;
    const struct queued_event *queued = recorder->sending;
    const char *namespace = text_empty(queued->event.namespace) ? "default" : queued->event.namespace;
    SCOPED(arena) arena = {0};
    struct kube_request request = {.method = "POST",
                                   .path = kube_path(&arena, "/api/v1/namespaces/%s/events", namespace),
                                   .body = build_body(&arena, recorder, queued),
                                   .lane = KUBE_LANE_BACKGROUND,
                                   .once = true};

    if (queued->patch) {
        request.method = "PATCH";
        request.path = kube_path(&arena, "/api/v1/namespaces/%s/events/%s", namespace, object_name(&arena, queued));
        request.content_type = "application/merge-patch+json";
    }
    recorder->call = kube_send(recorder->kube, &request, on_written, recorder);
}

static void write_next(struct recorder *recorder)
{
    free_event(recorder->sending);
    recorder->sending =
        take_first(recorder, STAILQ_EMPTY(&recorder->on_others) ? &recorder->on_pods : &recorder->on_others);
    if (recorder->sending)
        write_current(recorder);
}

static bool namespace_is_terminating(const struct kube_reply *reply)
{
    return json_find(json_at(reply->body, "details.causes"), "reason", "NamespaceTerminating") != NULL;
}

static void report_drop(struct recorder *recorder, const struct kube_reply *reply)
{
    if (reply->status == 403 && !namespace_is_terminating(reply) && !recorder->warned_forbidden) {
        recorder->warned_forbidden = true;
        log_warning("events are not recorded: the role needs {apiGroups: [\"\"], resources: [events], "
                    "verbs: [create, patch]}: %s",
                    reply->message);
    } else if ((reply->status == 400 || reply->status == 422) && !recorder->warned_invalid) {
        recorder->warned_invalid = true;
        log_warning("an event was refused: %s", reply->message);
    } else {
        log_detail(4, "an event was dropped: %s", reply->message);
    }
}

static void on_written(void *context, const struct kube_reply *reply)
{
    struct recorder *recorder = context;
    struct queued_event *queued = recorder->sending;
    bool transient = reply->status == 0 || reply->status == 429 || reply->status >= 500;

    recorder->call = NULL;
    if (queued->patch && reply->status == 404) { /* the Event has expired, or was never created */
        queued->patch = false;
        write_current(recorder);
    } else if (transient && ++queued->failures < MAX_ATTEMPTS) {
        /* The name is fixed and the count absolute, so writing twice does no harm. */
        double pause = backoff_delay(queued->failures - 1, 1, 10);
        timer_start(&recorder->retry, MAX_OF(pause, reply->retry_after));
    } else {
        if (!reply->ok && reply->status != 409)
            report_drop(recorder, reply);
        write_next(recorder);
    }
}

struct recorder *recorder_open(struct kube *kube, const char *component, bool record_repeats)
{
    struct recorder *recorder = mem_zeroed(sizeof *recorder);

    recorder->kube = kube;
    recorder->component = mem_strdup(component);
    recorder->filter = event_filter_open(record_repeats);
    STAILQ_INIT(&recorder->on_pods);
    STAILQ_INIT(&recorder->on_others);
    timer_prepare(&recorder->retry, kube_loop(kube), write_current, recorder);
    return recorder;
}

static const char *copy_message(struct arena *arena, const char *message)
{
    size_t length = MAX_MESSAGE_BYTES;

    if (!message || strlen(message) <= length)
        return arena_strdup(arena, message);
    while (length && (message[length] & 0xC0) == 0x80)
        length--;
    return arena_printf(arena, "%.*s...", (int)length, message);
}

static struct queued_event *copy_event(const struct event *event)
{
    struct queued_event *queued = mem_zeroed(sizeof *queued);
    struct arena *arena = &queued->arena;

    queued->event = (struct event){.api_version = arena_strdup(arena, event->api_version),
                                   .kind = arena_strdup(arena, event->kind),
                                   .namespace = arena_strdup(arena, event->namespace),
                                   .name = arena_strdup(arena, event->name),
                                   .uid = arena_strdup(arena, event->uid),
                                   .warning = event->warning,
                                   .reason = arena_strdup(arena, event->reason),
                                   .message = copy_message(arena, event->message)};
    return queued;
}

void recorder_emit(struct recorder *recorder, const struct event *event)
{
    bool about_pod = event_is_about_pod(event), full = recorder->queued >= MAX_QUEUED;
    struct event_series series;
    double now = clock_wall();

    /* Check for room before the filter does its work, or it would remember a dropped event as written. */
    if (full && (about_pod || STAILQ_EMPTY(&recorder->on_pods)))
        return;
    if (!event_filter_admit(recorder->filter, event, now, &series))
        return;
    if (full)
        free_event(take_first(recorder, &recorder->on_pods));

    struct queued_event *queued = copy_event(event);
    queued->series = series;
    queued->happened_at = now;
    queued->patch = series.count > 1;
    STAILQ_INSERT_TAIL(about_pod ? &recorder->on_pods : &recorder->on_others, queued, link);
    recorder->queued++;
    if (!recorder->sending)
        write_next(recorder);
}

void recorder_discard(struct recorder *recorder)
{
    kube_cancel(recorder->call);
    recorder->call = NULL;
    timer_stop(&recorder->retry);
    free_event(recorder->sending);
    recorder->sending = NULL;
    while (recorder->queued) {
        free_event(take_first(recorder, &recorder->on_pods));
        free_event(take_first(recorder, &recorder->on_others));
    }
    event_filter_forget(recorder->filter);
}

bool recorder_idle(const struct recorder *recorder)
{
    return !recorder->sending;
}

void recorder_close(struct recorder *recorder)
{
    if (!recorder)
        return;
    recorder_discard(recorder);
    event_filter_close(recorder->filter);
    free(recorder->component);
    free(recorder);
}
