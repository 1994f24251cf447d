#include "providers/common/table.h"

#include <string.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/cluster.h"
#include "core/cluster/provider_id.h"

struct report {
    struct report *next;
    struct callback callback;
    struct arena arena;
    struct provider_result result;
};

static void publish(struct group_table *table, struct table_entry *entry)
{
    SCOPED(arena) arena = {0};
    struct cloud_group group = entry->group;

    /* A group with a node does not need a template. */
    if (!group.problem && !group.target)
        group.problem = entry->no_template;
    cJSON *object = group_to_json(&arena, &group, json_try_parse(&arena, entry->spec ? entry->spec : "{}"));
    const char *text = json_to_text(&arena, object);
    uint64_t hash = hash_bytes(text, strlen(text)) | 1;
    if (hash != entry->published) {
        table->env->publish(table->env->context, object);
        entry->published_at = clock_steady();
    }
    entry->published = hash;
    entry->changed = false;
}

static void schedule_delivery(struct group_table *table)
{
    if (ev_is_active(&table->delivery))
        return;
    ev_timer_set(&table->delivery, 0, 0);
    ev_timer_start(table->env->loop, &table->delivery);
}

static void free_report(struct report *report)
{
    arena_free(&report->arena);
    free(report);
}

static void deliver(struct ev_loop *, ev_timer *timer, int)
{
    struct group_table *table = timer->data;

    vec_each (id, &table->withdrawn)
        table->env->withdraw(table->env->context, *id);
    vec_each (text, &table->catalogs) {
        SCOPED(arena) arena = {0};

        table->env->publish(table->env->context, json_try_parse(&arena, *text));
    }
    table->withdrawn = table->catalogs = (string_list){0};
    arena_free(&table->outbox);
    map_each_value (struct table_entry, entry, &table->entries)
        if (entry->changed)
            publish(table, entry);

    /* A callback may close the provider, so only one result is delivered, and nothing is touched after it. */
    struct report *report = table->reports;
    if (!report)
        return;
    table->reports = report->next;
    if (table->reports)
        schedule_delivery(table);
    report->callback.done(report->callback.context, &report->result);
    free_report(report);
}

struct group_table *table_open(const struct provider_env *env)
{
    struct group_table *table = mem_zeroed(sizeof *table);

    table->env = env;
    ev_init(&table->delivery, deliver);
    table->delivery.data = table;
    return table;
}

static void free_entry(struct table_entry *entry)
{
    for (struct write *write = entry->writes, *next; write; write = next) {
        next = write->next;
        free(write);
    }
    arena_free(&entry->arena);
    arena_free(&entry->pending.arena);
    drift_free(&entry->drift);
    free(entry->spec);
    free(entry->complaints);
    free(entry->no_template);
    free(entry->id);
    free(entry);
}

void table_close(struct group_table *table)
{
    ev_timer_stop(table->env->loop, &table->delivery);
    map_each (each, &table->entries)
        free_entry(each->value);
    map_free(&table->entries);
    arena_free(&table->outbox);
    for (struct report *report = table->reports, *next; report; report = next) {
        next = report->next;
        free_report(report);
    }
    free(table);
}

struct table_entry *table_enter(struct cloud *cloud, const char *id)
{
    struct table_entry *entry = map_get(&cloud->table->entries, id);

    if (entry)
        return entry;
    entry = mem_zeroed(sizeof *entry);
    entry->cloud = cloud;
    entry->group.id = entry->id = mem_strdup(id);
    map_put(&cloud->table->entries, entry->id, entry);
    return entry;
}

void table_withdraw(struct group_table *table, struct table_entry *entry)
{
    if (entry->published)
        vec_add(&table->outbox, &table->withdrawn, arena_strdup(&table->outbox, entry->id));
    map_remove(&table->entries, entry->id);
    free_entry(entry);
    schedule_delivery(table);
}

void table_publish_catalog(struct group_table *table, const cJSON *catalog)
{
    vec_add(&table->outbox, &table->catalogs, json_to_text(&table->outbox, catalog));
    schedule_delivery(table);
}

void table_report(struct group_table *table, struct callback callback, const struct fault *fault)
{
    struct report *report = mem_zeroed(sizeof *report), **link = &table->reports;

    report->callback = callback;
    if (fault) {
        struct fault copy = fault_copy(&report->arena, fault);
        report->result = (struct provider_result){fault_is_delay(fault) ? PROVIDER_LATER : PROVIDER_FAILED, copy.code,
                                                  copy.message, copy.maybe_done};
    }
    while (*link)
        link = &(*link)->next;
    *link = report;
    schedule_delivery(table);
}

static bool has_node(struct cloud_job *job, const struct cloud_machine *machine)
{
    const char *path = provider_id_parse(job->arena, machine->provider_id).path;

    map_each_value (const struct node, node, &job->cloud->env->cluster->objects[KIND_NODE])
        if (text_equal(provider_id_parse(job->arena, node->provider_id).path, path))
            return true;
    return false;
}

static void on_given_back(void *, const struct provider_result *result)
{
    if (result->outcome != PROVIDER_OK)
        log_warning("a machine of a cancelled order is left to scale-down: %s", result->message);
}

/* Deletes the machines that an order has brought beyond those asked for; see pending_writes_fit_order.
 * The order's own machines come first, so only those that arrive after them are in excess. A machine is deleted only at
 * the first reading that lists it, while it is being created and has no Node, so that it cannot have pods. */
static void give_back_excess(struct cloud_job *job, struct table_entry *entry, const struct cloud_group *group)
{
    int missing = group->target - group_live_count(group), arrived = entry->pending.excess - missing;

    entry->pending.excess = MIN_OF(entry->pending.excess, missing);
    for (int i = group->machines.count - 1; i >= 0 && arrived > 0; i--) {
        const struct cloud_machine *machine = &group->machines.items[i];

        if (machine->state != MACHINE_CREATING || machine->error.message ||
            group_find_machine(&entry->group, machine->provider_id) || has_node(job, machine))
            continue;
        log_info("%s: deleting %s, which came for a cancelled order", entry->id, machine->provider_id);
        cloud_remove((struct provider *)job->cloud, entry->id, machine->provider_id, on_given_back, NULL);
        arrived--;
    }
}

bool entry_complete(struct cloud_job *job, struct table_entry *entry, struct cloud_group *group)
{
    pending_writes_follow(job, &entry->pending, entry->id);
    if (!group->whole && !job->cloud->ops->inspect(job, group, entry->watermark))
        return false;
    pending_writes_correct(job, &entry->pending, group);
    give_back_excess(job, entry, group);
    entry->read_at = clock_steady();
    return true;
}

void entry_store(struct table_entry *entry, const struct cloud_group *group)
{
    struct arena arena = {0};

    entry->group = group_copy(&arena, group);
    drift_apply(&entry->drift, &entry->group);
    group_keep_zones_even(&entry->group);
    if (entry->cloud->ops->runs_surplus)
        group_keep_stated_minimum(&entry->group);
    arena_free(&entry->arena);
    entry->arena = arena;
    entry->read_again =
        !entry->group.problem && (!group_is_settled(&entry->group) || pending_writes_are_open(&entry->pending));
    entry->changed = true;
    schedule_delivery(entry->cloud->table);
}

void entry_distrust(struct table_entry *entry, const char *problem)
{
    struct cloud_group group = entry->group;

    group.problem = problem;
    group.version = NULL;
    entry_store(entry, &group);
}
