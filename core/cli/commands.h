/* The commands, a file each. Each prints its results and messages, and returns the exit status. */
#pragma once

#include "core/cli/flags/options.h"

struct command {
    const char *name;  /* "" for the daemon */
    const char *usage; /* what follows the name */
    const char *summary;
    const char *examples;
    int most_arguments;
    enum exit_status (*run)(struct options *options);
};

/* Ends with a NULL name. */
extern const struct command commands[];
const struct command *command_find(const char *name);

enum exit_status command_check(struct options *options);
enum exit_status command_completion(struct options *options);
enum exit_status command_cost(struct options *options);
enum exit_status command_daemon(struct options *options);
enum exit_status command_demo(struct options *options);
enum exit_status command_doctor(struct options *options);
enum exit_status command_explain(struct options *options);
enum exit_status command_help(struct options *options);
enum exit_status command_plan(struct options *options);
enum exit_status command_policy(struct options *options);
enum exit_status command_simulate(struct options *options);
enum exit_status command_snapshot(struct options *options);
enum exit_status command_test(struct options *options);
enum exit_status command_version(struct options *options);

/* What the user types to run it: "autoscaler", or "kubectl autoscaler". */
extern const char *program_name;

/* The commands, in a few lines. */
void print_overview(void);
void print_help(const struct command *command);
void print_man_page(struct arena *arena);
/* What could stand for the last argument, a line each; then ":0" if a file's name would do too, or else ":4". That is
 * the protocol by which kubectl asks its plugins. */
void print_completions(int count, char *const *arguments);
/* Logs the error, and returns `status`. */
enum exit_status fail_with(enum exit_status status, const struct error *err);
/* Prints the value on standard output. */
void print_json(const cJSON *value);
