/* The search is depth-first. It places a follower as soon as one fits, and a further partner only when none does. It
 * ends at the first seating that leaves nobody out, which is nearly always the first that it tries. */
#include "core/decide/scale_up/ties.h"

#include "core/base/text.h"
#include "core/cluster/devices/resource_claim.h"
#include "core/decide/scale_up/demands.h"
#include "core/decide/scale_up/gangs.h"
#include "core/fit/pod_affinity.h"

enum {
    MOST_MEMBERS = 64,            /* a larger tie is packed like other pods */
    RECENT_NODES = 16,            /* of a packing's open nodes, a search tries only the last */
    STEPS_PER_SEARCH = 2000,      /* after so many fit checks, a search tries no more alternatives */
    STEPS_PER_DECISION = 2000000, /* after so many, no more ties are looked for */
};

struct seat_search {
    struct rounds *rounds;
    struct tie *tie;
    const group_list *groups;
    const node_info_list *open;
    int nodes_left;
    int64_t last_step;
    int perfect_score;
    struct seating current, best;
    struct node_info *nodes[MOST_SEATS]; /* the node of each current seat */
};

/* The tries to seat one pod. */
struct seat_attempt {
    struct tie_member *member;
    bool seated; /* some try has found the pod a place */
};

static void seat_rest(struct seat_search *search);

static int count_unseated(const struct tie_member *member)
{
    return member->pending_group->pods.count - member->pending_group->placed - member->packed - member->seated;
}

static bool may_use(const struct tie_member *member, const struct known_group *group)
{
    return member->pending_group->could_fit[group->index] && !demand_refuses(member->pending_group, group);
}

/* Whether to stop trying nodes for the pod. Only the first pods of a member decide where others can go. */
static bool is_settled(const struct seat_search *search, const struct seat_attempt *attempt)
{
    int deciding = attempt->member->leads ? search->tie->members.count : 1;

    return attempt->seated && (attempt->member->seated >= deciding || search->best.score == search->perfect_score ||
                               search->rounds->tie_steps > search->last_step);
}

static void try_seat(struct seat_search *search, struct seat_attempt *attempt, struct node_info *node_info,
                     struct seat seat)
{
    struct snapshot *snapshot = search->rounds->placement->snapshot;
    struct tie_member *member = seat.member = attempt->member;
    const struct pending_group *pending_group = member->pending_group;

    if (is_settled(search, attempt))
        return;
    search->rounds->tie_steps++;
    if (fit_quickly(snapshot, pending_group->pod_class, node_info) != FITS)
        return;
    int trial = snapshot_try(snapshot);
    snapshot_place(snapshot, node_info, pending_group->pods.items[pending_group->pods.count - count_unseated(member)],
                   pending_group->pod_class);
    search->nodes[search->current.count] = node_info;
    search->current.seats[search->current.count++] = seat;
    member->seated++;
    seat_rest(search);
    member->seated--;
    search->current.count--;
    snapshot_undo(snapshot, trial);
    attempt->seated = true;
}

static void try_new_node(struct seat_search *search, struct seat_attempt *attempt, const struct known_group *group,
                         bool is_elsewhere)
{
    struct rounds *rounds = search->rounds;

    if (is_settled(search, attempt) || !may_use(attempt->member, group) || (!is_elsewhere && !search->nodes_left) ||
        !orders_allowed(rounds->orders, group))
        return;
    int trial = snapshot_try(rounds->placement->snapshot);
    orders_count(rounds->orders, group, 1);
    search->nodes_left -= !is_elsewhere;
    try_seat(search, attempt, add_template_node(rounds->placement, group),
             (struct seat){.opener = search->current.count, .group = group, .is_elsewhere = is_elsewhere});
    search->nodes_left += !is_elsewhere;
    orders_count(rounds->orders, group, -1);
    snapshot_undo(rounds->placement->snapshot, trial);
}

/* Tries the packing's groups, the smallest first. */
static void try_own_groups(struct seat_search *search, struct seat_attempt *attempt)
{
    const struct known_group *smallest = search->groups->items[0];

    vec_each (group, search->groups)
        smallest = (*group)->facts.size < smallest->facts.size ? *group : smallest;
    try_new_node(search, attempt, smallest, false);
    vec_each (group, search->groups)
        if (*group != smallest)
            try_new_node(search, attempt, *group, false);
}

/* Tries the nodes that cost nothing more: those of earlier seats, the packing's, and the room. */
static void try_known_nodes(struct seat_search *search, struct seat_attempt *attempt)
{
    const struct tie_member *member = attempt->member;

    for (int i = 0; i < search->current.count; i++) {
        struct seat seat = search->current.seats[i];

        if (seat.group && seat.opener == i && may_use(member, seat.group))
            try_seat(search, attempt, search->nodes[i], seat);
    }
    for (int i = MAX_OF(search->open->count - RECENT_NODES, 0); i < search->open->count; i++)
        if (may_use(member, search->groups->items[0]))
            try_seat(search, attempt, search->open->items[i], (struct seat){.node_info = search->open->items[i]});
    if (!search->current.count || !member->follows || member->by_hostname)
        return;
    vec_each (node_info, &member->pending_group->in_room.hopeful)
        if (!attempt->seated)
            try_seat(search, attempt, *node_info, (struct seat){.node_info = *node_info, .is_elsewhere = true});
}

/* Whether followers have filled the nodes of the member's earlier pods, and more are waiting for a partner. */
static bool needs_empty_node(const struct seat_search *search, const struct tie_member *member)
{
    const struct seating *current = &search->current;

    if (member->follows || !(member->seated + member->packed) ||
        (current->count && current->seats[current->count - 1].member == member))
        return false;
    vec_each (other, &search->tie->members)
        if (other->by_hostname && count_unseated(other))
            return true;
    return false;
}

/* Tries each place for the member's next pod, and goes on from there. Returns whether it had any. */
static bool seat_member(struct seat_search *search, struct tie_member *member)
{
    struct seat_attempt attempt = {.member = member};
    bool empty_first = needs_empty_node(search, member);

    if (empty_first)
        try_own_groups(search, &attempt);
    try_known_nodes(search, &attempt);
    if (!empty_first)
        try_own_groups(search, &attempt);
    vec_each (group, &search->rounds->decision->groups) {
        bool is_own = false;

        if (!search->current.count || is_settled(search, &attempt))
            break;
        vec_each (own, search->groups)
            is_own |= *own == *group;
        if (!is_own)
            try_new_node(search, &attempt, *group, true);
    }
    return attempt.seated;
}

/* Lowest first: members without a seat, then followers, then the member with the fewest seats. */
static int turn_of(const struct tie_member *member)
{
    return ((member->seated > 0) * 2 + !member->follows) * MOST_SEATS + member->seated;
}

static void seat_rest(struct seat_search *search)
{
    struct tie *tie = search->tie;
    bool tried[MOST_MEMBERS] = {0};

    while (search->current.count < MOST_SEATS) {
        struct tie_member *next = NULL;

        vec_each (member, &tie->members)
            if (!tried[member - tie->members.items] && count_unseated(member) &&
                (!next || turn_of(member) < turn_of(next)))
                next = member;
        if (!next)
            break;
        if (seat_member(search, next))
            return;
        tried[next - tie->members.items] = true;
    }
    search->current.score = search->current.count;
    vec_each (member, &tie->members)
        search->current.score += member->seated ? MOST_SEATS : 0;
    if (search->current.score > search->best.score)
        search->best = search->current;
}

struct seating tie_seat(struct rounds *rounds, struct tie *tie, const group_list *groups, const node_info_list *open,
                        int most_nodes)
{
    struct seat_search search = {.rounds = rounds,
                                 .tie = tie,
                                 .groups = groups,
                                 .open = open,
                                 .nodes_left = most_nodes,
                                 .last_step = rounds->tie_steps + STEPS_PER_SEARCH};
    int pods = 0;

    vec_each (member, &tie->members) {
        pods += count_unseated(member);
        search.perfect_score += count_unseated(member) ? MOST_SEATS : 0;
    }
    search.perfect_score += MIN_OF(pods, MOST_SEATS);
    seat_rest(&search);
    return search.best;
}

struct tie *tie_of(const struct rounds *rounds, const struct pending_group *pending_group)
{
    return rounds->tie_by_pending_group.count ? map_get(&rounds->tie_by_pending_group, &pending_group) : NULL;
}

bool tie_may_start_in(const struct tie *tie, const struct known_group *group)
{
    return tie->scores[group->index] == tie->best_score;
}

void tie_save_partners(struct rounds *rounds, const struct tie *tie, const struct seating *seating)
{
    vec_keep(saved, &rounds->saved_partners, tie_of(rounds, *saved) != tie);
    for (const struct seat *seat = seating->seats; seat < seating->seats + seating->count; seat++)
        if (seat->is_elsewhere && seat->group && seat->member->leads && !tie_saves(rounds, seat->member->pending_group))
            vec_add(rounds->decision->arena, &rounds->saved_partners, seat->member->pending_group);
}

void tie_save_leaders(struct rounds *rounds, const struct tie *tie)
{
    vec_each (member, &tie->members)
        if (member->leads && !tie_saves(rounds, member->pending_group))
            vec_add(rounds->decision->arena, &rounds->saved_partners, member->pending_group);
}

bool tie_saves(const struct rounds *rounds, const struct pending_group *pending_group)
{
    vec_each (saved, &rounds->saved_partners)
        if (*saved == pending_group)
            return true;
    return false;
}

static void score_groups(struct rounds *rounds, struct tie *tie)
{
    tie->scores = arena_array(rounds->decision->arena, int, rounds->decision->groups.count);
    vec_each (each, &rounds->decision->groups) {
        const struct known_group *group = *each;

        tie->scores[group->index] =
            tie_seat(rounds, tie, &(group_list){&group, 1, 1}, &(node_info_list){0}, INT_MAX).score;
        tie->best_score = MAX_OF(tie->best_score, tie->scores[group->index]);
    }
    vec_each (group, &rounds->decision->groups)
        rounds->ties_held_back |= tie->scores[(*group)->index] && !tie_may_start_in(tie, *group);
}

/* A node of a union-find forest, one for each pending group that wants nodes. */
struct tie_link {
    struct tie_member member;
    int parent;
    struct tie *tie; /* of a root */
};

static int find_root(struct tie_link *links, int index)
{
    while (links[index].parent != index)
        index = links[index].parent = links[links[index].parent].parent;
    return index;
}

static void link_pair(struct tie_link *links, int follower, int partner)
{
    int root = find_root(links, partner);

    links[follower].member.follows = links[partner].member.leads = true;
    links[root].parent = find_root(links, follower);
}

/* A ResourceClaim that the pods name and that has no devices yet, or NULL. The first pod to be placed gets it devices,
 * and the other pods that name it must then go where those devices are. */
static const struct resource_claim *open_claim(const struct rounds *rounds, const struct pending_group *pending_group)
{
    const struct shape *shape = pending_group->pod_class->key.shape;

    vec_each (entry, &shape->resource_claims) {
        const struct resource_claim *claim =
            entry->claim_name
                ? cluster_find(rounds->decision->cluster, KIND_RESOURCE_CLAIM, shape->namespace, entry->claim_name)
                : NULL;
        if (claim && !claim->allocated)
            return claim;
    }
    return NULL;
}

static void link_by_claims(struct rounds *rounds, struct tie_link *links)
{
    SCOPED(map) first_by_claim = {0};

    for (struct tie_link *link = links; link < links + rounds->wanting.count; link++) {
        const struct pending_group *pending_group = link->member.pending_group;
        const struct resource_claim *claim = open_claim(rounds, pending_group);

        if (!claim)
            continue;
        struct tie_link *first = map_get(&first_by_claim, claim->object.key);
        if (!first)
            map_put(&first_by_claim, claim->object.key, first = link);
        if ((first != link || pending_group->pods.count > 1) &&
            gang_of(rounds, pending_group) == gang_of(rounds, first->member.pending_group)) {
            link_pair(links, (int)(link - links), (int)(first - links));
            link->member.by_hostname = true;
        }
    }
}

static void link_follower(struct rounds *rounds, struct tie_link *links, int index)
{
    struct tie_member *follower = &links[index].member;
    struct pod_class *pod_class = follower->pending_group->pod_class;

    rounds->tie_steps += rounds->wanting.count;
    for (int i = 0; i < rounds->wanting.count; i++)
        if (fit_follows(rounds->placement->snapshot, pod_class, rounds->wanting.items[i]->pod_class) &&
            gang_of(rounds, follower->pending_group) == gang_of(rounds, rounds->wanting.items[i]))
            link_pair(links, index, i);
    vec_each (term, &pod_class->key.shape->family->affinity)
        follower->by_hostname |= follower->follows && text_equal(term->topology_key, "kubernetes.io/hostname");
}

void ties_find(struct rounds *rounds)
{
    struct arena *arena = rounds->decision->arena;
    int count = rounds->wanting.count;
    bool any = false;

    map_free(&rounds->tie_by_pending_group);
    rounds->tie_by_pending_group = (struct map){.key_size = sizeof(struct pending_group *)};
    rounds->ties_held_back = false;
    vec_each (pending_group, &rounds->wanting)
        any |= (*pending_group)->pod_class->key.shape->family->affinity.count > 0 || open_claim(rounds, *pending_group);
    if (!any || rounds->ignores_ties)
        return;

    struct tie_link *links = arena_array(arena, struct tie_link, count);
    for (int i = 0; i < count; i++)
        links[i] = (struct tie_link){.member.pending_group = rounds->wanting.items[i], .parent = i};
    link_by_claims(rounds, links);
    for (int i = 0; i < count && rounds->tie_steps < STEPS_PER_DECISION; i++)
        if (rounds->wanting.items[i]->pod_class->key.shape->family->affinity.count)
            link_follower(rounds, links, i);
    for (int i = 0; i < count; i++) {
        struct tie_link *root = &links[find_root(links, i)];

        if (!links[i].member.follows && !links[i].member.leads)
            continue;
        if (!root->tie)
            root->tie = arena_new(arena, struct tie);
        vec_add(arena, &root->tie->members, links[i].member);
        root->tie->by_hostname |= links[i].member.by_hostname;
    }
    for (int i = 0; i < count && rounds->tie_steps < STEPS_PER_DECISION; i++) {
        struct tie *tie = links[i].tie;

        if (!tie || tie->members.count > MOST_MEMBERS)
            continue;
        score_groups(rounds, tie);
        vec_each (member, &tie->members)
            map_put(&rounds->tie_by_pending_group, &member->pending_group, tie);
    }
}
