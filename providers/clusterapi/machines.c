/* Cluster API has no call that deletes a Machine and lowers the replicas. One marks the Machine, lowers the replicas,
 * and the controller deletes marked Machines first. So a removal goes ahead only when no other Machine could be deleted
 * in its place. */
#include "providers/clusterapi/machines.h"

#include "core/base/log.h"
#include "core/base/text.h"
#include "providers/clusterapi/api.h"

/* Cluster API ignores the annotation's value. This value tells our leftover annotations from an operator's. */
#define OUR_MARK "autoscaler.lua"
enum { MOST_CONFLICTS = 4 };

const char *clusterapi_owner(const cJSON *object, const char *kind)
{
    return json_text(json_find(json_at(object, "metadata.ownerReferences"), "kind", kind), "name");
}

static const char *mark_of(struct cloud_job *job, const cJSON *machine)
{
    return clusterapi_annotation(machine, clusterapi_key(job, "delete-machine"));
}

static const char *selector_of(struct arena *arena, const cJSON *selector)
{
    string_list terms = {0};

    json_each (label, json_at(selector, "matchLabels"))
        vec_add(arena, &terms,
                arena_printf(arena, "%s=%s", label->string, label->valuestring ? label->valuestring : ""));
    json_each (expression, json_at(selector, "matchExpressions")) {
        const char *key = json_text(expression, "key"), *relation = json_text(expression, "operator");
        string_list values = {0};

        json_each (value, json_at(expression, "values"))
            vec_add(arena, &values, value->valuestring ? value->valuestring : "");
        if (!key || !text_is_any(relation, "In", "NotIn", "Exists", "DoesNotExist"))
            return "";
        vec_add(arena, &terms,
                text_ends_with(relation, "In")
                    ? arena_printf(arena, "%s %s (%s)", key, *relation == 'I' ? "in" : "notin",
                                   text_join(arena, &values, ","))
                    : arena_printf(arena, "%s%s", *relation == 'E' ? "" : "!", key));
    }
    return text_join(arena, &terms, ",");
}

/* Whether a Machine is up to date with its owner's template. */
static enum drift drift_of(const cJSON *machine)
{
    /* A v1beta1 Machine keeps the newer conditions apart from its own. */
    const cJSON *newer = json_at(machine, "status.v1beta2.conditions");

    json_each (condition, newer ? newer : json_at(machine, "status.conditions")) {
        const char *status = json_text(condition, "status");

        if (text_equal(json_text(condition, "type"), "UpToDate") && text_is_any(status, "True", "False"))
            return text_equal(status, "True") ? DRIFT_CURRENT : DRIFT_DRIFTED;
    }
    return DRIFT_UNKNOWN;
}

static struct cloud_machine read_machine(struct cloud_job *job, const cJSON *object, const char *namespace)
{
    const char *failure = json_text(object, "status.failureMessage");
    struct cloud_machine machine = {
        .provider_id = json_text(object, "spec.providerID"),
        .handle = json_text(object, "metadata.name"),
        .node_name = json_text(object, "status.nodeRef.name"),
        .drift = drift_of(object),
        .facts = object,
    };

    if (text_empty(machine.provider_id))
        machine.provider_id = arena_printf(job->arena, "clusterapi://%s/%s", namespace, machine.handle);
    machine.state = json_at(object, "metadata.deletionTimestamp") ? MACHINE_DELETING
                    : machine.node_name                           ? MACHINE_RUNNING
                                                                  : MACHINE_CREATING;
    failure = failure ? failure : json_text(object, "status.deprecated.v1beta1.failureMessage");
    if (failure && machine.state == MACHINE_CREATING)
        machine.error = (struct fault){.code = "ProvisioningFailed", .message = job_quote(job, failure)};
    return machine;
}

/* A marked Machine that the replicas no longer cover is as good as deleted, and must not lower them again. */
static void note_doomed_machines(struct cloud_job *job, struct cloud_group *group)
{
    int surplus = group_live_count(group) - group->stated_size;

    vec_each (machine, &group->machines)
        if (surplus > 0 && machine->state != MACHINE_DELETING && mark_of(job, machine->facts)) {
            machine->state = MACHINE_DELETING;
            surplus--;
        }
}

static void add_pool_instances(struct cloud_job *job, struct cloud_group *group)
{
    json_each (id, json_at(group->facts, "spec.providerIDList"))
        if (!text_empty(id->valuestring) && !group_find_machine(group, id->valuestring))
            vec_add(job->arena, &group->machines,
                    (struct cloud_machine){.provider_id = id->valuestring, .state = MACHINE_RUNNING});
    if (reply_count(group->facts, "status.replicas") > group->machines.count)
        group->busy = "the pool has instances that it does not list yet";
}

/* A pool's infrastructure provider chooses which instance goes, and need not read the delete-machine annotation. The
 * one for AWS makes Machines for a pool, yet only lowers the Auto Scaling group's capacity. Returns the infrastructure
 * kind of a pool that is not known to honour the annotation, and otherwise NULL. */
static const char *kind_that_may_ignore_marks(const struct cloud_group *group)
{
    const char *kind = json_text(group->facts, "spec.template.spec.infrastructureRef.kind");

    if (!text_starts_with(group->id, "MachinePool/") || text_is_any(kind, "AzureMachinePool", "DockerMachinePool"))
        return NULL;
    return kind ? kind : "the pool";
}

static const struct cloud_machine *first_other_than(const machine_list *marked, const struct cloud_machine *chosen)
{
    return vec_find(other, marked, !text_equal(other->handle, chosen->handle));
}

/* The live Machines that someone else has marked for deletion. */
static machine_list marked_by_others(struct cloud_job *job, const struct cloud_group *group)
{
    machine_list marked = {0};

    vec_each (machine, &group->machines) {
        const char *mark = mark_of(job, machine->facts);
        if (mark && !text_equal(mark, OUR_MARK) && machine->state != MACHINE_DELETING)
            vec_add(job->arena, &marked, *machine);
    }
    return marked;
}

/* Why one replica fewer might delete another Machine than `machine`. The message is NULL if it would not. */
static struct fault find_obstacle(struct cloud_job *job, const struct cloud_group *group, const machine_list *marked,
                                  const struct cloud_machine *machine)
{
    const struct cloud_machine *rival = first_other_than(marked, machine);
    const char *untrusted = kind_that_may_ignore_marks(group);
    struct fault fault = {.kind = FAULT_REFUSED};

    if (!machine->handle) {
        fault.message = arena_printf(job->arena,
                                     "%s has no Machine, so it cannot be deleted by name; the pool's infrastructure "
                                     "provider must support MachinePool Machines",
                                     machine->provider_id);
    } else if (untrusted) {
        fault.message = arena_printf(job->arena,
                                     "%s is not known to honour the annotation %s, so the cloud could delete "
                                     "another instance; use "
                                     "a MachineDeployment",
                                     untrusted, clusterapi_key(job, "delete-machine"));
    } else if (group->busy) {
        fault = (struct fault){.kind = FAULT_BUSY, .message = group->busy};
    } else if (group_live_count(group) != group->stated_size) {
        fault.kind = FAULT_BUSY;
        fault.message = arena_printf(
            job->arena, "%s has %d Machines for %d replicas, so one replica fewer would not delete %s alone", group->id,
            group_live_count(group), group->stated_size, machine->handle);
    } else if (rival) {
        fault.message = arena_printf(job->arena,
                                     "the Machine %s has the annotation %s, and could be deleted in place of %s; take "
                                     "it off, or delete that Machine",
                                     rival->handle, clusterapi_key(job, "delete-machine"), machine->handle);
    }
    return fault;
}

bool clusterapi_inspect(struct cloud_job *job, struct cloud_group *group, double)
{
    struct object_ref ref = clusterapi_ref(job, group);
    bool pool = text_equal(ref.kind, "MachinePool");
    /* A long pool's name is hashed in this label, so the owner decides. */
    const char *selector =
        pool ? clusterapi_key(job, "pool-name") : selector_of(job->arena, json_at(group->facts, "spec.selector"));
    const char *first_set = NULL;

    if (!*selector)
        return job_fail(job, FAULT_REFUSED, "its spec.selector is empty or not valid, so its Machines are unknown");
    const cJSON *objects =
        clusterapi_list(job, (struct object_ref){.kind = "Machine", .namespace = ref.namespace}, selector);
    json_each (object, objects) {
        const char *set = clusterapi_owner(object, "MachineSet");

        if (!json_text(object, "metadata.name"))
            return job_garbled(job, "list machines", "name");
        if (!text_equal(ref.kind, "MachineDeployment") && !text_equal(clusterapi_owner(object, ref.kind), ref.name))
            continue;
        struct cloud_machine machine = read_machine(job, object, ref.namespace);
        vec_add(job->arena, &group->machines, machine);
        if (machine.state == MACHINE_DELETING || !set)
            continue;
        first_set = first_set ? first_set : set;
        if (!text_equal(first_set, set))
            group->busy = "a rollout is under way, and fewer replicas could cost a Machine of either MachineSet";
    }
    if (pool)
        add_pool_instances(job, group);
    note_doomed_machines(job, group);
    machine_list marked = marked_by_others(job, group);
    vec_each (machine, &group->machines)
        machine->deletion_blocked = find_obstacle(job, group, &marked, machine).message;
    return objects;
}

/* Changes `object`, or fails. */
typedef bool editor(struct cloud_job *job, cJSON *object, const void *argument);

/* Reads the object, edits it and writes it back. The write carries the resourceVersion that was read; after a conflict,
 * all three steps are repeated. */
static bool update(struct cloud_job *job, struct object_ref ref, editor *edit, const void *argument)
{
    for (int conflicts = 0;; conflicts++) {
        cJSON *object = clusterapi_get(job, ref);

        if (!object || !edit(job, object, argument))
            return false;
        if (clusterapi_put(job, ref, object))
            return true;
        if (job->fault.kind != FAULT_BUSY || conflicts == MOST_CONFLICTS)
            return false;
    }
}

struct resize {
    int from, to;
};

static bool edit_replicas(struct cloud_job *job, cJSON *scale, const void *argument)
{
    const struct resize *resize = argument;
    int replicas = json_at(scale, "spec.replicas") ? reply_count(scale, "spec.replicas") : 0;

    if (replicas != resize->from)
        return job_fail(job, FAULT_BUSY, "the replicas have gone from %d to %d meanwhile", resize->from, replicas);
    json_put_number(job->arena, scale, "spec.replicas", resize->to);
    return true;
}

static struct object_ref scale_of(struct cloud_job *job, const struct cloud_group *group)
{
    struct object_ref ref = clusterapi_ref(job, group);

    ref.subresource = "scale";
    return ref;
}

static bool set_replicas(struct cloud_job *job, const struct cloud_group *group, int replicas)
{
    return update(job, scale_of(job, group), edit_replicas, &(struct resize){group->stated_size, replicas});
}

static bool edit_mark(struct cloud_job *job, cJSON *machine, const void *mark)
{
    cJSON *annotations = json_ensure_object(job->arena, machine, "metadata.annotations");
    const char *key = clusterapi_key(job, "delete-machine");

    json_detach(annotations, json_member(annotations, key));
    json_set(job->arena, annotations, key, json_from_text(job->arena, mark));
    return true;
}

/* Sets the Machine's delete-machine annotation to `mark`, or removes it if `mark` is NULL. */
static bool set_mark(struct cloud_job *job, const struct cloud_group *group, const struct cloud_machine *machine,
                     const char *mark)
{
    struct object_ref ref = {
        .kind = "Machine", .namespace = clusterapi_ref(job, group).namespace, .name = machine->handle};
    return update(job, ref, edit_mark, mark);
}

bool clusterapi_grow(struct cloud_job *job, const struct cloud_group *group, struct group_write *change)
{
    /* More replicas now would spare a Machine whose node has been drained and given up. */
    vec_each (machine, &group->machines)
        if (machine->state == MACHINE_DELETING && !json_at(machine->facts, "metadata.deletionTimestamp"))
            return job_fail(job, FAULT_BUSY, "Cluster API has yet to start deleting %s", machine->provider_id);
    return set_replicas(job, group, change->size - change->surplus);
}

bool clusterapi_shrink(struct cloud_job *job, const struct cloud_group *group, struct group_write *change)
{
    return set_replicas(job, group, change->size);
}

/* Takes off the marks that earlier removals of ours left on other Machines. */
static bool clear_other_marks(struct cloud_job *job, const struct cloud_group *group,
                              const struct cloud_machine *chosen)
{
    vec_each (other, &group->machines)
        if (text_equal(mark_of(job, other->facts), OUR_MARK) && other->state != MACHINE_DELETING &&
            !text_equal(other->handle, chosen->handle) && !set_mark(job, group, other, NULL))
            return false;
    return true;
}

bool clusterapi_remove(struct cloud_job *job, const struct cloud_group *group, struct group_write *change)
{
    const struct cloud_machine *machine = &change->machines.items[0];
    machine_list marked = marked_by_others(job, group);
    struct fault obstacle = find_obstacle(job, group, &marked, machine);

    if (obstacle.message)
        return job_fail(job, obstacle.kind, "%s", obstacle.message);
    if (!clear_other_marks(job, group, machine) || !set_mark(job, group, machine, OUR_MARK))
        return false;
    if (set_replicas(job, group, change->size))
        return true;

    /* If the replicas may have gone down, the mark must stay, or another Machine would go. */
    struct fault fault = job->fault;
    const cJSON *scale = fault.kind == FAULT_UNANSWERED ? NULL : clusterapi_get(job, scale_of(job, group));
    if (json_number(scale, "spec.replicas", 0) >= group->stated_size && !set_mark(job, group, machine, NULL))
        log_warning("the Machine %s keeps its mark until the group's next removal: %s", machine->handle,
                    job->fault.message);
    job->fault = fault;
    return false;
}
