/* When a notice starts a drain, when each pod is evicted, and when the taint is lifted. */
#include <math.h>

#include "core/plan/interruption.h"
#include "spec/unit/harness.h"

enum { NOW = 1000000, DAY = 86400 };

static double evicts_at(struct shape shape, double created, double deadline, bool paused)
{
    struct shape_family plain = {0};
    struct pod pod = {.shape = &shape, .phase = POD_RUNNING, .created = created};
    struct interruption interruption = {&(struct node){.ready = true}, deadline, NOW, paused};

    shape.family = shape.family ? shape.family : &plain;
    shape.grace_seconds = 30;
    return interruption_evicts_at(&interruption, &pod, NOW);
}

TEST(evictions_wait_for_new_nodes_or_a_pause_only_while_the_deadline_allows)
{
    struct shape owned = {.owner.kind = "ReplicaSet"};

    CHECK(evicts_at(owned, 0, NOW + 120, false) <= NOW);
    CHECK_NEAR(evicts_at(owned, 0, NOW + DAY, false), NOW + 600, 0);
    CHECK_NEAR(evicts_at(owned, 0, NOW + 120, true), NOW + 80, 0);
}

TEST(a_pod_that_nothing_replaces_or_that_would_return_is_not_evicted)
{
    struct shape tolerant = {.family = &(struct shape_family){0}, .owner.kind = "ReplicaSet"};

    vec_add(test_arena, &tolerant.family->tolerations,
            (struct toleration){.op = TOLERATION_EXISTS, .effect = EFFECT_ANY});
    CHECK(isinf(evicts_at((struct shape){0}, 0, NOW + 120, false)));
    CHECK(evicts_at(tolerant, NOW - 60, NOW + 120, false) <= NOW);
    CHECK(isinf(evicts_at(tolerant, NOW + 2, NOW + 120, false)));
}

TEST(a_node_that_has_come_back_or_was_spared_is_left_alone)
{
    struct node steady = {.ready = true, .ready_since = NOW - DAY}, restarted = {.ready = true, .ready_since = NOW - 5};

    CHECK(interruption_is_news(&steady, NOW - 60, NOW - 60, NOW));
    CHECK(!interruption_is_news(&restarted, NOW - 60, NOW - 60, NOW));
    CHECK(!interruption_is_news(&steady, NOW - DAY, NOW - DAY, NOW));
    CHECK(!interruption_is_over(&steady, NOW - 60, NOW));
    CHECK(interruption_is_over(&restarted, NOW - 60, NOW));
    CHECK(interruption_is_over(&steady, NOW - DAY + 1, NOW));
}
