/* The module "autoscaler.testing.engine": the flag parser and the decision, for specs to call.
 * lua/autoscaler/testing/engine.lua describes it. */
#pragma once

#include "core/cluster/settings.h"
#include "core/policy/guard.h"
#include "core/policy/set.h"

struct spec_engine {
    const struct policy_set *set;  /* where the policies that a spec names come from */
    const struct settings *limits; /* without a folder, a spec cannot raise these */
    const char *folder;            /* where snapshots are read from; NULL for none */
    struct guard_account *account; /* the spec's, if it is guarded */
    double seconds;                /* spent on decisions so far */
};

/* `engine` must outlive the state. */
void spec_engine_push(lua_State *lua, struct spec_engine *engine);
