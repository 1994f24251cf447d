#include "providers/common/task.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define __sanitizer_start_switch_fiber(saved, bottom, size) ((void)(saved), (void)(bottom), (void)(size))
#define __sanitizer_finish_switch_fiber(saved, bottom, size) ((void)(saved), (void)(bottom), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

/* Only the pages that are touched cost memory. The JSON parser's deepest recursion must fit. */
enum { STACK_BYTES = 1 << 20 };

struct place {
    ucontext_t registers;
    const void *stack;
    size_t stack_size;
};

struct cloud_task {
    struct tasks *tasks;
    struct cloud_task *next;
    task_body *body;
    void *argument;
    struct arena arena;
    struct place place;
    ev_timer resume;
    bool waiting, ended;
};

/* Tasks are resumed only from the loop, so they never nest. */
static struct place loop_place;
static struct cloud_task *starting;

/* Switches stacks. It avoids swapcontext, which makes AddressSanitizer print a warning however well the switch is
 * announced. */
__attribute__((noinline)) static void move(struct place *from, const struct place *to, bool for_good)
{
    volatile bool back = false;
    void *sanitizer_state = NULL;

    __sanitizer_start_switch_fiber(for_good ? NULL : &sanitizer_state, to->stack, to->stack_size);
    getcontext(&from->registers);
    if (!back) {
        back = true;
        setcontext(&to->registers);
    }
    __sanitizer_finish_switch_fiber(sanitizer_state, NULL, NULL);
}

static void enter(void)
{
    struct cloud_task *task = starting;

    __sanitizer_finish_switch_fiber(NULL, &loop_place.stack, &loop_place.stack_size);
    task->body(task, task->argument);
    task->ended = true;
    move(&task->place, &loop_place, true);
}

static void drop(struct cloud_task *task)
{
    struct cloud_task **link = &task->tasks->first;

    while (*link != task)
        link = &(*link)->next;
    *link = task->next;
    ev_timer_stop(task->tasks->loop, &task->resume);
    arena_free(&task->arena);
    if (task->place.stack) {
        ASAN_UNPOISON_MEMORY_REGION(task->place.stack, STACK_BYTES);
        munmap((void *)task->place.stack, STACK_BYTES);
    }
    free(task);
}

static void give_stack(struct cloud_task *task)
{
    void *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);

    /* The lowest page turns an overflow into a crash. */
    if (stack == MAP_FAILED || mprotect(stack, (size_t)getpagesize(), PROT_NONE) != 0)
        mem_exhausted();
    task->place.stack = stack;
    task->place.stack_size = STACK_BYTES;
    getcontext(&task->place.registers);
    task->place.registers.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    makecontext(&task->place.registers, enter, 0);
}

static void resume(struct ev_loop *, ev_timer *timer, int)
{
    struct cloud_task *task = timer->data;

    if (!task->place.stack) {
        give_stack(task);
        starting = task;
    }
    move(&loop_place, &task->place, false);
    if (task->ended)
        drop(task);
}

static void resume_after(struct cloud_task *task, double seconds)
{
    ev_timer_set(&task->resume, seconds, 0);
    ev_timer_start(task->tasks->loop, &task->resume);
}

void task_start(struct tasks *tasks, task_body *body, void *argument)
{
    struct cloud_task *task = mem_zeroed(sizeof *task);

    task->tasks = tasks;
    task->next = tasks->first;
    task->body = body;
    task->argument = argument;
    tasks->first = task;
    ev_init(&task->resume, resume);
    task->resume.data = task;
    resume_after(task, 0);
}

void task_start_with(struct tasks *tasks, task_body *body, void *argument, struct arena *arena)
{
    task_start(tasks, body, argument);
    tasks->first->arena = *arena;
    *arena = (struct arena){0};
}

struct arena *task_arena(struct cloud_task *task)
{
    return &task->arena;
}

void task_sleep(struct cloud_task *task, double seconds)
{
    resume_after(task, seconds);
    move(&task->place, &loop_place, false);
}

void task_wait(struct cloud_task *task)
{
    task->waiting = true;
    move(&task->place, &loop_place, false);
}

void task_wake(struct cloud_task *task)
{
    if (task->waiting)
        resume_after(task, 0);
    task->waiting = false;
}

void tasks_wake_all(struct tasks *tasks)
{
    for (struct cloud_task *task = tasks->first; task; task = task->next)
        task_wake(task);
}

void task_lock(struct cloud_task *task, bool *held)
{
    while (*held)
        task_wait(task);
    *held = true;
}

void task_unlock(struct cloud_task *task, bool *held)
{
    *held = false;
    tasks_wake_all(task->tasks);
}

void tasks_drop_all(struct tasks *tasks)
{
    for (struct cloud_task *task = tasks->first, *next; task; task = next) {
        next = task->next;
        drop(task);
    }
}
