#include "core/plan/order.h"

#include <math.h>

/* How long a group is left alone after the cloud said "not now", or after a repair that was not made. */
static const double RETRY_SECONDS = 10;

void order_begin(struct history *history, const struct plan_scale_up *order, double now)
{
    struct group_history *group = history_group(history, order->group);

    if (!order->for_swap)
        history->activity.scaled_up = group->activity.scaled_up = now;
    group->awaiting_since = now;
    group->failure_reported = false;
    group->orders_in_flight++;
    group->target_once_ordered = order->to;
}

void order_accepted(struct history *history, const char *group)
{
    history_group(history, group)->orders_in_flight--;
}

void order_postponed(struct history *history, const char *group, double now)
{
    struct group_history *past = history_group(history, group);

    past->orders_in_flight--;
    past->retry_at = now + RETRY_SECONDS;
}

void order_failed(struct history *history, const char *group, const struct settings *settings, const char *code,
                  const char *message, bool maybe_done, double now)
{
    struct group_history *past = history_group(history, group);

    past->orders_in_flight--;
    past->order_in_doubt = maybe_done;
    group_back_off(past, settings, code, message, now);
}

void repair_begin(struct history *history, const char *group)
{
    history_group(history, group)->repairs_in_flight++;
}

void repair_end(struct history *history, const char *group, bool succeeded, double now)
{
    struct group_history *past = history_group(history, group);

    past->repairs_in_flight--;
    if (!succeeded)
        past->retry_at = now + RETRY_SECONDS;
}

void group_back_off(struct group_history *group, const struct settings *settings, const char *code, const char *message,
                    double now)
{
    if (group->last_failure == 0 || now - group->last_failure > settings->backoff_reset_timeout)
        group->backoff_duration = settings->initial_backoff;
    else if (now >= group->backoff_until)
        group->backoff_duration = fmin(2 * group->backoff_duration, settings->max_backoff);
    group->last_failure = now;
    group->backoff_until = now + group->backoff_duration;
    mem_replace_text(&group->error_code, code);
    mem_replace_text(&group->error_message, message);
}
