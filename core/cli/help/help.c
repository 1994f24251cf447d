#include "core/cli/help/help.h"

#include <stdio.h>

#include "core/base/output.h"
#include "core/base/text.h"
#include "core/config/flag_table.h"

static void print_flag(struct arena *arena, const struct flag *flag)
{
    bool shows_default = flag->fallback && !text_equal(flag->fallback, "false");
    printf("  %s%s\n      %s\n", flag_synopsis(arena, flag),
           shows_default ? arena_printf(arena, " (default %s)", flag->fallback) : "", flag->help);
}

/* Prints the examples with the name that the program was called by. */
static void print_examples(struct arena *arena, const struct command *command)
{
    printf("\nExamples:\n%s",
           text_replace(arena, command->examples, "autoscaler ", arena_printf(arena, "%s ", program_name)));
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
    print_examples(&arena, commands);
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
        print_examples(&arena, command);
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

/* Prints one line, escaped so that roff neither reads it as a request nor changes its dashes and quotes. */
static void print_roff(const char *text)
{
    static const char *const escapes[][2] = {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}};
    SCOPED(arena) arena = {0};

    for (size_t i = 0; i < COUNT_OF(escapes); i++)
        text = text_replace(&arena, text, escapes[i][0], escapes[i][1]);
    printf("\\&%s\n", text);
}

static void print_man_entry(const char *term, const char *meaning)
{
    fputs(".TP\n.B ", stdout);
    print_roff(term);
    print_roff(meaning);
}

static void print_man_command(struct arena *arena, const struct command *command)
{
    string_list examples = text_split(arena, command->examples, '\n');

    print_man_entry(arena_printf(arena, "autoscaler %s%s%s", command->name, *command->name ? " " : "", command->usage),
                    command->summary);
    puts(".IP\n.EX");
    vec_each (example, &examples)
        if (**example)
            print_roff(text_trim(arena, *example));
    puts(".EE");
}

static void print_man_flags(struct arena *arena)
{
    vec_each (flag, &flag_table) {
        if (flag->type == FLAG_SECTION) {
            fputs(".SS ", stdout);
            print_roff(flag->help);
            continue;
        }
        print_man_entry(flag_synopsis(arena, flag), flag->help);
        if (flag->fallback)
            print_roff(arena_printf(arena, "Default: %s.", flag->fallback));
        if (flag->commands)
            print_roff(arena_printf(arena, "For: %s.", text_trim(arena, flag->commands)));
    }
}

void print_man_page(struct arena *arena)
{
    puts(".TH AUTOSCALER 1 \"\" \"autoscaler " AUTOSCALER_VERSION "\"\n.nh\n.ad l\n"
         ".SH NAME\nautoscaler \\- scale Kubernetes nodes, replicas and requests, by policies written in Lua\n"
         ".SH SYNOPSIS\n.B autoscaler\n[COMMAND] [FLAG]...\n.br\n.B kubectl autoscaler\nCOMMAND [FLAG]...\n"
         ".SH DESCRIPTION");
    print_roff("With no command it runs against a cluster, with Cluster Autoscaler's flags. Outside a pod this needs "
               "--cloud-provider; without that flag it plays the demo. The commands never change a cluster.");
    puts(".SH COMMANDS");
    for (const struct command *command = commands; command->name; command++)
        print_man_command(arena, command);
    puts(".SH OPTIONS");
    print_man_flags(arena);
    puts(".SH ENVIRONMENT");
    print_man_entry("KUBECONFIG", "The kubeconfig files, unless --kubeconfig is given.");
    print_man_entry("NO_COLOR", "If it is not empty, output is not coloured even on a terminal.");
    puts(".SH EXIT STATUS");
    print_man_entry("0", "Done.");
    print_man_entry("1", "The work failed, or doctor found a problem.");
    print_man_entry("2", "Wrong arguments, or unreadable input.");
    puts(".SH FILES");
    print_man_entry("PREFIX/share/doc/autoscaler", "The manual, examples and the Helm chart.");
    print_man_entry("PREFIX/share/autoscaler/lua", "The Lua library, with its definitions for an editor.");
}
