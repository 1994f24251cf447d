#include "core/sim/scenario/scenario.h"

#include <math.h>

#include "core/base/text.h"
#include "core/cluster/files/loader.h"
#include "core/cluster/names.h"
#include "core/sim/scenario/recording.h"
#include "core/sim/scenario/steps.h"
#include "core/sim/scenario/world_builder.h"

/* Monday 2026-01-05, 00:00 UTC: fixed, so that a policy which reads the clock plays the same every time. */
static const double DEFAULT_START = 1767571200;
static const double LONGEST = 366 * 86400.0;

struct reading_state {
    struct scenario *scenario;
    struct loader loader;
    struct recording recording;
    const cJSON *manifest; /* of the Scenario */
    const char *source;
    int line;
};

static bool take_scenario(void *context, const cJSON *json, int line, struct error *err)
{
    struct reading_state *state = context;

    if (!text_equal(json_text(json, "kind"), "Scenario"))
        return true;
    if (!text_equal(json_text(json, "apiVersion"), OUR_API_VERSION))
        return error_set(err, "line %d: Scenario: apiVersion must be " OUR_API_VERSION, line);
    if (state->manifest)
        return error_set(err, "line %d: a second Scenario, after that of %s; simulate plays one at a time", line,
                         state->source);
    state->manifest = json_copy(&state->loader.arena, json);
    state->source = state->loader.source;
    state->line = line;
    return true;
}

static double read_bound(struct reader *reader, const cJSON *value, const char *path, bool is_time, double fallback)
{
    return is_time && json_text(value, path) ? read_span(reader, value, path, fallback)
                                             : read_number(reader, value, path, fallback);
}

/* Reads one expectation: a range with atLeast and atMost, or a single number, which is the maximum. */
static void read_figure(struct reader *reader, struct scenario *scenario, const cJSON *value, const char *path)
{
    bool is_time = text_starts_with(path, "pendingSeconds"), is_range = cJSON_IsObject(value);
    struct expected_figure figure = {arena_strdup(reader->arena, path), -INFINITY, INFINITY};

    if (is_range) {
        read_expect_keys(reader, value, "atLeast", "atMost");
        figure.least = read_bound(reader, value, "atLeast", is_time, -INFINITY);
    }
    figure.most = read_bound(reader, value, is_range ? "atMost" : "", is_time, INFINITY);
    if (isinf(figure.least) && isinf(figure.most))
        reader_fail(reader, value, "", "needs a number, or atLeast or atMost");
    if (!(figure.least <= figure.most))
        reader_fail(reader, value, "atLeast", "is above atMost");
    vec_add(reader->arena, &scenario->expected, figure);
}

static void read_expectations(struct reader *reader, struct scenario *scenario, const cJSON *expect)
{
    const cJSON *waits = read_object(reader, expect, "pendingSeconds");

    read_expect_keys(reader, expect, "cost", "nodeHours", "peakNodes", "finalNodes", "evictions", "pendingSeconds",
                     "pendingAtEnd", "driftedAtEnd", "rotationStops");
    read_expect_keys(reader, waits, "p50", "p99", "max", "total");
    json_each (figure, expect)
        if (!text_equal(figure->string, "pendingSeconds"))
            read_figure(reader, scenario, figure, figure->string);
    json_each (figure, waits)
        read_figure(reader, scenario, figure, arena_printf(reader->arena, "pendingSeconds.%s", figure->string));
}

static void read_spec(struct reader *reader, struct scenario *scenario, const char *source)
{
    const cJSON *spec = read_object(reader, reader->root, "spec");
    const char *slash = strrchr(source, '/');
    struct world *world = &scenario->world;

    read_expect_keys(reader, reader->root, "apiVersion", "kind", "metadata", "spec");
    read_expect_keys(reader, spec, "duration", "start", "nodeStartup", "podStartup", "podShutdown", "resolution",
                     "gangLabel", "timeline", "expect");
    scenario->name = read_name(reader, reader->root, "metadata.name", scenario->name);
    scenario->duration = read_span(reader, spec, "duration", scenario->duration);
    if (!(scenario->duration >= 1 && scenario->duration <= LONGEST))
        reader_fail(reader, reader->root, "spec.duration",
                    scenario->duration != 0 || json_at(spec, "duration") ? "must be from 1s to 366d" : "is required");
    if (json_at(spec, "start"))
        scenario->start = read_timestamp(reader, spec, "start");
    world->node_startup = read_span(reader, spec, "nodeStartup", 90);
    world->pod_startup = read_span(reader, spec, "podStartup", 10);
    world->pod_shutdown = read_span(reader, spec, "podShutdown", 5);
    world->gang_label = read_name(reader, spec, "gangLabel", NULL);
    scenario->resolution = read_span(reader, spec, "resolution", 60);
    if (scenario->resolution < 1)
        reader_fail(reader, spec, "resolution", "must be at least 1s");
    json_each (entry, read_objects(reader, spec, "timeline"))
        step_read(reader, scenario, entry,
                  slash ? arena_strndup(reader->arena, source, (size_t)(slash + 1 - source)) : "");
    read_expectations(reader, scenario, read_object(reader, spec, "expect"));
}

static bool load_path(struct reading_state *state, const char *path, const char *text, struct error *err)
{
    if (text)
        return loader_read_text(&state->loader, path, text, err);
    if (!recording_is_at(path))
        return loader_read_path(&state->loader, path, err);
    state->source = state->manifest ? state->source : path;
    return recording_read(&state->recording, path, err);
}

static bool load(struct reading_state *state, const struct scenario_input *input, struct error *err)
{
    vec_each (path, &input->paths)
        if (!load_path(state, *path, path == input->paths.items ? input->text : NULL, err))
            return false;
    if (!state->manifest && !state->recording.segments)
        return error_set(err, "%s: there is no object of kind Scenario; see `autoscaler help simulate`",
                         text_join(&state->loader.arena, &input->paths, ", "));
    return loader_finish(&state->loader, err);
}

static bool build_world(struct reading_state *state, struct world_builder *world_builder, double start,
                        struct error *err)
{
    struct scenario *scenario = state->scenario;
    struct reader reader = {.arena = &scenario->world.arena, .root = state->manifest};
    struct recording *recording = &state->recording;

    recording_add_controllers(recording);
    world_builder_survey(world_builder);
    recording_add_steps(recording);
    scenario->name = recording->segments ? "recording" : "scenario";
    scenario->start = state->loader.newest_time != 0 ? state->loader.newest_time : DEFAULT_START;
    if (recording->segments) {
        scenario->start = recording->start;
        scenario->duration = recording->end - recording->start;
    }
    if (!state->manifest && scenario->duration < 1)
        return error_set(err, "%s: the recording covers no time yet", state->source);
    read_spec(&reader, scenario, state->source);
    if (scenario->duration != recording->end - recording->start)
        scenario->recorded_groups.count = 0;
    if (reader.failed)
        return error_set(err, "%s: line %d: Scenario: %s", state->source, reader.line ? reader.line : state->line,
                         reader.error.message);
    scenario->world.now = scenario->start = ceil(start != 0 ? start : scenario->start);
    /* A time of zero means "never" throughout the engine, so simulated times must stay well above it. */
    if (scenario->start < LONGEST)
        return error_set(err, "a simulation cannot start before 1971");
    return world_builder_populate(world_builder, err);
}

bool scenario_read(struct scenario *scenario, const struct scenario_input *input, struct error *err)
{
    SCOPED(world_builder) world_builder = {.world = &scenario->world};
    struct reading_state state = {.scenario = scenario};

    state.loader = (struct loader){.cluster = &scenario->cluster, .take_other = take_scenario, .context = &state};
    scenario->world = (struct world){.cluster = &scenario->cluster, .settings = input->settings};
    state.recording = (struct recording){.scenario = scenario, .loader = &state.loader};
    world_builder_begin(&world_builder);
    bool ok = load(&state, input, err) && build_world(&state, &world_builder, input->start, err);
    recording_free(&state.recording);
    loader_free(&state.loader);
    return ok;
}

void scenario_free(struct scenario *scenario)
{
    world_free(&scenario->world);
    cluster_free(&scenario->cluster);
}
