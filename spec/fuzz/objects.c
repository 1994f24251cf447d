/* Every kind's decoder, as a watch and as a file feed it, and a decision on what they accept. */
#include "core/base/input.h"
#include "core/cli/plan_table.h"
#include "core/cluster/files/loader.h"
#include "core/plan/plan_json.h"
#include "core/source/single_decision.h"
#include "spec/fuzz/fuzz.h"

/* A decision costs as much as many loads, so only some inputs get one. */
enum { INPUTS_PER_DECISION = 4 };

struct watched {
    struct cluster cluster;
    bool crowded;
};

static bool put_watched(void *context, const struct document *document, struct error *err)
{
    struct watched *watched = context;
    const cJSON *json = document->value;
    enum kind kind = kind_find(json_text(json, "apiVersion"), json_text(json, "kind"));

    (void)err;
    watched->crowded |= fuzz_is_a_crowd(json);
    if (kind != KIND_COUNT)
        cluster_put(&watched->cluster, kind, json, NULL);
    return true;
}

static void decide_on(struct arena *arena, const struct source *source)
{
    static char *const flags[] = {"--balance-similar-node-groups", "--provision-ahead", "--own-vpas", "--replace-nodes",
                                  "--expander=priority,price"};
    struct options options;
    struct single_decision decision = {0};
    struct error err;
    bool missing;

    PROPERTY(options_parse(&options, COUNT_OF(flags), flags, &err));
    /* Not the ConfigMap's policies: Lua that an input brings along is not what is being tried. */
    decision.policies =
        policy_set_gather(&(struct policy_sources){.expanders = options.settings.expanders}, &missing, &err);
    struct decision_input about = {.cluster = &source->cluster,
                                   .settings = &options.settings,
                                   .now = source->now,
                                   .policies.set = decision.policies};
    /* A sanitizer's report ends the child, and so leaves no plan. */
    const struct plan *plan = decider_run(&decision.decider, &about, &err);
    PROPERTY(plan && !decision.decider.overruns.count);
    vec_each (scale_up, &plan->scale_ups)
        PROPERTY(scale_up->from < scale_up->to);
    json_to_text(arena, plan_to_json(arena, plan));
    plan_print_table(arena, plan);
    single_decision_free(&decision);
    options_free(&options);
}

void fuzz_objects(const struct fuzz_input *input)
{
    struct watched watched = {0};
    struct source files = {.now = 1772452800};
    struct loader loader = {.cluster = &files.cluster};
    bool decides = hash_bytes(input->bytes, input->length) % INPUTS_PER_DECISION == 0;
    struct error err;

    bool loaded = input_read_text(input->bytes, input->length, put_watched, &watched, &err) &&
                  loader_read_text(&loader, "input", input->bytes, &err) && !watched.crowded &&
                  loader_finish(&loader, &err);
    loader_free(&loader);
    /* A watch keeps the objects that a file is refused for, and the daemon must go on deciding. */
    if (decides && loaded)
        decide_on(input->arena, &files);
    else if (decides && watched.cluster.revision > 1)
        decide_on(input->arena, &(struct source){.cluster = watched.cluster, .now = files.now});
    cluster_free(&watched.cluster);
    source_free(&files);
}
