#include "core/policy/trace.h"

#include "core/base/output.h"

void trace_add_to_json(struct arena *arena, cJSON *root, const struct policy_report *report)
{
    cJSON *list = json_ensure_array(arena, root, "trace");

    vec_each (call, &report->trace) {
        cJSON *entry = json_append(list, json_object(arena));

        json_put_text(arena, entry, "policy", call->policy);
        json_put_text(arena, entry, "hook", hook_names[call->hook]);
        json_put_text(arena, entry, "subject", call->subject);
        json_put_text(arena, entry, "answer", call->answer);
        json_put_text(arena, entry, "error", call->failure);
        json_put_number(arena, entry, "seconds", call->seconds);
    }
    if (report->untraced_calls)
        json_put_number(arena, root, "untracedCalls", report->untraced_calls);
}

void trace_print(struct arena *arena, const struct policy_report *report)
{
    struct table table = table_new(arena, "POLICY", "HOOK", "ABOUT", "TIME", "ANSWER");

    vec_each (call, &report->trace)
        table_add(&table, call->policy, hook_names[call->hook], call->subject ? call->subject : "the cluster",
                  arena_printf(arena, "%.3f ms", call->seconds * 1000),
                  call->failure ? arena_printf(arena, "failed: %s", call->failure) : call->answer);
    table_print_section(&table, "Hook calls");
    if (report->untraced_calls)
        print_line("  ... and %d more", report->untraced_calls);
}
