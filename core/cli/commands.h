/* The table of commands. Its functions are in core/cli/commands, and nothing but the table calls most of them. Each
 * prints its results and messages, and returns the exit status. */
#pragma once

#include "core/config/options.h"

typedef enum exit_status command_function(struct options *options);

struct command {
    const char *name;  /* "" for the daemon */
    const char *usage; /* what follows the name */
    const char *summary;
    const char *examples;
    int most_arguments;
    command_function *run;
};

/* Ends with a NULL name. */
extern const struct command commands[];
const struct command *command_find(const char *name);

command_function command_check, command_completion, command_cost, command_daemon, command_demo, command_doctor,
    command_eval, command_explain, command_help, command_history, command_pause, command_plan, command_policy,
    command_resume, command_rotate, command_simulate, command_snapshot, command_status, command_test, command_version;

/* What the user types to run it: "autoscaler", or "kubectl autoscaler". */
extern const char *program_name;
