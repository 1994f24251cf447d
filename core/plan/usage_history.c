#include "core/plan/usage_history.h"

#include <math.h>
#include <string.h>

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/vpa/boost.h"
#include "core/cluster/vpa/vpa_index.h"
#include "core/config/feature_gates.h"

static const double CPU_SAMPLE_WEIGHT = 0.1, MEMORY_SAMPLE_WEIGHT = 1;
/* After a restart, the checkpoint may hold the open interval's peak already. So a peak counts again only if it is above
 * this percentile of the history. */
static const double RECOUNT_PERCENTILE = 0.9;
/* Seconds. A reading dated further into the future would outweigh all that follow it. */
static const double MOST_CLOCK_SKEW = 3600;
/* Seconds. A reading is up to a few minutes old, so a smaller difference between clocks means nothing. */
static const double LEAST_CLOCK_JUMP = 600;

/* One container of one pod. Its intervals are counted from the pod's creation, so they are the same after a restart. */
struct open_interval {
    uint64_t pod;
    double end, last_sample, last_kill;
    double kill_seen; /* the last kill as its pod dates it, which a jump of the clock does not move */
    int64_t peak, peak_after_kill;
    int64_t counted; /* the checkpoint is taken to hold a peak up to this */
    uint32_t round;
};

struct survey {
    struct usage_history *history;
    const struct settings *settings;
    double now;
    struct memory_settings memory; /* of the container in hand */
};

/* The flags' values, and with the gate PerVPAConfig the container policy's in their place. `vpa` may be NULL. */
static struct memory_settings memory_settings_of(const struct settings *settings, const struct vpa *vpa,
                                                 const char *container)
{
    struct memory_settings flags = {settings->oom_bump_ratio, settings->oom_least_bump, settings->memory_interval,
                                    settings->memory_interval_count};

    if (!vpa || vpa->object.problem || !feature_gate_is_on(settings, GATE_PER_VPA_CONFIG))
        return flags;
    struct memory_settings own = vpa_container_policy(vpa, container)->memory;
    return (struct memory_settings){own.oom_bump_ratio < 0 ? flags.oom_bump_ratio : own.oom_bump_ratio,
                                    own.oom_least_bump < 0 ? flags.oom_least_bump : own.oom_least_bump,
                                    own.interval < 0 ? flags.interval : own.interval,
                                    own.interval_count < 0 ? flags.interval_count : own.interval_count};
}

/* The index at which that container is, or would be inserted. */
static int index_of(const struct workload_past *past, const char *container)
{
    int low = 0, high = past->containers.count;

    while (low < high) {
        int middle = (low + high) / 2;
        if (strcmp(past->containers.items[middle]->name, container) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct container_past *workload_past_find(const struct workload_past *past, const char *container)
{
    if (!past || !container)
        return NULL;
    int place = index_of(past, container);
    return place < past->containers.count && text_equal(past->containers.items[place]->name, container)
               ? past->containers.items[place]
               : NULL;
}

static struct container_past *find_or_add(struct usage_history *history, const struct vpa *vpa, const char *name)
{
    struct workload_past *workload =
        map_ensure_keyed(&history->workloads, struct workload_past, autoscaler, vpa->object.key);

    struct container_past *past = workload_past_find(workload, name);
    if (!past) {
        past = mem_zeroed(sizeof *past);
        past->name = intern(name);
        past->began_behind = recommendation_find(&vpa->recommendations, name) != NULL;
        int place = index_of(workload, name), after = workload->containers.count - place;
        vec_push(&workload->containers, past);
        struct container_past **entry = &workload->containers.items[place];
        memmove((void *)(entry + 1), (void *)entry, sizeof *entry * (size_t)after);
        *entry = past;
    }
    return past;
}

bool container_past_yields_to(const struct container_past *past, const struct checkpoint *checkpoint)
{
    return checkpoint->samples > past->samples;
}

static void restore(struct usage_history *history, const struct vpa *vpa, const struct checkpoint *checkpoint)
{
    struct container_past *past =
        workload_past_find(map_get(&history->workloads, vpa->object.key), checkpoint->container);

    if (past && !container_past_yields_to(past, checkpoint))
        return;
    past = find_or_add(history, vpa, checkpoint->container);
    sized_each (resource) {
        histogram_free(&past->histograms[resource]);
        past->histograms[resource] = histogram_restore(&checkpoint->histograms[resource]);
    }
    past->first_sample = checkpoint->first_sample;
    past->last_sample = past->restored_sample = checkpoint->last_sample;
    past->samples = checkpoint->samples;
    past->saved_at = past->restored_update = checkpoint->updated;
    past->began_behind = checkpoint->history_lost;
}

static void add_peak(struct histogram *memory, const struct open_interval *interval, const struct settings *settings)
{
    int64_t peak = MAX_OF(interval->peak, interval->peak_after_kill);

    if (peak > interval->counted)
        histogram_add(memory, histogram_bucket(SIZED_MEMORY, peak), MEMORY_SAMPLE_WEIGHT, interval->end,
                      settings->memory_half_life);
}

static void advance(const struct survey *survey, struct container_past *past, struct open_interval *interval,
                    const struct pod *pod, double at)
{
    double length = survey->memory.interval;

    if (at < interval->end)
        return;
    add_peak(&past->histograms[SIZED_MEMORY], interval, survey->settings);
    interval->end = pod->created + (floor((at - pod->created) / length) + 1) * length;
    interval->peak = interval->peak_after_kill = interval->counted = 0;
    if (past->restored_update >= interval->end - length)
        interval->counted = histogram_percentile(&past->histograms[SIZED_MEMORY], SIZED_MEMORY, RECOUNT_PERCENTILE);
}

static struct open_interval *find_interval(struct container_past *past, const struct pod *pod)
{
    uint64_t id = hash_bytes(pod->object.key, strlen(pod->object.key)) ^ hash_bytes(&pod->created, sizeof pod->created);
    int low = 0, high = past->intervals.count;

    while (low < high) {
        int middle = (low + high) / 2;
        if (past->intervals.items[middle].pod < id)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < past->intervals.count && past->intervals.items[low].pod == id)
        return &past->intervals.items[low];

    /* The list gets no spare capacity: most workloads have few pods, and there may be very many workloads. */
    size_t size = sizeof *past->intervals.items;
    past->intervals.items = mem_resize(past->intervals.items, size * (size_t)++past->intervals.count);
    struct open_interval *interval = &past->intervals.items[low];
    memmove(interval + 1, interval, size * (size_t)(past->intervals.count - 1 - low));
    *interval =
        (struct open_interval){.pod = id, .last_sample = past->restored_sample, .last_kill = past->restored_update};
    return interval;
}

static void shift_container(struct container_past *past, double seconds)
{
    double *instants[] = {&past->first_sample,
                          &past->last_sample,
                          &past->last_kill,
                          &past->restored_update,
                          &past->restored_sample,
                          &past->histograms[SIZED_CPU].reference,
                          &past->histograms[SIZED_MEMORY].reference};

    for (size_t i = 0; i < COUNT_OF(instants); i++)
        instant_shift(instants[i], seconds);
    vec_each (interval, &past->intervals) {
        instant_shift(&interval->end, seconds);
        instant_shift(&interval->last_sample, seconds);
        instant_shift(&interval->last_kill, seconds);
    }
    past->unsaved = true;
}

/* The median of the pods' dates, so that one node's clock decides nothing. 0 if there are none. */
static double date_of(const struct readings *readings)
{
    VEC(double) dates = {0};

    map_each_value (const struct pod_usage, usage, &readings->pods)
        if (!usage->problem && usage->at != 0)
            vec_push(&dates, usage->at);
    vec_sort(&dates, compare_doubles);
    double median = dates.count ? dates.items[dates.count / 2] : 0;
    vec_free(&dates);
    return median;
}

double usage_history_follow_clock(struct usage_history *history, const struct readings *readings, double steady,
                                  double wall)
{
    double date = date_of(readings), expected = history->read_at + (steady - history->read_at_steady);

    /* A metrics server that is stuck repeats its last timestamp, which must not be taken for a clock being set back. */
    if (date != 0 && date != history->read_at) {
        if (history->read_at != 0 && fabs(date - expected) > LEAST_CLOCK_JUMP)
            map_each (entry, &history->workloads)
                vec_each (past, &((struct workload_past *)entry->value)->containers)
                    shift_container(*past, round(date - expected));
        history->read_at = expected = date;
        history->read_at_steady = steady;
    }
    return history->read_at == 0 || fabs(wall - expected) <= LEAST_CLOCK_JUMP ? wall : expected;
}

static void add_sample(const struct survey *survey, struct container_past *past, struct open_interval *interval,
                       const struct pod *pod, struct size used, double at)
{
    if (at > survey->now + MOST_CLOCK_SKEW)
        return;
    /* A checkpoint from before the clocks were set back would outweigh or shut out every new sample. */
    if (past->last_sample > survey->now + MOST_CLOCK_SKEW)
        shift_container(past, floor(fmin(at, survey->now) - past->last_sample) - 1);
    if (at <= interval->last_sample)
        return;
    interval->last_sample = at;
    past->unsaved = true;
    advance(survey, past, interval, pod, at);
    interval->peak = MAX_OF(interval->peak, used.of[SIZED_MEMORY]);
    if (used.of[SIZED_CPU] == UNSTATED)
        return;
    histogram_add(&past->histograms[SIZED_CPU], histogram_bucket(SIZED_CPU, used.of[SIZED_CPU]), CPU_SAMPLE_WEIGHT, at,
                  survey->settings->cpu_half_life);
    past->first_sample = past->first_sample == 0 ? at : fmin(past->first_sample, at);
    past->last_sample = fmax(past->last_sample, at);
    past->samples++;
}

static void add_kill(const struct survey *survey, struct container_past *past, struct open_interval *interval,
                     const struct pod *pod, const struct container *container)
{
    const struct memory_settings *settings = &survey->memory;
    double at = pod->trouble->killed_at;

    if (at <= interval->last_kill || at == interval->kill_seen || at < survey->now - settings->interval ||
        at > survey->now + MOST_CLOCK_SKEW)
        return;
    advance(survey, past, interval, pod, at);
    double used = (double)MAX_OF(size_of_amounts(&container->requests).of[SIZED_MEMORY], interval->peak);
    double needed = fmin(fmax(used * settings->oom_bump_ratio, used + settings->oom_least_bump), LARGEST_AMOUNT);

    interval->peak_after_kill = MAX_OF(interval->peak_after_kill, (int64_t)needed);
    interval->last_kill = interval->kill_seen = at;
    past->last_kill = fmax(past->last_kill, at);
    past->unsaved = true;
}

static void observe_pod(const struct survey *survey, const struct vpa *vpa, const struct pod *pod,
                        const struct pod_usage *usage)
{
    SCOPED(map) usage_by_name = {0};

    if (usage && !usage->problem)
        vec_each (measured, &usage->containers)
            if (measured->name)
                map_put(&usage_by_name, measured->name, measured);
    vec_each (container, &pod->shape->containers) {
        const struct container_usage *measured = map_get(&usage_by_name, container->name);
        struct container_past *past = find_or_add(survey->history, vpa, container->name);
        struct open_interval *interval = find_interval(past, pod);
        struct survey own = *survey;

        own.memory = memory_settings_of(survey->settings, vpa, container->name);
        interval->round = survey->history->round;
        if (usage && measured) {
            struct size used = size_of_amounts(&measured->usage);

            if (boost_is_running(pod, container, usage->at - usage->window))
                used.of[SIZED_CPU] = UNSTATED;
            add_sample(&own, past, interval, pod, used, usage->at);
        }
        if (pod->trouble && pod->trouble->killed_container == container->name)
            add_kill(&own, past, interval, pod, container);
    }
}

/* A pod that has finished matters only while its OOM kill is recent. */
static void observe_pods(const struct survey *survey, const struct cluster *cluster, const struct vpa_index *index,
                         const struct map *pods, const struct readings *readings, bool all)
{
    map_each_value (const struct pod, pod, pods) {
        bool killed = pod->trouble && pod->trouble->killed_at >= survey->now - survey->settings->memory_interval;
        const vpa_list *vpas = pod_finished(pod) && !killed ? NULL : vpa_index_find(index, cluster, pod);

        for (int i = 0; vpas && i < vpas->count; i++)
            if (vpa_is_ours(vpas->items[i], all))
                observe_pod(survey, vpas->items[i], pod, readings ? map_get(&readings->pods, pod->object.key) : NULL);
    }
}

static void close_intervals_of_gone_pods(const struct survey *survey, struct container_past *past)
{
    int kept = 0;

    vec_each (interval, &past->intervals)
        if (interval->round == survey->history->round)
            past->intervals.items[kept++] = *interval;
        else
            add_peak(&past->histograms[SIZED_MEMORY], interval, survey->settings);
    past->intervals.count = kept;
}

static void free_container(struct container_past *past)
{
    sized_each (resource)
        histogram_free(&past->histograms[resource]);
    vec_free(&past->intervals);
    intern_release(past->name);
    free(past);
}

static void free_workload(struct workload_past *workload)
{
    vec_each (past, &workload->containers)
        free_container(*past);
    vec_free(&workload->containers);
    map_free_values(&workload->forbidden_resizes);
    free(workload);
}

static void forget_what_is_gone(const struct survey *survey, const struct cluster *cluster, bool all)
{
    map_each_backwards (entry, &survey->history->workloads) {
        struct workload_past *workload = entry->value;
        const struct vpa *vpa = cluster_get(cluster, KIND_VPA, workload->autoscaler);
        int kept = 0;

        vec_each (past, &workload->containers) {
            struct memory_settings memory = memory_settings_of(survey->settings, vpa, (*past)->name);
            double kept_for = memory.interval * memory.interval_count;

            close_intervals_of_gone_pods(survey, *past);
            if (!(*past)->intervals.count && survey->now - (*past)->last_sample > kept_for)
                free_container(*past);
            else
                workload->containers.items[kept++] = *past;
        }
        workload->containers.count = kept;
        if (!vpa || !vpa_is_ours(vpa, all))
            free_workload(map_remove(&survey->history->workloads, workload->autoscaler));
    }
}

void usage_history_observe(struct usage_history *history, const struct cluster *cluster,
                           const struct readings *readings, const struct settings *settings, bool all, double now)
{
    struct survey survey = {history, settings, .now = now};
    struct vpa_index index = {0};

    history->round++;
    history->observed_at = now;
    map_each_value (const struct checkpoint, checkpoint, &cluster->objects[KIND_CHECKPOINT]) {
        const struct vpa *vpa = cluster_find(cluster, KIND_VPA, checkpoint->object.namespace, checkpoint->vpa);

        if (vpa && vpa_is_ours(vpa, all) && !checkpoint->object.problem)
            restore(history, vpa, checkpoint);
    }
    vpa_index_build(&index, cluster);
    observe_pods(&survey, cluster, &index, &cluster->objects[KIND_POD], readings, all);
    if (history->killed_pods)
        observe_pods(&survey, cluster, &index, history->killed_pods, NULL, all);
    vpa_index_free(&index);
    forget_what_is_gone(&survey, cluster, all);
}

void usage_history_free(struct usage_history *history)
{
    map_each (entry, &history->workloads)
        free_workload(entry->value);
    map_free(&history->workloads);
    *history = (struct usage_history){0};
}

struct histogram container_past_memory(const struct container_past *past, const struct settings *settings)
{
    struct histogram memory = histogram_copy(&past->histograms[SIZED_MEMORY]);

    vec_each (interval, &past->intervals)
        add_peak(&memory, interval, settings);
    return memory;
}

cJSON *container_past_to_json(struct arena *arena, const struct container_past *past, const struct settings *settings,
                              double observed_at)
{
    struct histogram memory = container_past_memory(past, settings);
    cJSON *status = json_object(arena);

    json_put_text(arena, status, "version", CHECKPOINT_VERSION);
    json_put_time(arena, status, "lastUpdateTime", observed_at);
    if (past->samples > 0) {
        json_put_time(arena, status, "firstSampleStart", past->first_sample);
        json_put_time(arena, status, "lastSampleStart", past->last_sample);
    }
    json_put_number(arena, status, "totalSamplesCount", fmin(past->samples, INT32_MAX));
    sized_each (resource)
        json_put(arena, status, checkpoint_histogram_fields[resource],
                 histogram_to_json(arena, resource == SIZED_MEMORY ? &memory : &past->histograms[resource]));
    histogram_free(&memory);
    return status;
}

uint64_t hash_targets(const recommendation_list *recommendations)
{
    uint64_t hash = 1;

    vec_each (recommendation, recommendations)
        hash = hash * 31 + hash_bytes(&recommendation->target, sizeof recommendation->target);
    return hash;
}
