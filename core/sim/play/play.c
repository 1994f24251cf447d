/* The simulator's loop. At each instant it plays the timeline, the cloud, the pod autoscalers and the removals, decides
 * about nodes if that is due, and then jumps to the next instant at which any of them has something to do. As in the
 * daemon, a scan decides nothing if nothing has changed and nothing is due. */
#include <math.h>

#include "core/base/text.h"
#include "core/plan/wording.h"
#include "core/policy/child.h"
#include "core/policy/stored_state.h"
#include "core/sim/play/apply.h"
#include "core/sim/play/autoscalers.h"
#include "core/sim/play/meter.h"
#include "core/sim/play/removals.h"
#include "core/sim/play/sizers.h"
#include "core/sim/play/timeline.h"
#include "core/sim/world/cloud.h"
#include "core/sim/world/controllers.h"
#include "core/sim/world/pods.h"
#include "core/sim/world/scheduler.h"

/* From an unschedulable pod to the order for its node: the daemon's batching, and its calls. */
static const double REACTION_SECONDS = 1;

static void add_frame(struct player *player, const struct plan *plan)
{
    struct play_frame frame = {
        player->world->now - player->scenario->start,
        arena_strdup(player->out, player->play->describe(&player->scratch, player->world, &player->history, plan))};

    vec_add(player->out, &player->outcome->frames, frame);
}

static void run_node_decision(struct player *player)
{
    budgets_publish(player->world);
    player->decide_at = INFINITY;
    player->history_changed = false;
    player->decided_revision = player->world->cluster->revision;
    player->outcome->node_decisions++;

    const struct plan *plan = player_decide(player, (struct decision_input){.kind = DECIDE_NODES});
    if (!plan)
        return;
    player->next_due = plan->next_due;
    history_absorb(&player->history, plan, player->world->cluster, player->settings);
    if (player->play->describe)
        add_frame(player, plan);
    apply_plan(player, plan);
}

/* Lets the controllers and the scheduler do all that they can at this instant. Returns how many pods got a node. */
static int settle(struct player *player)
{
    struct scheduling pass = {0};
    int bound = 0;

    do {
        controllers_settle(player->world);
        if (player->world->overcrowded) {
            player->outcome->failure =
                arena_printf(player->out, "at %s the scenario has more than %d pods",
                             format_elapsed(player->out, player->world->now - player->scenario->start), WORLD_MAX_PODS);
            break;
        }
        pods_advance(player->world);
        pass = schedule_pending(player->world);
        bound += pass.bound;
        if (pass.newly_unschedulable)
            player_wake(player, REACTION_SECONDS);
    } while (pass.bound || player->world->unsettled.count);
    return bound;
}

static void advance_world(struct player *player)
{
    struct arena *scratch = &player->scratch;
    struct cloud_news news = cloud_advance(player->world, scratch);

    pods_advance(player->world);
    vec_each (name, &news.reclaimed)
        removal_forget(&player->history, *name);
    if (news.reclaimed.count)
        player_say(player, TOPIC_CLOUD, NULL, "%s %s taken back", describe_names(scratch, &news.reclaimed, MOST_NAMES),
                   news.reclaimed.count == 1 ? "is" : "are");
    if (news.unready.count)
        player_say(player, TOPIC_CLOUD, NULL, "%s register%s, but will never be ready",
                   describe_names(scratch, &news.unready, MOST_NAMES), news.unready.count == 1 ? "s" : "");
    int bound = settle(player);
    if (news.registered.count)
        player_say(player, TOPIC_CLOUD, NULL, "%s %s ready; %d waiting pod%s start%s",
                   describe_names(scratch, &news.registered, MOST_NAMES), news.registered.count == 1 ? "is" : "are",
                   bound, text_plural(bound), bound == 1 ? "s" : "");
}

/* The first scan from `instant` on that has something to decide. */
static double find_scan(const struct player *player, double instant)
{
    double interval = fmax(1, player->settings->scan_interval), start = player->scenario->start;
    bool changed = player->history_changed || player->world->cluster->revision != player->decided_revision;

    return start + ceil((fmax(instant, changed ? 0 : player->next_due) - start) / interval) * interval;
}

/* Does all that happens at this instant, and returns the next at which something does. */
static double play_instant(struct player *player)
{
    struct world *world = player->world;
    double next = timeline_advance(player);

    advance_world(player);
    next = fmin(next, autoscalers_advance(player));
    next = fmin(next, sizers_advance(player));
    advance_removals(player);
    settle(player);
    if (!player->outcome->failure && (player->decide_at <= world->now || find_scan(player, world->now) <= world->now))
        run_node_decision(player);
    next = fmin(next, advance_removals(player));
    settle(player);
    next = fmin(next, fmin(player->decide_at, find_scan(player, world->now + 1)));
    next = fmin(next, fmin(world->next_pod_due, cloud_next_due(world)));
    /* Kubernetes' timestamps have whole seconds, and so has this clock. */
    return fmax(ceil(next), world->now + 1);
}

static void restore_policy_states(struct player *player)
{
    policy_state_list states = {0};
    struct error err;

    if (!stored_state_find(&player->scratch, player->world->cluster, player->settings, &states, &err))
        player->outcome->failure = arena_strdup(player->out, err.message);
    vec_each (state, &states)
        history_set_policy_state(&player->history, state->policy, state->json);
}

struct outcome *play_scenario(const struct play *play, struct arena *out)
{
    struct scenario *scenario = play->scenario;
    struct world *world = &scenario->world;
    struct player player = {.play = play,
                            .scenario = scenario,
                            .world = world,
                            .settings = play->settings,
                            .outcome = arena_new(out, struct outcome),
                            .out = out,
                            .decide_at = world->now};
    double end = scenario->start + scenario->duration;

    world->settings = play->settings;
    player.outlines = arena_array(&player.arena, struct policy_outline, play->policies->policies.count);
    player.timeline = timeline_open(&player);
    player.autoscalers = autoscalers_open(&player);
    player.sizers = sizers_open(&player);
    player.meter = meter_open(&player);
    restore_policy_states(&player);
    while (world->now < end && !player.outcome->failure) {
        double next = fmin(play_instant(&player), end);

        meter_run(&player, next);
        world->now = next;
        child_own_page->progress = (next - scenario->start) / scenario->duration;
        arena_reset(&player.scratch);
    }
    meter_finish(&player);

    map_free_values(&player.said);
    history_free(&player.history);
    replica_history_free(&player.replica_history);
    arena_free(&player.scratch);
    arena_free(&player.arena);
    return player.outcome;
}
