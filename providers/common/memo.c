#include "providers/common/memo.h"

#include <math.h>

#include "core/base/log.h"
#include "core/base/times.h"
#include "core/net/timer.h"
#include "providers/common/cloud.h"

enum { RETRY_AFTER = 60, FORGET_AFTER = 3600 }; /* seconds */

struct memo {
    char *facts; /* JSON text, which is several times smaller than its tree; NULL if no load has worked */
    struct arena arena;
    struct fault failure;
    double reload_at, used_at;
    bool loading;
    char key[];
};

static void reload(struct cloud_job *job, struct memo *memo, double lifetime, memo_loader *load, const void *argument)
{
    const cJSON *facts = load(job, argument);

    if (facts) {
        mem_replace_text(&memo->facts, json_to_text(job->arena, facts));
        memo->reload_at = clock_steady() + jittered(lifetime);
        return;
    }
    arena_free(&memo->arena);
    memo->failure = fault_copy(&memo->arena, &job->fault);
    memo->reload_at = fault_is_delay(&job->fault) ? 0 : clock_steady() + RETRY_AFTER;
    if (memo->facts)
        log_detail(1, "%s; the earlier answer stands", job->fault.message);
}

cJSON *memo_get(struct cloud_job *job, const char *key, double lifetime, memo_loader *load, const void *argument)
{
    struct memo *memo = map_ensure_keyed(&job->cloud->memos, struct memo, key, key);

    memo->used_at = clock_steady();
    task_lock(job->task, &memo->loading);
    if (clock_steady() >= memo->reload_at)
        reload(job, memo, lifetime, load, argument);
    task_unlock(job->task, &memo->loading);

    if (memo->facts)
        return json_try_parse(job->arena, memo->facts);
    job->fault = fault_copy(job->arena, &memo->failure);
    return NULL;
}

static void forget_unused_since(struct map *memos, double instant)
{
    map_each_backwards (entry, memos) {
        struct memo *memo = entry->value;

        if (memo->used_at >= instant)
            continue;
        arena_free(&memo->arena);
        free(memo->facts);
        free(map_remove(memos, memo->key));
    }
}

void memos_prune(struct map *memos)
{
    forget_unused_since(memos, clock_steady() - FORGET_AFTER);
}

void memos_free(struct map *memos)
{
    forget_unused_since(memos, INFINITY);
    map_free(memos);
}
