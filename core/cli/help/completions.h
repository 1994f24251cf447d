/* Shell completion. The shells' scripts only pass the typed words to this code, so completions always match the tables
 * of commands and flags. */
#pragma once

/* Prints the completions of the last argument, one a line, and then ":0" if a file name is valid too or ":4" if not.
 * This is kubectl's completion protocol for plugins. */
void print_completions(int count, char *const *arguments);
