#include <stdio.h>

#include "core/base/embedded.h"
#include "core/base/log.h"
#include "core/cli/commands.h"

enum exit_status command_completion(struct options *options)
{
    const char *shell = options->words.count > 1 ? options->words.items[1] : "";
    const struct embedded_file *script =
        embedded_find(arena_printf(&options->arena, "deploy/completions/autoscaler.%s", shell));

    if (!script) {
        log_error("usage: autoscaler completion %s", command_find("completion")->usage);
        return EXIT_USAGE;
    }
    fputs(script->text, stdout);
    return EXIT_DONE;
}
