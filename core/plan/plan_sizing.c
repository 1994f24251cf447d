#include "core/plan/plan_sizing.h"

#include <math.h>

#include "core/base/text.h"
#include "core/plan/plan_workload.h"

/* The bounds narrow a little with every sample, so a change below this share is not written to the status. */
static const double BOUNDS_DRIFT = 0.05;

static void put_size(struct arena *arena, cJSON *object, const char *key, struct size size)
{
    cJSON *list = json_ensure_object(arena, object, key);

    sized_each (resource)
        if (size.of[resource] != UNSTATED)
            json_put_text(arena, list, sized_resource_names[resource], size_format(arena, resource, size.of[resource]));
}

cJSON *plan_sizing_to_status(struct arena *arena, const struct plan_sizing *sizing, const struct vpa *vpa, double now)
{
    cJSON *status = json_object(arena), *conditions = json_ensure_array(arena, status, "conditions");
    cJSON *containers = json_ensure_array(arena, status, "recommendation.containerRecommendations");

    vec_each (recommendation, &sizing->containers) {
        cJSON *entry = json_append(containers, json_object(arena));

        json_put_text(arena, entry, "containerName", recommendation->container);
        put_size(arena, entry, "target", recommendation->target);
        put_size(arena, entry, "lowerBound", recommendation->lower);
        put_size(arena, entry, "upperBound", recommendation->upper);
        put_size(arena, entry, "uncappedTarget", recommendation->uncapped);
    }
    for (enum vpa_condition_type type = 0; type < VPA_CONDITION_COUNT; type++) {
        const struct condition *condition = &sizing->conditions[type], *old = vpa ? &vpa->conditions[type] : NULL;
        if (!condition->reason)
            continue;
        cJSON *entry = json_append(conditions, condition_to_json(arena, vpa_condition_names[type], condition));
        if (old)
            json_put_time(arena, entry, "lastTransitionTime",
                          old->since != 0 && old->holds == condition->holds ? old->since : now);
    }
    return status;
}

cJSON *plan_sizing_to_json(struct arena *arena, const struct plan_sizing *sizing)
{
    static const char *const actions[] = {[CHANGE_HELD] = "Hold", [CHANGE_RESIZE] = "Resize", [CHANGE_EVICT] = "Evict"};
    const cJSON *status = plan_sizing_to_status(arena, sizing, NULL, 0);
    cJSON *json = json_object(arena);

    json_put_text(arena, json, "autoscaler", sizing->autoscaler);
    json_put_text(arena, json, "target", sizing->target);
    json_put_text(arena, json, "mode", update_mode_names[sizing->mode]);
    json_put_bool(arena, json, "ours", sizing->ours);
    json_put(arena, json, "containers", json_copy(arena, json_at(status, "recommendation.containerRecommendations")));
    json_put(arena, json, "conditions", json_copy(arena, json_at(status, "conditions")));
    cJSON *pods = json_ensure_array(arena, json, "pods");
    vec_each (change, &sizing->pods) {
        cJSON *entry = json_append(pods, json_object(arena));

        json_put_text(arena, entry, "pod", change->pod);
        json_put_text(arena, entry, "action", actions[change->action]);
        json_put_text(arena, entry, "reason", change->reason);
        json_put_text(arena, entry, "detail", change->detail);
    }
    json_put(arena, json, "steps", json_from_texts(arena, &sizing->steps));
    return json;
}

static bool is_near(struct size left, struct size right)
{
    sized_each (resource)
        if (fabs((double)(left.of[resource] - right.of[resource])) > BOUNDS_DRIFT * fabs((double)right.of[resource]))
            return false;
    return true;
}

bool plan_sizing_is_published(const struct plan_sizing *sizing, const struct vpa *vpa)
{
    int conditions = 0;

    if (!recommendations_agree(&sizing->containers, &vpa->recommendations))
        return false;
    vec_each (new, &sizing->containers) {
        const struct recommendation *old = recommendation_find(&vpa->recommendations, new->container);
        if (!is_near(new->lower, old->lower) || !is_near(new->upper, old->upper) ||
            !size_equal(new->uncapped, old->uncapped))
            return false;
    }
    for (enum vpa_condition_type type = 0; type < VPA_CONDITION_COUNT; type++) {
        const struct condition *new = &sizing->conditions[type], *old = &vpa->conditions[type];

        conditions += new->reason != NULL;
        if (!text_equal(new->reason, old->reason) || !text_equal(new->message, old->message))
            return false;
    }
    return conditions == vpa->condition_count;
}
