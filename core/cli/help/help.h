/* Help for a terminal, docs/flags.md and the man page, all generated from the tables of commands and flags. */
#pragma once

#include "core/cli/commands.h"

/* The commands, in a few lines. */
void print_overview(void);
void print_help(const struct command *command);
/* Prints the text of docs/flags.md. */
void print_flag_reference(struct arena *arena);
void print_man_page(struct arena *arena);
