#include "core/sim/play/timeline.h"

#include <math.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/plan/wording.h"
#include "core/sim/world/cloud.h"
#include "core/sim/world/controllers.h"

/* The next time at which a step happens. */
struct turn {
    double at;
    const struct step *step;
};

/* A curve that is in effect, and when its value may next change. */
struct followed {
    const struct step *step;
    double since, next;
};

struct timeline {
    VEC(struct turn) turns; /* sorted so that the next to happen is last */
    VEC(struct followed) curves;
};

static int compare_turns(const void *left, const void *right)
{
    const struct turn *first = left, *second = right;
    return first->at != second->at ? COMPARE(second->at, first->at) : COMPARE(second->step, first->step);
}

struct timeline *timeline_open(struct player *player)
{
    struct timeline *timeline = arena_new(&player->arena, struct timeline);

    vec_each (step, &player->scenario->timeline)
        vec_add(&player->arena, &timeline->turns, (struct turn){player->scenario->start + step->at, step});
    vec_sort(&timeline->turns, compare_turns);
    return timeline;
}

static void follow(struct player *player, struct followed *curve)
{
    const struct step *step = curve->step;
    double now = player->world->now, amount = curve_at(&step->amount, curve->since, now);

    curve->next = curve_next_change(&step->amount, curve->since, now, player->scenario->resolution);
    if (step->action == STEP_LOAD)
        controller_set_load(player->world, step->controller, step->metric, amount);
    else if (lround(amount) != step->controller->replicas)
        controller_scale(player->world, step->controller, (int)lround(amount));
}

/* The curve replaces any earlier one for the same workload and metric. */
static void start_curve(struct player *player, const struct step *step)
{
    struct timeline *timeline = player->timeline;
    struct followed curve = {.step = step, .since = player->world->now};
    int kept = 0, before = step->controller->replicas;

    vec_each (other, &timeline->curves)
        if (other->step->controller != step->controller || !text_equal(other->step->metric, step->metric))
            timeline->curves.items[kept++] = *other;
    timeline->curves.count = kept;
    follow(player, &curve);
    if (!isinf(curve.next))
        vec_add(&player->arena, &timeline->curves, curve);

    const char *key = step->controller->key, *what = step->metric ? step->metric : "replicas";
    if (step->untold)
        return;
    if (step->amount.form != CURVE_CONSTANT)
        player_say(player, TOPIC_LOAD, NULL, "the %s of %s follows %s", step->metric ? what : "size", key,
                   step->amount.form == CURVE_DAILY ? "a daily curve" : "a table");
    else if (step->metric)
        player_say(player, TOPIC_LOAD, NULL, "the %s of %s is now %s", what, key,
                   text_equal(what, "memory") ? quantity_format_bytes(&player->scratch, (int64_t)step->amount.high)
                                              : arena_printf(&player->scratch, "%g", step->amount.high));
    else
        player_say(player, TOPIC_LOAD, NULL, "%s goes from %d to %d replicas", key, before, step->controller->replicas);
}

static void interrupt(struct player *player, const struct step *step)
{
    struct world *world = player->world;
    struct arena *scratch = &player->scratch;
    VEC(struct machine *) running = {0};
    string_list names = {0};

    vec_each (machine, &world->machines)
        if (pool_matches((*machine)->pool, step->group) && (*machine)->node && (*machine)->reclaimed_at == 0)
            vec_add(scratch, &running, *machine);
    for (int left = share_of(step->count, running.count); left > 0 && running.count; left--) {
        struct machine *machine = running.items[world_random(world, running.count)];

        vec_drop(&running, machine);
        machine->warned_since = world->now;
        machine->reclaimed_at = world->now + step->length;
        machine_publish(world, machine);
        vec_add(scratch, &names, machine->name);
    }
    if (!names.count) {
        player_say(player, TOPIC_CLOUD, NULL, "%s has no node to interrupt", step->group);
        return;
    }
    player_say(player, TOPIC_CLOUD, NULL, "%s will be taken back in %s", describe_names(scratch, &names, 4),
               duration_format(scratch, step->length));
}

static void change_input(struct player *player, const struct step *step)
{
    const struct policy_input *input = cluster_put(player->world->cluster, KIND_POLICY_INPUT, step->input, NULL);

    player_wake(player, 0);
    if (!step->untold)
        player_say(player, TOPIC_LOAD, NULL, "the input %s is now %.200s", input->object.name,
                   input->value ? input->value : "missing");
}

static void change_image(struct player *player, const struct step *step)
{
    static const char *const changes[] = {[IMAGE_WORKS] = "gets a new image",
                                          [IMAGE_BREAKS_NODES] = "gets an image whose nodes never become ready",
                                          [IMAGE_BREAKS_PODS] = "gets an image on which pods never become ready"};
    struct world *world = player->world;
    int drifted = 0;

    vec_each (pool, &world->pools) {
        struct image next = {step->fault, (*pool)->image};

        if (!pool_matches(*pool, step->group))
            continue;
        if (!step->rolls_back)
            pool_set_image(world, *pool, arena_copy(&world->arena, &next, sizeof next));
        else if ((*pool)->image)
            pool_set_image(world, *pool, (*pool)->image->previous);
    }
    vec_each (machine, &world->machines)
        drifted += pool_matches((*machine)->pool, step->group) && machine_is_drifted(*machine);
    player_say(player, TOPIC_CLOUD, NULL, "%s %s; %d node%s drifted", step->group,
               step->rolls_back ? "returns to its previous image" : changes[step->fault], drifted,
               drifted == 1 ? " is" : "s are");
}

static void take_step(struct player *player, const struct step *step)
{
    struct world *world = player->world;
    const char *length = duration_format(&player->scratch, step->length);

    switch (step->action) {
    case STEP_SCALE:
    case STEP_LOAD:
        start_curve(player, step);
        break;
    case STEP_JOB:
        controller_run_job(world, step->controller, step->count.value, step->length);
        player_say(player, TOPIC_LOAD, NULL, "%s runs %d pod%s for %s", step->controller->key, step->count.value,
                   text_plural(step->count.value), length);
        break;
    case STEP_INTERRUPT:
        interrupt(player, step);
        break;
    case STEP_INPUT:
        change_input(player, step);
        break;
    case STEP_IMAGE:
        change_image(player, step);
        break;
    case STEP_OUTAGE:
        vec_each (pool, &world->pools)
            if (pool_matches(*pool, step->group)) {
                (*pool)->dry_until = fmax((*pool)->dry_until, world->now + step->length);
                (*pool)->fails_silently = step->silent;
            }
        player_say(player, TOPIC_CLOUD, NULL, "%s is out of capacity for %s", step->group, length);
        break;
    }
}

static void repeat_or_drop_last(struct timeline *timeline)
{
    struct turn turn = *vec_last(&timeline->turns);
    int place = timeline->turns.count - 1;

    turn.at += turn.step->every;
    if (isinf(turn.at)) {
        timeline->turns.count--;
        return;
    }
    for (; place > 0 && compare_turns(&turn, &timeline->turns.items[place - 1]) < 0; place--)
        timeline->turns.items[place] = timeline->turns.items[place - 1];
    timeline->turns.items[place] = turn;
}

double timeline_advance(struct player *player)
{
    struct timeline *timeline = player->timeline;
    double now = player->world->now;

    while (timeline->turns.count && vec_last(&timeline->turns)->at <= now) {
        take_step(player, vec_last(&timeline->turns)->step);
        repeat_or_drop_last(timeline);
    }
    double next = timeline->turns.count ? vec_last(&timeline->turns)->at : INFINITY;
    vec_each (curve, &timeline->curves) {
        if (curve->next <= now)
            follow(player, curve);
        next = fmin(next, curve->next);
    }
    return next;
}
