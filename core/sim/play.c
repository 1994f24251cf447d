#include "core/sim/play.h"

#include <math.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/decide/wording.h"
#include "core/sim/world.h"

/* Monday 2026-01-05, 09:00 UTC: fixed, so that a policy which reads the clock plays the same every time. */
static const double START = 1767603600;
enum { MOST_NAMES = 4 };

struct drain_timer {
    const char *node;
    double judge_at;
};

struct player {
    const struct play *play;
    struct play_summary *summary;
    struct world world;
    struct history history;
    struct arena arena, scratch; /* for the whole play, and for one tick */
    int next_step;
    VEC(struct drain_timer) drains;
    struct map said; /* the last thing said about each subject, so that nothing is said twice running */
    policy_error_list overruns;
    uint64_t decided_revision;
    double next_due;
};

PRINTF_LIKE(3) static void say(struct player *player, const char *actor, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    player->play->narrate(player->play->context, player->world.now - START, actor,
                          arena_vprintf(&player->scratch, format, arguments));
    va_end(arguments);
}

static bool is_news(struct player *player, const char *subject, const char *story)
{
    if (text_equal(map_get(&player->said, subject), story))
        return false;
    map_put(&player->said, arena_strdup(&player->arena, subject), arena_strdup(&player->arena, story));
    return true;
}

static void advance_world(struct player *player)
{
    const struct scenario *scenario = player->play->scenario;
    struct world *world = &player->world;

    for (; player->next_step < scenario->timeline.count; player->next_step++) {
        const struct scenario_step *step = &scenario->timeline.items[player->next_step];
        if (START + step->at > world->now)
            break;
        int before = world_scale(world, step->workload, step->replicas);
        say(player, "load", "%s goes from %d to %d replicas", scenario->workloads.items[step->workload].key, before,
            step->replicas);
    }
    string_list ready = world_boot(world, &player->scratch);
    int started = world->cluster->revision == player->decided_revision ? 0 : world_schedule(world);
    if (ready.count)
        say(player, "cloud", "%s %s ready; %d waiting pod%s start%s",
            describe_names(&player->scratch, &ready, MOST_NAMES), ready.count == 1 ? "is" : "are", started,
            text_plural(started), started == 1 ? "s" : "");

    vec_each (drain, &player->drains) {
        struct removal_record *record = map_get(&player->history.removals, drain->node);
        if (record && record->phase == REMOVAL_TAINTING && drain->judge_at <= world->now) {
            record->phase = REMOVAL_TO_JUDGE;
            player->next_due = world->now;
        }
    }
}

static void grow(struct player *player, const struct plan *plan)
{
    vec_each (order, &plan->scale_ups) {
        history_begin_order(&player->history, order, plan->now);
        world_order(&player->world, order->group, order->to - order->from);
        history_end_order(&player->history, order->group);
        player->summary->added += order->to - order->from;
        say(player, "scale-up", "%s grows from %d to %d node%s%s%s", order->group, order->from, order->to,
            text_plural(order->to), order->pods.count ? " for " : "",
            describe_pods(&player->scratch, &order->pods, MOST_NAMES));
        say(player, "", "%s", describe_choice(&player->scratch, plan, order));
    }
    vec_each (unhelped, &plan->unhelped) {
        const char *who = unhelped->pod.workload ? unhelped->pod.workload : unhelped->pod.key;
        const char *why = describe_reasons(&player->scratch, &unhelped->reasons);
        if (is_news(player, who, why))
            say(player, "no help", "no group can take the pods of %s: %s", who, why);
    }
}

static void act_on_node(struct player *player, const struct plan *plan, const struct plan_node *node)
{
    struct arena *scratch = &player->scratch;

    if (node->fate == FATE_REMOVE) {
        struct drain_timer timer = {arena_strdup(&player->arena, node->name),
                                    plan->now + player->play->settings->node_delete_delay_after_taint};
        history_begin_removal(&player->history, node, plan->now);
        world_set_taint(&player->world, node->name, true);
        vec_add(&player->arena, &player->drains, timer);
    } else if (node->fate == FATE_CONFIRM) {
        say(player, "scale-down", "%s is removed%s%s", node->name,
            node->evictions.count ? ", after evicting " : "; it was empty",
            describe_evictions(scratch, node, MOST_NAMES));
        player->summary->removed++;
        player->summary->evictions += node->evictions.count;
        history_drop_removal(&player->history, node->name);
        world_remove(&player->world, node->name);
    } else if (node->fate == FATE_SPARE) {
        say(player, "kept", "%s stays after all: %s", node->name, node->detail);
        history_drop_removal(&player->history, node->name);
        world_set_taint(&player->world, node->name, false);
    }
}

/* Tells of nodes that have turned unneeded, and of those that something other than their load keeps. */
static void report_verdicts(struct player *player, const struct plan *plan)
{
    string_list unneeded = {0};

    vec_each (node, &plan->nodes) {
        bool routine = text_is_any(node->reason, "NotUnderutilized", "CurrentlyBeingDeleted", "NotUnneededOtherReason");
        if (!is_news(player, node->name, node->unneeded ? "unneeded" : node->reason) || routine ||
            node->fate == FATE_SPARE)
            continue;
        if (node->unneeded)
            vec_add(&player->scratch, &unneeded, node->name);
        else
            say(player, "kept", "%s stays: %s", node->name, node->detail);
    }
    if (unneeded.count)
        say(player, "unneeded", "%s: underused, and %s pods fit elsewhere",
            describe_names(&player->scratch, &unneeded, MOST_NAMES), unneeded.count == 1 ? "its" : "their");
}

static bool report_policies(struct player *player, const struct plan *plan, struct error *err)
{
    vec_each (error, &plan->policies.errors) {
        if (error->hook == HOOK_LOAD)
            return error_set(err, "%s", error->message);
        if (is_news(player, error->message, "failed"))
            say(player, "policy", "%s failed: %s", hook_names[error->hook], error->message);
    }
    vec_each (note, &plan->policies.notes)
        if (note->kind != NOTE_METRIC && is_news(player, note->message, "said"))
            say(player, "policy", "%s: %s", note->policy, note->message);
    return true;
}

static bool decide_and_act(struct player *player, struct error *err)
{
    const struct play *play = player->play;
    struct decider decider = {0};
    struct decision_input input = {
        .cluster = play->cluster,
        .settings = play->settings,
        .history = &player->history,
        .now = player->world.now,
        .policies = {play->policies, history_policy_states(&player->scratch, &player->history), player->overruns,
                     (int)((unsigned)play->settings->seed + (unsigned)(player->world.now - START))},
    };
    const struct plan *plan = decider_run(&decider, &input, err);
    bool ok = plan && report_policies(player, plan, err);

    /* A hook that has overrun is not run again, or a short play would take its timeout at every tick. */
    vec_each (overrun, &decider.overruns)
        vec_add(&player->arena, &player->overruns,
                (struct policy_error){arena_strdup(&player->arena, overrun->policy), overrun->hook,
                                      arena_strdup(&player->arena, overrun->message)});
    if (ok) {
        player->decided_revision = play->cluster->revision;
        player->next_due = plan->next_due;
        history_absorb(&player->history, plan, play->cluster, play->settings);
        report_verdicts(player, plan);
        grow(player, plan);
        vec_each (node, &plan->nodes)
            act_on_node(player, plan, node);
    }
    decider_free(&decider);
    return ok;
}

/* A machine is billed from its order. */
static void bill(struct player *player, double seconds)
{
    struct play_summary *summary = player->summary;

    vec_each (machine, &player->world.machines) {
        summary->node_hours += seconds / 3600;
        summary->cost += json_number(machine->group, "spec.pricePerHour", NAN) * seconds / 3600;
    }
    summary->last_nodes = player->world.machines.count;
    summary->peak_nodes = MAX_OF(summary->peak_nodes, summary->last_nodes);
}

static int compare_waits(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

static void sum_up(struct player *player)
{
    struct world *world = &player->world;

    vec_sort(&world->waits, compare_waits);
    if (world->waits.count) {
        player->summary->median_wait = world->waits.items[world->waits.count / 2];
        player->summary->longest_wait = *vec_last(&world->waits);
    }
    for (const struct pod *pod = cluster_pods_on(world->cluster, ""); pod; pod = pod->next)
        player->summary->still_pending++;
}

bool play_scenario(const struct play *play, struct play_summary *summary, struct error *err)
{
    struct player player = {.play = play,
                            .summary = summary,
                            .world = {.scenario = play->scenario, .cluster = play->cluster, .now = START}};
    double tick = fmax(1, fmin(play->settings->scan_interval, 60));
    bool ok = true;

    world_start(&player.world);
    *summary = (struct play_summary){.first_nodes = player.world.machines.count};
    while (ok && player.world.now < START + play->scenario->duration) {
        advance_world(&player);
        if (play->cluster->revision != player.decided_revision || player.next_due <= player.world.now)
            ok = decide_and_act(&player, err);
        bill(&player, tick);
        arena_reset(&player.scratch);
        player.world.now += tick;
    }
    sum_up(&player);

    map_free(&player.said);
    history_free(&player.history);
    world_free(&player.world);
    arena_free(&player.arena);
    arena_free(&player.scratch);
    return ok;
}
