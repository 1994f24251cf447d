#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/cli/commands.h"
#include "core/cli/help/completions.h"
#include "core/cli/help/help.h"
#include "core/config/feature_gates.h"
#include "core/config/scheduler_config.h"

static const struct command *choose_command(struct options *options, struct error *err)
{
    const char *word = options->words.count ? options->words.items[0] : "";
    const struct command *command = command_find(word);
    string_list names = {0};

    if (command && options->words.count - 1 > command->most_arguments) {
        error_set(err, "stray word \"%s\"; see `autoscaler help %s`", options->words.items[command->most_arguments + 1],
                  word);
        return NULL;
    }
    if (command)
        return command;
    for (command = commands + 1; command->name; command++)
        vec_add(&options->arena, &names, command->name);
    error_set(err, "\"%s\" is neither a command nor the value of a flag; did you mean `autoscaler %s`?", word,
              text_nearest(word, &names));
    return NULL;
}

static enum exit_status run(struct options *options, int count, char **arguments)
{
    struct error err;
    const struct command *command;

    if (!options_parse(options, count, arguments, &err) || !(command = choose_command(options, &err)))
        return fail_with(EXIT_USAGE, &err);
    if (options->version)
        return command_version(options);
    if (options->help) {
        print_help(command);
        return EXIT_DONE;
    }
    /* A plugin that is given no command must not start to scale, even in a pod. */
    if (!*command->name && text_starts_with(program_name, "kubectl") && !*options->settings.cloud_provider) {
        print_overview();
        return EXIT_DONE;
    }
    feature_gates_set_schedulers(&options->settings);
    if (!options_suit(options, command->name, &err) || !scheduler_config_load(options->scheduler_config_file, &err))
        return fail_with(EXIT_USAGE, &err);
    /* The daemon warns once its log has its format. */
    if (*command->name) {
        log_configure(LOG_FORMAT_COMMAND, options->settings.verbosity);
        options_warn_of_unused(options);
    }
    return command->run(options);
}

/* Otherwise the first socket could take a closed descriptor's number, and receive the log or stay open in a policy's
 * process. The stand-in is read-only, so that writing the output still fails. */
static void fill_standard_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            (void)open("/dev/null", O_RDONLY);
}

int main(int argc, char **argv)
{
    const char *called = argc ? basename(argv[0]) : "";
    struct options options = {0};
    enum exit_status status = EXIT_DONE;

    fill_standard_descriptors();
    if (text_equal(called, "kubectl-autoscaler"))
        program_name = "kubectl autoscaler";
    if (text_equal(called, "kubectl_complete-autoscaler"))
        print_completions(argc - 1, argv + 1);
    else if (argc > 1 && text_equal(argv[1], "__complete"))
        print_completions(argc - 2, argv + 2);
    else
        status = run(&options, argc - 1, argv + 1);
    options_free(&options);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        log_error("cannot write the output: %s", strerror(errno));
        return EXIT_FAILED;
    }
    return (int)status;
}
