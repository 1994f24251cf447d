/* Every retry period, a candidate reads the Lease and claims it if it is free or has expired, and the leader renews it.
 * Each write carries the resourceVersion that it replaces, so only one of two racing writers succeeds. The leader steps
 * down when no renewal has succeeded within the renew deadline.
 *
 * The replicas' clocks need not agree. Another holder's term is timed on our clock, from when we last saw the Lease
 * change. Our own term is timed from when the last successful renewal was sent. */
#include "core/kube/lease.h"

#include <math.h>

#include "core/base/log.h"
#include "core/base/system_clock.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/net/timer.h"

enum { RELEASE_TIMEOUT = 3 }; /* seconds */

struct lease {
    struct kube *kube;
    struct arena arena;
    struct lease_settings settings;
    const char *collection, *path;
    lease_changed *changed;
    void *context;

    struct arena record_arena;
    const cJSON *record; /* the Lease as last seen; NULL until it is first read or written */
    double changed_at;   /* when we last saw the Lease's spec change */

    struct kube_call *call;
    struct timer next_attempt, deadline, announcement;
    ev_check expiry_check;
    double sent_at, renewed_at;
    bool leading, announced_leading;
    bool lost_unannounced; /* a loss has yet to be reported; it is, even if we already lead again */
    bool ever_wrote;
    int warned_status; /* the HTTP status of the last failure that was logged, or -1 after a success */

    void (*released)(void *context);
    void *released_context;
};

/* Unlike the steady clock, this one counts while the machine is suspended. */
static double uptime(void)
{
    return clock_read(CLOCK_BOOTTIME);
}

const char *lease_uid(const struct lease *lease)
{
    return json_text(lease->record, "metadata.uid");
}

bool lease_held(const struct lease *lease)
{
    return lease->leading && uptime() - lease->renewed_at < lease->settings.renew_deadline;
}

/* Tells the caller of a change of leadership. It runs from watchers of its own, never in the middle of an update, so
 * that the callback may release or free the lease. */
static void announce(void *context)
{
    struct lease *lease = context;
    bool leading = lease->leading && !lease->lost_unannounced;

    lease->lost_unannounced = false;
    if (leading != lease->leading)
        timer_start(&lease->announcement, 0);
    if (leading != lease->announced_leading) {
        lease->announced_leading = leading;
        lease->changed(lease->context, leading);
    }
}

static void set_leading(struct lease *lease, bool leading)
{
    if (lease->leading == leading)
        return;
    lease->leading = leading;
    lease->lost_unannounced |= !leading;
    timer_start(&lease->announcement, 0);
}

static void check_deadline(void *context)
{
    struct lease *lease = context;

    if (lease_held(lease))
        timer_start(&lease->deadline, lease->renewed_at + lease->settings.renew_deadline - uptime());
    else
        set_leading(lease, false);
}

/* Runs first in each iteration of the loop. A process that was frozen wakes up to replies and timers whose callbacks
 * would write to the cluster, so an expired term must be reported before they run. */
static void on_loop_iteration(struct ev_loop *, ev_check *check, int)
{
    struct lease *lease = check->data;

    if (lease->leading && !lease_held(lease))
        set_leading(lease, false);
    if (lease->lost_unannounced)
        announce(lease);
}

static const char *holder_of(const cJSON *record)
{
    return json_text(record, "spec.holderIdentity");
}

static bool is_ours(const struct lease *lease, const cJSON *record)
{
    return text_equal(holder_of(record), lease->settings.identity);
}

static void observe(struct lease *lease, const struct kube_reply *reply)
{
    const char *holder = holder_of(reply->body);

    if (!text_equal(json_to_text(reply->arena, json_at(lease->record, "spec")),
                    json_to_text(reply->arena, json_at(reply->body, "spec"))))
        lease->changed_at = uptime();
    if (!text_empty(holder) && !is_ours(lease, reply->body) && !text_equal(holder, holder_of(lease->record)))
        log_info("the Lease %s/%s is held by %s", lease->settings.namespace, lease->settings.name, holder);
    arena_reset(&lease->record_arena);
    lease->record = json_copy(&lease->record_arena, reply->body);
}

static bool held_by_another(const struct lease *lease)
{
    double term = json_number(lease->record, "spec.leaseDurationSeconds", lease->settings.duration);
    return !text_empty(holder_of(lease->record)) && !is_ours(lease, lease->record) &&
           uptime() < lease->changed_at + term;
}

const char *lease_holder(const struct lease *lease)
{
    return lease_held(lease) || held_by_another(lease) ? holder_of(lease->record) : NULL;
}

static void send_request(struct lease *lease, const char *method, const cJSON *body, kube_done *done)
{
    struct kube_request request = {.method = method,
                                   .path = text_equal(method, "POST") ? lease->collection : lease->path,
                                   .body = body,
                                   .lane = KUBE_LANE_URGENT,
                                   .timeout = fmax(lease->settings.renew_deadline / 2, 1),
                                   .once = true};
    lease->sent_at = uptime();
    lease->call = kube_send(lease->kube, &request, done, lease);
}

static void wait_for_next_attempt(struct lease *lease)
{
    double period = lease->settings.retry_period;
    timer_start(&lease->next_attempt,
                lease->leading ? lease->sent_at + period - uptime() : period * (1 + random_fraction() / 5));
}

static void note_failure(struct lease *lease, const struct kube_reply *reply)
{
    if (reply->status != lease->warned_status)
        log_warning("cannot %s the Lease: %s%s", lease->leading ? "renew" : "acquire", reply->message,
                    reply->status == 403 ? "; the role needs get, create and update on leases in coordination.k8s.io"
                                         : "");
    lease->warned_status = reply->status;
    wait_for_next_attempt(lease);
}

static void on_read(void *context, const struct kube_reply *reply);

static void on_written(void *context, const struct kube_reply *reply)
{
    struct lease *lease = context;

    lease->call = NULL;
    check_deadline(lease);
    if (reply->ok) {
        observe(lease, reply);
        lease->warned_status = -1;
        lease->renewed_at = lease->sent_at;
        set_leading(lease, is_ours(lease, reply->body) && uptime() - lease->sent_at < lease->settings.renew_deadline);
        check_deadline(lease);
        wait_for_next_attempt(lease);
    } else if (lease->leading && (reply->status == 409 || reply->status == 404)) {
        send_request(lease, "GET", NULL, on_read);
    } else if (reply->status == 409) {
        wait_for_next_attempt(lease);
    } else {
        note_failure(lease, reply);
    }
}

/* Acquires or renews the Lease `current`, or creates the Lease if `current` is NULL. */
static void claim(struct lease *lease, const cJSON *current)
{
    SCOPED(arena) arena = {0};
    cJSON *record = current ? json_copy(&arena, current) : json_object(&arena);
    const char *now = timestamp_format(&arena, clock_wall(), 6);

    json_put_text(&arena, record, "apiVersion", "coordination.k8s.io/v1");
    json_put_text(&arena, record, "kind", "Lease");
    json_put_text(&arena, record, "metadata.name", lease->settings.name);
    if (!is_ours(lease, current)) {
        json_put_text(&arena, record, "spec.holderIdentity", lease->settings.identity);
        json_put_text(&arena, record, "spec.acquireTime", now);
        json_put_number(&arena, record, "spec.leaseTransitions",
                        current ? json_number(current, "spec.leaseTransitions", 0) + 1 : 0);
    }
    if (lease->settings.api_url)
        json_put_entry(&arena, record, "metadata.annotations", ANNOTATION_LEASE_API,
                       arena_printf(&arena, "%s %s", lease->settings.identity, lease->settings.api_url));
    json_put_number(&arena, record, "spec.leaseDurationSeconds", ceil(lease->settings.duration));
    json_put_text(&arena, record, "spec.renewTime", now);
    lease->ever_wrote = true;
    send_request(lease, current ? "PUT" : "POST", record, on_written);
}

static void on_read(void *context, const struct kube_reply *reply)
{
    struct lease *lease = context;

    lease->call = NULL;
    if (!reply->ok && reply->status != 404) {
        note_failure(lease, reply);
        return;
    }
    if (reply->ok)
        observe(lease, reply);
    if (!reply->ok || !is_ours(lease, reply->body))
        set_leading(lease, false);
    /* Wait out another holder's term even if the Lease was deleted: the holder may not have noticed yet. */
    if (held_by_another(lease)) {
        lease->warned_status = -1;
        wait_for_next_attempt(lease);
    } else {
        claim(lease, reply->ok ? reply->body : NULL);
    }
}

static void attempt(void *context)
{
    struct lease *lease = context;

    check_deadline(lease);
    if (lease->leading)
        claim(lease, lease->record);
    else
        send_request(lease, "GET", NULL, on_read);
}

struct lease *lease_start(struct kube *kube, const struct lease_settings *settings, lease_changed *changed,
                          void *context)
{
    struct lease *lease = mem_zeroed(sizeof *lease);
    struct arena *arena = &lease->arena;

    *lease = (struct lease){
        .kube = kube, .settings = *settings, .changed = changed, .context = context, .warned_status = -1};
    lease->settings.namespace = arena_strdup(arena, settings->namespace);
    lease->settings.name = arena_strdup(arena, settings->name);
    lease->settings.identity = arena_strdup(arena, settings->identity);
    lease->settings.api_url = arena_strdup(arena, settings->api_url);
    lease->collection = kube_path(arena, "/apis/coordination.k8s.io/v1/namespaces/%s/leases", settings->namespace);
    lease->path = arena_printf(arena, "%s%s", lease->collection, kube_path(arena, "/%s", settings->name));
    timer_prepare(&lease->next_attempt, kube_loop(kube), attempt, lease);
    timer_prepare(&lease->deadline, kube_loop(kube), check_deadline, lease);
    timer_prepare(&lease->announcement, kube_loop(kube), announce, lease);
    ev_check_init(&lease->expiry_check, on_loop_iteration);
    ev_set_priority(&lease->expiry_check, EV_MAXPRI);
    lease->expiry_check.data = lease;
    ev_check_start(kube_loop(kube), &lease->expiry_check);
    attempt(lease);
    return lease;
}

static void leave_election(struct lease *lease)
{
    kube_cancel(lease->call);
    lease->call = NULL;
    lease->leading = false;
    timer_stop(&lease->next_attempt);
    timer_stop(&lease->deadline);
    timer_stop(&lease->announcement);
    ev_check_stop(kube_loop(lease->kube), &lease->expiry_check);
}

static void finish_release(void *context)
{
    struct lease *lease = context;

    leave_election(lease);
    if (lease->released)
        lease->released(lease->released_context);
}

static void on_read_to_release(void *context, const struct kube_reply *reply);

static void on_released(void *context, const struct kube_reply *reply)
{
    struct lease *lease = context;

    lease->call = NULL;
    if (reply->status == 409) { /* a renewal that was still in flight changed the Lease */
        send_request(lease, "GET", NULL, on_read_to_release);
        return;
    }
    if (!reply->ok)
        log_warning("cannot release the Lease: %s", reply->message);
    finish_release(lease);
}

static void on_read_to_release(void *context, const struct kube_reply *reply)
{
    struct lease *lease = context;

    lease->call = NULL;
    if (!reply->ok || !is_ours(lease, reply->body)) {
        finish_release(lease);
        return;
    }
    json_put_text(reply->arena, reply->body, "spec.holderIdentity", "");
    json_put_number(reply->arena, reply->body, "spec.leaseDurationSeconds", 1);
    json_put_text(reply->arena, reply->body, "spec.renewTime", timestamp_format(reply->arena, clock_wall(), 6));
    send_request(lease, "PUT", reply->body, on_released);
}

void lease_release(struct lease *lease, void (*done)(void *context), void *context)
{
    leave_election(lease);
    lease->released = done;
    lease->released_context = context;
    timer_prepare(&lease->deadline, kube_loop(lease->kube), finish_release, lease);
    timer_start(&lease->deadline, lease->ever_wrote ? RELEASE_TIMEOUT : 0);
    if (lease->ever_wrote)
        send_request(lease, "GET", NULL, on_read_to_release);
}

void lease_free(struct lease *lease)
{
    if (!lease)
        return;
    leave_election(lease);
    arena_free(&lease->record_arena);
    arena_free(&lease->arena);
    free(lease);
}
