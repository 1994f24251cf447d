/* Help for a terminal, and docs/flags.md. */
#include <stdio.h>
#include <string.h>

#include "core/base/output.h"
#include "core/base/text.h"
#include "core/cli/help/help.h"
#include "core/config/flag_table.h"

static void print_flag(struct arena *arena, const struct flag *flag)
{
    bool shows_default = flag->fallback && !text_equal(flag->fallback, "false");
    printf("  %s%s\n      %s\n", flag_synopsis(arena, flag),
           shows_default ? arena_printf(arena, " (default %s)", flag->fallback) : "", flag->help);
}

/* Prints the examples with the name that the program was called by. */
static void print_examples(const struct command *command)
{
    static const char name[] = "autoscaler ";
    const char *rest = command->examples;

    puts("\nExamples:");
    for (const char *found; (found = strstr(rest, name)); rest = found + strlen(name))
        printf("%.*s%s ", (int)(found - rest), rest, program_name);
    fputs(rest, stdout);
}

void print_overview(void)
{
    SCOPED(arena) arena = {0};
    struct table table = {.arena = &arena};

    printf("Scales a Kubernetes cluster, by policies written in Lua.\n\nUsage:\n  %s COMMAND [FLAG]...\n  %s %s "
           "[FLAG]...   %s\n\nCommands:\n",
           program_name, program_name, commands->usage, commands->summary);
    for (const struct command *command = commands + 1; command->name; command++)
        table_add(&table, command->name, command->summary);
    table_print(&table, "  ");
    print_examples(commands);
    printf("\n`%s help COMMAND` has a command's examples and flags, and `%s --help` the daemon's flags.\n",
           program_name, program_name);
}

static void print_daemon_flags(struct arena *arena)
{
    vec_each (flag, &flag_table) {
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
    SCOPED(arena) arena = {0};

    if (!*command->name) {
        print_overview();
        print_daemon_flags(&arena);
    } else {
        printf("%s\n\nUsage:\n  %s %s%s%s\n", command->summary, program_name, command->name, *command->usage ? " " : "",
               command->usage);
        print_examples(command);
        puts("\nFlags:");
        vec_each (flag, &flag_table)
            if (flag->commands && flag_suits(flag, command->name))
                print_flag(&arena, flag);
        printf("  Every flag of the daemon, such as --context and --policy: see `%s --help`.\n", program_name);
    }
}

void print_flag_reference(struct arena *arena)
{
    puts("# Flags\n\n<!-- Made by `autoscaler help flags`; edit core/config/flag_table.c. -->\n\n"
         "Write `--name=value` or `--name value`. A bare boolean is true, and `_` in a name counts as `-`. Durations "
         "are\n"
         "Go's: `30s`, `10m`, `1h30m`. A flag whose value ends in `...` may be repeated. Every command takes the "
         "daemon's\n"
         "flags, and policies see their values in `ctx.flags`.");
    vec_each (flag, &flag_table) {
        bool unused = flag->type == FLAG_SECTION ? flag[1].offset == NO_EFFECT : flag->offset == NO_EFFECT;

        if (flag->type == FLAG_SECTION)
            printf("\n## %s\n\n%s\n", flag->help,
                   unused ? "| flag | why |\n| --- | --- |" : "| flag | default | meaning |\n| --- | --- | --- |");
        else if (unused)
            printf("| `--%s` | %s |\n", flag->name, flag->help);
        else
            printf("| `%s` | %s | %s |\n", flag_synopsis(arena, flag),
                   flag->fallback ? arena_printf(arena, "`%s`", flag->fallback) : "", flag->help);
    }
}
