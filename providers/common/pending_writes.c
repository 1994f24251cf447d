#include "providers/common/pending_writes.h"

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"

enum { LONGEST_LAG = 60, LONGEST_OPERATION = 1800, FAILURE_STANDS = 600 }; /* seconds */

struct operation {
    const char *handle;
    enum write_kind kind;
    double give_up_at;
    int ordered;         /* machines, for WRITE_GROW */
    string_list removed; /* provider ids, for WRITE_REMOVE */
};

struct failed_deletion {
    const char *provider_id, *message;
    double at;
};

/* Forgets the failed deletions that are old, and that of `provider_id`, which may be NULL. */
static void forget_failed_deletions(struct pending_writes *pending, const char *provider_id)
{
    vec_keep(failed, &pending->failed_deletions,
             !text_equal(failed->provider_id, provider_id) && clock_steady() <= failed->at + FAILURE_STANDS);
}

static void forget_writes(struct pending_writes *pending)
{
    pending->replaced_targets.count = pending->removed.count = 0;
}

static bool order_is_pending(const struct pending_writes *pending)
{
    return vec_any(operation, &pending->operations, operation->kind == WRITE_GROW);
}

bool pending_writes_are_open(const struct pending_writes *pending)
{
    return pending->operations.count || pending->failure.message;
}

void pending_writes_record(struct pending_writes *pending, enum write_kind kind, const struct group_write *change,
                           struct cloud_group *group)
{
    struct arena *arena = &pending->arena;
    struct operation operation = {.handle = arena_strdup(arena, change->operation),
                                  .kind = kind,
                                  .give_up_at = clock_steady() + LONGEST_OPERATION,
                                  .ordered = change->size - group->target};

    vec_add(arena, &pending->replaced_targets, group->target);
    if (kind == WRITE_GROW && group->stated_size > change->size)
        vec_add(arena, &pending->replaced_targets, group->stated_size);
    vec_each (machine, &change->machines) {
        struct cloud_machine *listed = group_find_machine(group, machine->provider_id);
        if (listed)
            listed->state = MACHINE_DELETING;
        const char *provider_id = arena_strdup(arena, machine->provider_id);
        vec_add(arena, &pending->removed, provider_id);
        vec_add(arena, &operation.removed, provider_id);
        forget_failed_deletions(pending, provider_id);
    }
    if (change->operation)
        vec_add(arena, &pending->operations, operation);
    if (kind == WRITE_CANCEL)
        pending->excess = 0;
    if (kind == WRITE_GROW) {
        pending->failure = group->order_error = (struct fault){0};
        pending->refused = 0;
    }
    pending->target = group->target = change->size;
    group->stated_size = change->size - change->surplus;
    pending->ordered = order_is_pending(pending) || pending->failure.message ? change->size : 0;
    pending->trusted_until = clock_steady() + LONGEST_LAG;
}

/* From now on the readings say whether the operation's machines are going. Any that is not gets the job's fault. */
static void fail_deletion(struct cloud_job *job, struct pending_writes *pending, const struct operation *operation)
{
    const char *message = arena_strdup(&pending->arena, job->fault.message);

    vec_keep(provider_id, &pending->removed, !string_list_has(&operation->removed, *provider_id));
    pending->replaced_targets.count = 0;
    vec_each (provider_id, &operation->removed)
        vec_add(&pending->arena, &pending->failed_deletions,
                (struct failed_deletion){*provider_id, message, clock_steady()});
}

static bool has_ended(struct cloud_job *job, struct pending_writes *pending, const char *group,
                      const struct operation *operation)
{
    enum progress progress = PROGRESS_PENDING;

    if (!job->cloud->ops->follow(job, operation->handle, &progress)) {
        bool passing = fault_is_delay(&job->fault) || job->fault.kind == FAULT_UNANSWERED;
        if (!passing) {
            log_warning("%s: the outcome of a change will stay unknown: %s", group, job->fault.message);
            return true;
        }
    } else if (operation->kind == WRITE_REMOVE && (progress == PROGRESS_FAILED || progress == PROGRESS_PREEMPTED)) {
        if (progress == PROGRESS_FAILED)
            log_warning("%s: a deletion that was accepted has failed: %s", group, job->fault.message);
        fail_deletion(job, pending, operation);
    } else if (progress == PROGRESS_FAILED) {
        /* The cloud may have undone the write, so an earlier size is no longer a sign of lag. */
        forget_writes(pending);
        if (operation->kind == WRITE_GROW && !fault_is_delay(&job->fault)) {
            pending->failure = fault_copy(&pending->arena, &job->fault);
            pending->failed_at = pending->refused_at = clock_steady();
            pending->refused += operation->ordered;
        } else {
            log_warning("%s: a change that was accepted has failed: %s", group, job->fault.message);
        }
    }
    return progress != PROGRESS_PENDING || clock_steady() > operation->give_up_at;
}

void pending_writes_follow(struct cloud_job *job, struct pending_writes *pending, const char *group)
{
    vec_keep(operation, &pending->operations, !has_ended(job, pending, group, operation));
}

static void forget_what_is_old(struct pending_writes *pending)
{
    if (clock_steady() > pending->failed_at + FAILURE_STANDS)
        pending->failure = (struct fault){0};
    if (!order_is_pending(pending) && !pending->failure.message)
        pending->ordered = 0;
    /* A failed deletion is reported only once the operations have ended, so it must not grow old before. */
    if (pending->operations.count)
        vec_each (failed, &pending->failed_deletions)
            failed->at = clock_steady();
    forget_failed_deletions(pending, NULL);
    if (clock_steady() <= pending->trusted_until)
        return;
    forget_writes(pending);
    if (!pending_writes_are_open(pending) && !pending->failed_deletions.count) {
        arena_free(&pending->arena);
        *pending = (struct pending_writes){.cancelled = pending->cancelled,
                                           .excess = pending->excess,
                                           .refused = pending->refused,
                                           .refused_at = pending->refused_at};
    }
}

/* A later operation may finish a preempted deletion, so none is reported while an operation is pending. */
static void report_failed_deletions(struct cloud_job *job, const struct pending_writes *pending,
                                    struct cloud_group *group)
{
    vec_each (machine, &group->machines) {
        machine->deletion_error = NULL;
        vec_each (failed, &pending->failed_deletions)
            if (!pending->operations.count && text_equal(failed->provider_id, machine->provider_id))
                machine->deletion_error = arena_strdup(job->arena, failed->message);
    }
}

/* The size falls only by machines that two sources call missing: the list, and the operation that failed to create
 * them. Writing the rest of the stated size again makes the cloud retry it, which covers the new order. */
bool pending_writes_fit_order(struct cloud_job *job, const struct pending_writes *pending,
                              const struct cloud_group *group, int *size)
{
    *size = MAX_OF(*size, group->stated_size - MIN_OF(pending->refused, pending->cancelled));
    if (*size < group->stated_size && (group->busy || clock_steady() < pending->refused_at + LONGEST_LAG))
        return job_fail(job, FAULT_BUSY, "%s may yet list machines of the order that failed", group->id);
    return true;
}

void pending_writes_correct(struct cloud_job *job, struct pending_writes *pending, struct cloud_group *group)
{
    forget_what_is_old(pending);
    vec_each (machine, &group->machines)
        if (string_list_has(&pending->removed, machine->provider_id))
            machine->state = MACHINE_DELETING;
    report_failed_deletions(job, pending, group);

    int live = group_live_count(group), deleting = group->machines.count - live;
    /* A machine that comes for a cancelled order takes up its place. One that is being deleted does not, since the
     * stated size may have dropped it already. */
    pending->cancelled = MIN_OF(pending->cancelled, MAX_OF(group->stated_size - live, 0));
    int target =
        MAX_OF(group->stated_size - pending->cancelled - (job->cloud->ops->counts_deleting ? deleting : 0), live);
    if (!pending->failure.message)
        pending->refused = MIN_OF(pending->refused, pending->cancelled);
    vec_each (replaced, &pending->replaced_targets)
        group->lags |= target == *replaced && target != pending->target;
    if (group->lags)
        target = MAX_OF(pending->target, live);
    group->target = MAX_OF(target, pending->ordered);

    /* If every ordered machine is listed, each failed machine carries its own error, so the order needs none. */
    if (group->target == live)
        pending->failure = (struct fault){0};
    if (pending->failure.message)
        group->order_error = fault_copy(job->arena, &pending->failure);
    if (pending->operations.count && !group->busy)
        group->busy = "the cloud is still working on an earlier change";
}
