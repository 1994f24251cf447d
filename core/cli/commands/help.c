#include <stdio.h>

#include "core/base/embedded.h"
#include "core/base/text.h"
#include "core/cli/commands.h"
#include "core/cli/help/help.h"

enum exit_status command_help(struct options *options)
{
    const char *topic = options->words.count > 1 ? options->words.items[1] : "";

    if (text_equal(topic, "flags")) {
        print_flag_reference(&options->arena);
    } else if (text_equal(topic, "man")) {
        print_man_page(&options->arena);
    } else if (!*topic) {
        print_overview();
    } else if (command_find(topic)) {
        print_help(command_find(topic));
    } else {
        return fail_saying(EXIT_USAGE, "there is no command \"%s\"; see `%s help`", topic, program_name);
    }
    return EXIT_DONE;
}

enum exit_status command_version(struct options *)
{
    puts("autoscaler " AUTOSCALER_VERSION);
    return EXIT_DONE;
}

enum exit_status command_completion(struct options *options)
{
    const char *shell = options->words.count > 1 ? options->words.items[1] : "";
    const struct embedded_file *script =
        embedded_find(arena_printf(&options->arena, "deploy/completions/autoscaler.%s", shell));

    if (!script)
        return fail_saying(EXIT_USAGE, "usage: autoscaler completion %s", command_find("completion")->usage);
    fputs(script->text, stdout);
    return EXIT_DONE;
}
