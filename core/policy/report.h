/* What policies hand back beside their answers. It is part of the plan, and lives in the plan's arena. */
#pragma once

#include "core/base/json.h"
#include "core/base/vec.h"
#include "core/cluster/policy_input.h"
#include "core/policy/hook_table.h"

enum { MAX_TRACED_CALLS = 100000 };

struct policy_error {
    const char *policy;
    enum hook hook;
    const char *message;
};
typedef VEC(struct policy_error) policy_error_list;
/* Adds them to the array `policyErrors` of `root`, which is made if it is not there. */
void policy_errors_add_to_json(struct arena *arena, cJSON *root, const policy_error_list *errors);

struct policy_note {
    enum { NOTE_LOG, NOTE_EVENT, NOTE_WARNING, NOTE_METRIC } kind;
    const char *policy;
    const char *name; /* an event's reason, or a metric's name */
    const char *message;
    const char *config_map; /* what an event is about; NULL for the status ConfigMap */
    double value;           /* of a metric */
};

struct policy_state {
    const char *policy;
    const char *json;
};
typedef VEC(struct policy_state) policy_state_list;

struct policy_summary {
    const char *name, *origin;
    unsigned hooks;     /* a bit for each enum hook that it has */
    double cpu_seconds; /* sampled by a timer, so it is coarse */
};

/* One call of a hook, for --trace. */
struct hook_trace {
    const char *policy;
    enum hook hook;
    const char *subject; /* such as "node a-1"; NULL if the hook is about the whole cluster */
    const char *answer;  /* its results in Lua's syntax; NULL if it gave none */
    const char *failure; /* NULL if it did not fail */
    double seconds;      /* elapsed inside the hook */
};

struct policy_report {
    const char *version;
    VEC(struct policy_summary) policies;
    policy_error_list errors; /* each distinct message once */
    VEC(struct policy_note) notes;
    policy_state_list states;      /* only the states that changed */
    VEC(struct hook_trace) trace;  /* the first MAX_TRACED_CALLS, in order; empty without --trace */
    int untraced_calls;            /* how many later calls `trace` had no room for */
    input_declaration_list inputs; /* of the policies that were loaded */
    bool read_clock;               /* a policy read ctx.now, so the same cluster may get another answer later */
};
