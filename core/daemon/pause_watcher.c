#include "core/daemon/pause_watcher.h"

#include <math.h>
#include <string.h>

#include "core/act/action_log.h"
#include "core/act/announce.h"
#include "core/base/log.h"
#include "core/base/metrics.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/pause.h"

/* An expiry is on the wall clock, which may be set while the timer runs. */
static const double LONGEST_WAIT_SECONDS = 10;

static struct metric paused = GAUGE_OF(
    "autoscaler_paused", "1 while a kind of change is paused. An empty group stands for all.", "group", "kind");

static void set_gauge(struct arena *scratch, const pause_list *pauses)
{
    string_list every = pause_kind_names(scratch, PAUSE_ALL);

    metric_clear(&paused);
    vec_each (name, &every)
        metric_set(&paused, 0, "", *name);
    vec_each (pause, pauses) {
        string_list names = pause_kind_names(scratch, pause->kinds);

        vec_each (name, &names)
            metric_set(&paused, 1, pause->group ? pause->group : "", *name);
    }
}

static const char *id_of(struct arena *arena, const struct pause *pause)
{
    const char *text = json_to_text(arena, pause_to_json(arena, pause));
    return digest_format(arena, digest_of(text, strlen(text)), 12);
}

static void recall(void *context, const cJSON *record)
{
    struct pause_watcher *watcher = context;
    const char *id = json_text(record, "id"), *action = json_text(record, "action");

    if (id && text_equal(action, "pause"))
        json_set(&watcher->arena, watcher->recorded, id, json_copy(&watcher->arena, record));
    else if (id && text_equal(action, "resume"))
        json_detach(watcher->recorded, json_member(watcher->recorded, id));
}

static bool has_expired(const struct pause_watcher *watcher, struct arena *arena, const char *id)
{
    return vec_any(pause, pauses_of(watcher->cluster, watcher->settings->namespace),
                   text_equal(id_of(arena, pause), id));
}

/* Records how the pauses in force differ from those in the action log. Comparing with the log, and not with the last
 * check, also catches what changed while no daemon ran, and records nothing twice. */
static void record_changes(struct pause_watcher *watcher, const pause_list *pauses, double now)
{
    struct arena arena = {0};
    cJSON *standing = json_object(&arena);

    if (!watcher->recorded) {
        watcher->recorded = json_object(&watcher->arena);
        action_log_each("pause", recall, watcher); /* the detail of a resume has that word too */
    }
    vec_each (pause, pauses) {
        cJSON *entry = json_set(&arena, standing, id_of(&arena, pause), json_object(&arena));

        json_put_text(&arena, entry, "detail", pause->description);
        json_put_text(&arena, entry, "nodeGroup", pause->group);
    }
    json_each (old, watcher->recorded) {
        if (json_member(standing, old->string))
            continue;
        const char *group = json_text(old, "nodeGroup"), *was = json_text(old, "detail");
        const char *detail =
            arena_printf(&arena, "a pause %s (%s)",
                         has_expired(watcher, &arena, old->string) ? "expired" : "was lifted", was ? was : "");

        action_record(&(struct action){ACTION_RESUME, .id = old->string, .group = group, .detail = detail});
        log_next_is_about(NULL, NULL, group);
        announce(watcher->recorder, watcher->settings, NORMAL, "Resumed", "Resumed: %s", detail);
    }
    vec_each (pause, pauses) {
        const char *id = id_of(&arena, pause);

        if (!json_member(watcher->recorded, id))
            action_record(&(struct action){ACTION_PAUSE, MIN_OF(pause->since, now), id, pause->group,
                                           .detail = pause->description});
    }
    arena_free(&watcher->arena);
    watcher->arena = arena;
    watcher->recorded = standing;
}

static void check(void *context)
{
    struct pause_watcher *watcher = context;
    SCOPED(arena) scratch = {0};
    pause_list pauses = {0};
    double now = clock_wall(), next_expiry = INFINITY;

    vec_each (pause, pauses_of(watcher->cluster, watcher->settings->namespace))
        if (now < pause->until) {
            vec_add(&scratch, &pauses, *pause);
            next_expiry = MIN_OF(next_expiry, pause->until);
        }
    if (isfinite(next_expiry))
        timer_start(&watcher->timer, MIN_OF(next_expiry - now, LONGEST_WAIT_SECONDS));
    if (action_log_is_loaded() && !watcher->cluster->unavailable[KIND_NAMESPACE])
        record_changes(watcher, &pauses, now);

    const char *text = pauses_write(&scratch, &pauses);
    if (!text_equal(text, watcher->in_force)) {
        bool first = !watcher->in_force;

        mem_replace_text(&watcher->in_force, text);
        set_gauge(&scratch, &pauses);
        vec_each (pause, &pauses) {
            log_next_is_about(NULL, NULL, pause->group);
            announce(watcher->recorder, watcher->settings, pause->damaged ? WARNING : NORMAL, "Paused", "Paused: %s",
                     pause->description);
        }
        if (!first || pauses.count)
            watcher->changed(watcher->context);
    }
}

void pause_watcher_start(struct pause_watcher *watcher, struct ev_loop *loop)
{
    timer_prepare(&watcher->timer, loop, check, watcher);
    pause_watcher_wake(watcher);
}

void pause_watcher_wake(struct pause_watcher *watcher)
{
    timer_start(&watcher->timer, 0);
}

void pause_watcher_stop(struct pause_watcher *watcher)
{
    timer_stop(&watcher->timer);
    metric_clear(&paused);
    free(watcher->in_force);
    arena_free(&watcher->arena);
}
