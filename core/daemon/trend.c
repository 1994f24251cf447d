#include "core/daemon/trend.h"

#include <math.h>
#include <string.h>

static const double MINUTE = 60, WEEK = 7 * 24 * 3600;

/* The newest sample from before the week stays, since its figures hold into the week. */
static void drop_expired(struct trend *trend, double now)
{
    int expired = 0;

    while (expired + 1 < trend->samples.count && trend->samples.items[expired + 1].at <= now - WEEK)
        expired++;
    vec_cut(&trend->samples, 0, expired);
}

static bool same_figures(const struct trend_sample *first, const struct trend_sample *second)
{
    return first->nodes == second->nodes &&
           (first->cost == second->cost || (isnan(first->cost) && isnan(second->cost)));
}

void trend_note(struct trend *trend, struct trend_sample sample)
{
    if (trend->samples.count && same_figures(vec_last(&trend->samples), &sample))
        return;
    /* Replaces this minute's sample, and any that lie ahead because the clock was set back. */
    while (trend->samples.count && floor(vec_last(&trend->samples)->at / MINUTE) >= floor(sample.at / MINUTE))
        trend->samples.count--;
    drop_expired(trend, sample.at);
    vec_push(&trend->samples, sample);
}

cJSON *trend_to_json(struct arena *arena, const struct trend *trend)
{
    cJSON *root = json_object(arena), *rows = json_ensure_array(arena, root, "samples");

    vec_each (sample, &trend->samples) {
        cJSON *row = json_append(rows, json_array(arena));
        double cost = sample->cost;

        json_append(row, json_from_number(arena, floor(sample->at)));
        json_append(row, json_from_number(arena, sample->nodes));
        json_append(row, isfinite(cost) ? json_from_number(arena, round(cost * 1e4) / 1e4) : json_null(arena));
    }
    return root;
}

void trend_free(struct trend *trend)
{
    vec_free(&trend->samples);
}
