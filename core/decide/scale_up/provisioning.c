#include "core/decide/scale_up/provisioning.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/capacity/pod_template.h"
#include "core/decide/scale_up/provisioning_room.h"

#define REASON_ORDERED "CapacityIsOrdered"

/* In seconds. */
static const double BOOKING_TIME = 600;
static const double WEEK = 7 * 86400;     /* how long a request is tried, and how long it is kept afterwards */
static const double TEMPLATE_DELAY = 120; /* a PodTemplate may be made, or be seen, this long after its request */
static const double WRITE_RETRY = 10;

enum {
    MOST_WORK = 1000000,          /* of room searches; past it, a decision tries no further open request */
    MOST_SETS_A_NAMESPACE = 1000, /* pod sets that hold room or are tried in one decision */
    MOST_MESSAGE_BYTES = 1000,
};

/* What one namespace's requests have cost in this decision. */
struct tenant {
    int open_requests, pod_sets;
};

/* A request that is ours to answer. */
struct request_answer {
    const struct provisioning_request *request;
    enum provisioning_class class;
    struct plan_request *report;
    struct tenant *tenant;
    pod_list consumers; /* the pods that name it and have been given a node */
    bool ordered;       /* an earlier decision has ordered nodes for it */
    int turn;           /* how many older open requests its namespace has */
};

struct provisioner {
    const struct decision *decision;
    struct orders *orders;
    VEC(struct request_answer *) open;
    int64_t work;
};

static const char *shorten(struct arena *arena, const char *text)
{
    int length = 0;

    while (text[length] && (length < MOST_MESSAGE_BYTES || (text[length] & 0xC0) == 0x80))
        length++;
    return arena_printf(arena, "%.*s%s", length, text, text[length] ? "..." : "");
}

static void set_state(const struct decision *decision, struct request_answer *answer, enum request_state state,
                      const char *detail)
{
    answer->report->state = state;
    answer->report->detail = shorten(decision->out, detail ? detail : "");
}

/* `reason` is a literal. The message is the request's detail. */
static void set_condition(const struct decision *decision, struct request_answer *answer, enum request_condition type,
                          bool holds, const char *reason)
{
    const char *message = type == REQUEST_ACCEPTED ? "the autoscaler has taken the request up" : answer->report->detail;

    answer->report->conditions[type] =
        (struct condition){.reason = reason, .message = message, .since = decision->now, .holds = holds};
    answer->report->changed |= 1U << type;
    decision_reached(decision, decision->now + WRITE_RETRY);
}

static void fail(const struct decision *decision, struct request_answer *answer, const char *reason, const char *detail)
{
    set_state(decision, answer, REQUEST_STATE_FAILED, detail);
    set_condition(decision, answer, REQUEST_FAILED, true, reason);
}

/* Each miss renews the condition's time, from which the next try is worked out. */
static void miss(const struct decision *decision, struct request_answer *answer, const char *reason, const char *detail)
{
    if (answer->class == CLASS_CHECK_CAPACITY && answer->request->no_retry) {
        fail(decision, answer, reason, detail);
        return;
    }
    set_state(decision, answer, REQUEST_STATE_NO_ROOM, detail);
    set_condition(decision, answer, REQUEST_PROVISIONED, false, reason);
}

/* A wait is the initial one plus all the waits before it, so each is twice the last. */
static double next_try_at(const struct decision *decision, const struct provisioning_request *request)
{
    const struct condition *accepted = &request->conditions[REQUEST_ACCEPTED],
                           *missed = &request->conditions[REQUEST_PROVISIONED];
    double waited = accepted->holds ? fmax(missed->since - accepted->since, 0) : 0;

    return missed->since + fmin(waited + decision->settings->provisioning_request_initial_backoff,
                                decision->settings->provisioning_request_max_backoff);
}

static const struct pod_template_object *template_of(const struct decision *decision,
                                                     const struct request_answer *answer, const struct pod_set *set)
{
    return cluster_find(decision->cluster, KIND_POD_TEMPLATE, answer->request->object.namespace, set->template_name);
}

/* Returns whether pods can be made from the request. If not, the request fails with `reason`, unless the PodTemplate
 * that it lacks may yet be seen. */
static bool check_templates(const struct decision *decision, struct request_answer *answer, const char *reason)
{
    const struct provisioning_request *request = answer->request;
    const char *unreadable = decision->cluster->unavailable[KIND_POD_TEMPLATE];

    if (request->object.problem) {
        fail(decision, answer, reason, request->object.problem);
        return false;
    }
    vec_each (set, &request->pod_sets) {
        const struct pod_template_object *template = template_of(decision, answer, set);
        const char *problem = !template                  ? (unreadable ? unreadable : "not found")
                              : template->object.problem ? template->object.problem
                                                         : template->shape->problem;
        if (!problem)
            continue;
        const char *detail = arena_printf(decision->arena, "PodTemplate %s/%s: %s", request->object.namespace,
                                          set->template_name, problem);
        if (template ||
            (!unreadable && !decision->input->hold && decision_reached(decision, request->created + TEMPLATE_DELAY)))
            fail(decision, answer, reason, detail);
        else
            set_state(decision, answer, REQUEST_STATE_WAITING, detail);
        decision_reached(decision, decision->now + WRITE_RETRY);
        return false;
    }
    return true;
}

/* A pod of the set, which policies see as belonging to the request. */
static const struct pod *imagine_pod(const struct decision *decision, const struct request_answer *answer, int index)
{
    const struct provisioning_request *request = answer->request;
    struct pod *pod =
        pod_template_imagine(decision->arena, template_of(decision, answer, &request->pod_sets.items[index]),
                             arena_printf(decision->arena, "%s+set-%d", request->object.name, index));
    struct shape *shape = arena_copy(decision->arena, pod->shape, sizeof *shape);
    const char *identity = arena_printf(decision->arena, "ProvisioningRequest %s", pod->object.key);

    shape->owner = (struct owner){.api_version = "autoscaling.x-k8s.io/v1",
                                  .kind = kinds[KIND_PROVISIONING_REQUEST].name,
                                  .name = request->object.name,
                                  .uid = request->object.uid};
    shape->digest =
        digest_of(identity, strlen(identity)); /* caches go by it, and the template's shape has another owner */
    shape->is_replacement = true;
    pod->shape = shape;
    pod->created = request->created;
    return pod;
}

/* Takes a consumer off the count of the set that asks for the same resources, or else of the first that has any left.
 */
static void count_consumer(const struct decision *decision, const struct request_answer *answer, const struct pod *pod,
                           int *counts)
{
    const struct resources *own = &pod->shape->requests;
    int match = -1;

    for (int i = 0; i < answer->request->pod_sets.count; i++) {
        const struct resources *asked =
            &template_of(decision, answer, &answer->request->pod_sets.items[i])->shape->requests;
        bool same = asked->cpu == own->cpu && asked->memory == own->memory;

        if (counts[i] && (same || match < 0))
            match = i;
        if (counts[i] && same)
            break;
    }
    if (match >= 0)
        counts[match]--;
}

/* A search for the request's pods that have no consumer yet. Its templates must have passed check_templates. */
static struct room_search prepare_search(struct provisioner *provisioner, struct request_answer *answer)
{
    const struct decision *decision = provisioner->decision;
    const struct provisioning_request *request = answer->request;
    struct room_search search = {.orders = provisioner->orders, .request = request};
    int *counts = arena_array(decision->arena, int, request->pod_sets.count);

    for (int i = 0; i < request->pod_sets.count; i++)
        counts[i] = request->pod_sets.items[i].count;
    vec_each (pod, &answer->consumers)
        count_consumer(decision, answer, *pod, counts);
    for (int i = 0; i < request->pod_sets.count; i++)
        if (counts[i])
            room_search_want(&search, imagine_pod(decision, answer, i), counts[i]);
    answer->tenant->pod_sets += search.sets.count;
    return search;
}

static const char *find_mystery(const struct decision *decision, const struct room_search *search)
{
    const char *mystery = NULL;

    vec_each (set, &search->sets)
        if (!mystery)
            mystery = fit_not_understood(decision->arena, decision->cluster, set->pod);
    return mystery ? arena_printf(decision->arena, "pod not understood: %s", mystery) : NULL;
}

/* Keeps as much of a Provisioned request's room as there is. Nothing is bought for the rest. */
static void hold_booking(struct provisioner *provisioner, struct request_answer *answer)
{
    const struct decision *decision = provisioner->decision;
    double until = answer->request->conditions[REQUEST_PROVISIONED].since + BOOKING_TIME;

    if (decision_reached(decision, until)) {
        set_state(decision, answer, REQUEST_STATE_EXPIRED, "the capacity is no longer booked");
        set_condition(decision, answer, REQUEST_BOOKING_EXPIRED, true, "CapacityReservationTimeExpired");
        return;
    }
    set_state(decision, answer, REQUEST_STATE_BOOKED,
              arena_printf(decision->arena, "booked until %s", timestamp_format(decision->arena, until, 0)));
    if ((!answer->request->object.problem && answer->consumers.count >= answer->request->pods) ||
        !check_templates(decision, answer, "FailedToBookCapacity"))
        return;
    struct room_search search = prepare_search(provisioner, answer);
    if (find_mystery(decision, &search))
        return;
    room_search_begin(&search);
    room_search_fill(&search, false);
    room_search_keep(&search);
    answer->report->held = search.seated.count;
}

/* Keeps the room of a search that has placed every pod. */
static void succeed(const struct decision *decision, struct request_answer *answer, struct room_search *search)
{
    room_search_keep(search);
    answer->report->held = search->seated.count;
    if (search->awaits_cloud) {
        set_state(decision, answer, REQUEST_STATE_ORDERING, "nodes are being ordered for its pods");
        if (!text_equal(answer->request->conditions[REQUEST_PROVISIONED].reason, REASON_ORDERED))
            set_condition(decision, answer, REQUEST_PROVISIONED, false, REASON_ORDERED);
        return;
    }
    bool bought = answer->ordered || search->uses_new_nodes;
    set_state(decision, answer, REQUEST_STATE_BOOKED,
              bought ? "the cloud has accepted the order for its nodes" : "its pods fit on the ready nodes");
    set_condition(decision, answer, REQUEST_PROVISIONED, true, bought ? "CapacityIsProvisioned" : "CapacityIsFound");
}

/* Returns whether a request that nodes were ordered for now fits. If not, it is open again. */
static bool hold_order(struct provisioner *provisioner, struct request_answer *answer)
{
    struct room_search search = prepare_search(provisioner, answer);

    if (find_mystery(provisioner->decision, &search))
        return false;
    room_search_begin(&search);
    room_search_fill(&search, false);
    if (search.left)
        room_search_undo(&search);
    else
        succeed(provisioner->decision, answer, &search);
    return !search.left;
}

/* Why nothing may be bought for the request just now, or NULL. */
static const char *find_delay(const struct decision *decision, const struct request_answer *answer)
{
    if (decision->plan->halt)
        return decision->plan->halt;
    /* If the status cannot be written, nobody would learn of the nodes, and they would be kept for nothing. */
    if (decision->input->writes_requests && !answer->request->conditions[REQUEST_ACCEPTED].holds)
        return "nodes are ordered once its status says Accepted";
    vec_each (group, &decision->groups)
        if (answer->ordered && ((*group)->past->order_in_doubt || (*group)->past->orders_in_flight))
            return "the outcome of an earlier order is not known yet";
    return NULL;
}

static void try_request(struct provisioner *provisioner, struct request_answer *answer)
{
    const struct decision *decision = provisioner->decision;
    struct room_search search = prepare_search(provisioner, answer);
    const char *obstacle = find_mystery(decision, &search), *delay = NULL;

    if (obstacle) {
        miss(decision, answer, "FailedToCheckCapacity", obstacle);
        return;
    }
    room_search_begin(&search);
    room_search_fill(&search, answer->class == CLASS_CHECK_CAPACITY);
    if (search.left && answer->class == CLASS_ATOMIC_SCALE_UP && !(delay = find_delay(decision, answer)))
        obstacle = room_search_buy(&search);
    provisioner->work += search.work;
    if (!search.left) {
        succeed(decision, answer, &search);
        return;
    }
    room_search_undo(&search);
    if (delay || search.may_fit_later) {
        set_state(decision, answer, REQUEST_STATE_WAITING,
                  delay ? delay : "this decision has reached --max-nodes-per-scaleup");
        decision_reached(decision, decision->now + WRITE_RETRY);
        return;
    }
    miss(decision, answer, "CapacityIsNotFound",
         arena_printf(decision->arena, "no room for %d of its %d pod%s%s%s", search.left, answer->request->pods,
                      text_plural(answer->request->pods), obstacle ? ", and no one group can add it: " : "",
                      obstacle ? obstacle : ""));
}

/* Deals with a request that is not Provisioned or Failed, up to the point where it would be tried. */
static void take_up(struct provisioner *provisioner, struct request_answer *answer)
{
    const struct decision *decision = provisioner->decision;
    const struct provisioning_request *request = answer->request;
    const struct condition *provisioned = &request->conditions[REQUEST_PROVISIONED];

    if (!answer->ordered && request->created != 0 && decision_reached(decision, request->created + WEEK)) {
        fail(decision, answer, "Expired", "no capacity was found in 7 days");
        return;
    }
    if (!answer->ordered && provisioned->reason && !decision_reached(decision, next_try_at(decision, request))) {
        set_state(decision, answer, REQUEST_STATE_NO_ROOM,
                  arena_printf(decision->arena, "to be tried again at %s; %s",
                               timestamp_format(decision->arena, next_try_at(decision, request), 0),
                               provisioned->message ? provisioned->message : provisioned->reason));
        return;
    }
    if (!check_templates(decision, answer, "FailedToCreatePods"))
        return;
    if (!request->conditions[REQUEST_ACCEPTED].holds)
        set_condition(decision, answer, REQUEST_ACCEPTED, true, "Accepted");
    if (answer->ordered && hold_order(provisioner, answer))
        return;
    answer->turn = answer->tenant->open_requests++;
    vec_add(decision->arena, &provisioner->open, answer);
}

static void follow(struct provisioner *provisioner, struct request_answer *answer)
{
    const struct decision *decision = provisioner->decision;
    const struct condition *conditions = answer->request->conditions, *failed = &conditions[REQUEST_FAILED],
                           *provisioned = &conditions[REQUEST_PROVISIONED];
    const struct condition *outcome = failed->holds ? failed : provisioned;

    if (failed->holds)
        set_state(decision, answer, REQUEST_STATE_FAILED, failed->message);
    else if (conditions[REQUEST_BOOKING_EXPIRED].holds)
        set_state(decision, answer, REQUEST_STATE_EXPIRED, "the capacity is no longer booked");
    else if (provisioned->holds)
        hold_booking(provisioner, answer);
    else
        take_up(provisioner, answer);
    answer->report->to_delete =
        outcome->holds && outcome->since != 0 && decision_reached(decision, outcome->since + WEEK);
    if (answer->report->to_delete)
        decision_reached(decision, decision->now + WRITE_RETRY);
}

static struct plan_request start_report(const struct decision *decision, const struct provisioning_request *request)
{
    struct plan_request report = {.key = decision_text(decision, request->object.key),
                                  .namespace = decision_text(decision, request->object.namespace),
                                  .name = decision_text(decision, request->object.name),
                                  .uid = decision_text(decision, request->object.uid),
                                  .version = decision_text(decision, request->version),
                                  .class_name = decision_text(decision, request->class_name),
                                  .pods = request->pods};

    for (enum request_condition type = 0; type < REQUEST_CONDITION_COUNT; type++) {
        const struct condition *stated = &request->conditions[type];

        report.conditions[type] = *stated;
        report.conditions[type].reason = decision_text(decision, stated->reason);
        report.conditions[type].message = stated->message ? shorten(decision->out, stated->message) : NULL;
    }
    return report;
}

static void find_consumers(const struct decision *decision, const struct map *answer_by_key)
{
    map_each_value (const struct pod, pod, &decision->cluster->objects[KIND_POD]) {
        const char *name = *pod->node || pod->nominated_node ? provisioning_request_of_pod(pod) : NULL;
        struct request_answer *answer =
            name ? map_get(answer_by_key, arena_printf(decision->arena, "%s/%s", pod->object.namespace, name)) : NULL;

        if (answer && pod->deleted == 0 && pod->phase != POD_FAILED) {
            vec_add(decision->arena, &answer->consumers, pod);
            answer->report->consumed++;
        }
    }
    map_each_value (struct request_answer, answer, answer_by_key)
        vec_sort(&answer->consumers, compare_object_keys);
}

/* The order in which the requests got their room: the booked ones, then those on order, each from the oldest. */
static int compare_claims(const void *left, const void *right)
{
    const struct request_answer *first = left, *second = right;
    const struct condition *one = &first->request->conditions[REQUEST_PROVISIONED],
                           *other = &second->request->conditions[REQUEST_PROVISIONED];

    if (one->holds != other->holds)
        return COMPARE(other->holds, one->holds);
    if (one->holds && one->since != other->since)
        return COMPARE(one->since, other->since);
    if (first->request->created != second->request->created)
        return COMPARE(first->request->created, second->request->created);
    return compare_object_keys(&first->request, &second->request);
}

struct provisioner *hold_booked_room(struct orders *orders)
{
    const struct decision *decision = orders->decision;
    struct arena *arena = decision->arena;

    if (!decision->settings->provisioning_requests || !decision->cluster->objects[KIND_PROVISIONING_REQUEST].count)
        return NULL;
    struct provisioner *provisioner = arena_new(arena, struct provisioner);
    object_list requests = cluster_list(arena, decision->cluster, KIND_PROVISIONING_REQUEST);
    VEC(struct request_answer) answers = {0};
    struct map tenants = {0}, answer_by_key = {0};

    *provisioner = (struct provisioner){.decision = decision, .orders = orders};
    vec_each (each, &requests) {
        const struct provisioning_request *request = *each;
        enum provisioning_class class =
            provisioning_class_of(request, decision->settings->check_capacity_processor_instance);

        if (class == CLASS_OTHER || request->deleting)
            continue;
        if (!map_get(&tenants, request->object.namespace))
            map_put(&tenants, request->object.namespace, arena_new(arena, struct tenant));
        bool ordered = text_equal(request->conditions[REQUEST_PROVISIONED].reason, REASON_ORDERED) ||
                       request_was_just_ordered(decision, request);
        vec_add(arena, &answers,
                (struct request_answer){.request = request,
                                        .class = class,
                                        .tenant = map_get(&tenants, request->object.namespace),
                                        .ordered = ordered && class == CLASS_ATOMIC_SCALE_UP});
        vec_add(decision->out, &decision->plan->requests, start_report(decision, request));
    }
    for (int i = 0; i < answers.count; i++)
        answers.items[i].report = &decision->plan->requests.items[i];
    vec_sort(&answers, compare_claims);
    vec_each (answer, &answers)
        map_put(&answer_by_key, answer->request->object.key, answer);
    find_consumers(decision, &answer_by_key);
    vec_each (answer, &answers)
        follow(provisioner, answer);
    map_free(&tenants);
    map_free(&answer_by_key);
    return provisioner;
}

/* Namespaces take turns, so that many requests in one do not hold up the others. */
static int compare_turns(const void *left, const void *right)
{
    const struct request_answer *first = *(struct request_answer *const *)left,
                                *second = *(struct request_answer *const *)right;

    if (first->ordered != second->ordered)
        return COMPARE(second->ordered, first->ordered);
    return first->turn != second->turn ? COMPARE(first->turn, second->turn) : compare_claims(first, second);
}

void answer_open_requests(struct provisioner *provisioner)
{
    if (!provisioner || !provisioner->open.count)
        return;
    const struct decision *decision = provisioner->decision;
    struct orders *orders = provisioner->orders;
    enum purchase_purpose purpose = orders->purpose;

    orders->purpose = FOR_PODS;
    vec_sort(&provisioner->open, compare_turns);
    vec_each (answer, &provisioner->open) {
        if (provisioner->work < MOST_WORK && (*answer)->tenant->pod_sets < MOST_SETS_A_NAMESPACE) {
            try_request(provisioner, *answer);
            continue;
        }
        set_state(decision, *answer, REQUEST_STATE_WAITING, "it waits its turn behind other requests");
        decision_reached(decision, decision->now + WRITE_RETRY);
    }
    orders->purpose = purpose;
    orders_list(orders);
}
