#include "core/spec/spec_coverage.h"

#include <lauxlib.h>
#include <lualib.h>
#include <string.h>

#include "core/base/embedded.h"
#include "core/base/text.h"
#include "core/policy/guard.h"

static coverage_list watched;

static void note_line(lua_State *lua, lua_Debug *frame)
{
    lua_getinfo(lua, "S", frame);
    vec_each (coverage, &watched)
        if (frame->currentline > 0 && frame->currentline <= coverage->line_count && *frame->source == '@' &&
            text_equal(frame->source + 1, coverage->file->name))
            coverage->reached[frame->currentline] = true;
}

coverage_list coverage_start(struct arena *out, const struct policy_set *set)
{
    vec_each (file, &set->files) {
        int lines = 1;

        if ((*file)->role > ROLE_MODULE || text_equal((*file)->origin, "bundled"))
            continue;
        for (const char *at = (*file)->text; *at; at++)
            lines += *at == '\n';
        vec_add(out, &watched, (struct line_coverage){*file, lines, arena_array(out, bool, lines + 1)});
    }
    guard_watch_lines(note_line);
    return watched;
}

static struct line_coverage *find_or_add(struct arena *arena, coverage_list *total, const struct line_coverage *like)
{
    vec_each (known, total)
        if (text_equal(known->file->origin, like->file->origin) && known->line_count == like->line_count)
            return known;
    struct policy_file *file = arena_new(arena, struct policy_file);
    file->origin = arena_strdup(arena, like->file->origin);
    file->text = arena_strdup(arena, like->file->text);
    vec_add(arena, total,
            (struct line_coverage){file, like->line_count, arena_array(arena, bool, like->line_count + 1)});
    return vec_last(total);
}

void coverage_merge(struct arena *arena, coverage_list *total, const coverage_list *run)
{
    vec_each (coverage, run) {
        if (!memchr(coverage->reached, true, (size_t)coverage->line_count + 1))
            continue;
        struct line_coverage *merged = find_or_add(arena, total, coverage);
        for (int line = 1; line <= coverage->line_count; line++)
            merged->reached[line] |= coverage->reached[line];
    }
}

/* Returns, by line number, which lines hold code. It compiles the file without running it. */
static bool *find_executable_lines(struct arena *arena, const struct line_coverage *coverage)
{
    bool *executable = arena_array(arena, bool, coverage->line_count + 1);
    lua_State *lua = guard_new_state();

    luaL_openlibs(lua);
    if (luaL_dostring(lua, embedded_find("lua/autoscaler/testing/lines.lua")->text) == 0) {
        lua_pushstring(lua, coverage->file->text);
        bool compiled = lua_pcall(lua, 1, 1, 0) == 0;
        for (int line = 1; compiled && line <= coverage->line_count; line++) {
            lua_rawgeti(lua, -1, line);
            executable[line] = lua_toboolean(lua, -1);
            lua_pop(lua, 1);
        }
    }
    guard_close_state(lua);
    return executable;
}

struct coverage_summary coverage_summarize(struct arena *arena, const struct line_coverage *coverage)
{
    const bool *executable = find_executable_lines(arena, coverage);
    struct coverage_summary summary = {0};
    string_list ranges = {0};
    int first_missed = 0;

    for (int line = 1; line <= coverage->line_count; line++) {
        if (!executable[line])
            continue;
        summary.executable++;
        summary.reached += coverage->reached[line];
        if (coverage->reached[line]) {
            first_missed = 0;
        } else if (first_missed) {
            *vec_last(&ranges) = arena_printf(arena, "%d-%d", first_missed, line);
        } else {
            first_missed = line;
            vec_add(arena, &ranges, arena_printf(arena, "%d", line));
        }
    }
    summary.missed = text_join(arena, &ranges, ", ");
    return summary;
}
