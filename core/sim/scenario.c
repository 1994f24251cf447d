#include "core/sim/scenario.h"

#include <string.h>

#include "core/base/input.h"
#include "core/base/text.h"
#include "core/cluster/loader.h"

struct gathering {
    struct scenario *scenario;
    const cJSON *manifest; /* of the Scenario */
};

static bool gather(void *context, const struct document *document, struct error *err)
{
    struct gathering *gathering = context;
    struct scenario *scenario = gathering->scenario;
    struct arena *arena = &scenario->arena;
    const cJSON *json = document->value;
    enum kind kind = kind_find(json_text(json, "apiVersion"), json_text(json, "kind"));

    (void)err;
    if (text_equal(json_text(json, "kind"), "Scenario"))
        gathering->manifest = json_copy(arena, json);
    else if (kind == KIND_NODE_GROUP)
        vec_add(arena, &scenario->groups, json_copy(arena, json));
    else if (kind == KIND_DEPLOYMENT || kind == KIND_DAEMON_SET)
        vec_add(arena, &scenario->workloads,
                (struct scenario_workload){cluster_key_of(arena, kind, json), kind, json_copy(arena, json)});
    return true;
}

static void read_step(struct reader *reader, const cJSON *entry, struct scenario *scenario)
{
    const char *key = read_required_name(reader, entry, "scale.workload");
    struct scenario_step step = {.at = read_duration(reader, entry, "at", 0),
                                 .replicas = read_count(reader, entry, "scale.replicas", 0)};

    read_expect_keys(reader, entry, "at", "scale");
    read_expect_keys(reader, json_member(entry, "scale"), "workload", "replicas");
    while (step.workload < scenario->workloads.count && !text_equal(scenario->workloads.items[step.workload].key, key))
        step.workload++;
    if (step.workload == scenario->workloads.count)
        reader_fail(reader, entry, "scale.workload", "there is no Deployment %s", key);
    if (scenario->timeline.count && step.at < vec_last(&scenario->timeline)->at)
        reader_fail(reader, entry, "at", "is earlier than the step before");
    vec_add(reader->arena, &scenario->timeline, step);
}

static bool read_spec(struct scenario *scenario, const cJSON *manifest, struct error *err)
{
    struct reader reader = {.arena = &scenario->arena, .root = manifest};
    const cJSON *spec = read_object(&reader, manifest, "spec");

    if (!spec)
        return error_set(err, "there is no Scenario with a spec");
    read_expect_keys(&reader, spec, "duration", "nodeStartup", "timeline");
    scenario->duration = read_duration(&reader, spec, "duration", 3600);
    scenario->node_startup = read_duration(&reader, spec, "nodeStartup", 90);
    json_each (entry, read_objects(&reader, spec, "timeline"))
        read_step(&reader, entry, scenario);
    return !reader.failed || error_set(err, "line %d: Scenario: %s", reader.line, reader.error.message);
}

bool scenario_read(struct scenario *scenario, struct cluster *cluster, const char *source, const char *text,
                   struct error *err)
{
    struct gathering gathering = {.scenario = scenario};
    struct loader loader = {.cluster = cluster};
    bool loaded = loader_read_text(&loader, source, text, err) && loader_finish(&loader, err);

    loader_free(&loader);
    if (!loaded)
        return false;
    return (input_read_text(text, strlen(text), gather, &gathering, err) &&
            read_spec(scenario, gathering.manifest, err)) ||
           error_prefix(err, "%s", source);
}

void scenario_free(struct scenario *scenario)
{
    arena_free(&scenario->arena);
}
