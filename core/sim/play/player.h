/* The working state of one play, and what its parts share. Private to this folder. */
#pragma once

#include "core/decide/decide.h"
#include "core/plan/soft_taints.h"
#include "core/sim/play/play.h"

/* How many pods or nodes an entry of the journal names. */
enum { MOST_NAMES = 4 };

struct player {
    const struct play *play;
    struct scenario *scenario;
    struct world *world;
    const struct settings *settings;
    struct outcome *outcome;
    struct arena *out;           /* holds the outcome */
    struct arena arena, scratch; /* `arena` lasts for the whole play, `scratch` for one instant */

    struct policy_outline *outlines;
    struct history history;
    struct replica_history replica_history;
    uint64_t decided_revision;
    bool history_changed; /* so the next scan must decide, though the cluster is as it was */
    double decide_at;     /* a decision that does not wait for the scan; infinity for none */
    double next_due;      /* of the last plan */
    struct map said;      /* the last thing said about each subject */
    struct soft_tainter soft_tainter;
    double next_scan; /* when the soft tainter gets a new allowance */

    struct timeline *timeline;
    struct autoscalers *autoscalers;
    struct sizers *sizers;
    struct meter *meter;
};

/* Fills in what every decision has in common, and decides. The plan lasts for this instant.
 * NULL, with the outcome's failure set, if a policy does not load. */
const struct plan *player_decide(struct player *player, struct decision_input input);
/* Asks for a decision about nodes `seconds` from now, ahead of the next scan. */
void player_wake(struct player *player, double seconds);
/* Adds to the journal. `reason` may be NULL. */
void player_say(struct player *player, enum topic topic, const char *reason, const char *format, ...) PRINTF_LIKE(4);
/* Remembers `story` for the subject, and returns whether it differs from the last one. */
bool player_has_news(struct player *player, const char *subject, const char *story);
