/* A Node records only in part who set a label or a taint (see hand_edits.h), so the model is also compared with its
 * peers and with the provider's template. Where that leaves doubt, a mistake should cost one node, whose arrival then
 * settles the matter. It should not keep the group from growing, since then nothing would ever correct it. */
#include "core/cluster/typical_node.h"

#include <string.h>

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/cluster/pricing.h"

/* A taint on a node this young probably came with it. */
static const double YOUNG_SECONDS = 15 * 60;

void node_evidence_add_peer(struct node_evidence *evidence, const struct node *node)
{
    for (int i = 0; node && i < MOST_PEERS; i++)
        if (!evidence->peers[i] || node->created > evidence->peers[i]->created) {
            const struct node *displaced = evidence->peers[i];

            evidence->peers[i] = node;
            node = displaced;
        }
}

static int count_peers(const struct node_evidence *evidence)
{
    int count = 0;

    while (count < MOST_PEERS && evidence->peers[count])
        count++;
    return count;
}

/* What a young model has probably came with it. But without its records, the provider's template weighs more. */
static bool model_is_as_made(const struct node_evidence *evidence, double now)
{
    return now - evidence->model->created < YOUNG_SECONDS && (evidence->model->by_hand.recorded || !evidence->stated);
}

static bool is_same_model(const struct node_evidence *evidence)
{
    return evidence->earlier_model && evidence->earlier_model->object.name == evidence->model->object.name;
}

/* The node's taint with the same key and effect, or NULL. `node` may be NULL. */
static const struct taint *find_taint(const struct node *node, const struct taint *taint)
{
    for (int i = 0; node && i < node->taints.count; i++)
        if (node->taints.items[i].key == taint->key && node->taints.items[i].effect == taint->effect)
            return &node->taints.items[i];
    return NULL;
}

static bool has_taint(const struct node *node, const struct taint *taint)
{
    return find_taint(node, taint) != NULL;
}

/* For going through the members other than `node` that are or were seen: `index` runs up to MOST_PEERS + 1. May give
 * NULL. */
static const struct node *other_member(const struct node_evidence *evidence, const struct node *node, int index)
{
    const struct node *other = index < MOST_PEERS    ? evidence->peers[index]
                               : index == MOST_PEERS ? evidence->model
                                                     : evidence->earlier_model;

    return other && other->object.name != node->object.name ? other : NULL;
}

/* Whether a person last changed the member's taints. If another member was treated alike as it joined, it was a script.
 */
static bool has_hand_taints(const struct node_evidence *evidence, const struct node *node)
{
    for (int i = 0; node->by_hand.taints == TAINTS_BY_HAND_EARLY && i <= MOST_PEERS + 1; i++) {
        const struct node *other = other_member(evidence, node, i);

        if (other && other->by_hand.taints == TAINTS_BY_HAND_EARLY)
            return false;
    }
    return node->by_hand.taints >= TAINTS_BY_HAND_EARLY;
}

/* What the pods on a node say about one of its taints. */
struct taint_hints {
    bool added_later;  /* a pod runs there that the taint would have kept off */
    bool came_without; /* such a pod started there while the node was young */
    bool expected;     /* a pod tolerates it by its key */
};

static struct taint_hints ask_pods(const struct cluster *cluster, const struct node *node, const struct taint *taint)
{
    struct taint_hints hints = {0};

    for (const struct pod *pod = cluster_pods_on(cluster, node->object.name); pod; pod = pod->next) {
        bool tolerated = taint->effect == EFFECT_PREFER_NO_SCHEDULE;

        if (pod_belongs_to_node(pod) || pod->object.problem)
            continue;
        vec_each (toleration, &pod->shape->family->tolerations) {
            tolerated |= text_empty(toleration->key) || toleration->key == taint->key;
            hints.expected |= toleration->key == taint->key;
        }
        hints.added_later |= !tolerated;
        hints.came_without |= !tolerated && pod->started != 0 && pod->started - node->created < YOUNG_SECONDS;
    }
    return hints;
}

/* Whether the node's records show that it came with this taint of its own, and its pods that the taint is meant to
 * stay. One that an agent should have removed at the start is tolerated by no ordinary pod. */
static bool came_dedicated(const struct cluster *cluster, const struct node *node, const struct taint *taint)
{
    struct taint_hints hints = ask_pods(cluster, node, taint);

    return node->by_hand.taints == TAINTS_FROM_START && hints.expected && !hints.added_later;
}

/* For a member without peers that could tell, and a taint that the provider does not state. Providers often know of no
 * taints at all, so every other sign is heard first. */
static bool lone_taint_is_typical(const struct node_evidence *evidence, const struct taint *taint,
                                  struct taint_hints hints, double now)
{
    if (has_taint(evidence->earlier_result, taint))
        return true;
    if (is_same_model(evidence))
        return false;
    if (has_taint(evidence->earlier_model, taint))
        return true;
    if (hints.added_later)
        return false;
    if (hints.expected || has_hand_taints(evidence, evidence->model))
        return hints.expected;
    return model_is_as_made(evidence, now) || (!evidence->stated && !evidence->earlier_model);
}

/* What the peers say about a taint. One that may have got it by hand has no say. */
struct taint_votes {
    int peers, tainted;
    bool newest_has_it;
};

static struct taint_votes ask_peers(const struct node_evidence *evidence, const struct taint *taint)
{
    struct taint_votes votes = {0};

    for (int i = 0; i < count_peers(evidence); i++) {
        bool tainted = has_taint(evidence->peers[i], taint);

        if (tainted && has_hand_taints(evidence, evidence->peers[i]))
            continue;
        votes.newest_has_it |= tainted && !votes.peers;
        votes.peers++;
        votes.tainted += tainted;
    }
    return votes;
}

static bool taint_is_typical(const struct cluster *cluster, const struct node_evidence *evidence,
                             const struct taint *taint, double now)
{
    struct taint_votes votes = ask_peers(evidence, taint);

    if (has_taint(evidence->stated, taint) || (votes.peers && votes.tainted == votes.peers) ||
        (votes.peers && came_dedicated(cluster, evidence->model, taint)))
        return true;
    struct taint_hints hints = ask_pods(cluster, evidence->model, taint);
    if (!votes.peers)
        return lone_taint_is_typical(evidence, taint, hints, now);
    /* If the two newest have it, the group has probably changed since the others were made. */
    return !hints.added_later && (votes.newest_has_it || (!evidence->stated && 2 * votes.tainted >= votes.peers));
}

/* Whether a person last changed the model's taints, and none of those that it has looks added. */
static bool edit_was_removal(const struct cluster *cluster, const struct node_evidence *evidence, double now)
{
    if (!has_hand_taints(evidence, evidence->model))
        return false;
    vec_each (taint, &evidence->model->taints)
        if (!taint_is_typical(cluster, evidence, taint, now))
            return false;
    return true;
}

/* For a taint that the model lacks: whether someone took it off, so that the next node will have it. Otherwise the
 * group has changed, or an agent removes the taint as each node starts. */
static bool taint_was_removed(const struct cluster *cluster, const struct node_evidence *evidence,
                              const struct taint *taint, double now)
{
    const struct node *model = evidence->model;
    struct taint_votes votes = ask_peers(evidence, taint);
    bool all_peers_have_it = votes.peers && votes.tainted == votes.peers;

    if (has_taint(evidence->stated, taint) && has_taint(evidence->peers[0], taint))
        return true;
    if (votes.peers && !all_peers_have_it)
        return false;
    if ((all_peers_have_it || has_taint(evidence->stated, taint)) && edit_was_removal(cluster, evidence, now))
        return true;
    if (now - model->created < YOUNG_SECONDS || model->by_hand.taints == TAINTS_FROM_START)
        return false;
    /* A member that was seen without the taint from its start came that way. One that has lost it may have been
     * cured of a passing fault, unless the peers or its pods show that the taint belongs there. */
    if (is_same_model(evidence))
        return has_taint(evidence->earlier_result, taint) &&
               (all_peers_have_it || !has_taint(evidence->earlier_model, taint) ||
                ask_pods(cluster, model, taint).expected);
    struct taint_hints hints = ask_pods(cluster, model, taint);
    if (!all_peers_have_it || hints.came_without || ask_pods(cluster, evidence->peers[0], taint).added_later)
        return false;
    /* Taking off a node's last taint leaves no record on that node, so the peer's record has to do. A template that
     * states no taint at all may just not know of any. */
    if (came_dedicated(cluster, evidence->peers[0], taint) && !model->taints.count)
        return !evidence->stated || (!evidence->stated->taints.count && hints.expected);
    return !evidence->stated && (votes.peers > 1 || hints.expected);
}

/* The value of one of the model's taints on the next node. Another value needs two witnesses, or one and a sign that a
 * person changed the model's taints. */
static const char *typical_taint_value(const struct node_evidence *evidence, const struct taint *taint, double now)
{
    const struct taint *stated = find_taint(evidence->stated, taint), *next = find_taint(evidence->peers[0], taint);
    const struct taint *first = stated ? stated : next, *second = stated ? next : find_taint(evidence->peers[1], taint);

    if (!first || (next && next->value == taint->value))
        return taint->value;
    bool agree = second && second->value == first->value && (stated || now - evidence->model->created >= YOUNG_SECONDS);
    return agree || has_hand_taints(evidence, evidence->model) ? first->value : taint->value;
}

static void choose_taints(struct arena *arena, const struct cluster *cluster, const struct node_evidence *evidence,
                          double now, struct node *typical)
{
    const struct node *others[] = {evidence->stated, evidence->peers[0], evidence->earlier_result};

    typical->taints = (__typeof__(typical->taints)){0};
    vec_each (taint, &evidence->model->taints)
        if (taint_is_typical(cluster, evidence, taint, now))
            vec_add(
                arena, &typical->taints,
                (struct taint){taint->key, intern_in(arena, typical_taint_value(evidence, taint, now)), taint->effect});
    for (size_t other = 0; other < COUNT_OF(others); other++)
        for (int i = 0; others[other] && i < others[other]->taints.count; i++) {
            const struct taint *taint = &others[other]->taints.items[i];

            if (!has_taint(evidence->model, taint) && !has_taint(typical, taint) &&
                taint_was_removed(cluster, evidence, taint, now))
                vec_add(arena, &typical->taints,
                        (struct taint){intern_in(arena, taint->key), intern_in(arena, taint->value), taint->effect});
        }
}

/* `node` may be NULL. */
static const char *label_of(const struct node *node, const char *key)
{
    return node ? labels_find(node->labels, key) : NULL;
}

/* A label that makes a node a member is on the next one, whoever set it. */
static bool makes_a_member(const struct node_evidence *evidence, const char *key)
{
    return vec_any(requirement, &evidence->membership->requirements, requirement->key == key);
}

/* For a label that kubectl set as the node joined: whether another member got the label at its start too, now or by an
 * earlier decision's finding. A script set it then, which will treat the next node alike. */
static bool is_from_script(const struct node_evidence *evidence, const struct node *node, const char *key)
{
    for (int i = 0; i <= MOST_PEERS + 1; i++) {
        const struct node *other = other_member(evidence, node, i);

        if (other && string_list_has(&other->by_hand.early_labels, key))
            return true;
    }
    return label_of(evidence->earlier_result, key) == label_of(node, key);
}

/* Whether a person set the label on this member, which may be NULL. */
static bool is_hand_label(const struct node_evidence *evidence, const struct node *node, const char *key)
{
    return node &&
           (string_list_has(&node->by_hand.labels, key) ||
            (string_list_has(&node->by_hand.early_labels, key) && !is_from_script(evidence, node, key))) &&
           !makes_a_member(evidence, key);
}

/* The label's value on a peer, unless a person set it. The peer may be NULL. */
static const char *peer_label(const struct node_evidence *evidence, int peer, const char *key)
{
    return is_hand_label(evidence, evidence->peers[peer], key) ? NULL : label_of(evidence->peers[peer], key);
}

/* Such labels rightly differ within a group, and must stay in step with each other and with the model's size. Apart
 * from those of Kubernetes and of storage drivers, a label may be one if its name suggests so and `other` has it too,
 * on a machine of another zone or type. `other` may be NULL. */
static bool describes_the_machine(const char *key, const struct node *model, const struct node *other)
{
    if (text_equal(key, "kubernetes.io/role"))
        return false;
    if (text_starts_with(key, "kubernetes.io/") || text_starts_with(key, "beta.kubernetes.io/") ||
        text_starts_with(key, "failure-domain.beta.kubernetes.io/") || text_starts_with(key, "topology.") ||
        text_equal(key, "node.kubernetes.io/instance-type"))
        return true;
    return (strstr(key, "topology") || strstr(key, "zone") || strstr(key, "region") || strstr(key, "instance")) &&
           label_of(other, key) &&
           (node_zone(other) != node_zone(model) || node_instance_type(other) != node_instance_type(model));
}

/* Whether the label is in a domain that Kubernetes, a cloud or a node's agent keeps for itself. People do set roles. */
static bool is_set_by_software(const char *key)
{
    static const char *const domains[] = {".kubernetes.io/", "k8s.io/",        "amazonaws.com/", "k8s.aws/",
                                          "google.com/",     "gke.io/",        "azure.com/",     "nvidia.com/",
                                          "karpenter.sh/",   "autoscaler.lua/"};

    for (size_t i = 0; i < COUNT_OF(domains); i++)
        if (strstr(key, domains[i]))
            return !text_starts_with(key, "node-role.") && !text_starts_with(key, "app.");
    return false;
}

/* For a group's only member. What the provider states holds, unless the member is young or an earlier comparison went
 * the member's way. Most providers state only a few of a node's labels, so their silence counts only against a label
 * that a person may have set without our seeing a record of it. */
static const char *lone_value(const struct node_evidence *evidence, const char *key, double now)
{
    const char *own = label_of(evidence->model, key), *stated = label_of(evidence->stated, key);
    const char *earlier = label_of(evidence->earlier_result, key);

    if (evidence->earlier_model && label_of(evidence->earlier_model, key) == own &&
        (is_same_model(evidence) || earlier == own))
        return earlier;
    if (describes_the_machine(key, evidence->model, evidence->stated))
        return own;
    if (stated)
        return model_is_as_made(evidence, now) ? own : stated;
    bool in_doubt = evidence->stated && !evidence->model->by_hand.recorded && !is_set_by_software(key);
    return in_doubt && !makes_a_member(evidence, key) ? NULL : own;
}

/* What an earlier decision knew of a label that a person has set on the model. NULL if the label is new. */
static const char *label_before_edit(const struct node_evidence *evidence, const char *key)
{
    const char *earlier = label_of(evidence->earlier_result, key);

    return earlier == label_of(evidence->model, key) && is_same_model(evidence) ? NULL : earlier;
}

/* The label's value on the next node, or NULL. */
static const char *typical_value(const struct node_evidence *evidence, const char *key, double now)
{
    const char *own = label_of(evidence->model, key), *stated = label_of(evidence->stated, key);
    const char *next = peer_label(evidence, 0, key);
    bool of_the_machine = describes_the_machine(key, evidence->model, evidence->peers[0]);
    int peers = count_peers(evidence), labelled = 0, like_next = 0;

    if (own != stated && is_hand_label(evidence, evidence->model, key))
        return next ? next : stated ? stated : label_before_edit(evidence, key);
    if ((peers && own == next) || (own && (own == stated || of_the_machine)))
        return own;
    if (!peers)
        return lone_value(evidence, key, now);
    for (int i = 0; i < peers; i++) {
        labelled += peer_label(evidence, i, key) != NULL;
        like_next += peer_label(evidence, i, key) == next;
    }
    if (!next)
        return 2 * labelled >= peers ? own : stated;
    return !of_the_machine && (next == stated || (peers > 1 && like_next == peers)) ? next : own;
}

static const struct labels *choose_labels(struct arena *arena, const struct node_evidence *evidence, double now)
{
    const struct labels *labels = evidence->model->labels;
    const struct node *reference = evidence->peers[0] ? evidence->peers[0] : evidence->stated;
    const struct labels *sources[] = {labels, reference ? reference->labels : NULL};
    SCOPED(arena) scratch = {0};
    cJSON *changed = NULL;

    for (size_t source = 0; source < COUNT_OF(sources); source++)
        for (int i = 0; sources[source] && i < sources[source]->count; i++) {
            const char *key = sources[source]->items[i].key, *value = typical_value(evidence, key, now);

            if (value == label_of(evidence->model, key))
                continue;
            changed = changed ? changed : labels_to_json(&scratch, labels);
            if (value)
                json_set(&scratch, changed, key, json_from_text(&scratch, value));
            else
                json_detach(changed, json_member(changed, key));
        }
    if (changed)
        labels = labels_read_held(&(struct reader){.arena = arena}, changed, "");
    return labels;
}

/* Whether to take the provider's word for a device that a group's only member lacks. GPUs are left out: they may be
 * offered under another name or by DRA, and a member that has none at all is not copied. */
static bool lone_member_lost(const struct node_evidence *evidence, const char *device)
{
    return !strstr(device, "gpu") &&
           (!evidence->earlier_result || resources_get(&evidence->earlier_result->allocatable, device));
}

/* A device that has failed stays in the node's capacity, but is no longer allocatable. */
static void add_failed_devices(struct arena *arena, const struct node *model, struct resources *failed)
{
    vec_each (amount, &model->allocatable.others) {
        int64_t installed = resources_get(&model->capacity, amount->name);

        if (strchr(amount->name, '/') && amount->value > 0 && installed > amount->value)
            vec_add(arena, &failed->others, (struct amount){amount->name, installed});
    }
}

/* A device plugin may be down on the model. What the provider states, a new node will have, unless the next member
 * lacks it too. With no such member and with DeviceClasses about, DRA may be what supplies it. */
static void add_missing_devices(struct arena *arena, const struct cluster *cluster,
                                const struct node_evidence *evidence, struct node *typical)
{
    const struct node *peer = evidence->peers[0];
    struct resources missing = {0}, failed = {0}, capacity = {0}, allocatable = {0};

    add_failed_devices(arena, evidence->model, &failed);
    if (evidence->stated)
        vec_each (amount, &(peer ? peer : evidence->stated)->allocatable.others)
            if (strchr(amount->name, '/') && resources_get(&evidence->stated->allocatable, amount->name) &&
                !resources_get(&typical->allocatable, amount->name) &&
                (peer || (lone_member_lost(evidence, amount->name) && !cluster->objects[KIND_DEVICE_CLASS].count)))
                vec_add(arena, &missing.others, (struct amount){intern_in(arena, amount->name), amount->value});
    if (!missing.others.count && !failed.others.count)
        return;
    resources_add(arena, &capacity, &typical->capacity, 1);
    resources_add(arena, &allocatable, &typical->allocatable, 1);
    amounts_raise(arena, &capacity.others, &missing.others);
    amounts_raise(arena, &allocatable.others, &missing.others);
    amounts_raise(arena, &allocatable.others, &failed.others);
    typical->capacity = capacity;
    typical->allocatable = allocatable;
}

/* A static pod is named after its manifest and its node, so its namespace and first container tell which it is. */
static bool runs_like_static_pod(const struct cluster *cluster, const struct node *node, const struct shape *shape)
{
    for (const struct pod *pod = cluster_pods_on(cluster, node->object.name); pod; pod = pod->next)
        if (pod->mirror && pod->shape->namespace == shape->namespace && pod->shape->containers.count &&
            pod->shape->containers.items[0].name == shape->containers.items[0].name)
            return true;
    return false;
}

bool pod_is_typical(const struct cluster *cluster, const struct node_evidence *evidence, const struct pod *pod)
{
    if (!pod_belongs_to_node(pod) || !pod_is_live(pod))
        return false;
    if (!pod->mirror || !evidence->peers[0] || !pod->shape->containers.count ||
        (pod->created != 0 && pod->created - evidence->model->created < YOUNG_SECONDS))
        return true;
    for (int i = 0; i < count_peers(evidence); i++)
        if (runs_like_static_pod(cluster, evidence->peers[i], pod->shape))
            return true;
    return false;
}

const struct node *typical_node(struct arena *arena, const struct cluster *cluster,
                                const struct node_evidence *evidence, double now)
{
    struct node *typical = arena_copy(arena, evidence->model, sizeof *typical);

    typical->labels = choose_labels(arena, evidence, now);
    choose_taints(arena, cluster, evidence, now, typical);
    add_missing_devices(arena, cluster, evidence, typical);
    return typical;
}
