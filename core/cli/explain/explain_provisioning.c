/* Where one ProvisioningRequest stands, and why. */
#include "core/base/output.h"
#include "core/base/text.h"
#include "core/cli/explain/explain.h"

static void print_request(struct arena *arena, const struct plan_request *request)
{
    struct table conditions = table_new(arena, "CONDITION", "STATUS", "REASON");

    print_line("ProvisioningRequest %s asks for %d pod%s, in the class %s.", request->key, request->pods,
               text_plural(request->pods), request->class_name);
    print_line("%s: %s.", request_state_names[request->state], request->detail);
    print_line("Pods that have a node: %d. Pods that room is held for: %d.", request->consumed, request->held);
    if (request->to_delete)
        print_line("It has been over for a week, and is to be deleted.");
    for (enum request_condition type = 0; type < REQUEST_CONDITION_COUNT; type++)
        if (request->conditions[type].reason)
            table_add(&conditions, request_condition_names[type], request->conditions[type].holds ? "True" : "False",
                      request->conditions[type].reason);
    table_print_section(&conditions, NULL);
}

enum exit_status explain_provisioning_request(struct options *options, const struct source *source, const char *name)
{
    SCOPED(single_decision) decision = {0};

    if (!options->settings.provisioning_requests)
        return fail_saying(EXIT_USAGE, "ProvisioningRequests are answered only with --enable-provisioning-requests");
    if (!cluster_get(&source->cluster, KIND_PROVISIONING_REQUEST, name))
        return explain_not_found(&options->arena, &source->cluster, KIND_PROVISIONING_REQUEST, name);
    enum exit_status status = source_decide(source, options, options->settings.policies, &decision);
    if (status != EXIT_DONE)
        return status;
    const struct plan_request *request = vec_find_named(&decision.plan->requests, name);
    if (!request)
        return fail_saying(EXIT_USAGE,
                           "ProvisioningRequest %s is left alone: it is being deleted, or its class or "
                           "processorInstance is another controller's",
                           name);
    if (options_want_json(options))
        print_json(plan_request_to_json(&options->arena, request));
    else
        print_request(&options->arena, request);
    return EXIT_DONE;
}
