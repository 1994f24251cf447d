/* A watch that ends is resumed from its last version, and the view stays current if that works at once.
 *
 * After an outage the watch is resumed too, to spare the server a full list. But a resumed watch never says when it has
 * caught up, and stays silent on a server that was restored to an older state. So a consistent list of one object first
 * gives the server's present version, and the view is broken until an event or a bookmark reaches that version. If the
 * server is behind us, or a whole watch brings us no nearer, the collection is listed again.
 *
 * A list is never older than the moment at which it began. Before Kubernetes 1.31, or with an old etcd, the server
 * reads such a consistent list from etcd, at three times the cost of its cache. So of a kind that is read as protobuf,
 * a short first page gives the present version. If more pages remain, a probe asks whether the cache has reached that
 * version, and once it has, the whole collection is listed from there. Paging goes on meanwhile, since the cache of a
 * quiet collection may never learn of the version. */
#include "core/kube/watch.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/base/json_stream.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/kube/protobuf_stream.h"
#include "core/net/timer.h"

enum { PAGE_SIZE = 2000, SHORT_PAGE_SIZE = 100, MAX_BRIEF_WATCHES = 3 };

/* Seconds. */
enum {
    PAGE_TIMEOUT = 75,   /* the server's own limit is 60 */
    WATCH_LENGTH = 45,   /* and up to half as much again, so that watches do not end together */
    CATCH_UP_LENGTH = 4, /* the server sends a bookmark about 2 seconds before a watch ends */
    PATIENCE = 15,       /* for a watch to begin, and to end once it is due to */
    MAX_THROTTLING = 60, /* a list that is put off for longer has failed */
    LONGEST_PAUSE = 15,
    LONGEST_REFUSED_PAUSE = 60,
};
static const double BRIEF_WATCH = 0.5, PROBE_HEAD_START = 0.1;

enum watch_step {
    STEP_LIST,
    STEP_READ_VERSION, /* after an outage: ask for the server's present version */
    STEP_CATCH_UP,     /* watch until that version is reached */
    STEP_FOLLOW,
};

enum encoding { ENCODING_UNKNOWN, ENCODING_JSON, ENCODING_PROTOBUF };

enum cache_state {
    CACHE_UNASKED,
    CACHE_PROBED,  /* this list has sent its probe */
    CACHE_FRESH,   /* the cache has reached `server_version`, so the next request lists from it */
    CACHE_LISTING, /* that request is under way */
    CACHE_FAILED,  /* that request failed, so pages are used until a list is done */
};

struct watch {
    struct kube *kube;
    char *path, *selector; /* the selector is a ready part of a query, or empty */
    struct watch_handlers handlers;
    void (*protobuf_put)(void *context, const cJSON *object, bool is_replica);
    void *context;
    double length, patience;

    enum watch_state state;
    struct kube_call *call, *probe;
    enum cache_state cache;
    enum encoding encoding; /* of the reply that is being read, and so which of the two streams is in use */
    struct json_stream json;
    struct protobuf_stream protobuf;
    struct timer next_request, overdue;
    int failures, brief_watches;

    enum watch_step step;
    bool by_name;      /* the selector names one object */
    bool unpaged;      /* the last list outlasted its continue token, so the next one asks for everything at once */
    bool advanced;     /* this watch has moved `version` */
    bool told_to_wait; /* this watch ended with an error event of code 429 */
    uint64_t server_version;                 /* what STEP_CATCH_UP, or a list from the cache, must reach */
    char *next_page;                         /* the continue token */
    char *version;                           /* where a watch resumes */
    bool page_complete;                      /* the page's closing brace has come */
    double throttled_since, following_since; /* from clock_steady(); 0 if not in that state */
    double retry_at;                         /* from clock_steady(): the end of the last Retry-After */
};

static void replace(char **held, const char *text)
{
    char *copy = mem_strdup(text);
    free(*held);
    *held = copy;
}

static void set_state(struct watch *watch, enum watch_state state, const char *cause)
{
    if (watch->state == state)
        return;
    watch->state = state;
    if (watch->handlers.state_changed)
        watch->handlers.state_changed(watch->context, state, cause);
}

/* A resourceVersion as a number, or 0 if it is none. Those of one collection can be compared. */
static uint64_t version_number(const char *version)
{
    return version[strspn(version, "0123456789")] || strlen(version) > 19 ? 0 : strtoull(version, NULL, 10);
}

static void end_probe(struct watch *watch, enum cache_state cache)
{
    kube_cancel(watch->probe);
    watch->probe = NULL;
    watch->cache = cache;
}

/* Marks the view as not current, and goes on with `step` after a pause. */
static void retry_from(struct watch *watch, enum watch_step step, enum watch_state state, const char *cause,
                       double least_pause)
{
    double longest = state == WATCH_BROKEN ? LONGEST_PAUSE : LONGEST_REFUSED_PAUSE;
    double pause = fmax(least_pause, backoff_delay(watch->failures++, 0.5, fmin(longest, 2 * watch->length)));

    /* Most clusters lack several kinds for good, so those pauses grow twice as fast. */
    watch->failures += state == WATCH_NOT_SERVED;
    end_probe(watch, watch->cache == CACHE_LISTING || watch->cache == CACHE_FAILED ? CACHE_FAILED : CACHE_UNASKED);
    watch->step = step;
    watch->throttled_since = 0;
    watch->brief_watches = 0;
    replace(&watch->next_page, NULL);
    timer_stop(&watch->overdue);
    timer_start(&watch->next_request, pause);
    log_detail(state == WATCH_BROKEN ? 2 : 4, "%s; %s in %.1fs", cause,
               step == STEP_LIST ? "listing again" : "resuming", pause);
    set_state(watch, state, cause);
}

static void start_over(struct watch *watch, enum watch_state state, const char *cause, double least_pause)
{
    retry_from(watch, STEP_LIST, state, cause, least_pause);
}

/* Keeps our place in the collection, unless a new list would cost no more than asking for the server's version. */
static void resume_later(struct watch *watch, const char *cause, double least_pause)
{
    bool resumes = !watch->by_name && version_number(watch->version);

    retry_from(watch, resumes ? STEP_READ_VERSION : STEP_LIST, WATCH_BROKEN, cause, least_pause);
}

/* Whether the server is away or overloaded, which says nothing against our place in the collection. */
static bool is_outage(const struct kube_reply *reply, enum http_failure failure)
{
    return failure == HTTP_UNREACHABLE || failure == HTTP_TIMED_OUT || failure == HTTP_CUT || reply->status == 429 ||
           (reply->status >= 502 && reply->status <= 504);
}

static void give_up(struct watch *watch, const struct kube_reply *reply)
{
    enum watch_state state = WATCH_BROKEN;

    if (reply->status == 403)
        state = WATCH_FORBIDDEN;
    else if (reply->status == 404)
        state = WATCH_NOT_SERVED;
    start_over(watch, state, reply->message, reply->retry_after);
}

static void pause_for_throttling(struct watch *watch, const struct kube_reply *reply)
{
    double pause = fmax(reply->retry_after, backoff_delay(watch->failures++, 0.25, 4));

    watch->retry_at = clock_steady() + reply->retry_after;
    log_detail(1, "%s; trying again in %.1fs", reply->message, pause);
    timer_start(&watch->next_request, pause);
}

/* Replies */

static void start_call(struct watch *watch, document_sink *sink, const char *path, double timeout, http_sink *on_bytes,
                       kube_done *done)
{
    watch->json.sink = watch->protobuf.sink = sink;
    watch->protobuf.is_watch = watch->step == STEP_CATCH_UP || watch->step == STEP_FOLLOW;
    watch->call = kube_stream(watch->kube, path, timeout, on_bytes, done, watch);
    if (watch->protobuf.fields)
        kube_prefer_protobuf(watch->call);
    /* libcurl visits every call on a connection whenever bytes arrive, so the two busy collections keep their own. */
    if (!text_is_any(watch->path, "/api/v1/pods", "/api/v1/nodes"))
        kube_multiplex(watch->call);
}

/* The first byte tells the encoding, since a proxy may answer in JSON whatever was asked for. */
static bool read_bytes(struct watch *watch, const char *bytes, size_t length, struct error *err)
{
    if (length && watch->encoding == ENCODING_UNKNOWN)
        watch->encoding = protobuf_stream_starts_with(&watch->protobuf, *bytes) ? ENCODING_PROTOBUF : ENCODING_JSON;
    if (watch->encoding == ENCODING_PROTOBUF)
        return protobuf_stream_feed(&watch->protobuf, bytes, length, err);
    return json_stream_feed(&watch->json, bytes, length, err);
}

static void end_reading(struct watch *watch)
{
    json_stream_free(&watch->json);
    protobuf_stream_free(&watch->protobuf);
    watch->encoding = ENCODING_UNKNOWN;
}

static void put(struct watch *watch, const cJSON *object, bool is_replica)
{
    if (watch->encoding == ENCODING_PROTOBUF)
        watch->protobuf_put(watch->context, object, is_replica);
    else
        watch->handlers.put(watch->context, object);
}

/* Lists */

static bool take_listed(void *context, const struct document *document, struct error *err)
{
    struct watch *watch = context;

    if (watch->page_complete)
        return error_set(err, "text follows the list");
    if (document->list) {
        if (watch->step == STEP_LIST)
            put(watch, document->value, document->is_replica);
        return true;
    }
    const char *version = json_text(document->value, "metadata.resourceVersion");
    const char *next_page = json_text(document->value, "metadata.continue");
    const cJSON *items = cJSON_GetObjectItemCaseSensitive(document->value, "items");
    if (text_empty(version) || !(cJSON_IsNull(items) || (cJSON_IsArray(items) && !items->child)))
        return error_set(err, "the reply is not a list with a resourceVersion");
    if (watch->cache == CACHE_LISTING && version_number(version) < watch->server_version)
        return error_set(err, "the list is older than the version that was asked for");
    if (watch->step == STEP_LIST) {
        replace(&watch->version, version);
        replace(&watch->next_page, text_empty(next_page) ? NULL : next_page);
    } else {
        watch->server_version = version_number(version);
    }
    watch->page_complete = true;
    return true;
}

static bool on_page_bytes(void *context, const char *bytes, size_t length, struct error *err)
{
    struct watch *watch = context;

    if (!length && watch->step == STEP_LIST && !watch->next_page && watch->handlers.list_begun)
        watch->handlers.list_begun(watch->context);
    return read_bytes(watch, bytes, length, err);
}

static void on_probed(void *context, const struct kube_reply *reply)
{
    struct watch *watch = context;
    const char *version = json_text(reply->body, "metadata.resourceVersion");

    watch->probe = NULL;
    if (!reply->ok || !version || version_number(version) < watch->server_version)
        return;
    watch->cache = CACHE_FRESH;
    if (!watch->call && !watch->throttled_since)
        timer_start(&watch->next_request, 0);
}

/* The server waits up to 3 seconds for its cache to reach the version, and otherwise refuses. */
static const char *path_in_cache(const struct watch *watch, struct arena *arena, const char *selector)
{
    return arena_printf(arena, "%s?resourceVersionMatch=NotOlderThan&resourceVersion=%" PRIu64 "%s", watch->path,
                        watch->server_version, selector);
}

/* The probe selects a name that nothing can have. Pods are indexed by their node, which saves going through them. */
static void send_probe(struct watch *watch, struct arena *arena)
{
    const char *nothing = text_equal(watch->protobuf.kind, "Pod") ? "&fieldSelector=spec.nodeName%3D-"
                                                                  : "&fieldSelector=metadata.name%3D-";

    watch->cache = CACHE_PROBED;
    watch->server_version = version_number(watch->version);
    struct kube_request request = {
        .path = path_in_cache(watch, arena, nothing), .lane = KUBE_LANE_URGENT, .once = true};
    watch->probe = kube_send(watch->kube, &request, on_probed, watch);
    timer_start(&watch->next_request, PROBE_HEAD_START);
}

static bool may_use_cache(const struct watch *watch)
{
    return watch->protobuf.fields && watch->cache == CACHE_UNASKED;
}

static void on_page_end(void *context, const struct kube_reply *reply)
{
    struct watch *watch = context;

    watch->call = NULL;
    end_reading(watch);
    if (reply->status != 429)
        watch->throttled_since = 0;
    else if (!watch->throttled_since)
        watch->throttled_since = clock_steady();

    if (reply->status == 429 && clock_steady() - watch->throttled_since < MAX_THROTTLING) {
        pause_for_throttling(watch, reply);
    } else if (!reply->ok) {
        watch->unpaged = reply->status == 410 && watch->next_page;
        give_up(watch, reply);
    } else if (!watch->page_complete) {
        start_over(watch, WATCH_BROKEN, arena_printf(reply->arena, "GET %s: the list was cut short", watch->path), 0);
    } else if (watch->next_page && may_use_cache(watch) && version_number(watch->version)) {
        send_probe(watch, reply->arena);
    } else {
        timer_start(&watch->next_request, 0);
        if (!watch->next_page) {
            end_probe(watch, CACHE_UNASKED);
            watch->step = STEP_FOLLOW;
            watch->unpaged = false;
            if (watch->handlers.list_done)
                watch->handlers.list_done(watch->context);
            timer_start(&watch->overdue, watch->patience);
        }
    }
}

/* With no resourceVersion the list is consistent, even from a server whose cache lags. */
static void request_page(struct watch *watch, struct arena *arena)
{
    const char *from = watch->next_page ? kube_path(arena, "&continue=%s", watch->next_page) : "";
    int size = may_use_cache(watch) && !watch->next_page ? SHORT_PAGE_SIZE : PAGE_SIZE;
    const char *path =
        arena_printf(arena, "%s?limit=%d%s%s", watch->path, watch->unpaged ? 0 : size, watch->selector, from);

    if (watch->cache == CACHE_FRESH || (watch->cache == CACHE_LISTING && !watch->next_page)) {
        watch->cache = CACHE_LISTING;
        replace(&watch->next_page, NULL);
        path = path_in_cache(watch, arena, watch->selector);
    }
    watch->page_complete = false;
    start_call(watch, take_listed, path, PAGE_TIMEOUT, on_page_bytes, on_page_end);
}

static void on_version_read(void *context, const struct kube_reply *reply)
{
    struct watch *watch = context;
    enum http_failure failure = kube_call_failure(watch->call);

    watch->call = NULL;
    end_reading(watch);
    if (is_outage(reply, failure)) {
        resume_later(watch, reply->message, reply->retry_after);
    } else if (!reply->ok) {
        give_up(watch, reply);
    } else if (!watch->page_complete || watch->server_version < version_number(watch->version)) {
        start_over(watch, WATCH_BROKEN,
                   arena_printf(reply->arena, "GET %s: the server has not reached our version", watch->path), 0);
    } else {
        watch->step = STEP_CATCH_UP;
        timer_start(&watch->next_request, 0);
        timer_start(&watch->overdue, watch->patience);
    }
}

/* Without the selector, for which the server might read the whole collection to find one match. */
static void request_version(struct watch *watch, struct arena *arena)
{
    watch->page_complete = false;
    start_call(watch, take_listed, arena_printf(arena, "%s?limit=1", watch->path), watch->patience, on_page_bytes,
               on_version_read);
}

/* Watches */

static void become_current_if_caught_up(struct watch *watch)
{
    if (watch->step == STEP_CATCH_UP && version_number(watch->version) < watch->server_version)
        return;
    watch->step = STEP_FOLLOW;
    set_state(watch, WATCH_CURRENT, NULL);
}

static bool take_event(void *context, const struct document *document, struct error *err)
{
    struct watch *watch = context;
    const char *type = json_text(document->value, "type");
    const cJSON *object = json_at(document->value, "object");
    const char *version = json_text(object, "metadata.resourceVersion");

    if (text_equal(type, "ERROR")) {
        const char *message = json_text(object, "message");
        watch->told_to_wait = json_number(object, "code", 0) == 429;
        return error_set(err, "the watch ended with %.0f: %s", json_number(object, "code", 0),
                         message ? message : "no reason given");
    }
    if (text_empty(version) || !text_is_any(type, "ADDED", "MODIFIED", "DELETED", "BOOKMARK"))
        return error_set(err, "the reply is not a stream of watch events");
    if (text_equal(type, "DELETED"))
        watch->handlers.removed(watch->context, object);
    else if (!text_equal(type, "BOOKMARK"))
        put(watch, object, false);
    watch->advanced |= !text_equal(watch->version, version);
    replace(&watch->version, version);
    become_current_if_caught_up(watch);
    return true;
}

static bool on_watch_bytes(void *context, const char *bytes, size_t length, struct error *err)
{
    struct watch *watch = context;

    if (!length) {
        watch->following_since = clock_steady();
        timer_stop(&watch->overdue);
        become_current_if_caught_up(watch);
    }
    return read_bytes(watch, bytes, length, err);
}

static void on_watch_end(void *context, const struct kube_reply *reply)
{
    struct watch *watch = context;
    enum http_failure failure = kube_call_failure(watch->call);
    bool began = watch->following_since != 0;

    watch->call = NULL;
    end_reading(watch);
    if (began && clock_steady() - watch->following_since > BRIEF_WATCH)
        watch->failures = watch->brief_watches = 0;
    else if (began)
        watch->brief_watches++;

    if (reply->status == 429) {
        pause_for_throttling(watch, reply);
    } else if (began && failure == HTTP_TIMED_OUT) {
        resume_later(watch, arena_printf(reply->arena, "GET %s: the watch went silent", watch->path), 0);
    } else if (watch->told_to_wait || ((!began || watch->step == STEP_CATCH_UP) && is_outage(reply, failure))) {
        resume_later(watch, reply->message, reply->retry_after);
    } else if (!began || (failure && failure != HTTP_CUT)) {
        give_up(watch, reply);
    } else if (watch->step == STEP_CATCH_UP && !watch->advanced) {
        start_over(watch, WATCH_BROKEN, arena_printf(reply->arena, "GET %s: the watch did not catch up", watch->path),
                   0);
    } else if (watch->brief_watches >= MAX_BRIEF_WATCHES) {
        start_over(watch, WATCH_BROKEN,
                   arena_printf(reply->arena, "GET %s: each watch ends as soon as it begins", watch->path), 0);
    } else {
        timer_start(&watch->next_request, 0.1 * watch->brief_watches);
        timer_start(&watch->overdue, watch->patience);
    }
}

static void request_watch(struct watch *watch, struct arena *arena)
{
    int seconds = (int)(watch->length * (1 + random_fraction() / 2));

    if (watch->step == STEP_CATCH_UP)
        seconds = MIN_OF(seconds, CATCH_UP_LENGTH);
    const char *path = arena_printf(arena, "%s?watch=true&allowWatchBookmarks=true&timeoutSeconds=%d%s%s", watch->path,
                                    seconds, watch->selector, kube_path(arena, "&resourceVersion=%s", watch->version));

    watch->following_since = 0;
    watch->advanced = watch->told_to_wait = false;
    start_call(watch, take_event, path, seconds + watch->patience, on_watch_bytes, on_watch_end);
}

static void on_overdue(void *context)
{
    struct watch *watch = context;
    struct error cause;

    kube_cancel(watch->call);
    watch->call = NULL;
    end_reading(watch);
    error_set(&cause, "GET %s%s: no watch began within %gs", kube_server(watch->kube), watch->path, watch->patience);
    resume_later(watch, cause.message, watch->retry_at - clock_steady());
}

static void send_request(void *context)
{
    struct watch *watch = context;
    SCOPED(arena) arena = {0};

    if (watch->step == STEP_LIST)
        request_page(watch, &arena);
    else if (watch->step == STEP_READ_VERSION)
        request_version(watch, &arena);
    else
        request_watch(watch, &arena);
}

struct watch *watch_start_protobuf(struct kube *kube, const char *path, const char *field_selector,
                                   const struct watch_handlers *handlers, const struct watch_protobuf *protobuf,
                                   void *context)
{
    struct watch *watch = mem_zeroed(sizeof *watch);
    struct arena arena = {0};

    *watch = (struct watch){.kube = kube, .path = mem_strdup(path), .handlers = *handlers, .context = context};
    watch->selector =
        mem_strdup(text_empty(field_selector) ? "" : kube_path(&arena, "&fieldSelector=%s", field_selector));
    arena_free(&arena);
    watch->by_name = field_selector && text_starts_with(field_selector, "metadata.name=");
    if (!text_to_number(getenv("AUTOSCALER_WATCH_TIMEOUT"), &watch->length) || watch->length < 1 ||
        watch->length > 3600)
        watch->length = WATCH_LENGTH;
    watch->patience = fmin(PATIENCE, 2 * watch->length);
    watch->json = (struct json_stream){.context = watch, .unwanted = handlers->unwanted};
    watch->protobuf = (struct protobuf_stream){.context = watch,
                                               .kind = protobuf->kind,
                                               .fields = protobuf->fields,
                                               .list_replica_values = protobuf->list_replica_values};
    watch->protobuf_put = protobuf->put;
    timer_prepare(&watch->next_request, kube_loop(kube), send_request, watch);
    timer_prepare(&watch->overdue, kube_loop(kube), on_overdue, watch);
    send_request(watch);
    return watch;
}

struct watch *watch_start(struct kube *kube, const char *path, const char *field_selector,
                          const struct watch_handlers *handlers, void *context)
{
    return watch_start_protobuf(kube, path, field_selector, handlers, &(struct watch_protobuf){0}, context);
}

enum watch_state watch_state(const struct watch *watch)
{
    return watch->state;
}

void watch_stop(struct watch *watch)
{
    if (!watch)
        return;
    kube_cancel(watch->call);
    kube_cancel(watch->probe);
    timer_stop(&watch->next_request);
    timer_stop(&watch->overdue);
    end_reading(watch);
    free(watch->path);
    free(watch->selector);
    free(watch->next_page);
    free(watch->version);
    free(watch);
}
