/* All that is made from the tables of commands and flags. */
#pragma once

#include "core/cli/commands.h"

/* The commands, in a few lines. */
void print_overview(void);
void print_help(const struct command *command);
/* docs/flags.md */
void print_flag_reference(struct arena *arena);
void print_man_page(struct arena *arena);
/* What could stand for the last argument, a line each; then ":0" if a file's name would do too, or else ":4". That is
 * the protocol by which kubectl asks its plugins. */
void print_completions(int count, char *const *arguments);
