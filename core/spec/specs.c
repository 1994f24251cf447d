/* A spec and its policies share one Lua state, whose globals are the production sandbox's. Busted and the spec get
 * another table of globals, which lua/autoscaler/testing/runner.lua builds from the `host` table made here. */
#include "core/spec/specs.h"

#include <errno.h>
#include <lauxlib.h>
#include <lualib.h>
#include <string.h>
#include <time.h>

#include "core/base/embedded.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/policy/child.h"
#include "core/policy/guard.h"
#include "core/policy/sandbox.h"
#include "core/policy/strict.h"
#include "core/spec/spec_engine.h"

enum { MAX_NAME_BYTES = 500, MAX_MESSAGE_BYTES = 8000, MAX_LINE_BYTES = 500, MAX_RESULTS = 50000 };
/* The memory limit has a floor because busted shares the spec's Lua state. The time limit is multiplied when coverage
 * is on, because the line hook slows everything. */
enum { LEAST_MEMORY = 16 << 20, COVERAGE_SLOWDOWN = 10 };

static struct spec_run *current;
static struct arena *current_out;

static const char *keep_text(lua_State *lua, int argument, size_t max_bytes)
{
    const char *text = luaL_optstring(lua, argument, "");
    return arena_strndup(current_out, text, strnlen(text, max_bytes));
}

/* host.start(name) */
static int start_test(lua_State *lua)
{
    static int count;

    if (++count > MAX_RESULTS)
        luaL_error(lua, "there are more than %d tests", MAX_RESULTS);
    current->running = keep_text(lua, 1, MAX_NAME_BYTES);
    return 0;
}

/* host.record(outcome, name, message?, seconds?) */
static int record_result(lua_State *lua)
{
    static const char *const outcomes[] = {"passed", "failed", "skipped", NULL};

    if (current->results.count >= MAX_RESULTS)
        luaL_error(lua, "there are more than %d tests", MAX_RESULTS);
    struct test_result result = {(enum test_outcome)luaL_checkoption(lua, 1, NULL, outcomes),
                                 keep_text(lua, 2, MAX_NAME_BYTES), keep_text(lua, 3, MAX_MESSAGE_BYTES),
                                 luaL_optnumber(lua, 4, 0)};
    vec_add(current_out, &current->results, result);
    current->running = NULL;
    return 0;
}

/* host.compile(text, name) gives a chunk, or raises. */
static int compile(lua_State *lua)
{
    sandbox_load(lua, luaL_checkstring(lua, 2), luaL_checkstring(lua, 1));
    return 1;
}

/* host.embedded(path) gives the text of a file in the binary, or nil. */
static int embedded_text(lua_State *lua)
{
    const struct embedded_file *file = embedded_find(luaL_checkstring(lua, 1));

    lua_pushstring(lua, file ? file->text : NULL);
    return 1;
}

/* host.is_own(name): whether a file of that name came with the spec. */
static int is_own_file(lua_State *lua)
{
    lua_pushboolean(lua, policy_set_find(current->set, luaL_checkstring(lua, 1)) != NULL);
    return 1;
}

/* host.print(text) */
static int print_text(lua_State *lua)
{
    if (current->folder)
        log_info("%s: %s", current->spec->name, luaL_checkstring(lua, 1));
    return 0;
}

static int read_clock(lua_State *lua)
{
    lua_pushnumber(lua, clock_steady());
    return 1;
}

/* host.restore_zone() undoes the Lua library's change of libc's time zone. */
static int restore_zone(lua_State *)
{
    tzset();
    return 0;
}

/* Opens a standard library, copies the named functions into the table on top of the stack, and drops the rest. */
static void borrow_functions(lua_State *lua, lua_CFunction open, const char *library, const char *const *names)
{
    lua_pushcfunction(lua, open);
    lua_call(lua, 0, 0);
    lua_getglobal(lua, library);
    for (; *names; names++) {
        lua_getfield(lua, -1, *names);
        lua_setfield(lua, -3, *names);
    }
    lua_pop(lua, 1);
}

static void push_host(lua_State *lua)
{
    static const luaL_Reg functions[] = {
        {"start", start_test},       {"record", record_result},      {"compile", compile},
        {"embedded", embedded_text}, {"is_own", is_own_file},        {"print", print_text},
        {"steady", read_clock},      {"restore_zone", restore_zone}, {NULL, NULL},
    };

    lua_newtable(lua);
    luaL_register(lua, NULL, functions);
    borrow_functions(lua, luaopen_base, "_G", (const char *const[]){"getfenv", "setfenv", NULL});
    borrow_functions(lua, luaopen_debug, "debug", (const char *const[]){"getinfo", "getmetatable", "traceback", NULL});
    borrow_functions(lua, luaopen_os, "os", (const char *const[]){"clock", "date", "difftime", "time", NULL});
    sandbox_open(lua, current->set); /* removes those libraries from the globals again */

    lua_getfield(lua, LUA_REGISTRYINDEX, SANDBOX_LOADED_KEY);
    lua_setfield(lua, -2, "loaded");
    if (strict_is_enabled()) {
        strict_push_function(lua, current->set, "check_policy");
        lua_setfield(lua, -2, "check_policy");
        strict_push_function(lua, current->set, "call");
        lua_setfield(lua, -2, "call_strictly");
    }
    lua_pushboolean(lua, !current->folder);
    lua_setfield(lua, -2, "stops_at_failure");
    lua_createtable(lua, current->filters.count, 0);
    for (int i = 0; i < current->filters.count; i++) {
        lua_pushstring(lua, current->filters.items[i]);
        lua_rawseti(lua, -2, i + 1);
    }
    lua_setfield(lua, -2, "filters");
}

/* A Lua function whose argument is the engine module. It loads busted, and returns the function that runs a spec. */
static int prepare(lua_State *lua)
{
    static const char runner[] = "lua/autoscaler/testing/runner.lua";

    sandbox_load(lua, runner + strlen("lua/"), embedded_find(runner)->text);
    lua_call(lua, 0, 1);
    push_host(lua);
    lua_pushvalue(lua, 1);
    lua_setfield(lua, -2, "engine");
    lua_call(lua, 1, 1);
    return 1;
}

void spec_run_file(struct spec_run *run, struct arena *out)
{
    struct guard_account account = {.file = run->spec->name, .policy = -1};
    struct spec_engine engine = {run->set, run->settings, run->folder, &account, 0};

    current = run;
    current_out = out;
    guard_install(run->settings->policy_timeout * (run->wants_coverage ? COVERAGE_SLOWDOWN : 1),
                  (size_t)MAX_OF(run->settings->policy_memory, LEAST_MEMORY));
    if (run->wants_coverage)
        run->coverage = coverage_start(out, run->set);

    lua_State *lua = guard_new_state();
    lua_pushcfunction(lua, prepare);
    spec_engine_push(lua, &engine);
    int status = lua_pcall(lua, 1, 1, 0);
    if (status == 0) {
        lua_pushstring(lua, run->spec->name);
        lua_pushstring(lua, run->spec->text);
        guard_enter(lua, &account);
        status = lua_pcall(lua, 2, 0, 0);
        guard_leave();
    }
    if (status != 0) {
        const char *cause = lua_type(lua, -1) == LUA_TSTRING ? lua_tostring(lua, -1) : "it raised an error";
        const char *message = arena_printf(out, "%s:1: broke the test runner: %.500s", run->spec->name, cause);
        vec_add(out, &run->results, (struct test_result){TEST_FAILED, run->spec->name, message, 0});
    }
    lua_close(lua);
}

static const char *on_one_line(struct arena *out, const struct test_result *failure)
{
    struct buffer line = {0};

    for (const char *word = failure->message; *word && line.length < MAX_LINE_BYTES;) {
        size_t length = strcspn(word, " \t\r\n");
        buffer_printf(&line, "%.*s ", (int)MIN_OF(length, MAX_LINE_BYTES), word);
        word += length + strspn(word + length, " \t\r\n");
    }
    buffer_printf(&line, "(in \"%.*s\")", (int)strcspn(failure->name, "\r\n"), failure->name);
    return buffer_finish(&line, out);
}

const char *specs_run_for_set(const struct policy_set *set, const struct settings *settings, struct arena *out)
{
    vec_each (file, &set->files) {
        struct spec_run run = {.set = set, .spec = *file, .settings = settings};

        if ((*file)->role == ROLE_SPEC)
            spec_run_file(&run, out);
        vec_each (result, &run.results)
            if (result->outcome == TEST_FAILED)
                return on_one_line(out, result);
    }
    return NULL;
}

static void *run_specs(void *context, struct arena *out)
{
    const struct spec_run *request = context;
    return (void *)specs_run_for_set(request->set, request->settings, out);
}

const char *specs_check_set(struct arena *arena, const struct policy_set *set, const struct settings *settings)
{
    enum { DEADLINE_SECONDS = 600 };
    SCOPED(child) child = {0};

    if (!child_start(&child, MAY_FORK, run_specs, &(struct spec_run){.set = set, .settings = settings}))
        return arena_printf(arena, "cannot start a process for the specs: %s", strerror(errno));
    child_wait(&child, DEADLINE_SECONDS);
    return arena_strdup(arena, child.page->finished ? child.page->result
                                                    : text_or(child.page->last_words, "the specs' process was killed"));
}
