
#include <math.h>

#include "core/base/output.h"
#include "core/base/times.h"
#include "core/cli/ask.h"
#include "core/cli/commands.h"
#include "core/cluster/pause.h"
#include "core/plan/wording.h"

/* The daemon may be of another release, so no key is sure to be there. */
static const char *text_at(const cJSON *json, const char *path)
{
    return json_text_or(json, path, "-");
}

static const char *count_at(struct arena *arena, const cJSON *json, const char *path)
{
    return arena_printf(arena, "%.0f", json_number(json, path, 0));
}

/* How far the time at `path` is from the daemon's own time, so that the two clocks need not agree. */
static const char *distance(struct arena *arena, const cJSON *status, const cJSON *object, const char *path)
{
    double now = json_time(status, "time"), then = json_time(object, path);

    return now != 0 && then != 0 ? duration_format(arena, fabs(now - then)) : "?";
}

/* NULL if nothing is amiss. */
static const char *describe_health(struct arena *arena, const cJSON *status, const cJSON *group)
{
    if (json_text(group, "problem"))
        return arena_printf(arena, "left alone: %s", json_text(group, "problem"));
    if (json_at(group, "backoff"))
        return arena_printf(arena, "in backoff for another %s: %s: %s", distance(arena, status, group, "backoff.until"),
                            text_at(group, "backoff.code"), text_at(group, "backoff.message"));
    if (!json_true(group, "healthy"))
        return "too few of its nodes are ready";
    if (json_text(group, "awaitingSince"))
        return arena_printf(arena, "has awaited nodes for %s", distance(arena, status, group, "awaitingSince"));
    return json_number(group, "size", 0) >= json_number(group, "maxSize", 0) ? "at its maximum" : NULL;
}

/* What the pauses in force hold back of the group's scaling, or NULL. */
static const char *describe_pause(const cJSON *status, const cJSON *group)
{
    unsigned paused = 0;

    json_each (pause, json_at(status, "pauses"))
        if (!json_text(pause, "group") || pause_covers(json_text(pause, "group"), text_at(group, "name")))
            json_each (kind, json_at(pause, "only"))
                if (cJSON_IsString(kind))
                    (void)pause_kind_parse(kind->valuestring, &paused, IGNORE_ERROR);
    if ((paused & PAUSE_NODES) == PAUSE_NODES)
        return "paused";
    return paused & PAUSE_SCALE_UP ? "scale-up is paused" : paused & PAUSE_SCALE_DOWN ? "scale-down is paused" : NULL;
}

static const char *describe_state(struct arena *arena, const cJSON *status, const cJSON *group)
{
    const char *pause = describe_pause(status, group), *health = describe_health(arena, status, group);

    if (pause && health)
        return arena_printf(arena, "%s; %s", pause, health);
    return pause ? pause : health ? health : "ok";
}

static void print_facts(struct arena *arena, const cJSON *status)
{
    struct table facts = {.arena = arena};
    const char *decided = json_text(status, "lastDecision.time"), *halt = json_text(status, "lastDecision.halt");
    string_list policies = {0};

    json_each (policy, json_at(status, "policies"))
        vec_add(arena, &policies, text_at(policy, "name"));
    table_add(&facts, "Daemon:",
              arena_printf(arena, "%s (%s), version %s, up for %s", text_at(status, "identity"),
                           text_at(status, "role"), text_at(status, "version"),
                           distance(arena, status, status, "started")));
    table_add(&facts, "Leader:",
              json_true(status, "dryRun") ? "not this process: a dry run writes nothing"
                                          : json_text_or(status, "leader", "nobody"));
    table_add(&facts, "Policies:",
              arena_printf(arena, "%s: %s", text_at(status, "policyVersion"), describe_names(arena, &policies, 8)));
    if (json_text(status, "policiesRejected"))
        table_add(&facts, "Rejected edit:", json_text(status, "policiesRejected"));
    if (json_text(status, "pausesUnreadable"))
        table_add(&facts, "Pauses:", arena_printf(arena, "cannot be read: %s", json_text(status, "pausesUnreadable")));
    else if (!json_first(json_at(status, "pauses")))
        table_add(&facts, "Pauses:", "none");
    json_each (pause, json_at(status, "pauses"))
        table_add(&facts, "Paused:", text_at(pause, "description"));
    json_each (fleet, json_at(status, "fleets"))
        table_add(&facts, arena_printf(arena, "Fleet %s:", text_at(fleet, "name")), text_at(fleet, "description"));
    if (json_text(status, "trouble"))
        table_add(&facts, "Trouble:", json_text(status, "trouble"));
    if (halt)
        table_add(&facts, "Halted:", halt);
    if (decided)
        table_add(&facts, "Last decision:",
                  arena_printf(arena, "%s ago (it decides when something changes or is due)",
                               distance(arena, status, status, "lastDecision.time")));
    table_add(&facts, "Nodes:", count_at(arena, status, "nodes"));
    table_add(&facts, "Pending pods:",
              json_number(status, "lastDecision.unhelpedPods", 0) > 0
                  ? arena_printf(arena, "%s, and no group can take %s; see `%s explain pods`",
                                 count_at(arena, status, "pendingPods"),
                                 count_at(arena, status, "lastDecision.unhelpedPods"), program_name)
                  : count_at(arena, status, "pendingPods"));
    table_print(&facts, "");
}

static void print_status(struct arena *arena, const cJSON *status)
{
    struct table groups = table_new(arena, "GROUP", "SIZE", "MIN", "MAX", "READY", "UNNEEDED", "STATE");
    struct table removals = table_new(arena, "NODE", "GROUP", "PHASE");
    struct table errors = table_new(arena, "POLICY", "HOOK", "MESSAGE");
    struct table rotations = table_new(arena, "GROUP", "STATE");

    print_facts(arena, status);
    json_each (group, json_at(status, "nodeGroups"))
        table_add(&groups, text_at(group, "name"), count_at(arena, group, "size"), count_at(arena, group, "minSize"),
                  count_at(arena, group, "maxSize"), count_at(arena, group, "ready"),
                  count_at(arena, group, "unneeded"), describe_state(arena, status, group));
    table_print_section(&groups, NULL);
    json_each (rotation, json_at(status, "rotations"))
        table_add(&rotations, text_at(rotation, "nodeGroup"), text_at(rotation, "description"));
    table_print_section(&rotations, "Rotation");
    json_each (removal, json_at(status, "removals"))
        table_add(&removals, text_at(removal, "node"), text_at(removal, "nodeGroup"), text_at(removal, "phase"));
    table_print_section(&removals, "Being removed");
    json_each (error, json_at(status, "policyErrors"))
        table_add(&errors, text_at(error, "policy"), text_at(error, "hook"), text_at(error, "message"));
    table_print_section(&errors, "Policy errors in the last decision");
}

enum exit_status command_status(struct options *options)
{
    struct daemon_answer answer = daemon_ask(options, "/api/v1/status");

    if (answer.outcome != DAEMON_ANSWERED)
        return fail_unanswered(&answer);
    if (options_want_json(options))
        print_json(answer.json);
    else
        print_status(&options->arena, answer.json);
    return EXIT_DONE;
}
