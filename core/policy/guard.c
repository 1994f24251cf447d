/* CPU time is sampled: a profiling timer charges each tick to whichever hook is running, so a hook call costs no
 * system call and the interpreter runs without a count hook until the budget is spent. */
#include "core/policy/guard.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#include "core/base/system_clock.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/policy/child.h"

enum { TICK_MICROSECONDS = 4000, EXIT_OVERRUN = 70 };
/* How long an overrunning hook has to reach a Lua instruction, where its line is known exactly. */
static const double GRACE_SECONDS = 0.05;

/* A limit of only a few ticks could stop a call that merely happened to be running at those ticks. */
static const double SHORTEST_LIMIT_SECONDS = 0.03;

/* For functions that exit from the signal stack. Before such an exit AddressSanitizer would look the main stack up in
 * /proc, which a confined process cannot open. */
#define EXITS_FROM_HANDLER __attribute__((no_sanitize_address))

static double cpu_limit, shortened_limit, cpu_at_last_tick;
static size_t memory_limit;
static char timeout_cause[96], shortened_cause[160], memory_cause[96];
static lua_Hook line_hook;
static lua_State *volatile running;
static struct guard_account *volatile charged;

bool guard_find_place(lua_State *lua, char *place, size_t size)
{
    enum { DEEPEST = 64 };
    lua_Debug frame;

    for (int level = 0; level < DEEPEST && lua_getstack(lua, level, &frame); level++)
        if (lua_getinfo(lua, "Sl", &frame) && frame.currentline > 0 &&
            !text_starts_with(frame.source, "@autoscaler/")) {
            snprintf(place, size, "%s:%d", frame.short_src, frame.currentline);
            return true;
        }
    return false;
}

/* Writes the cause to the shared page and exits. This runs in signal handlers and inside LuaJIT, where walking the Lua
 * stack may crash. So the message is first written without a line number, and a second call exits at once. */
EXITS_FROM_HANDLER _Noreturn static void give_up(lua_State *lua, const char *cause)
{
    static volatile sig_atomic_t giving_up;
    struct child_page *page = child_own_page;
    char place[128];

    if (!giving_up++) {
        page->cpu_seconds = cpu_at_last_tick;
        snprintf(page->last_words, sizeof page->last_words, "%s: %s", charged->file, cause);
        if (guard_find_place(lua, place, sizeof place))
            snprintf(page->last_words, sizeof page->last_words, "%s: %s", place, cause);
    }
    _exit(EXIT_OVERRUN);
}

/* How far the running call is past its time limit; negative while it is within it. */
static double seconds_over(void)
{
    return charged->cpu_seconds - charged->exempt_seconds - (charged->shortened ? shortened_limit : cpu_limit);
}

EXITS_FROM_HANDLER _Noreturn static void time_out(lua_State *lua)
{
    give_up(lua, charged->shortened ? shortened_cause : timeout_cause);
}

static void stop_overrun(lua_State *lua, lua_Debug *)
{
    if (charged && seconds_over() > 0)
        time_out(lua);
    lua_sethook(lua, NULL, 0, 0);
}

EXITS_FROM_HANDLER static void on_tick(int)
{
    double now = clock_read(CLOCK_THREAD_CPUTIME_ID), elapsed = now - cpu_at_last_tick;

    cpu_at_last_tick = now;
    if (!charged)
        return;
    bool warned = seconds_over() > 0;
    charged->cpu_seconds += elapsed;
    if (warned && seconds_over() > GRACE_SECONDS)
        time_out(running);
    if (seconds_over() > 0)
        lua_sethook(running, stop_overrun, LUA_MASKCOUNT, 1);
}

EXITS_FROM_HANDLER static void on_crash(int signal_number)
{
    if (charged)
        give_up(running, "crashed the interpreter; is there endless recursion through a callback or a coroutine?");
    snprintf(child_own_page->last_words, sizeof child_own_page->last_words, "signal %d", signal_number);
    _exit(EXIT_OVERRUN);
}

double guard_shortened_limit(double cpu_seconds_limit)
{
    return fmin(cpu_seconds_limit, fmax(cpu_seconds_limit / 10, SHORTEST_LIMIT_SECONDS));
}

void guard_install(double cpu_seconds_limit, size_t memory_bytes_limit)
{
    static char crash_stack[256 * 1024];
    struct sigaction tick = {.sa_handler = on_tick, .sa_flags = SA_RESTART | SA_ONSTACK};
    struct sigaction crash = {.sa_handler = on_crash, .sa_flags = SA_ONSTACK | SA_NODEFER};
    SCOPED(arena) scratch = {0};

    charged = NULL; /* a child of a running spec inherits its account */
    cpu_limit = cpu_seconds_limit;
    shortened_limit = guard_shortened_limit(cpu_limit);
    memory_limit = memory_bytes_limit;
    snprintf(timeout_cause, sizeof timeout_cause, "ran past --policy-timeout (%s of CPU)",
             duration_format(&scratch, cpu_limit));
    snprintf(shortened_cause, sizeof shortened_cause,
             "%s, cut to %s because the hook has used much time in this decision", timeout_cause,
             duration_format(&scratch, shortened_limit));
    snprintf(memory_cause, sizeof memory_cause, "ran past --policy-memory (%zuMi)", memory_limit >> 20);

    sigaltstack(&(stack_t){.ss_sp = crash_stack, .ss_size = sizeof crash_stack}, NULL);
    sigaction(SIGSEGV, &crash, NULL);
    sigaction(SIGBUS, &crash, NULL);
    sigaction(SIGPROF, &tick, NULL);
    cpu_at_last_tick = clock_read(CLOCK_THREAD_CPUTIME_ID);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, TICK_MICROSECONDS}, {0, TICK_MICROSECONDS}}, NULL);
}

/* Lua's allocator. Past the memory limit it ends the child, as returning NULL can crash LuaJIT's unwinder. */
static void *allocate(void *counter, void *memory, size_t old_size, size_t new_size)
{
    size_t *used = counter;

    *used += new_size - old_size;
    if (!new_size) {
        free(memory);
        return NULL;
    }
    if (charged && new_size > old_size && *used > memory_limit)
        give_up(running, memory_cause);
    return mem_resize(memory, new_size);
}

lua_State *guard_new_state(void)
{
    lua_State *lua = lua_newstate(allocate, mem_zeroed(sizeof(size_t)));

    if (!lua)
        mem_exhausted();
    if (line_hook)
        lua_sethook(lua, line_hook, LUA_MASKLINE, 0);
    return lua;
}

void guard_close_state(const void *lua)
{
    void *counter;

    lua_getallocf((lua_State *)lua, &counter);
    lua_close((lua_State *)lua);
    free(counter);
}

void guard_watch_lines(lua_Hook hook)
{
    line_hook = hook;
}

void guard_enter(lua_State *lua, struct guard_account *account)
{
    child_own_page->hook = account->hook;
    child_own_page->policy = account->policy;
    running = lua;
    charged = account;
}

void guard_leave(void)
{
    /* A hook whose time goes on its arguments may never run the instruction that would stop it. */
    if (seconds_over() > 0)
        time_out(running);
    charged = NULL;
    child_own_page->policy = -1;
}
