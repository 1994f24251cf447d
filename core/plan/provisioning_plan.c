#include "core/plan/provisioning_plan.h"

#include "core/plan/plan_workload.h"

const char *const request_state_names[] = {"Waiting", "NoCapacity", "Ordering", "Booked", "BookingExpired", "Failed"};

cJSON *plan_request_condition_to_json(struct arena *arena, const struct plan_request *request,
                                      enum request_condition type)
{
    const struct condition *condition = &request->conditions[type];
    cJSON *json = condition_to_json(arena, request_condition_names[type], condition);

    json_put_text(arena, json, "message", condition->message ? condition->message : "");
    json_put_time(arena, json, "lastTransitionTime", condition->since);
    return json;
}

cJSON *plan_request_to_json(struct arena *arena, const struct plan_request *request)
{
    cJSON *json = json_object(arena);

    json_put_text(arena, json, "request", request->key);
    json_put_text(arena, json, "class", request->class_name);
    json_put_text(arena, json, "state", request_state_names[request->state]);
    json_put_text(arena, json, "detail", request->detail);
    json_put_number(arena, json, "pods", request->pods);
    json_put_number(arena, json, "consumed", request->consumed);
    json_put_number(arena, json, "held", request->held);
    json_put_bool(arena, json, "delete", request->to_delete);
    cJSON *conditions = json_ensure_array(arena, json, "conditions");
    for (enum request_condition type = 0; type < REQUEST_CONDITION_COUNT; type++)
        if (request->conditions[type].reason)
            json_append(conditions, plan_request_condition_to_json(arena, request, type));
    return json;
}
