#include "core/sim/scenario/recording.h"

#include <math.h>
#include <string.h>

#include "core/base/input.h"
#include "core/base/intern.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/cluster/hpa/scale.h"
#include "core/cluster/pause.h"
#include "core/policy/stored_state.h"
#include "core/record/format.h"
#include "core/sim/world/controllers.h"
#include "core/sim/world/pods.h"

/* The pods of one template, across all segments of the recording. */
struct recorded_template {
    struct pod_template *pod_template;
    const char *deployment; /* the owning Deployment's key, or NULL for pods of any other kind */
    int placed, count;      /* pods on nodes at the start; pods as of the latest entry */
};

/* A Deployment whose load was recorded. */
struct loaded_workload {
    int placed; /* its pods at the start; if 0, its recorded counts are replayed, or it would start too early */
    struct controller *controller;
};

struct recorded_change {
    double at;
    struct recorded_template *track;  /* set for a change in a pod count */
    struct loaded_workload *workload; /* set for a change in load */
    const char *metric;
    double amount;
};

struct group_tally {
    double size, since, node_seconds;
};

bool recording_is_at(const char *path)
{
    return input_starts_with(path, RECORDING_START);
}

static void read_header(struct recording *recording, struct reader *reader, const cJSON *json, int line)
{
    double start = read_timestamp(reader, json, "start");

    if (read_count(reader, json, "version", 0) != RECORDING_VERSION)
        reader_fail(reader, json, "version", "only version %d can be read; use a newer autoscaler", RECORDING_VERSION);
    if (start == 0)
        reader_fail(reader, json, "start", "is required");
    /* Segments within one file are in order, even if the clock was set back between two runs of the daemon. */
    start = line > 1 ? fmax(start, recording->end) : start;
    if (start < recording->end)
        reader_fail(reader, json, "start", "is before the end of what was read so far; give the older file first");
    if (!recording->segments++)
        recording->start = start;
    recording->segment_start = recording->end = start;
    recording->segment_has_entry = false;
    recording->templates.count = 0;
}

static void read_template(struct recording *recording, struct reader *reader, const cJSON *json)
{
    const cJSON *pod = read_object(reader, json, "pod");

    if (read_count(reader, json, "template", 0) != recording->templates.count + 1)
        reader_fail(reader, json, "template", "should be %d; is a line missing?", recording->templates.count + 1);
    if (!read_object(reader, pod, "spec"))
        reader_fail(reader, json, "pod.spec", "is required");
    if (reader->failed)
        return;
    struct pod_template *pod_template = pod_template_of(&recording->scenario->world, pod);
    recording->track_by_pod_template.key_size = sizeof pod_template;
    struct recorded_template *track = map_get(&recording->track_by_pod_template, &pod_template);
    if (!track) {
        const char *kind, *name = pod_workload_name(reader->arena, pod_template->shape, pod_template->labels, &kind);

        track = arena_copy(&recording->arena, &(struct recorded_template){.pod_template = pod_template}, sizeof *track);
        if (text_equal(kind, "Deployment"))
            track->deployment = arena_printf(&recording->arena, "%s/%s", pod_template->shape->namespace, name);
        map_put(&recording->track_by_pod_template, &track->pod_template, track);
        vec_add(&recording->arena, &recording->tracks, track);
    }
    vec_add(&recording->arena, &recording->templates, track);
}

static struct recorded_template *find_track(struct recording *recording, struct reader *reader, const cJSON *place,
                                            int64_t id)
{
    if (id >= 1 && id <= recording->templates.count)
        return recording->templates.items[id - 1];
    reader_fail(reader, place, "", "no such template has been given");
    return NULL;
}

/* Whether the lines being read describe the initial cluster: those of the first segment, before its first entry. Only
 * they place pods on nodes. After that the simulated scheduler does. */
static bool in_initial_cluster(const struct recording *recording)
{
    return recording->segments == 1 && !recording->segment_has_entry;
}

static void read_placement(struct recording *recording, struct reader *reader, const cJSON *json)
{
    struct cluster *cluster = &recording->scenario->cluster;
    const char *node = read_required_name(reader, json, "node");

    json_each (id, in_initial_cluster(recording) ? read_array(reader, json, "runs") : NULL) {
        struct recorded_template *track = find_track(recording, reader, id, read_count(reader, id, "", 0));

        if (!track)
            return;
        const char *kind,
            *name = pod_workload_name(reader->arena, track->pod_template->shape, track->pod_template->labels, &kind);
        cJSON *pod = json_copy(reader->arena, track->pod_template->json);
        json_put_text(reader->arena, pod, "metadata.name",
                      arena_printf(reader->arena, "%s-%u", name ? name : "pod", cluster->objects[KIND_POD].count));
        json_put_text(reader->arena, pod, "spec.nodeName", node);
        cluster_put(cluster, KIND_POD, pod, NULL);
        track->count = ++track->placed;
    }
}

static void add_count(struct recording *recording, struct recorded_template *track, int count)
{
    track->count = count;
    vec_add(&recording->arena, &recording->changes,
            (struct recorded_change){recording->end - recording->start, track, .amount = count});
}

static void *find_or_add(struct arena *arena, struct map *map, const char *key, size_t size)
{
    void *value = map_get(map, key);

    if (!value)
        map_put(map, arena_strdup(arena, key), value = arena_alloc(arena, size));
    return value;
}

static void read_load(struct recording *recording, struct reader *reader, const cJSON *load)
{
    const char *space = strchr(load->string, ' ');
    double amount = read_number(reader, load, "", 0);

    if (!space || !(amount >= 0 && amount < 1e15)) {
        reader_fail(reader, load, "", "expected \"NAMESPACE/NAME METRIC\" and an amount of 0 or more");
        return;
    }
    struct loaded_workload *workload =
        find_or_add(&recording->arena, &recording->loads_by_workload,
                    arena_strndup(reader->arena, load->string, (size_t)(space - load->string)), sizeof *workload);
    vec_add(&recording->arena, &recording->changes,
            (struct recorded_change){recording->end - recording->start, NULL, workload,
                                     intern_in(&recording->scenario->world.arena, space + 1), amount});
}

static void resize_group(struct group_tally *tally, double size, double at)
{
    tally->node_seconds += tally->size * (at - tally->since);
    tally->size = size;
    tally->since = at;
}

static void read_entry(struct recording *recording, struct reader *reader, const cJSON *json)
{
    double at = recording->segment_start + read_count(reader, json, "at", 0);

    read_expect_keys(reader, json, "at", "pods", "load", "groups");
    if (at < recording->end)
        reader_fail(reader, json, "at", "is earlier than the entry before");
    recording->end = at;
    while (recording->inputs_timed < recording->input_steps.count)
        recording->input_steps.items[recording->inputs_timed++].at = at - recording->start;
    /* A segment's first entry lists every count, so a template that it omits has no pods left. */
    vec_each (track, &recording->tracks)
        if (!recording->segment_has_entry && (*track)->count)
            add_count(recording, *track, 0);
    recording->segment_has_entry = true;
    json_each (count, read_object(reader, json, "pods")) {
        int64_t id;
        struct recorded_template *track =
            find_track(recording, reader, count, text_to_integer(count->string, &id) ? id : 0);

        if (read_count(reader, count, "", 0) > WORLD_MAX_PODS)
            reader_fail(reader, count, "", "is above the limit of %d", WORLD_MAX_PODS);
        if (track)
            add_count(recording, track, read_count(reader, count, "", 0));
    }
    json_each (load, read_object(reader, json, "load"))
        read_load(recording, reader, load);
    json_each (size, read_object(reader, json, "groups"))
        resize_group(find_or_add(&recording->arena, &recording->groups, size->string, sizeof(struct group_tally)),
                     fmax(0, read_number(reader, size, "", 0)), at);
}

/* Nodes, slices and DaemonSets come only from the initial cluster, and a group that appears later starts empty.
 * The first ctx.state stands, and a policy's input changes when it did. For any other object, the last recorded version
 * applies from the start of the replay. */
static bool read_object_line(struct recording *recording, struct arena *scratch, cJSON *json, int line,
                             struct error *err)
{
    enum kind kind = kind_find(json_text(json, "apiVersion"), json_text(json, "kind"));

    if (!in_initial_cluster(recording) && (kind == KIND_NODE || kind == KIND_DAEMON_SET || kind == KIND_RESOURCE_SLICE))
        return true;
    if (!in_initial_cluster(recording) && kind == KIND_CONFIG_MAP &&
        json_member(json_at(json, "data"), STORED_STATE_KEY))
        return true;
    if (!in_initial_cluster(recording) && kind == KIND_POLICY_INPUT) {
        vec_add(&recording->arena, &recording->input_steps,
                (struct step){.every = INFINITY,
                              .action = STEP_INPUT,
                              .input = json_copy(&recording->scenario->world.arena, json),
                              .untold = true});
        return true;
    }
    /* A pause that stood when the recording ended would otherwise hold up the whole replay. */
    if (kind == KIND_NAMESPACE)
        json_detach(json_at(json, "metadata.annotations"),
                    json_member(json_at(json, "metadata.annotations"), ANNOTATION_PAUSE));
    if (!in_initial_cluster(recording) && kind == KIND_NODE_GROUP) {
        if (json_at(json, "spec.fleet") ||
            cluster_get(&recording->scenario->cluster, kind, cluster_key_of(scratch, kind, json)))
            return true;
        json_detach(json, json_member(json, "status"));
        json_put_number(scratch, json, "spec.targetSize", 0);
    }
    return loader_read_served(recording->loader, json, scratch, line, err);
}

static bool read_line(struct recording *recording, struct arena *scratch, const char *text, size_t length, int line,
                      struct error *err)
{
    cJSON *json = json_parse_at(scratch, text, length, line, err);
    struct reader reader = {.arena = scratch, .root = json};

    if (!json)
        return false;
    if (text_equal(json_text(json, "kind"), "Recording"))
        read_header(recording, &reader, json, line);
    else if (json_at(json, "template"))
        read_template(recording, &reader, json);
    else if (json_at(json, "node"))
        read_placement(recording, &reader, json);
    else if (json_at(json, "at"))
        read_entry(recording, &reader, json);
    else
        return read_object_line(recording, scratch, json, line, err);
    return !reader.failed || error_set(err, "line %d: %s", line, reader.error.message);
}

static bool take_line(void *context, const char *text, size_t length, int line, struct error *err)
{
    struct recording *recording = context;
    SCOPED(arena) scratch = {0};
    bool ok = true;

    if (text[length - 1] != '\n')
        log_warning("%s: line %d was cut short, so the recording ends before it", recording->loader->source, line);
    else if (strspn(text, " \t\r\n") < length)
        ok = read_line(recording, &scratch, text, length, line, err);
    return ok;
}

bool recording_read(struct recording *recording, const char *path, struct error *err)
{
    recording->loader->source = arena_strdup(&recording->loader->arena, path);
    return input_read_lines(path, take_line, recording, err);
}

static bool follows_load(const struct recording *recording, const struct recorded_template *track)
{
    const struct loaded_workload *workload = map_get(&recording->loads_by_workload, track->deployment);

    return workload && workload->placed &&
           cluster_get(&recording->scenario->cluster, KIND_DEPLOYMENT, track->deployment);
}

/* Removes the autoscalers, and their Deployments, that had no pods at the start. Their pods follow recorded counts. */
static void drop_idle_autoscalers(struct recording *recording)
{
    struct cluster *cluster = &recording->scenario->cluster;
    hpa_list hpas = hpa_list_all(&recording->arena, cluster);

    vec_each (hpa, &hpas) {
        const struct workload *target = scale_find(cluster, *hpa);
        const struct loaded_workload *workload =
            target ? map_get(&recording->loads_by_workload, target->object.key) : NULL;

        if (workload && !workload->placed) {
            cluster_remove(cluster, KIND_DEPLOYMENT, target->object.key);
            cluster_remove(cluster, (*hpa)->kind, (*hpa)->object.key);
        }
    }
}

void recording_add_controllers(struct recording *recording)
{
    struct world *world = &recording->scenario->world;

    vec_each (track, &recording->tracks) {
        struct loaded_workload *workload = map_get(&recording->loads_by_workload, (*track)->deployment);
        if (workload)
            workload->placed += (*track)->placed;
    }
    drop_idle_autoscalers(recording);
    vec_each (track, &recording->tracks) {
        struct pod_template *pod_template = (*track)->pod_template;
        const char *kind,
            *name = pod_workload_name(&recording->arena, pod_template->shape, pod_template->labels, &kind);

        if (pod_template->stays_on_node || follows_load(recording, *track))
            continue;
        pod_template->controller =
            controller_add(world, kind ? kind : "Pod", pod_template->shape->namespace, name ? name : "pod");
        pod_template->controller->kind = KIND_COUNT; /* whatever its real kind, it only keeps the recorded count */
        pod_template->controller->pod_template = pod_template;
    }
}

void recording_add_steps(struct recording *recording)
{
    struct scenario *scenario = recording->scenario;
    struct world *world = &scenario->world;

    vec_each (controller, &world->controllers) {
        struct loaded_workload *workload =
            (*controller)->kind == KIND_DEPLOYMENT ? map_get(&recording->loads_by_workload, (*controller)->key) : NULL;

        if (workload && workload->placed) {
            workload->controller = *controller;
            controller_scale(world, *controller, workload->placed);
        }
    }
    vec_each (change, &recording->changes) {
        struct step step = {.at = change->at,
                            .every = INFINITY,
                            .action = change->track ? STEP_SCALE : STEP_LOAD,
                            .controller =
                                change->track ? change->track->pod_template->controller : change->workload->controller,
                            .metric = change->metric,
                            .amount = {.high = change->amount},
                            .untold = true};
        if (step.controller)
            vec_add(&world->arena, &scenario->timeline, step);
    }
    for (int i = 0; i < recording->inputs_timed; i++)
        vec_add(&world->arena, &scenario->timeline, recording->input_steps.items[i]);
    map_each (entry, &recording->groups) {
        struct group_tally *tally = entry->value;

        resize_group(tally, 0, recording->end);
        vec_add(&world->arena, &scenario->recorded_groups,
                (struct recorded_group){arena_strdup(&world->arena, entry->key), tally->node_seconds / 3600});
    }
    vec_sort(&scenario->recorded_groups, compare_leading_strings);
}

void recording_free(struct recording *recording)
{
    map_free(&recording->track_by_pod_template);
    map_free(&recording->loads_by_workload);
    map_free(&recording->groups);
    arena_free(&recording->arena);
}
