/* Limits on policy code. Passing one ends the child process, with the place and the cause in its shared page:
 * no way of unwinding LuaJIT is safe from every hang and crash. */
#pragma once

#include <lua.h>
#include <stdbool.h>
#include <stddef.h>

/* The CPU time that one hook of one policy has used in one decision. */
struct guard_account {
    const char *file;      /* the policy's name */
    int policy, hook;      /* their numbers, which tell the parent what ran if the child dies */
    double cpu_seconds;    /* spent so far */
    double exempt_seconds; /* the part of cpu_seconds that does not count against the running call */
    bool shortened;        /* the running call gets a tenth of the time limit */
};

/* Sets the limits, the CPU timer and the crash handlers. Call it in the child, before any policy code runs. */
void guard_install(double cpu_seconds_limit, size_t memory_bytes_limit);
/* The seconds that a shortened call gets. */
double guard_shortened_limit(double cpu_seconds_limit);

/* A Lua state whose memory is counted against the limit. It lasts as long as the process, or until it is closed. */
lua_State *guard_new_state(void);
void guard_close_state(const void *lua);

/* Has every state made from now on, here or in a child, call `hook` on each new line. */
void guard_watch_lines(lua_Hook hook);

/* Call these before and after anything that may run policy code. The calls do not nest. */
void guard_enter(lua_State *lua, struct guard_account *account);
void guard_leave(void);

/* Writes "file.lua:12" for the innermost running function that is not our library's; false if there is none. */
bool guard_find_place(lua_State *lua, char *place, size_t size);
