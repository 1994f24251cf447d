/* The working state of `autoscaler doctor`, and how a check reports a finding. */
#pragma once

#include "core/source/connection.h"
#include "core/source/single_decision.h"

enum finding_severity { SEVERITY_OK, SEVERITY_SKIPPED, SEVERITY_WARNING, SEVERITY_PROBLEM, SEVERITY_COUNT };

extern const char *const finding_severity_names[SEVERITY_COUNT];

struct finding {
    const char *check;
    enum finding_severity severity;
    const char *message;
    const char *remedy; /* NULL only with SEVERITY_OK */
};

/* A node autoscaler that the cluster runs: the pods that have the same arguments. */
struct installation {
    const char *id;
    string_list pods;            /* keys */
    const char *service_account; /* NAMESPACE/NAME */
    const char *priorities;      /* from its environment, or NULL */
    bool karpenter;
    bool placed;             /* one of its pods has a node, so it is no mere manifest */
    struct options *options; /* NULL if its arguments are unknown or do not parse */
    string_list faults;      /* why this program would not start with them */
    bool ours;               /* it runs this program, and not Cluster Autoscaler */
};

struct doctor {
    struct arena *arena;
    struct options *given;
    const struct options *daemon; /* the flags under examination: `given`, or else those of `subject` */
    struct source source;
    struct connection connection; /* its `kube` is NULL with files */
    bool cloud_failed;
    const char *missing_policy;      /* one of the daemon's that the plan was made without, or NULL */
    const char *asked;               /* the daemon that gave its own findings, in words; or NULL */
    const char *why_local;           /* if none did, why not */
    struct single_decision decision; /* its plan is NULL if none could be made */
    const cJSON *status;             /* what the status ConfigMap says, if it is recent; else NULL */

    /* Collected by doctor_on_object: */
    VEC(struct installation *) installations;
    const struct installation *subject; /* the first installation whose flags are known, or NULL */
    string_list misplaced_on_objects, misplaced_as_labels;
    string_list hpas_of_builtin_controller;

    const char *check; /* the name of the check that is running */
    VEC(struct finding) findings;
};

void doctor_report(struct doctor *doctor, enum finding_severity severity, const char *remedy, const char *format, ...)
    PRINTF_LIKE(4);
/* Reports OK, unless the running check has a finding already. */
void doctor_pass(struct doctor *doctor, const char *format, ...) PRINTF_LIKE(2);
/* As doctor_pass, for a check of the plan. If the plan lacks a policy, the check is skipped instead. */
void doctor_pass_by_plan(struct doctor *doctor, const char *message);
void doctor_run_check(struct doctor *doctor, const char *name, void (*check)(struct doctor *doctor));
int doctor_count(const struct doctor *doctor, enum finding_severity severity);
/* The form that docs/diagnosis.md describes. */
cJSON *doctor_to_json(const struct doctor *doctor);
/* Whether the plan knows the node groups. If not, the running check is noted as skipped. */
bool doctor_needs_groups(struct doctor *doctor);
/* "a, b, c and 4 more" */
const char *doctor_names(const struct doctor *doctor, const string_list *names);
/* Whether the flags that are examined come from the operator or a running pod, and are not mere defaults. */
bool doctor_knows_flags(const struct doctor *doctor);
