#include "core/policy/time_share.h"

#include <stdio.h>
#include <string.h>

#include "core/base/text.h"

/* In units of --policy-timeout. An overrun counts as one unit towards SHORTEN_AFTER. */
enum { SHORTEN_AFTER = 3, SCOPE_LIMIT = 5, HOOK_LIMIT = 10 };
/* For nodes, both limits are this many times higher. One namespace may have nearly all of a large cluster's pods. */
enum { NODES_FACTOR = 2 };

/* The share of the hook that is judging a node now, or NULL. Hook calls do not nest. */
static struct time_share *judging_node;

struct charge {
    double cpu_seconds;
    int pods;            /* of a namespace, once count_pods has run */
    const char *overrun; /* its message, or NULL */
};

static struct charge read_charge(const struct time_share *share, const char *name)
{
    const struct charge *charge = name ? map_get(&share->charges, name) : NULL;
    return charge ? *charge : (struct charge){0};
}

static struct charge *open_charge(struct time_share *share, const char *name)
{
    struct charge *charge = map_get(&share->charges, name);

    if (!share->charges.count)
        map_free_with(share->arena, &share->charges);
    if (!charge)
        map_put(&share->charges, arena_strdup(share->arena, name), charge = arena_new(share->arena, struct charge));
    return charge;
}

void time_share_note_overrun(struct time_share *share, const struct overrun *overrun)
{
    open_charge(share, overrun->charged_to)->overrun = overrun->message;
    share->bars_a_scope |= text_equal(overrun->charged_to, overrun->scope);
    share->overruns += !overrun->inherited;
}

static void write_text(char *field, size_t size, const char *text)
{
    size_t length = text ? strnlen(text, size - 1) : 0;

    memcpy(field, text ? text : "", length);
    field[length] = '\0';
}

static void count_pods(struct time_share *share, const struct cluster *cluster)
{
    char scope[sizeof child_own_page->scope];

    share->all_pods = (int)cluster->objects[KIND_POD].count;
    map_each_value (const struct object, object, &cluster->objects[KIND_POD]) {
        snprintf(scope, sizeof scope, NAMESPACE_SCOPE "%.63s", object->namespace);
        open_charge(share, scope)->pods++;
    }
}

/* Why the hook must not be called for a subject of this scope, or NULL. `limit` is in units of the timeout. Once time
 * is short, the namespaces divide that limit by their pods, and each gets the time of one shortened call besides. */
static const char *refuse_scope(const struct time_share *share, const char *name, int limit, double policy_timeout)
{
    struct charge scope = read_charge(share, name);
    double seconds = limit * policy_timeout;

    if (share->all_pods && text_starts_with(name, NAMESPACE_SCOPE))
        seconds = guard_shortened_limit(policy_timeout) + seconds * scope.pods / share->all_pods;
    if (scope.overrun || scope.cpu_seconds <= seconds)
        return scope.overrun;
    return arena_printf(share->arena, "%s: %s has used its share of --policy-timeout in this decision",
                        share->account.file, name);
}

static const char *refuse_node(const struct time_share *share, const struct pod *pods, double policy_timeout)
{
    const char *refusal = NULL;
    char scope[sizeof child_own_page->scope];

    for (const struct pod *pod = pods; pod && !refusal; pod = pod->next) {
        snprintf(scope, sizeof scope, NAMESPACE_SCOPE "%.63s", pod->object.namespace);
        refusal = pod_finished(pod) ? NULL : refuse_scope(share, scope, NODES_FACTOR * SCOPE_LIMIT, policy_timeout);
    }
    return refusal;
}

/* Charges the time since the last turn to the namespace that was being read, and turns to `namespace`, or to none. */
static void turn_to(struct time_share *share, const char *namespace)
{
    double now = share->account.cpu_seconds;

    if (share->namespace && now > share->namespace_since)
        open_charge(share, child_own_page->scope)->cpu_seconds += now - share->namespace_since;
    share->namespace = namespace;
    share->namespace_since = now;
    /* This runs for nearly every pod of the cluster, where snprintf would be slow. */
    if (namespace)
        write_text(stpcpy(child_own_page->scope, NAMESPACE_SCOPE), 63 + 1, namespace);
}

void time_share_note_pod(const struct pod *pod)
{
    if (judging_node && judging_node->namespace != pod->object.namespace)
        turn_to(judging_node, pod->object.namespace);
}

const char *time_share_begin(struct time_share *share, const struct hook_subject *subject,
                             const struct cluster *cluster, double policy_timeout)
{
    struct guard_account *account = &share->account;
    struct charge own = read_charge(share, subject->name);
    int hook_limit = HOOK_LIMIT * (subject->node ? NODES_FACTOR : 1);

    if (own.overrun)
        return own.overrun;
    vec_each (part, &subject->parts)
        if (read_charge(share, *part).overrun)
            return read_charge(share, *part).overrun;
    account->shortened = account->cpu_seconds + share->overruns * policy_timeout >= SHORTEN_AFTER * policy_timeout;
    if (account->shortened && !share->all_pods)
        count_pods(share, cluster);
    const char *refusal = subject->node && (share->bars_a_scope || account->shortened)
                              ? refuse_node(share, cluster_pods_on(cluster, subject->node), policy_timeout)
                              : refuse_scope(share, subject->scope, SCOPE_LIMIT, policy_timeout);
    if (refusal)
        return refusal;
    if (account->cpu_seconds > hook_limit * policy_timeout)
        return arena_printf(share->arena, "%s: has already used %d times --policy-timeout in this decision",
                            account->file, hook_limit);

    judging_node = subject->node ? share : NULL;
    /* A subject is not stopped for time that it used before the limit was shortened. */
    account->exempt_seconds = !subject->name ? 0 : account->cpu_seconds - (account->shortened ? 0 : own.cpu_seconds);
    write_text(child_own_page->subject, sizeof child_own_page->subject, subject->name);
    write_text(child_own_page->scope, sizeof child_own_page->scope, subject->scope);
    return NULL;
}

void time_share_end(struct time_share *share, const struct hook_subject *subject, double cpu_seconds)
{
    turn_to(share, NULL);
    judging_node = NULL;
    if (cpu_seconds > 0 && subject->name)
        open_charge(share, subject->name)->cpu_seconds += cpu_seconds;
    if (cpu_seconds > 0 && subject->scope)
        open_charge(share, subject->scope)->cpu_seconds += cpu_seconds;
}
