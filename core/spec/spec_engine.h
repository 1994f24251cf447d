/* The module "autoscaler.testing.engine": the flag parser and the decision, for specs to call.
 * lua/autoscaler/testing/engine.lua describes it. */
#pragma once

#include "core/config/options.h"
#include "core/config/settings.h"
#include "core/policy/guard.h"
#include "core/policy/set.h"

struct spec_engine {
    const struct policy_set *set;  /* where the policies that a spec names come from */
    const struct settings *limits; /* in a reload, a spec's flags cannot raise the policy limits above these */
    const char *folder;            /* where snapshots are read from; NULL in a reload */
    struct guard_account *account; /* the spec's CPU and memory use; NULL if it runs without limits */
    double seconds;                /* spent on decisions so far */
};

/* Pushes the module's table. `engine` must outlive the Lua state. */
void spec_engine_push(lua_State *lua, struct spec_engine *engine);

/* `autoscaler policy call FUNCTION`, the binary's end of lua/autoscaler/testing/bridge.lua. Reads the function's
 * arguments as a JSON array on standard input, and prints {"value": ..., "fault": ...}. */
enum exit_status library_call(struct options *options, const char *function);
