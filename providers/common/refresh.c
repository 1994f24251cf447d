#include "providers/common/refresh.h"

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "providers/common/table.h"

enum { WORKERS = 8, MOST_CHANGED = 50, MOST_AGED = 10 };
/* Seconds after which a group's machines are listed again. A cloud can replace a machine without changing the group's
 * description. */
enum { MACHINES_AGE = 300 };
/* Seconds without a change, after which a group's starting or stopping machines no longer hasten the listings. */
enum { STALLED_AFTER = 120 };

enum need { NEED_FIRST_LOOK, NEED_CHANGED, NEED_AGED, NEED_NOTHING };

struct visit {
    struct table_entry *entry;
    struct cloud_group *group;
    enum need need;
};

/* The state of one refresh, shared with its worker tasks. It outlives them. */
struct refresh_round {
    struct cloud *cloud;
    uint64_t writes_ended; /* when the listing began */
    VEC(struct visit) visits;
    int next_visit, workers;
};

/* Whether the group is being written to, or has been since the listing began. The reading of that write is newer than
 * the listing. */
static bool overtaken(const struct refresh_round *round, const struct table_entry *entry)
{
    return entry->writes || entry->written > round->writes_ended;
}

/* Rebuilds the group's template. Returns false after a failure that is worth retrying soon. */
static bool update_template(struct cloud_job *job, struct table_entry *entry, const struct cloud_group *group)
{
    struct template template = template_new(job->arena);
    bool built = job->cloud->ops->build_template(job, group, &template);

    if (!built && fault_is_delay(&job->fault))
        return false;
    if (!built)
        template_complain(&template, "%s", job->fault.message);
    cJSON *spec = template_finish(&template);
    const char *complaints = text_join(job->arena, &template.complaints, "; ");
    if (*complaints && !text_equal(complaints, entry->complaints))
        log_warning("%s %s: %s", job->cloud->ops->group_noun, entry->id, complaints);
    mem_replace_text(&entry->complaints, complaints);
    mem_replace_text(&entry->spec, json_to_text(job->arena, spec));
    mem_replace_text(&entry->no_template,
                     built || json_at(spec, "template")
                         ? NULL
                         : arena_printf(job->arena, "what its nodes would be like is unknown: %s", job->fault.message));
    return true;
}

static void update(struct cloud_job *job, const struct visit *visit)
{
    struct table_entry *entry = visit->entry;
    struct cloud_group *group = visit->group;

    entry->group.bounds = group->bounds;
    if (group->problem) {
        entry_distrust(entry, group->problem);
        return;
    }
    if (visit->need == NEED_NOTHING && !group->whole) {
        group->machines = machines_copy(job->arena, &entry->group.machines);
        pending_writes_correct(job, &entry->pending, group);
    } else if (!entry_complete(job, entry, group)) {
        /* Throttling says nothing about the group, so its last reading stands. */
        if (!fault_is_delay(&job->fault) || !entry->read_at)
            entry_distrust(entry, job->fault.message);
        entry->read_again = fault_is_delay(&job->fault) || job->fault.kind == FAULT_UNANSWERED;
        return;
    }
    bool templated = update_template(job, entry, group);
    drift_judge(job, group, &entry->drift);
    entry_store(entry, group);
    entry->read_again |= !templated;
}

static void work(struct cloud_task *task, void *argument)
{
    struct refresh_round *round = argument;

    while (round->next_visit < round->visits.count) {
        const struct visit *visit = &round->visits.items[round->next_visit++];
        struct cloud_job job = job_in(round->cloud, task);

        if (overtaken(round, visit->entry))
            continue;
        job.group_throttle = &visit->entry->throttle;
        task_lock(task, &visit->entry->locked);
        update(&job, visit);
        task_unlock(task, &visit->entry->locked);
        arena_reset(job.arena);
    }
    round->workers--;
    tasks_wake_all(&round->cloud->tasks);
}

static enum need need_of(const struct table_entry *entry, const struct cloud_group *group)
{
    if (group->problem || (group->whole && !pending_writes_are_open(&entry->pending)))
        return NEED_NOTHING;
    if (!entry->read_at)
        return NEED_FIRST_LOOK;
    if (entry->read_again || entry->group.problem || !group->version ||
        !text_equal(group->version, entry->group.version))
        return NEED_CHANGED;
    /* The stated size still counts a cancelled order, so the version stays the same if its machines come after all. */
    if (entry->pending.cancelled)
        return NEED_CHANGED;
    return clock_steady() > entry->read_at + MACHINES_AGE ? NEED_AGED : NEED_NOTHING;
}

static int compare_last_read(const void *left, const void *right)
{
    return COMPARE(((const struct visit *)left)->entry->read_at, ((const struct visit *)right)->entry->read_at);
}

/* Limits how many groups have their machines listed in this refresh. The groups with the oldest readings go first. A
 * changed group past the limit keeps its last reading until the next scan. */
static void ration_visits(struct refresh_round *round)
{
    int changed = 0, aged = 0, kept = 0;

    vec_sort(&round->visits, compare_last_read);
    vec_each (visit, &round->visits) {
        if (visit->need == NEED_AGED && ++aged > MOST_AGED)
            visit->need = NEED_NOTHING;
        if (visit->need == NEED_CHANGED && ++changed > MOST_CHANGED)
            visit->entry->read_again = true;
        else
            round->visits.items[kept++] = *visit;
    }
    round->visits.count = kept;
}

static void plan_visit(struct cloud_job *job, struct refresh_round *round, struct map *seen, struct cloud_group *group)
{
    const struct named_group *named = cloud_named(job->cloud, group->id);

    if (map_put(seen, group->id, group))
        return;
    if (named)
        group->bounds = named->bounds;
    group->bounds.min = MIN_OF(MAX_OF(group->bounds.min, group->cloud_min), group->bounds.max);
    struct table_entry *entry = table_enter(job->cloud, group->id);
    vec_add(job->arena, &round->visits, (struct visit){entry, group, need_of(entry, group)});
}

static struct cloud_group *absent_group(struct cloud_job *job, const char *id, struct bounds bounds,
                                        const char *problem)
{
    struct cloud_group group = {.id = id, .bounds = bounds, .problem = problem};
    return arena_copy(job->arena, &group, sizeof group);
}

static void plan_visits(struct cloud_job *job, struct refresh_round *round, struct listing *listing)
{
    struct cloud *cloud = job->cloud;
    const char *identity = cloud->credentials.current.identity;
    struct map seen = {0};
    VEC(struct table_entry *) gone = {0};

    vec_each (group, &listing->groups)
        plan_visit(job, round, &seen, group);
    vec_each (named, &cloud->named) {
        if (map_get(&seen, named->id))
            continue;
        const char *problem = arena_printf(
            job->arena, "the %s %s was not found by %s as %s; check --nodes, and the account and region in use",
            cloud->ops->group_noun, named->id, cloud->ops->list_call, identity ? identity : "this identity");
        plan_visit(job, round, &seen,
                   absent_group(job, named->id, named->bounds, listing->incomplete ? listing->incomplete : problem));
    }
    map_each (each, &cloud->table->entries)
        if (!map_get(&seen, each->key) && !((struct table_entry *)each->value)->is_offering)
            vec_add(job->arena, &gone, each->value);
    map_free(&seen);

    vec_each (entry, &gone) {
        if (overtaken(round, *entry))
            continue;
        if (listing->incomplete)
            entry_distrust(*entry, listing->incomplete);
        else
            table_withdraw(cloud->table, *entry);
    }
    ration_visits(round);
}

static void refresh(struct cloud_task *task, void *argument)
{
    struct cloud *cloud = argument;
    struct group_table *table = cloud->table;
    struct cloud_job job = job_in(cloud, task);
    struct refresh_round round = {.cloud = cloud, .writes_ended = table->writes_ended};
    struct listing listing = {0};

    table->list_at = 0;
    if (!cloud->ops->list(&job, &listing)) {
        table_report(table, table->refreshed, &job.fault);
        return;
    }
    table->list_at = clock_steady() + cloud->ops->list_interval;
    plan_visits(&job, &round, &listing);
    for (; round.workers < MIN_OF(WORKERS, round.visits.count); round.workers++)
        task_start(&cloud->tasks, work, &round);
    while (round.workers)
        task_wait(task);
    memos_prune(&cloud->memos);
    table_report(table, table->refreshed, NULL);
}

/* Whether the group only waits for machines that are stuck starting or stopping. A lifecycle hook can hold one for
 * hours. */
static bool is_stalled(const struct table_entry *entry)
{
    return !group_is_settled(&entry->group) && entry->group.target == group_live_count(&entry->group) &&
           !pending_writes_are_open(&entry->pending) && clock_steady() > entry->published_at + STALLED_AFTER;
}

static bool listing_is_due(const struct group_table *table)
{
    map_each_value (const struct table_entry, entry, &table->entries)
        if (entry->read_again && !is_stalled(entry))
            return true;
    return clock_steady() >= table->list_at;
}

void cloud_refresh(struct provider *provider, provider_done *done, void *context)
{
    struct cloud *cloud = (struct cloud *)provider;

    cloud->table->refreshed = (struct callback){done, context};
    if (listing_is_due(cloud->table))
        task_start(&cloud->tasks, refresh, cloud);
    else
        table_report(cloud->table, cloud->table->refreshed, NULL);
}
