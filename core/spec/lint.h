/* Mistakes that show without running a policy: an undefined global, a misspelt field, or a hook outside the policy's
 * table. The rules are in lua/autoscaler/testing/lint.lua. */
#pragma once

#include "core/policy/set.h"

/* Adds to `mistakes`, unless it has them, those in one of the set's files and in the files that it requires. Each
 * starts with "file.lua:LINE: ". A bundled file has none. It only compiles the files, so it needs no child process. */
void lint_policy(struct arena *arena, const struct policy_set *set, const struct policy_file *file,
                 string_list *mistakes);
