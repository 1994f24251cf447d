/* The model keeps too little of an object to write it out again, so each is kept here as text, cut down as for a
 * snapshot. Pods that are alike share one template. */
#include "core/record/demand_log.h"

#include <math.h>
#include <string.h>

#include "core/base/log.h"
#include "core/base/repeats.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/policy/stored_state.h"
#include "core/record/format.h"
#include "core/record/record_file.h"
#include "core/record/redact.h"

/* Seconds after which an entry is written even without changes, to show how long the recording went on. */
static const double LONGEST_SILENCE = 300;
static const double LEAST_LOAD_CHANGE = 0.02;

/* When an object is written, besides the opening of a segment. */
enum follow { NOT_KEPT, AT_OPENING_ONLY, WHEN_NEW, WHEN_CHANGED, WITH_LOAD };

static const enum follow follows[KIND_COUNT] = {
    [KIND_NODE] = AT_OPENING_ONLY,
    [KIND_NODE_GROUP] = WHEN_NEW,
    [KIND_DAEMON_SET] = AT_OPENING_ONLY,
    [KIND_NAMESPACE] = WHEN_CHANGED,
    [KIND_BUDGET] = WHEN_CHANGED,
    [KIND_PERSISTENT_VOLUME] = WHEN_CHANGED,
    [KIND_CLAIM] = WHEN_CHANGED,
    [KIND_STORAGE_CLASS] = WHEN_CHANGED,
    [KIND_CONFIG_MAP] = WHEN_CHANGED,
    [KIND_PRICE_TABLE] = WHEN_CHANGED,
    [KIND_DEPLOYMENT] = WITH_LOAD,
    [KIND_HPA] = WITH_LOAD,
    [KIND_POD_AUTOSCALER] = WITH_LOAD,
    [KIND_RESOURCE_SLICE] = AT_OPENING_ONLY,
    [KIND_DEVICE_CLASS] = WHEN_CHANGED,
    [KIND_RESOURCE_CLAIM] = WHEN_CHANGED,
    [KIND_CLAIM_TEMPLATE] = WHEN_CHANGED,
    [KIND_DEVICE_TAINT_RULE] = WHEN_CHANGED,
    [KIND_POLICY_INPUT] = WHEN_CHANGED,
    [KIND_POD_TEMPLATE] = WHEN_CHANGED,
    [KIND_CAPACITY_BUFFER] = WHEN_CHANGED,
    [KIND_CAPACITY_QUOTA] = WHEN_CHANGED,
    [KIND_SERVICE] = WHEN_CHANGED,
    [KIND_FLEET] = WHEN_CHANGED,
    [KIND_INSTANCE_CATALOG] = WHEN_CHANGED,
};

struct kept_object {
    char *text;
    bool written, has_load;
    int size_written; /* of a node group */
    char key[];
};

struct template
{
    struct digest key[3];
    int id; /* in this segment; 0 until it is written */
    int pods, live, live_written;
    bool stays_on_node;
    char text[];
};

struct known_pod {
    struct template *template;
    char key[];
};

struct load {
    double amount, written; /* `written` is NaN until the amount is first written */
    char key[];             /* "NAMESPACE/NAME METRIC" */
};

struct demand_log {
    struct cluster *cluster;
    const struct options *options;
    struct record_file file;
    struct map objects[KIND_COUNT], templates, pods, loads;
    double opened_at; /* of this segment; 0 if one must be opened */
    double sampled_at, written_at;
    int templates_written;
    char *failure;
};

static void keep_object(struct demand_log *log, struct arena *arena, enum kind kind, cJSON *json)
{
    const char *key = cluster_key_of(arena, kind, json);
    struct kept_object *kept = map_ensure_keyed(&log->objects[kind], struct kept_object, key, key);

    /* Leave out the status: it changes all the time, and the simulator works it out for itself. */
    if (kind == KIND_BUDGET || kind == KIND_RESOURCE_CLAIM || follows[kind] == WITH_LOAD)
        json_detach(json, json_member(json, "status"));
    if (kind == KIND_DEPLOYMENT)
        json_detach(json_at(json, "spec"), json_at(json, "spec.template"));
    if (remember_text(&kept->text, json_to_text(arena, json)) && follows[kind] == WHEN_CHANGED)
        kept->written = false;
}

static void keep_pod(struct demand_log *log, struct arena *arena, cJSON *json)
{
    json_detach(json, json_member(json, "status"));
    struct pod *model = pod_read(&(struct reader){.root = json}, json);
    struct known_pod *pod = map_get(&log->pods, model->object.key);
    struct digest key[3];

    pod_template_key(model, key);
    struct template *template = map_get(&log->templates, key);
    if (!template) {
        const char *text = json_to_text(arena, pod_without_identity(arena, json));

        template = mem_zeroed(sizeof *template + strlen(text) + 1);
        memcpy(template->key, key, sizeof key);
        template->stays_on_node = pod_belongs_to_node(model);
        stpcpy(template->text, text);
        map_put(&log->templates, template->key, template);
    }
    if (!pod)
        pod = map_add_keyed(&log->pods, struct known_pod, key, model->object.key);
    pod->template = template;
    pod_free(model);
}

static void on_object(void *context, enum kind kind, const cJSON *json)
{
    static const struct policy_set no_policies;
    struct demand_log *log = context;
    SCOPED(arena) arena = {0};

    if (kind != KIND_POD && (kind == KIND_COUNT || follows[kind] == NOT_KEPT))
        return;
    /* A replayed pod gets a new claim from its template, so the claims that were made for pods are left out. */
    if (kind == KIND_RESOURCE_CLAIM &&
        text_equal(json_text(json_first(json_at(json, "metadata.ownerReferences")), "kind"), "Pod"))
        return;
    cJSON *redacted = redact_object(&arena, kind, json);
    redact_annotations(redacted, &no_policies, &log->options->kept_annotations);
    if (kind == KIND_POD)
        keep_pod(log, &arena, redacted);
    else
        keep_object(log, &arena, kind, redacted);
}

static void note_amount(struct demand_log *log, const char *key, int64_t thousandths)
{
    struct load *load = map_get(&log->loads, key);

    if (!load) {
        load = map_add_keyed(&log->loads, struct load, key, key);
        load->written = NAN;
    }
    load->amount = (double)thousandths / 1000;
}

void demand_log_note_load(struct demand_log *log, const struct hpa *hpa, const struct plan_workload *plan_workload)
{
    /* The simulator can share out a pod's load, but not one container's. */
    if (!log || !text_equal(hpa->target.kind, "Deployment") ||
        vec_any(metric, &hpa->metrics, metric->source == SOURCE_CONTAINER_RESOURCE))
        return;
    SCOPED(arena) arena = {0};
    const char *target = arena_printf(&arena, "%s/%s", hpa->object.namespace, hpa->target.name);
    struct kept_object *kept[] = {map_get(&log->objects[KIND_DEPLOYMENT], target),
                                  map_get(&log->objects[hpa->kind], hpa->object.key)};

    for (int i = 0; kept[0] && kept[1] && i < plan_workload->metrics.count; i++) {
        const struct plan_metric *metric = &plan_workload->metrics.items[i];
        const char *name = hpa->metrics.items[i].name;

        if (metric->problem)
            continue;
        kept[0]->has_load = kept[1]->has_load = true;
        note_amount(log, arena_printf(&arena, "%s %s", target, name),
                    text_equal(name, "memory") ? metric->average : metric->total);
    }
}

/* Drops what belongs to objects that the cluster no longer has. */
static void sweep(struct map *map, const struct cluster *cluster, enum kind kind, void (*release)(void *value))
{
    string_list gone = {0};

    map_each (entry, map)
        if (!cluster_get(cluster, kind, entry->key))
            vec_push(&gone, entry->key);
    vec_each (key, &gone)
        release(map_remove(map, *key));
    vec_free(&gone);
}

static void free_kept(void *kept)
{
    free(((struct kept_object *)kept)->text);
    free(kept);
}

static void take_stock(struct demand_log *log)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        sweep(&log->objects[kind], log->cluster, kind, free_kept);
    sweep(&log->pods, log->cluster, KIND_POD, free);
    map_each_value (struct template, template, &log->templates)
        template->pods = template->live = 0;
    map_each_value (const struct known_pod, pod, &log->pods) {
        pod->template->pods++;
        pod->template->live += pod_is_live(cluster_get(log->cluster, KIND_POD, pod->key));
    }
}

/* Forgets what has left the cluster. Call it after a sample, which writes their final counts of zero. */
static void forget_what_is_gone(struct demand_log *log)
{
    SCOPED(arena) arena = {0};
    VEC(const void *) templates = {0}, loads = {0};

    map_each (entry, &log->templates)
        if (!((const struct template *)entry->value)->pods)
            vec_add(&arena, &templates, entry->key);
    map_each (entry, &log->loads)
        if (!cluster_get(log->cluster, KIND_DEPLOYMENT, arena_strndup(&arena, entry->key, strcspn(entry->key, " "))))
            vec_add(&arena, &loads, entry->key);
    vec_each (key, &templates)
        free(map_remove(&log->templates, *key));
    vec_each (key, &loads)
        free(map_remove(&log->loads, *key));
}

/* The lines of one sample. */
struct demand_sample {
    struct demand_log *log;
    struct arena arena;
    struct buffer lines;
    cJSON *entry;
    bool is_opening;
};

static void put_member(struct demand_sample *sample, cJSON *object, const char *key, double number)
{
    /* json_set would search for the key, and there may be thousands. */
    json_append(object, json_from_number(&sample->arena, number))->string = arena_strdup(&sample->arena, key);
}

static void sample_objects(struct demand_sample *sample, enum kind kind)
{
    struct demand_log *log = sample->log;

    map_each (entry, &log->objects[kind]) {
        struct kept_object *kept = entry->value;
        const struct node_group *group = kind == KIND_NODE_GROUP ? cluster_get(log->cluster, kind, kept->key) : NULL;
        bool due = sample->is_opening || (!kept->written && follows[kind] != AT_OPENING_ONLY);

        if (group && (due || group->target_size != kept->size_written))
            put_member(sample, json_ensure_object(&sample->arena, sample->entry, "groups"), kept->key,
                       kept->size_written = group->target_size);
        if (due && (kept->written = follows[kind] != WITH_LOAD || kept->has_load))
            buffer_printf(&sample->lines, "%s\n", kept->text);
    }
}

/* Writes the ConfigMap in which the daemon stores ctx.state. A replay works out the later states for itself. */
static void sample_states(struct demand_sample *sample, const struct history *history)
{
    const struct settings *settings = &sample->log->options->settings;
    struct arena *arena = &sample->arena;
    policy_state_list states = history ? history_policy_states(arena, history) : (policy_state_list){0};

    if (states.count && *settings->policy_state_configmap)
        buffer_printf(&sample->lines, "%s\n", json_to_text(arena, stored_state_manifest(arena, settings, &states)));
}

static void sample_pods(struct demand_sample *sample)
{
    struct demand_log *log = sample->log;

    map_each (entry, &log->templates) {
        struct template *template = entry->value;

        if (sample->is_opening)
            template->id = template->live_written = 0;
        if (template->live == template->live_written || (template->stays_on_node && !sample->is_opening))
            continue;
        if (!template->id)
            buffer_printf(&sample->lines, "{\"template\":%d,\"pod\":%s}\n", template->id = ++log->templates_written,
                          template->text);
        if (!template->stays_on_node)
            put_member(sample, json_ensure_object(&sample->arena, sample->entry, "pods"),
                       arena_printf(&sample->arena, "%d", template->id), template->live_written = template->live);
    }
}

static void sample_placements(struct demand_sample *sample)
{
    const struct demand_log *log = sample->log;

    map_each (entry, &log->objects[KIND_NODE]) {
        const char *mark = "";

        buffer_add_text(&sample->lines, "{\"node\":");
        json_print_string(&sample->lines, entry->key);
        buffer_add_text(&sample->lines, ",\"runs\":[");
        for (const struct pod *pod = cluster_pods_on(log->cluster, entry->key); pod; pod = pod->next) {
            const struct known_pod *known = pod_is_live(pod) ? map_get(&log->pods, pod->object.key) : NULL;

            if (known) {
                buffer_printf(&sample->lines, "%s%d", mark, known->template->id);
                mark = ",";
            }
        }
        buffer_add_text(&sample->lines, "]}\n");
    }
}

static void sample_loads(struct demand_sample *sample)
{
    map_each (entry, &sample->log->loads) {
        struct load *load = entry->value;

        if (sample->is_opening || !(fabs(load->amount - load->written) <= LEAST_LOAD_CHANGE * load->written))
            put_member(sample, json_ensure_object(&sample->arena, sample->entry, "load"), load->key,
                       load->written = load->amount);
    }
}

/* Returns the lines for what has changed, if anything, and from then on counts those changes as written. */
static struct buffer take_sample(struct demand_log *log, double now, const struct history *history, bool is_last)
{
    struct demand_sample sample = {.log = log, .is_opening = log->opened_at == 0};

    if (sample.is_opening) {
        log->opened_at = floor(now);
        log->templates_written = 0;
        buffer_printf(&sample.lines, RECORDING_START ",\"version\":%d,\"start\":\"%s\"}\n", RECORDING_VERSION,
                      timestamp_format(&sample.arena, log->opened_at, 0));
    }
    sample.entry = json_object(&sample.arena);
    json_put_number(&sample.arena, sample.entry, "at", floor(now - log->opened_at));
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        sample_objects(&sample, kind);
    if (sample.is_opening)
        sample_states(&sample, history);
    sample_pods(&sample);
    if (sample.is_opening)
        sample_placements(&sample);
    sample_loads(&sample);
    if (sample.lines.length || json_first(sample.entry)->next || is_last || now - log->written_at >= LONGEST_SILENCE) {
        json_print(&sample.lines, sample.entry);
        buffer_add_char(&sample.lines, '\n');
        log->written_at = now;
    }
    arena_free(&sample.arena);
    return sample.lines;
}

static bool write_sample(struct demand_log *log, double now, const struct history *history, bool is_last,
                         struct error *err)
{
    if (!log->file.is_open && !record_file_open(&log->file, err))
        return false;
    SCOPED(buffer) lines = take_sample(log, now, history, is_last);
    /* Each file must make sense alone, so a new file starts with the whole state. */
    if (!record_file_has_room(&log->file, lines.length)) {
        buffer_free(&lines);
        log->opened_at = 0;
        lines = take_sample(log, now, history, is_last);
        if ((int64_t)lines.length > log->file.max_bytes / 4)
            return error_set(err, "the cluster alone takes more than a quarter of --record-max-size; raise that");
        if (!record_file_rotate(&log->file, err))
            return false;
    }
    return record_file_append(&log->file, &lines, err);
}

static void sample(struct demand_log *log, double now, const struct history *history, bool is_last)
{
    struct error err;

    /* The clock may be set back, but a recording's time never goes back. */
    log->sampled_at = fmax(log->sampled_at, now);
    take_stock(log);
    bool written = write_sample(log, log->sampled_at, history, is_last, &err);
    if (!written)
        log->opened_at = 0;
    forget_what_is_gone(log);
    if (!remember_text(&log->failure, written ? NULL : err.message))
        return;
    if (written)
        log_info("--record: recording again");
    else
        log_error("--record: nothing is being recorded: %s", err.message);
}

void demand_log_sample(struct demand_log *log, double now, const struct history *history)
{
    if (log)
        sample(log, now, history, false);
}

struct demand_log *demand_log_open(struct cluster *cluster, const struct options *options, struct error *err)
{
    struct demand_log log = {.cluster = cluster,
                             .options = options,
                             .file = {.path = options->settings.record, .max_bytes = options->settings.record_max_size},
                             .templates.key_size = sizeof(struct digest[3])};

    if (!record_file_open(&log.file, err)) {
        error_prefix(err, "--record");
        return NULL;
    }
    cluster->on_object = on_object;
    cluster->on_object_context = memcpy(mem_zeroed(sizeof log), &log, sizeof log);
    return cluster->on_object_context;
}

void demand_log_close(struct demand_log *log)
{
    if (!log)
        return;
    if (log->opened_at != 0)
        sample(log, clock_wall(), NULL, true);
    log->cluster->on_object = NULL;
    record_file_close(&log->file);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        map_each (entry, &log->objects[kind])
            free_kept(entry->value);
        map_free(&log->objects[kind]);
    }
    map_free_values(&log->templates);
    map_free_values(&log->pods);
    map_free_values(&log->loads);
    free(log->failure);
    free(log);
}
