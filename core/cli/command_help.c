#include <stdio.h>
#include <string.h>

#include "core/base/text.h"
#include "core/cli/commands.h"
#include "core/cli/flag_table.h"
#include "core/cli/table.h"

static const char *spell(struct arena *arena, const struct flag *flag)
{
    const char *placeholder = flag_placeholder(flag->type);
    return arena_printf(arena, "--%s%s%s", flag->name, *placeholder ? "=" : "", placeholder);
}

static void print_flag(struct arena *arena, const struct flag *flag)
{
    bool shows_default = flag->fallback && !text_equal(flag->fallback, "false");
    printf("  %s%s\n      %s\n", spell(arena, flag),
           shows_default ? arena_printf(arena, " (default %s)", flag->fallback) : "", flag->help);
}

static void print_commands(struct arena *arena)
{
    struct table table = {.arena = arena};

    for (const struct command *command = commands; command->name; command++)
        table_add(&table,
                  text_trim(arena, arena_printf(arena, "autoscaler %s%s%s", command->name, *command->name ? " " : "",
                                                command->usage)),
                  command->summary);
    puts("Scales a Kubernetes cluster, by policies written in Lua.\n\nUsage:");
    table_print(&table, "  ");
}

static void print_daemon_flags(struct arena *arena)
{
    flags_each(flag)
    {
        if (flag->type == FLAG_SECTION)
            printf("\n%s:\n", flag->help);
        else if (flag->offset == NO_EFFECT)
            printf("  --%s\n", flag->name);
        else
            print_flag(arena, flag);
    }
}

void print_help(const struct command *command)
{
    struct arena arena = {0};

    if (!*command->name) {
        print_commands(&arena);
        printf("\nExamples:\n%s", command->examples);
        print_daemon_flags(&arena);
    } else {
        printf("%s\n\nUsage:\n  autoscaler %s %s\n\nExamples:\n%s\nFlags:\n", command->summary, command->name,
               command->usage, command->examples);
        flags_each(flag) if (flag->commands && strstr(flag->commands, arena_printf(&arena, " %s ", command->name)))
            print_flag(&arena, flag);
        puts("  Every flag of the daemon: see `autoscaler --help`.");
    }
    arena_free(&arena);
}

static void print_reference(struct arena *arena)
{
    puts("# Flags\n\n<!-- Made by `autoscaler help flags`; edit core/cli/flag_table.c. -->\n\n"
         "Write `--name=value` or `--name value`. A bare boolean is true, and `_` in a name counts as `-`. Durations "
         "are\n"
         "Go's: `30s`, `10m`, `1h30m`. A flag whose value ends in `...` may be repeated. Every command takes the "
         "daemon's\n"
         "flags, and policies see their values in `ctx.flags`.");
    flags_each(flag)
    {
        bool unused = flag->type == FLAG_SECTION ? flag[1].offset == NO_EFFECT : flag->offset == NO_EFFECT;

        if (flag->type == FLAG_SECTION)
            printf("\n## %s\n\n%s\n", flag->help,
                   unused ? "| flag | why |\n| --- | --- |" : "| flag | default | meaning |\n| --- | --- | --- |");
        else if (unused)
            printf("| `--%s` | %s |\n", flag->name, flag->help);
        else
            printf("| `%s` | %s | %s |\n", spell(arena, flag),
                   flag->fallback ? arena_printf(arena, "`%s`", flag->fallback) : "", flag->help);
    }
}

enum exit_status command_help(struct options *options)
{
    const char *topic = options->words.count > 1 ? options->words.items[1] : "";
    struct error err;

    if (text_equal(topic, "flags")) {
        print_reference(&options->arena);
    } else if (command_find(topic)) {
        print_help(command_find(topic));
    } else {
        error_set(&err, "there is no command \"%s\"; see `autoscaler --help`", topic);
        return fail_with(EXIT_USAGE, &err);
    }
    return EXIT_DONE;
}
