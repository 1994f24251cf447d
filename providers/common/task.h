/* Tasks: functions with a stack of their own, which give the loop back while they wait. A sequence of cloud calls
 * can then be written top to bottom. Only one runs at a time, and it is only ever interrupted where it waits.
 *
 * A task may be dropped at any wait, without unwinding. So across a wait it holds nothing but its arena. */
#pragma once

#include <ev.h>

#include "core/base/arena.h"

/* Set `loop`, and zero the rest. */
struct tasks {
    struct ev_loop *loop;
    struct cloud_task *first;
};

typedef void task_body(struct cloud_task *task, void *argument);

/* The body starts from the loop, not inside this call. */
void task_start(struct tasks *tasks, task_body *body, void *argument);
/* Like task_start, for an argument in `arena`. The task takes that arena as its own, and leaves `*arena` empty. */
void task_start_with(struct tasks *tasks, task_body *body, void *argument, struct arena *arena);
/* The arena is freed when the task ends. */
struct arena *task_arena(struct cloud_task *task);

void task_sleep(struct cloud_task *task, double seconds);
/* Returns after the next task_wake or tasks_wake_all. Call it in a loop that checks what it waits for. */
void task_wait(struct cloud_task *task);
void task_wake(struct cloud_task *task);
void tasks_wake_all(struct tasks *tasks);

/* A lock is a bool that starts false. */
void task_lock(struct cloud_task *task, bool *held);
void task_unlock(struct cloud_task *task, bool *held);

/* Ends every task where it waits. Must not be called from inside a task. */
void tasks_drop_all(struct tasks *tasks);
