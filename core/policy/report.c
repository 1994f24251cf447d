#include "core/policy/report.h"

void policy_errors_add_to_json(struct arena *arena, cJSON *root, const policy_error_list *errors)
{
    cJSON *list = json_ensure_array(arena, root, "policyErrors");

    vec_each (error, errors) {
        cJSON *entry = json_append(list, json_object(arena));

        json_put_text(arena, entry, "policy", error->policy);
        json_put_text(arena, entry, "hook", hook_names[error->hook]);
        json_put_text(arena, entry, "message", error->message);
    }
}
