#include "core/cli/history_table.h"

#include "core/base/output.h"
#include "core/base/text.h"
#include "core/plan/wording.h"

static const char *describe_event(struct arena *arena, const cJSON *event, const char *pod)
{
    const char *detail = json_text_or(event, "detail", "-");
    string_list pods = {0};

    json_each (key, json_at(event, "pods"))
        if (cJSON_IsString(key) && (!pod || text_equal(pod, key->valuestring)))
            vec_add(arena, &pods, key->valuestring);
    if (!pods.count || !text_is_any(json_text(event, "action"), "remove", "evict"))
        return detail;
    return arena_printf(arena, "%s; evicted %s", detail, describe_names(arena, &pods, 3));
}

void print_history_table(struct arena *arena, const cJSON *events, const char *pod)
{
    struct table table = table_new(arena, "TIME", "ACTION", "GROUP", "OBJECT", "POLICY", "DETAIL");

    json_each (event, events)
        table_add(&table, json_text_or(event, "time", "-"), json_text_or(event, "action", "-"),
                  json_text_or(event, "nodeGroup", "-"),
                  json_text_or(event, json_text(event, "workload") ? "workload" : "node", "-"),
                  json_text_or(event, "policy", "-"), describe_event(arena, event, pod));
    table_print(&table, "");
}
