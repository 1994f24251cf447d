/* Containers' sizes for people: one autoscaler's in full, and every autoscaler's in brief. */
#include <stdio.h>

#include "core/base/text.h"
#include "core/cli/commands.h"
#include "core/cli/explain/explain.h"
#include "core/cli/table.h"

static const char *const action_words[] = {
    [CHANGE_HELD] = "hold", [CHANGE_RESIZE] = "resize", [CHANGE_EVICT] = "evict"};

static void print_if_filled(const struct table *table, const char *title)
{
    if (table->rows.count < 2)
        return;
    printf("\n%s", title);
    table_print(table, "  ");
}

/* "evict 1, hold 2 (NotEnoughPdb)" */
static const char *describe_changes(struct arena *arena, const struct plan_sizing *sizing)
{
    int counts[COUNT_OF(action_words)] = {0};
    const char *held_for = NULL;
    string_list parts = {0};

    vec_each (change, &sizing->pods) {
        counts[change->action]++;
        if (change->action == CHANGE_HELD && !held_for)
            held_for = change->reason;
    }
    for (int action = CHANGE_EVICT; action > CHANGE_HELD; action--)
        if (counts[action])
            vec_add(arena, &parts, arena_printf(arena, "%s %d", action_words[action], counts[action]));
    if (held_for)
        vec_add(arena, &parts, arena_printf(arena, "hold %d (%s)", counts[CHANGE_HELD], held_for));
    return parts.count ? text_join(arena, &parts, ", ") : "-";
}

void print_sizings(struct arena *arena, const struct plan *plan)
{
    struct table table = {.arena = arena};

    table_add(&table, "AUTOSCALER", "MODE", "CONTAINER", "TARGET", "PODS");
    vec_each (sizing, &plan->sizings) {
        const char *mode = arena_printf(arena, sizing->ours ? "%s" : "%s (not ours)", update_mode_names[sizing->mode]);
        const struct condition *fault = &sizing->conditions[CONFIG_UNSUPPORTED];

        if (!sizing->containers.count)
            table_add(&table, sizing->autoscaler, mode, "-",
                      fault->reason ? fault->message : sizing->conditions[RECOMMENDATION_PROVIDED].message, "-");
        vec_each (each, &sizing->containers) {
            bool first = each == sizing->containers.items;
            table_add(&table, first ? sizing->autoscaler : "", first ? mode : "", each->container,
                      size_describe(arena, each->target), first ? describe_changes(arena, sizing) : "");
        }
    }
    print_if_filled(&table, "Resources\n");
}

static void print_sizing(struct arena *arena, const struct plan_sizing *sizing)
{
    struct table containers = {.arena = arena}, pods = {.arena = arena}, conditions = {.arena = arena};

    print_line("VerticalPodAutoscaler %s sizes %s in the mode %s.", sizing->autoscaler, sizing->target,
               update_mode_names[sizing->mode]);
    if (!sizing->ours)
        puts("It is left to another recommender: name " OUR_RECOMMENDER " in spec.recommenders, or pass --own-vpas.");
    table_add(&containers, "CONTAINER", "TARGET", "LOWER BOUND", "UPPER BOUND");
    vec_each (each, &sizing->containers)
        table_add(&containers, each->container, size_describe(arena, each->target), size_describe(arena, each->lower),
                  size_describe(arena, each->upper));
    print_if_filled(&containers, "");
    if (sizing->steps.count)
        putchar('\n');
    vec_each (step, &sizing->steps)
        print_line("  %s", *step);

    table_add(&pods, "POD", "ACTION", "REASON", "DETAIL");
    vec_each (change, &sizing->pods)
        table_add(&pods, change->pod, action_words[change->action], change->reason, change->detail);
    print_if_filled(&pods, "");

    table_add(&conditions, "CONDITION", "STATUS", "REASON", "MESSAGE");
    for (enum vpa_condition_type type = 0; type < VPA_CONDITION_COUNT; type++) {
        const struct condition *set = &sizing->conditions[type];
        if (set->reason)
            table_add(&conditions, vpa_condition_names[type], set->holds ? "True" : "False", set->reason, set->message);
    }
    print_if_filled(&conditions, "");
}

enum exit_status explain_vpa(struct options *options, const struct source *source, const char *name)
{
    struct verdict verdict = {0};

    if (!cluster_get(&source->cluster, KIND_VPA, name))
        return explain_not_found(&options->arena, &source->cluster, KIND_VPA, name);
    enum exit_status status = source_decide(source, options, options->settings.policies, &verdict);
    const struct plan_sizing *sizing = status == EXIT_DONE ? vec_find_named(&verdict.plan->sizings, name) : NULL;
    if (sizing && options_want_json(options))
        print_json(plan_sizing_to_json(&options->arena, sizing));
    else if (sizing)
        print_sizing(&options->arena, sizing);
    verdict_free(&verdict);
    return status;
}
