/* Runs the expression as the `observe` hook of a policy that is alone in its set, so it has a policy's sandbox, views
 * and limits. The hook returns the text to print, which comes back in the decision's trace. */
#include <lauxlib.h>

#include <string.h>

#include "core/base/log.h"
#include "core/base/output.h"
#include "core/base/text.h"
#include "core/cli/commands.h"
#include "core/policy/guard.h"
#include "core/policy/strict.h"
#include "core/source/single_decision.h"

#define POLICY_NAME "expression.lua"

/* Whether the text compiles after `return`. If not, it is taken for statements. */
static bool is_expression(struct arena *arena, const char *text)
{
    lua_State *lua = guard_new_state();

    bool compiles = luaL_loadstring(lua, arena_printf(arena, "return %s", text)) == 0;
    guard_close_state(lua);
    return compiles;
}

/* All that precedes the user's text is on its first line, so that errors have the user's line numbers. */
static const char *write_policy(struct arena *arena, const char *text, bool as_json)
{
    return arena_printf(arena,
                        "local autoscaler = require('autoscaler') return { observe = function(ctx) "
                        "setmetatable(_G, { __index = function(_, name) return ctx[name] end }) "
                        "return require('autoscaler.inspect').%s((function() %s%s\nend)()) end }",
                        as_json ? "json" : "lines", is_expression(arena, text) ? "return " : "", text);
}

static enum exit_status print_value(struct arena *arena, const struct policy_report *report)
{
    vec_each (note, &report->notes)
        if (note->kind == NOTE_LOG)
            log_info("%s", note->message);
    if (report->errors.count)
        return fail_saying(EXIT_FAILED, "%s", report->errors.items[0].message);
    string_list lines = text_split(arena, report->trace.items[0].answer, '\n');
    vec_each (line, &lines)
        print_line("%s", *line);
    return EXIT_DONE;
}

static enum exit_status evaluate(struct options *options, const struct source *source)
{
    struct arena *arena = &options->arena;
    struct policy_sources sources = {.without_defaults = true, .without_disk = true};
    SCOPED(single_decision) decision = {0};
    cJSON *files = json_object(arena);
    struct error err;

    json_set(arena, files, POLICY_NAME,
             json_from_text(arena, write_policy(arena, options->words.items[1], options_want_json(options))));
    sources.config_map = labels_read_held(&(struct reader){.arena = arena, .root = files}, files, "");
    decision.policies = policy_set_gather(&sources, NULL, &err);
    options->settings.trace = true;
    strict_enable();

    /* Of the kinds of decision, that about replicas does the least beside calling `observe`. */
    struct decision_input input = {.kind = DECIDE_REPLICAS,
                                   .cluster = &source->cluster,
                                   .settings = &options->settings,
                                   .now = source->now,
                                   .policies = {.set = decision.policies, .seed = options->settings.seed}};
    decision.plan = decision.policies ? decider_run(&decision.decider, &input, &err) : NULL;
    return decision.plan ? print_value(arena, &decision.plan->policies) : fail_with(EXIT_FAILED, &err);
}

enum exit_status command_eval(struct options *options)
{
    SCOPED(source) source = {0};

    if (options->words.count < 2)
        return fail_saying(EXIT_USAGE, "eval needs an expression, such as 'ctx.cluster'");
    source.wants_prices = vec_any(word, &options->words, strstr(*word, "price"));
    enum exit_status status = source_open(&source, options);
    return status == EXIT_DONE ? evaluate(options, &source) : status;
}
