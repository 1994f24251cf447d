#include "core/plan/plan_json.h"

#include "core/plan/plan_rotation.h"

#include "core/base/text.h"
#include "core/plan/wording.h"

static cJSON *add_entry(struct arena *arena, cJSON *list, const char *key, const char *name)
{
    cJSON *entry = json_append(list, json_object(arena));
    json_put_text(arena, entry, key, name);
    return entry;
}

static void add_pods(struct arena *arena, cJSON *root, const struct plan *plan)
{
    vec_each (scale_up, &plan->scale_ups) {
        cJSON *entry = add_entry(arena, json_member(root, "scaleUp"), "nodeGroup", scale_up->group);
        json_put_number(arena, entry, "from", scale_up->from);
        json_put_number(arena, entry, "to", scale_up->to);
        cJSON *pods = json_ensure_array(arena, entry, "pods");
        vec_each (pod, &scale_up->pods)
            json_append(pods, json_from_text(arena, pod->key));
        json_put_text(arena, entry, "policy", scale_up->policy ? scale_up->policy : "");
        json_put_text(arena, entry, "detail", scale_up->why ? scale_up->why : "");
    }
    vec_each (unhelped, &plan->unhelped) {
        cJSON *entry = add_entry(arena, json_member(root, "unhelped"), "pod", unhelped->pod.key);
        cJSON *reasons = json_ensure_object(arena, entry, "reasons");
        vec_each (reason, &unhelped->reasons)
            json_append(reasons, json_from_text(arena, reason->reason))->string =
                (char *)describe_groups(arena, reason);
    }
    vec_each (waiting, &plan->waiting) {
        cJSON *entry = add_entry(arena, json_member(root, "waiting"), "pod", waiting->pod.key);
        json_put_text(arena, entry, "reason", waiting->reason);
        json_put_text(arena, entry, "detail", waiting->detail);
    }
}

static void add_nodes(struct arena *arena, cJSON *root, const struct plan *plan)
{
    vec_each (swap, &plan->savings.swaps)
        json_append(json_member(root, "replace"), plan_swap_to_json(arena, *swap));
    vec_each (headroom, &plan->savings.headroom)
        json_append(json_member(root, "headroom"), plan_headroom_to_json(arena, headroom));
    vec_each (node, &plan->nodes) {
        if (node->swap)
            continue;
        cJSON *entry =
            add_entry(arena, json_member(root, node->fate == FATE_REMOVE ? "scaleDown" : "kept"), "node", node->name);

        if (node->fate != FATE_REMOVE) {
            json_put_text(arena, entry, "reason", node->reason);
            json_put_text(arena, entry, "detail", node->detail);
            json_put_text(arena, entry, "policy", node->policy ? node->policy : "");
            json_put(arena, entry, "notReplaced", swap_obstacle_to_json(arena, node->unreplaced));
            continue;
        }
        json_put_text(arena, entry, "nodeGroup", node->group);
        cJSON *evict = json_ensure_array(arena, entry, "evict");
        vec_each (eviction, &node->evictions)
            json_append(evict, json_from_text(arena, eviction->pod.key));
    }
}

cJSON *plan_fleet_to_json(struct arena *arena, const struct plan_fleet *fleet)
{
    cJSON *json = json_object(arena);

    json_put_text(arena, json, "name", fleet->name);
    json_put_number(arena, json, "offerings", fleet->offerings);
    json_put_number(arena, json, "backedOff", fleet->backed_off);
    json_put_text(arena, json, "problem", fleet->problem);
    json_ensure_object(arena, json, "limits");
    for (size_t i = 0; i < COUNT_OF(fleet->amounts); i++) {
        const struct plan_fleet_amount *amount = &fleet->amounts[i];
        double unit = text_equal(amount->resource, "cpu") ? 1000 : 1;

        json_put_number(arena, json_ensure_object(arena, json, "used"), amount->resource, (double)amount->used / unit);
        if (amount->limit >= 0)
            json_put_number(arena, json_member(json, "limits"), amount->resource, (double)amount->limit / unit);
    }
    return json;
}

cJSON *plan_to_json(struct arena *arena, const struct plan *plan)
{
    static const char *const lists[] = {"scaleUp", "unhelped", "waiting",   "scaleDown",    "replace",
                                        "kept",    "headroom", "workloads", "policyErrors", "policies"};
    cJSON *root = json_object(arena);

    for (size_t i = 0; i < COUNT_OF(lists); i++)
        json_ensure_array(arena, root, lists[i]);
    add_pods(arena, root, plan);
    add_nodes(arena, root, plan);
    json_put(arena, root, "rotation", plan_rotation_to_json(arena, plan));
    plan_capacity_add_json(arena, root, &plan->capacity);
    vec_each (workload, &plan->workloads)
        json_append(json_member(root, "workloads"), plan_workload_to_json(arena, workload));
    cJSON *resources = json_ensure_array(arena, root, "resources");
    vec_each (sizing, &plan->sizings)
        json_append(resources, plan_sizing_to_json(arena, sizing));
    vec_each (request, &plan->requests)
        json_append(json_ensure_array(arena, root, "provisioningRequests"), plan_request_to_json(arena, request));
    vec_each (fleet, &plan->fleets)
        json_append(json_ensure_array(arena, root, "fleets"), plan_fleet_to_json(arena, fleet));
    json_put(arena, root, "groupSettings", plan_settings_to_json(arena, &plan->group_settings, NULL));
    policy_errors_add_to_json(arena, root, &plan->policies.errors);
    vec_each (policy, &plan->policies.policies)
        json_append(json_member(root, "policies"), json_from_text(arena, policy->name));
    json_put_text(arena, root, "policyVersion", plan->policies.version);
    return root;
}
