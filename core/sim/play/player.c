#include "core/sim/play/player.h"

#include <math.h>

#include "core/base/text.h"
#include "core/policy/child.h"

enum { MOST_OF_A_TOPIC = 2000, MOST_POLICY_ERRORS = 100 };

void player_say(struct player *player, enum topic topic, const char *reason, const char *format, ...)
{
    if (player->outcome->told[topic]++ >= MOST_OF_A_TOPIC)
        return;
    struct journal_entry entry = {player->world->now - player->scenario->start, topic,
                                  ARENA_FORMAT_ARGUMENTS(player->out, format), arena_strdup(player->out, reason)};
    vec_add(player->out, &player->outcome->journal, entry);
}

bool player_has_news(struct player *player, const char *subject, const char *story)
{
    story = story ? story : "";
    if (text_equal(map_get(&player->said, subject), story))
        return false;
    /* One block holds the story and then its subject. */
    char *block = mem_zeroed(strlen(story) + strlen(subject) + 2), *key = stpcpy(block, story) + 1;
    stpcpy(key, subject);
    free(map_put(&player->said, key, block));
    return true;
}

void player_wake(struct player *player, double seconds)
{
    player->decide_at = fmin(player->decide_at, player->world->now + seconds);
}

static void report_policies(struct player *player, const struct policy_report *report)
{
    struct arena *out = player->out;

    vec_each (error, &report->errors) {
        if (error->hook == HOOK_LOAD && !player->outcome->failure)
            player->outcome->failure = arena_strdup(out, error->message);
        if (player->outcome->policy_errors.count == MOST_POLICY_ERRORS ||
            !player_has_news(player, error->message, "failed"))
            continue;
        player_say(player, TOPIC_POLICY, NULL, "%s failed: %s", hook_names[error->hook], error->message);
        vec_add(
            out, &player->outcome->policy_errors,
            (struct policy_error){arena_strdup(out, error->policy), error->hook, arena_strdup(out, error->message)});
    }
    vec_each (note, &report->notes)
        if (note->kind != NOTE_METRIC && player->outcome->told[TOPIC_POLICY] < MOST_OF_A_TOPIC &&
            player_has_news(player, note->message, "said"))
            player_say(player, TOPIC_POLICY, NULL, "%s: %s", note->policy, note->message);
}

const struct plan *player_decide(struct player *player, struct decision_input input)
{
    const struct play *play = player->play;
    SCOPED(arena) working = {0};
    int number = ++child_own_page->decisions;

    input.cluster = player->world->cluster;
    input.settings = player->settings;
    input.nodes.history = &player->history;
    input.nodes.webhook_works = true; /* pod_create sizes every new pod */
    input.replicas.history = &player->replica_history;
    input.now = player->world->now;
    input.working_arena = &working;
    input.policies = (struct policy_inputs){
        .set = play->policies,
        .outlines = player->outlines,
        .states = history_policy_states(&player->scratch, &player->history),
        .seed =
            (int)(((unsigned)player->settings->seed + (unsigned)(input.now - player->scenario->start)) & INT32_MAX)};
    for (int i = 0; i < play->overruns.count; i++) {
        struct overrun overrun = play->overruns.items[i];

        overrun.inherited = play->overrun_decisions.items[i] < number;
        if (play->overrun_decisions.items[i] <= number)
            vec_add(&player->scratch, &input.policies.overruns, overrun);
    }

    const struct plan *plan = decide(&input, &player->scratch);
    report_policies(player, &plan->policies);
    vec_each (state, &plan->policies.states) {
        history_set_policy_state(&player->history, state->policy, state->json);
        player->history_changed = true;
    }
    return player->outcome->failure ? NULL : plan;
}
