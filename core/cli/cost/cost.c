#include "core/cli/cost/cost.h"

#include "core/base/output.h"
#include "core/cli/cost/cost_report.h"
#include "core/cli/cost/price_origin.h"
#include "core/cluster/config_map.h"
#include "core/source/single_decision.h"

/* The daemon's policies, with replace.lua as --replace-nodes would add it. The daemon's files cannot be read again,
 * since its child is confined. The result lives in `arena`, and borrows from `added`, which the caller frees. */
static const struct policy_set *with_replace_policy(struct arena *arena, const struct source *source,
                                                    struct policy_set **added)
{
    const struct settings *settings = source->daemon->settings;
    const struct policy_set *own = source->daemon->policies.set;
    const struct config_map *config_map =
        cluster_find(&source->cluster, KIND_CONFIG_MAP, settings->namespace, settings->policy_configmap);
    struct policy_sources sources = {
        .config_map = config_map ? config_map->data : NULL, .replacing = true, .without_disk = true};
    struct error ignored;

    if (policy_set_asks(own, "replace.lua"))
        return own;
    if (!(*added = policy_set_gather(&sources, NULL, &ignored)))
        return NULL;
    struct policy_set *both = arena_copy(arena, own, sizeof *own);
    both->policies.capacity = both->policies.count; /* so that adding one copies the rest */
    vec_add(arena, &both->policies, policy_set_find(*added, "replace.lua"));
    return both;
}

/* Decides once more, as with --replace-nodes and with every wait over. */
static void estimate_replacing(struct options *options, const struct source *source, struct cost_report *report)
{
    struct settings settings = options->settings;
    struct source replacing = *source;
    SCOPED(single_decision) decision = {0};
    struct policy_set *added = NULL;
    struct decision_input input;
    struct error ignored;

    settings.replace_nodes = true;
    if (source->daemon) {
        input = *source->daemon;
        input.settings = &settings;
        input.nodes.history = NULL;
        input.policies.set = with_replace_policy(&options->arena, source, &added);
        replacing.daemon = &input;
    }
    if ((!source->daemon || input.policies.set) &&
        single_decision_make(&replacing, &settings, settings.policies, &decision, &ignored) == EXIT_DONE) {
        report->replacing.known = true;
        vec_each (swap, &decision.plan->savings.swaps) {
            report->replacing.nodes += (*swap)->reason ? 0 : (*swap)->remove.count;
            report->replacing.saves += (*swap)->saving;
        }
    }
    policy_set_free(added);
}

enum exit_status cost_print(struct options *options, const struct source *source, const char *)
{
    SCOPED(single_decision) decision = {0};
    enum exit_status status = source_decide(source, options, options->settings.policies, &decision);

    if (status != EXIT_DONE)
        return status;
    struct cost_report report = cost_report_build(&options->arena, &source->cluster, decision.plan);
    if (!options->settings.replace_nodes && report.total.spend.priced)
        estimate_replacing(options, source, &report);
    if (options_want_json(options)) {
        cJSON *json = cost_report_to_json(&options->arena, &report);

        json_put(&options->arena, json, "fetchedPrices", price_origin_to_json(&options->arena, source));
        print_json(json);
    } else {
        cost_report_print_table(&options->arena, &report, source->cluster.readings);
        price_origin_print(&options->arena, source);
    }
    return EXIT_DONE;
}
