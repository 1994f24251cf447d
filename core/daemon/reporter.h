/* The logs, events and metrics that come from a plan itself, and from reloads; the actor reports what it does. */
#pragma once

#include "core/base/repeats.h"
#include "core/base/token_bucket.h"
#include "core/daemon/policy_watcher.h"
#include "core/kube/events.h"

/* Set the first two fields and zero the rest. */
struct reporter {
    const struct cluster *cluster;
    const struct settings *settings;
    struct recorder *recorder;                  /* NULL while no event is to be sent */
    struct repeats said;                        /* so that a message which lasts is logged once */
    struct token_bucket logs, events, failures; /* limit what policies can make the daemon write */
};

/* `groups_known` is false while there is no provider or it is failing, when "no group helps" would mislead. */
void report_plan(struct reporter *reporter, const struct plan *plan, bool groups_known);
/* Reports only the policies' errors, notes and CPU time. report_plan includes this. */
void report_policy_work(struct reporter *reporter, const struct policy_report *report);
/* Logs what a dry run would have done, once for as long as that lasts. */
void report_intent(struct reporter *reporter, const char *format, ...) PRINTF_LIKE(2);
void report_accepted(struct reporter *reporter, const struct policy_watcher *watcher);
void report_rejected(struct reporter *reporter, const struct policy_watcher *watcher, const char *why);
void reporter_close(struct reporter *reporter);
