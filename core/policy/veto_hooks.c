#include "core/policy/veto_hooks.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/policy/context.h"
#include "core/policy/trial.h"
#include "core/policy/views.h"

struct disruption_facts {
    struct disruption disruption;
    int group_nodes;
    const disruption_list *under_way;
};

struct veto_question {
    enum hook hook;
    const struct node_facts *node;             /* for can_remove */
    const struct swap_facts *swap;             /* for can_replace */
    const struct disruption_facts *disruption; /* for can_disrupt */
    const char *purpose;
    struct objection objection;
    const policy_list *policies; /* NULL for all */
    bool ignores_utilization;
};

static void push_swap(lua_State *lua, const struct swap_facts *swap)
{
    lua_createtable(lua, 0, 7);
    lua_createtable(lua, swap->remove.count, 0);
    for (int i = 0; i < swap->remove.count; i++) {
        view_push_node(lua, swap->remove.items[i]);
        lua_rawseti(lua, -2, i + 1);
    }
    lua_setfield(lua, -2, "remove");
    lua_createtable(lua, swap->add.count, 0);
    for (int i = 0; i < swap->add.count; i++) {
        lua_createtable(lua, 0, 2);
        view_push_group(lua, swap->add.items[i].group);
        lua_setfield(lua, -2, "group");
        view_set_number(lua, "count", swap->add.items[i].count);
        lua_rawseti(lua, -2, i + 1);
    }
    lua_setfield(lua, -2, "add");
    view_set_number(lua, "price_before", swap->price_before);
    view_set_number(lua, "price_after", swap->price_after);
    view_set_number(lua, "saving", swap->price_before - swap->price_after);
    view_set_number(lua, "evictions", swap->evictions);
    view_set_number(lua, "moving", swap->moving);
    view_set_bool(lua, "early", swap->early);
    view_set_number(lua, "last_growth", swap->last_scale_up_at != 0 ? swap->last_scale_up_at : NAN);
}

static void push_disruption(lua_State *lua, const struct disruption_facts *facts)
{
    lua_createtable(lua, 0, 4);
    view_push_node(lua, facts->disruption.node);
    lua_setfield(lua, -2, "node");
    view_set_text(lua, "reason", facts->disruption.reason);
    view_set_number(lua, "group_nodes", facts->group_nodes);
    lua_createtable(lua, facts->under_way->count, 0);
    for (int i = 0; i < facts->under_way->count; i++) {
        const struct disruption *other = &facts->under_way->items[i];

        lua_createtable(lua, 0, 3);
        view_set_text(lua, "node", other->node->node->object.name);
        view_set_text(lua, "group", other->node->group->spec->object.name);
        view_set_text(lua, "reason", other->reason);
        lua_rawseti(lua, -2, i + 1);
    }
    lua_setfield(lua, -2, "under_way");
}

static int push_question(lua_State *lua, void *data)
{
    const struct veto_question *question = data;

    if (question->node)
        view_push_node(lua, question->node);
    else if (question->disruption)
        push_disruption(lua, question->disruption);
    else
        push_swap(lua, question->swap);
    context_push_for(lua, question->purpose);
    return 2;
}

static bool take_answer(lua_State *lua, int first, void *data)
{
    struct veto_question *question = data;

    if (!lua_isnil(lua, first) && !lua_isboolean(lua, first))
        hook_reject(lua, question->hook, first, "true, false or nil");
    if (lua_isnil(lua, first) || lua_toboolean(lua, first))
        return false;
    const struct policy *policy = policy_of(lua);
    const char *detail = hook_take_text(lua, question->hook, first + 1, MAX_DETAIL_BYTES);
    const char *reason = hook_take_text(lua, question->hook, first + 2, MAX_REASON_BYTES);
    if (question->ignores_utilization && text_equal(reason, "NotUnderutilized"))
        return false;
    if (!detail)
        detail = arena_printf(policy->host->arena, "%s says no", policy->file->name);
    question->objection = (struct objection){policy->file->name, reason ? reason : "Policy", detail, false};
    return true;
}

static struct objection ask(struct host *host, struct veto_question question, struct hook_subject subject)
{
    const char *budgets = NODE_BUDGETS_POLICY; /* it counts as opt-in where a decision has opened it */
    struct objection failure = policies_ask(
        host, &(struct hook_call){question.hook, push_question, take_answer, &question, .subject = subject,
                                  .opted_in = &(string_list){&budgets, 1, 1}, .policies = question.policies});

    return failure.policy ? failure : question.objection;
}

struct objection policies_can_remove_among(struct host *host, const struct node_facts *node, const char *purpose,
                                           const policy_list *policies, bool surplus)
{
    struct hook_subject subject = subject_of_node(host->arena, node->node->object.name);

    return ask(host,
               (struct veto_question){HOOK_CAN_REMOVE, .node = node, .purpose = purpose, .policies = policies,
                                      .ignores_utilization = surplus},
               subject);
}

struct objection policies_can_remove(struct host *host, const struct node_facts *node, const char *purpose)
{
    return policies_can_remove_among(host, node, purpose, NULL, false);
}

policy_list policies_that_read_sizes(struct host *host)
{
    policy_list policies = {0};

    vec_each (policy, &host->policies)
        if ((*policy)->has_read_size && policy_has_hook(*policy, HOOK_CAN_REMOVE))
            vec_add(host->arena, &policies, *policy);
    return policies;
}

void try_can_remove(const struct trial *trial)
{
    vec_each (node, &trial->nodes)
        policies_can_remove(trial->host, *node, "remove");
}

void subject_add_swapped_node(struct arena *arena, struct hook_subject *subject, const struct node *node)
{
    const char *name = arena_printf(arena, "swap of %.253s", node->object.name);

    vec_add(arena, &subject->parts, name);
    subject->scope = "swaps";
    if (!subject->name) {
        subject->name = name;
        return;
    }
    /* The nodes' names together could be too long for the child's page. */
    const char *both = arena_printf(arena, "%s %s", subject->name, name);
    subject->name = arena_printf(arena, "swap %llx", (unsigned long long)hash_bytes(both, strlen(both)));
}

struct objection policies_can_replace(struct host *host, const struct swap_facts *swap)
{
    struct hook_subject subject = {0};

    vec_each (node, &swap->remove)
        subject_add_swapped_node(host->arena, &subject, (*node)->node);
    return ask(host, (struct veto_question){HOOK_CAN_REPLACE, .swap = swap, .purpose = "replace"}, subject);
}

/* Offers to swap the first sample node for a like one at half its price. */
void try_can_replace(const struct trial *trial)
{
    if (!trial->nodes.count)
        return;
    struct arena *arena = trial->host->arena;
    struct node_facts *old = arena_copy(arena, trial->nodes.items[0], sizeof *old);
    struct group_facts *priced = arena_copy(arena, old->group, sizeof *priced);

    priced->price = priced->price > 0 ? priced->price : 1;
    old->group = priced;
    struct swap_facts swap = {.price_before = priced->price, .price_after = priced->price / 2};
    vec_add(arena, &swap.remove, old);
    vec_add(arena, &swap.add, (struct addition_facts){priced, 1});
    policies_can_replace(trial->host, &swap);
}

struct objection policies_can_disrupt(struct host *host, struct disruption disruption, int group_nodes,
                                      const disruption_list *under_way)
{
    struct hook_subject subject = {.name =
                                       arena_printf(host->arena, "node %.253s", disruption.node->node->object.name)};
    struct disruption_facts facts = {disruption, group_nodes, under_way};
    const char *purpose = text_equal(disruption.reason, "Unneeded") ? "remove" : "replace";

    return ask(host, (struct veto_question){HOOK_CAN_DISRUPT, .disruption = &facts, .purpose = purpose}, subject);
}

void try_can_disrupt(const struct trial *trial)
{
    vec_each (node, &trial->nodes)
        policies_can_disrupt(trial->host, (struct disruption){*node, "Unneeded"}, 1, &(disruption_list){0});
}

static bool take_demand_to_replace(lua_State *lua, int first, void *data)
{
    const struct policy *policy = policy_of(lua);

    if (!lua_isnil(lua, first) && !lua_isboolean(lua, first))
        hook_reject(lua, HOOK_MUST_REPLACE, first, "true, false or nil");
    if (!lua_toboolean(lua, first))
        return false;
    const char *detail = hook_take_text(lua, HOOK_MUST_REPLACE, first + 1, MAX_DETAIL_BYTES);
    const char *reason = hook_take_text(lua, HOOK_MUST_REPLACE, first + 2, MAX_REASON_BYTES);
    /* Node budgets tell rotation from the other disruptions by these two reasons. */
    if (text_is_any(reason, "Cheaper", "Unneeded"))
        hook_reject(lua, HOOK_MUST_REPLACE, first + 2, "a reason other than Cheaper and Unneeded");
    *(struct objection *)data = (struct objection){
        policy->file->name, text_or(reason, "Policy"),
        detail ? detail : arena_printf(policy->host->arena, "%s says so", policy->file->name), false};
    return true;
}

struct objection policies_must_replace(struct host *host, const struct node_facts *node)
{
    struct objection answer = {0};
    struct hook_subject subject = {.name = arena_printf(host->arena, "node %.253s", node->node->object.name)};

    policies_ask(host, &(struct hook_call){HOOK_MUST_REPLACE, NULL, take_demand_to_replace, &answer, subject,
                                           .node = node, .purpose = "replace"});
    return answer;
}

void try_must_replace(const struct trial *trial)
{
    vec_each (node, &trial->nodes)
        policies_must_replace(trial->host, *node);
}
