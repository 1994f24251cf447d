#include "providers/common/writes.h"

#include <string.h>

#include "core/base/log.h"
#include "core/net/crypto.h"
#include "providers/common/table.h"

enum { MOST_SENDS = 2 };
/* Seconds before each check of whether an unanswered write was done. Most writes get the first USUAL_CHECKS checks. A
 * write that must not be done twice gets them all, which outlasts the minute for which reads may lag. */
static const double CHECK_DELAYS[] = {1, 2, 4, 8, 16, 32};
enum { USUAL_CHECKS = 3 };
/* Seconds before each check of whether a machine arrived while its order was being cancelled. */
static const double ARRIVAL_DELAYS[] = {0, 1};

static bool read_group(struct cloud_job *job, struct table_entry *entry, struct cloud_group *group)
{
    struct cloud_group fresh = {.id = entry->id};

    if (!job->cloud->ops->describe(job, &fresh) || (!fresh.problem && !entry_complete(job, entry, &fresh)))
        return false;
    if (fresh.problem) {
        entry_distrust(entry, fresh.problem);
        return job_fail(job, FAULT_REFUSED, "%s", fresh.problem);
    }
    fresh.bounds = entry->group.bounds;
    *group = fresh;
    entry_store(entry, group);
    return true;
}

static bool is_live(const struct cloud_group *group, const char *provider_id)
{
    const struct cloud_machine *machine = group_find_machine(group, provider_id);
    return machine && machine->state != MACHINE_DELETING;
}

enum write_outcome { NOT_DONE, DONE, UNCLEAR };

/* Tells whether a write was done, from the readings before and after it. */
static enum write_outcome judge(enum write_kind kind, const struct group_write *change,
                                const struct cloud_group *before, const struct cloud_group *after)
{
    int left = 0;

    vec_each (machine, &change->machines)
        left += is_live(after, machine->provider_id);
    int grown_to = change->surplus ? after->stated_size + change->surplus : after->target;
    if ((kind == WRITE_REMOVE && !left) || (kind == WRITE_GROW && grown_to >= change->size) ||
        (kind == WRITE_CANCEL && after->stated_size <= change->size))
        return DONE;
    bool unchanged = after->stated_size == before->stated_size && left == change->machines.count &&
                     group_live_count(after) == group_live_count(before);
    return unchanged ? NOT_DONE : UNCLEAR;
}

/* Reads the group a few times to learn whether a write whose answer was lost was done. Leaves the last reading in
 * `after`, and the lost write's fault in the job. */
static enum write_outcome check_lost_write(struct cloud_job *job, struct table_entry *entry, enum write_kind kind,
                                           const struct group_write *change, const struct cloud_group *before,
                                           struct cloud_group *after)
{
    struct fault lost = job->fault;
    enum write_outcome outcome = UNCLEAR;
    bool read = false, risky = kind == WRITE_REMOVE && job->cloud->ops->removal_is_not_idempotent;

    log_detail(1, "%s: %s; checking whether it was done", entry->id, lost.message);
    for (size_t i = 0; i < COUNT_OF(CHECK_DELAYS) && outcome != DONE; i++) {
        if (i >= USUAL_CHECKS && !(risky && outcome == NOT_DONE))
            break;
        task_sleep(job->task, CHECK_DELAYS[i]);
        read = read_group(job, entry, after);
        outcome = read ? judge(kind, change, before, after) : UNCLEAR;
    }
    if (outcome == NOT_DONE && job->cloud->ops->never_repeats_writes)
        outcome = UNCLEAR;
    lost.maybe_done = outcome == UNCLEAR;
    if (lost.maybe_done)
        lost.message = arena_printf(job->arena, "%s; it may have been done, so it is not repeated", lost.message);
    if (!read) {
        entry_distrust(entry, lost.message);
        entry->read_again = true;
    }
    job->fault = lost;
    return outcome;
}

static void record(struct table_entry *entry, enum write_kind kind, const struct group_write *change,
                   struct cloud_group *group)
{
    pending_writes_record(&entry->pending, kind, change, group);
    entry_store(entry, group);
    entry->read_again = true;
}

/* Sends a change and records it. `group` is the reading that it is based on, and is brought up to date. */
static bool apply(struct cloud_job *job, struct table_entry *entry, enum write_kind kind, struct group_write *change,
                  struct cloud_group *group)
{
    const struct cloud_ops *ops = job->cloud->ops;
    cloud_write *send = kind == WRITE_GROW ? ops->grow : kind == WRITE_REMOVE ? ops->remove : ops->shrink;
    const struct cloud_group before = *group;

    change->token = crypto_uuid(job->arena);
    change->watermark = &entry->watermark;
    for (int sends = 1; !send(job, group, change); sends++) {
        if (job->fault.kind != FAULT_UNANSWERED)
            return false;
        enum write_outcome outcome = check_lost_write(job, entry, kind, change, &before, group);
        if (outcome == DONE) {
            /* The reading shows the change, and perhaps others too. */
            change->size = group->target;
            group->target = before.target;
            break;
        }
        if (outcome == UNCLEAR || sends == MOST_SENDS || (kind == WRITE_CANCEL && group->busy))
            return false;
    }
    record(entry, kind, change, group);
    return true;
}

static bool reading_is_current(struct cloud_job *job, const struct cloud_group *group)
{
    return !group->lags || job_fail(job, FAULT_BUSY, "the cloud does not show the last change to %s yet", group->id);
}

static int surplus_of(const struct cloud_job *job, const struct cloud_group *group)
{
    return job->cloud->ops->runs_surplus ? group_surplus(group) : 0;
}

static bool grow(struct cloud_job *job, struct table_entry *entry, int count)
{
    int known = entry->group.target;
    struct cloud_group group = {0};

    if (!read_group(job, entry, &group) || !reading_is_current(job, &group))
        return false;
    /* The machines that were asked for may be the ones that have just turned up. */
    if (group.target > known)
        return job_fail(job, FAULT_BUSY, "%s has grown from %d to %d meanwhile", group.id, known, group.target);
    if (count > group.bounds.max - group.target)
        return job_fail(job, FAULT_REFUSED, "%s cannot grow from %d by %d: its maximum size is %d", group.id,
                        group.target, count, group.bounds.max);

    struct group_write change = {.size = group.target + count, .surplus = surplus_of(job, &group)};
    int cancelled = entry->pending.cancelled;
    if (change.size <= group.stated_size) {
        /* Given a size below the one that it states, the cloud could choose machines and delete them. */
        if (!cancelled || group_live_count(&group) < group.machines.count)
            return job_fail(job, FAULT_BUSY, "%s is still deleting machines", group.id);
        if (!pending_writes_fit_order(job, &entry->pending, &group, &change.size))
            return false;
    }
    entry->pending.cancelled = 0;
    entry->pending.excess = 0;
    int excess = change.size - group.target - count;
    bool done = apply(job, entry, WRITE_GROW, &change, &group);
    if (done || job->fault.maybe_done)
        entry->pending.excess = excess;
    else
        entry->pending.cancelled = cancelled;
    return done;
}

/* A cloud that finds more machines than its target deletes one of its own choosing, so the target goes back up. */
static void keep_late_arrivals(struct cloud_job *job, struct table_entry *entry)
{
    for (size_t i = 0; i < COUNT_OF(ARRIVAL_DELAYS); i++) {
        struct cloud_group group = {0};

        task_sleep(job->task, ARRIVAL_DELAYS[i]);
        bool ok = read_group(job, entry, &group);
        if (ok && group.stated_size < group_live_count(&group)) {
            struct group_write change = {.size = group_live_count(&group)};
            log_info("%s: a machine arrived as its order was cancelled, and is kept", entry->id);
            ok = apply(job, entry, WRITE_GROW, &change, &group);
        }
        if (!ok)
            log_warning("%s: after cancelling an order: %s", entry->id, job->fault.message);
    }
}

static bool cancel(struct cloud_job *job, struct table_entry *entry, int count)
{
    struct cloud_group group = {0};

    if (!read_group(job, entry, &group))
        return false;
    struct group_write change = {.size = MAX_OF(group.target - count, group_live_count(&group))};
    if (change.size == group.target)
        return true;
    if (!reading_is_current(job, &group))
        return false;
    if (group.busy)
        return job_fail(job, FAULT_BUSY, "the order for %s cannot be cancelled now: %s", group.id, group.busy);
    /* There is nothing to send if the cloud has dropped the order itself, or if it keeps cancelled orders. */
    if (change.size >= group.stated_size || job->cloud->ops->keeps_cancelled_orders) {
        entry->pending.cancelled = MAX_OF(0, group.stated_size - change.size);
        record(entry, WRITE_CANCEL, &change, &group);
        return true;
    }
    if (!job->cloud->ops->shrink)
        return job_fail(job, FAULT_BUSY, "%s has yet to name the machines on order", group.id);
    if (!apply(job, entry, WRITE_CANCEL, &change, &group))
        return false;
    keep_late_arrivals(job, entry);
    return true;
}

static void finish(struct table_entry *entry, struct write *write, const struct fault *fault)
{
    struct group_table *table = entry->cloud->table;

    for (struct write **link = &entry->writes; *link; link = &(*link)->next)
        if (*link == write) {
            *link = write->next;
            break;
        }
    entry->written = ++table->writes_ended;
    table_report(table, write->callback, fault);
    free(write);
}

typedef VEC(struct write *) write_list;

/* Sends as many of the `waiting` removals as fit in one call, and finishes any whose machine is gone or may not go.
 * Returns the removals that are left. */
static write_list remove_some(struct cloud_job *job, struct table_entry *entry, const write_list *waiting,
                              struct cloud_group *group)
{
    struct group_write change = {.size = group->target, .surplus = surplus_of(job, group)};
    struct cloud_group chosen = {0};
    write_list sent = {0}, left = {0};

    vec_each (write, waiting) {
        const struct cloud_machine *machine = group_find_machine(group, (*write)->provider_id);

        if (!is_live(group, (*write)->provider_id)) {
            finish(entry, *write, NULL);
        } else if (group_find_machine(&chosen, machine->provider_id)) {
            vec_add(job->arena, &sent, *write);
        } else if (chosen.machines.count == job->cloud->ops->most_removals) {
            vec_add(job->arena, &left, *write);
        } else if (change.size - change.surplus <= group->bounds.min && !machine->error.message) {
            job_fail(job, FAULT_REFUSED, "%s is at its minimum size of %d", group->id, group->bounds.min);
            finish(entry, *write, &job->fault);
        } else if (group->rebalancing && group_find_machine(&entry->group, machine->provider_id)->deletion_blocked) {
            /* The machine can go once the fuller zones have shrunk too. */
            job_fail(job, FAULT_BUSY, "%s", group->rebalancing);
            finish(entry, *write, &job->fault);
        } else {
            vec_add(job->arena, &chosen.machines, *machine);
            vec_add(job->arena, &sent, *write);
            change.size--;
        }
    }
    change.machines = chosen.machines;
    bool ok = !sent.count || apply(job, entry, WRITE_REMOVE, &change, group);
    vec_each (write, &sent)
        finish(entry, *write, ok ? NULL : &job->fault);
    /* After a failed call, the other removals stay queued, and run_writes reads the group again for them. */
    return ok ? left : (write_list){0};
}

static void remove_machines(struct cloud_job *job, struct table_entry *entry)
{
    write_list waiting = {0};
    struct cloud_group group = {0};
    bool read = read_group(job, entry, &group);

    for (struct write *write = entry->writes; write && write->kind == WRITE_REMOVE; write = write->next)
        vec_add(job->arena, &waiting, write);
    if (!read)
        vec_each (write, &waiting)
            finish(entry, *write, &job->fault);
    while (read && waiting.count)
        waiting = remove_some(job, entry, &waiting, &group);
}

static void run_writes(struct cloud_task *task, void *argument)
{
    struct table_entry *entry = argument;

    task_lock(task, &entry->locked);
    while (entry->writes) {
        struct cloud_job job = job_in(entry->cloud, task);
        struct write *write = entry->writes;

        job.group_throttle = &entry->throttle;
        if (write->kind == WRITE_REMOVE) {
            remove_machines(&job, entry);
        } else {
            bool ok = (write->kind == WRITE_GROW ? grow : cancel)(&job, entry, write->count);
            finish(entry, write, ok ? NULL : &job.fault);
        }
        arena_reset(job.arena);
    }
    task_unlock(task, &entry->locked);
}

static void enqueue(struct provider *provider, const char *group, struct write request, const char *provider_id)
{
    struct cloud *cloud = (struct cloud *)provider;
    struct table_entry *entry = map_get(&cloud->table->entries, group);
    struct error err;

    if (!entry || request.count < 1) {
        if (entry)
            error_set(&err, "%s cannot change by %d machines", group, request.count);
        else
            error_set(&err, "there is no %s %s among the groups named or discovered", cloud->ops->group_noun, group);
        table_report(cloud->table, request.callback, &(struct fault){.message = err.message});
        return;
    }
    size_t id_size = strlen(provider_id) + 1;
    struct write *write = mem_zeroed(sizeof *write + id_size), **link = &entry->writes;
    *write = request;
    write->provider_id = memcpy(write + 1, provider_id, id_size);
    if (!entry->writes)
        task_start(&cloud->tasks, run_writes, entry);
    while (*link)
        link = &(*link)->next;
    *link = write;
}

void cloud_grow(struct provider *provider, const char *group, int count, provider_done *done, void *context)
{
    enqueue(provider, group, (struct write){.kind = WRITE_GROW, .callback = {done, context}, .count = count}, "");
}

void cloud_remove(struct provider *provider, const char *group, const char *provider_id, provider_done *done,
                  void *context)
{
    enqueue(provider, group, (struct write){.kind = WRITE_REMOVE, .callback = {done, context}, .count = 1},
            provider_id);
}

void cloud_cancel(struct provider *provider, const char *group, int count, provider_done *done, void *context)
{
    enqueue(provider, group, (struct write){.kind = WRITE_CANCEL, .callback = {done, context}, .count = count}, "");
}
