#include "providers/aws/fleet_orders.h"

#include <math.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "providers/common/cloud.h"

/* Seconds. EC2's guide to eventual consistency has callers wait for up to five minutes. */
enum { LONGEST_LAG = 300 };
enum { FORMAT_VERSION = 1 };

struct store_call {
    struct cloud_job *job;
    const char *text, *failure;
    bool ended;
};

static void on_synced(void *context, const char *text, const char *failure)
{
    struct store_call *call = context;

    call->text = arena_strdup(call->job->arena, text);
    call->failure = arena_strdup(call->job->arena, failure);
    call->ended = true;
    task_wake(call->job->task);
}

/* Writes `*text`, or reads it if it is NULL. */
static bool sync_store(struct cloud_job *job, const char **text)
{
    const struct provider_env *env = job->cloud->env;
    struct store_call call = {.job = job};

    env->sync_orders(env->context, *text, on_synced, &call);
    while (!call.ended)
        task_wait(job->task);
    if (call.failure)
        return job_fail(job, FAULT_BUSY, "nothing is bought for Fleets while the record of orders cannot be %s: %s",
                        *text ? "written" : "read", call.failure);
    *text = call.text;
    return true;
}

static void push(struct fleet_orders *orders, const char *token, const char *group, int count, double at)
{
    double left = fmin(at + LONGEST_LAG - clock_wall(), LONGEST_LAG);

    if (left > 0)
        vec_push(&orders->all,
                 (struct fleet_order){mem_strdup(token), mem_strdup(group), count, at, clock_steady() + left});
}

static void adopt(struct arena *arena, struct fleet_orders *orders, const char *text)
{
    const cJSON *record = json_try_parse(arena, text);

    fleet_orders_expire(orders, INFINITY);
    if (text && json_number(record, "version", 0) != FORMAT_VERSION) {
        log_warning("the stored record of orders is ignored: it is not JSON of version %d", FORMAT_VERSION);
        return;
    }
    json_each (order, json_at(record, "orders"))
        if (json_text(order, "token") && text_split(arena, json_text(order, "group"), '/').count == 4 &&
            reply_count(order, "count") > 0)
            push(orders, json_text(order, "token"), json_text(order, "group"), reply_count(order, "count"),
                 json_number(order, "at", 0));
}

bool fleet_orders_load(struct cloud_job *job, struct fleet_orders *orders, bool *changed)
{
    const char *text = NULL;

    task_lock(job->task, &orders->locked);
    bool ok = orders->ours || sync_store(job, &text);
    *changed = ok && !orders->ours && !text_equal(text, orders->stored);
    if (*changed) {
        free(orders->stored);
        orders->stored = mem_strdup(text);
        adopt(job->arena, orders, text);
    }
    task_unlock(job->task, &orders->locked);
    return ok;
}

static const char *to_text(struct arena *arena, const struct fleet_orders *orders)
{
    cJSON *record = json_object(arena);

    json_put_number(arena, record, "version", FORMAT_VERSION);
    cJSON *list = json_ensure_array(arena, record, "orders");
    vec_each (order, &orders->all) {
        if (!order->count)
            continue;
        cJSON *item = json_append(list, json_object(arena));
        json_put_text(arena, item, "token", order->token);
        json_put_text(arena, item, "group", order->group);
        json_put_number(arena, item, "count", order->count);
        json_put_number(arena, item, "at", ceil(order->at));
    }
    return json_to_text(arena, record);
}

bool fleet_orders_save(struct cloud_job *job, struct fleet_orders *orders)
{
    uint64_t needed = orders->changes;
    bool ok = true;

    task_lock(job->task, &orders->locked);
    if (orders->saved < needed) {
        uint64_t writing = orders->changes;
        const char *text = to_text(job->arena, orders);

        if ((ok = sync_store(job, &text)))
            orders->saved = writing;
    }
    task_unlock(job->task, &orders->locked);
    return ok;
}

void fleet_orders_add(struct fleet_orders *orders, const char *token, const char *group, int count)
{
    push(orders, token, group, count, clock_wall());
    orders->ours = true;
    orders->changes++;
}

struct fleet_order *fleet_orders_find(const struct fleet_orders *orders, const char *token)
{
    return vec_find(order, &orders->all, text_equal(order->token, token));
}

void fleet_orders_settle(struct fleet_orders *orders, const char *token, int count)
{
    struct fleet_order *order = fleet_orders_find(orders, token);

    if (!order)
        return;
    orders->changes += order->count != count;
    order->count = count;
    order->listed_by = clock_steady() + LONGEST_LAG;
}

void fleet_orders_expire(struct fleet_orders *orders, double instant)
{
    int kept = 0;

    vec_each (order, &orders->all) {
        if (order->listed_by >= instant && order->count) {
            orders->all.items[kept++] = *order;
            continue;
        }
        free(order->token);
        free(order->group);
    }
    orders->all.count = kept;
}

void fleet_orders_free(struct fleet_orders *orders)
{
    fleet_orders_expire(orders, INFINITY);
    vec_free(&orders->all);
    free(orders->stored);
}
