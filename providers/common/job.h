/* A job is one piece of a provider's work, run in a task. Whatever takes a job may wait, keeps its results in the
 * job's arena, and on failure returns false or NULL with the job's `fault` set. */
#pragma once

#include "core/base/json.h"
#include "core/base/vec.h"
#include "providers/common/task.h"

enum fault_kind {
    FAULT_REFUSED,     /* understood and not done: quota, capacity, a bad setting */
    FAULT_THROTTLED,   /* not done, and every call must slow down */
    FAULT_BUSY,        /* not done, because the group is in the middle of something */
    FAULT_UNANSWERED,  /* no usable answer, so a write may or may not have happened */
    FAULT_CREDENTIALS, /* missing, expired or wrong */
    FAULT_DENIED,      /* the identity lacks a permission */
    FAULT_MISSING,
};

struct fault {
    enum fault_kind kind;
    const char *code; /* the cloud's, or NULL */
    const char *message;
    bool maybe_done; /* see struct provider_result */
    bool group_only; /* with FAULT_THROTTLED: the limit may be one group's, so calls about other groups go on */
};

struct throttle {
    double until, backoff;
};

struct cloud_job {
    struct cloud *cloud;
    struct cloud_task *task;
    struct arena *arena;
    struct fault fault;
    string_list secrets;             /* struck from whatever a server says */
    struct throttle *group_throttle; /* set while the job works on one group */
};

struct cloud_job job_in(struct cloud *cloud, struct cloud_task *task);
/* Sets the job's fault, and returns false. */
bool job_fail(struct cloud_job *job, enum fault_kind kind, const char *format, ...) PRINTF_LIKE(3);
/* Fails the job because the reply to `call` has no valid `lacking`. Returns false. */
bool job_garbled(struct cloud_job *job, const char *call, const char *lacking);
/* job_fail and job_garbled, for a function that returns a pointer. They give NULL. */
#define job_fail_null(...) (job_fail(__VA_ARGS__), NULL)
#define job_garbled_null(...) (job_garbled(__VA_ARGS__), NULL)
/* Returns `value`, which was taken from `reply`. Fails as job_garbled does if the call worked but `value` is NULL. */
cJSON *job_require(struct cloud_job *job, const cJSON *reply, cJSON *value, const char *call, const char *lacking);

/* Classifies a failed HTTP call by its status, which is 0 if there was no answer and 2xx if the body was unusable. */
enum fault_kind fault_kind_of_status(int status);
/* Whether the call was throttled or the group was busy, so that the same call may work later. */
bool fault_is_delay(const struct fault *fault);
/* Ends a server's message, in place, at `marker`: where it starts to repeat the request, session token and all. */
void fault_drop_echo(struct fault *fault, const char *marker);
struct fault fault_copy(struct arena *arena, const struct fault *fault);

/* Has job_quote remove `secret` from messages. Returns `secret`, which must last as long as the job's arena. NULL is
 * accepted. */
const char *job_hide(struct cloud_job *job, const char *secret);
/* `text` without the job's secrets, percent-encoded or not, and cut to a length that suits an event. */
const char *job_quote(struct cloud_job *job, const char *text);
