#include "core/sim/play/meter.h"

#include <math.h>

enum { MOST_INTERVALS = 480 };
static const double HOUR = 3600, GIB = 1 << 30;

struct meter {
    double *core_seconds, *byte_seconds; /* allocatable, by interval */
    double **replicas;                   /* by controller; NULL until it changes */
    int *first_replicas;
};

static struct series new_series(struct player *player, const char *name)
{
    return (struct series){arena_strdup(player->out, name),
                           arena_array(player->out, double, player->outcome->intervals)};
}

struct meter *meter_open(struct player *player)
{
    struct meter *meter = arena_new(&player->arena, struct meter);
    struct outcome *outcome = player->outcome;
    const struct world *world = player->world;

    outcome->interval = ceil(player->scenario->duration / MOST_INTERVALS);
    outcome->intervals = (int)ceil(player->scenario->duration / outcome->interval);
    outcome->first_nodes = world->machines.count;
    outcome->cost_so_far = new_series(player, "cost");
    outcome->most_pending = new_series(player, "pending");
    outcome->drifted = new_series(player, "drifted");
    outcome->broken = new_series(player, "with a broken image");
    outcome->cpu_requested = new_series(player, "CPU");
    outcome->memory_requested = new_series(player, "memory");
    vec_each (pool, &world->pools)
        vec_add(player->out, &outcome->groups,
                (struct group_outcome){.nodes.name = arena_strdup(player->out, (*pool)->name),
                                       .is_offering = (*pool)->offering != NULL});
    meter->core_seconds = arena_array(&player->arena, double, outcome->intervals);
    meter->byte_seconds = arena_array(&player->arena, double, outcome->intervals);
    meter->replicas = arena_array(&player->arena, double *, world->controllers.count);
    meter->first_replicas = arena_array(&player->arena, int, world->controllers.count);
    for (int i = 0; i < world->controllers.count; i++)
        meter->first_replicas[i] = world->controllers.items[i]->replicas;
    return meter;
}

/* Records the replicas at the end of an interval. A workload gets a series only once its count has changed. */
static void note_replicas(struct player *player, int interval)
{
    struct meter *meter = player->meter;

    for (int i = 0; i < player->world->controllers.count; i++) {
        const struct controller *controller = player->world->controllers.items[i];

        if (!meter->replicas[i] && controller->replicas != meter->first_replicas[i]) {
            vec_add(player->out, &player->outcome->replicas, new_series(player, controller->key));
            meter->replicas[i] = vec_last(&player->outcome->replicas)->values;
            for (int earlier = 0; earlier < interval; earlier++)
                meter->replicas[i][earlier] = meter->first_replicas[i];
        }
        if (meter->replicas[i])
            meter->replicas[i][interval] = controller->replicas;
    }
}

static void count_images(const struct world *world, struct outcome *outcome, int interval)
{
    int drifted = 0, broken = 0;

    vec_each (machine, &world->machines) {
        drifted += machine_is_drifted(*machine);
        broken += machine_fault(*machine) != IMAGE_WORKS;
    }
    outcome->drifted_at_end = drifted;
    outcome->drifted.values[interval] = fmax(outcome->drifted.values[interval], drifted);
    outcome->broken.values[interval] = fmax(outcome->broken.values[interval], broken);
}

/* Counts `seconds` towards an interval. `length` is the whole interval's, since the last one may be short. */
static void count_span(struct player *player, int interval, double seconds, double length)
{
    struct outcome *outcome = player->outcome;
    struct meter *meter = player->meter;
    const struct world *world = player->world;

    for (int i = 0; i < world->pools.count; i++) {
        const struct pool *pool = world->pools.items[i];
        struct group_outcome *group = &outcome->groups.items[i];
        double hours = pool->machines * seconds / HOUR, cost = pool->machines ? hours * pool->price : 0;

        if (pool->machines && !group->nodes.values)
            group->nodes = new_series(player, pool->name);
        if (pool->machines)
            group->nodes.values[interval] += pool->machines * seconds / length;
        group->node_hours += hours;
        group->price = pool->price;
        group->cost += cost;
        group->final_nodes = pool->machines;
        group->peak_nodes = MAX_OF(group->peak_nodes, pool->machines);
        outcome->cost += cost;
    }
    count_images(world, outcome, interval);
    outcome->node_hours += world->machines.count * seconds / HOUR;
    outcome->final_nodes = world->machines.count;
    outcome->peak_nodes = MAX_OF(outcome->peak_nodes, world->machines.count);
    outcome->cost_so_far.values[interval] = outcome->cost;
    outcome->most_pending.values[interval] = fmax(outcome->most_pending.values[interval], world->pending.count);
    outcome->cpu_requested.values[interval] += (double)world->requested.cpu / 1000 * seconds;
    outcome->memory_requested.values[interval] += (double)world->requested.memory * seconds;
    meter->core_seconds[interval] += (double)world->allocatable.cpu / 1000 * seconds;
    meter->byte_seconds[interval] += (double)world->allocatable.memory * seconds;
}

void meter_run(struct player *player, double until)
{
    const struct scenario *scenario = player->scenario;
    const struct outcome *outcome = player->outcome;
    double from = player->world->now - scenario->start, to = fmin(until - scenario->start, scenario->duration);

    for (int interval = (int)(from / outcome->interval); from < to && interval < outcome->intervals; interval++) {
        double end = fmin((interval + 1) * outcome->interval, scenario->duration);

        count_span(player, interval, fmin(to, end) - from, end - interval * outcome->interval);
        if (end <= to)
            note_replicas(player, interval);
        from = end;
    }
}

/* A pod that is still pending counts with its wait so far. */
static void sum_up_waits(struct world *world, struct outcome *outcome)
{
    vec_each (pod, &world->pending)
        vec_add(&world->arena, &world->waits, world->now - (*pod)->pending_since);
    vec_sort(&world->waits, compare_doubles);
    vec_each (wait, &world->waits) {
        outcome->pending.total += *wait;
        outcome->pending.pods_that_waited += *wait > 0;
    }
    outcome->pending.at_end = world->pending.count;
    outcome->pending.pods = world->waits.count;
    if (!world->waits.count)
        return;
    outcome->pending.p50 = world->waits.items[(world->waits.count - 1) / 2];
    outcome->pending.p99 = world->waits.items[(int)ceil(0.99 * world->waits.count) - 1];
    outcome->pending.max = *vec_last(&world->waits);
}

/* Turns what was requested in each interval into a share. Returns the total, and sets the share of the whole. */
static double sum_up_requests(double *requested, const double *allocatable, int intervals, double *share)
{
    double total = 0, room = 0;

    for (int i = 0; i < intervals; i++) {
        total += requested[i];
        room += allocatable[i];
        requested[i] = allocatable[i] > 0 ? requested[i] / allocatable[i] : 0;
    }
    *share = room > 0 ? total / room : 0;
    return total;
}

void meter_finish(struct player *player)
{
    struct outcome *outcome = player->outcome;
    struct world *world = player->world;

    sum_up_waits(world, outcome);
    outcome->requested_core_hours = sum_up_requests(outcome->cpu_requested.values, player->meter->core_seconds,
                                                    outcome->intervals, &outcome->cpu_share) /
                                    HOUR;
    outcome->requested_gib_hours = sum_up_requests(outcome->memory_requested.values, player->meter->byte_seconds,
                                                   outcome->intervals, &outcome->memory_share) /
                                   HOUR / GIB;
    outcome->evictions = world->evictions;
    outcome->preemptions = world->preemptions;
    outcome->interrupted_pods = world->interrupted_pods;
}
