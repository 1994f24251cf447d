/* Hooks that have overrun. Each counts as failed, without being run, for a time that doubles with every overrun. */
#pragma once

#include "core/policy/report.h"

/* A zeroed struct is empty. */
struct quarantine {
    struct arena arena;
    VEC(struct quarantined) hooks;
};

void quarantine_add(struct quarantine *quarantine, const policy_error_list *overruns);
/* Those that are not to be run now. */
policy_error_list quarantine_list(struct arena *arena, const struct quarantine *quarantine);
/* Whether some hook has come free since this was last asked. */
bool quarantine_has_ended(struct quarantine *quarantine);
void quarantine_clear(struct quarantine *quarantine);
