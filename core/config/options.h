/* The command line, parsed. */
#pragma once

#include "core/config/exit_status.h"
#include "core/config/flag_table.h"
#include "core/config/settings.h"

struct options {
    struct arena arena; /* holds everything here */
    struct settings settings;
    string_list words; /* what is not a flag: the command, then its arguments */
    string_list given; /* the names of the flags that were given */

    string_list arguments; /* the whole command line, without the program's name */

    string_list files, against, against_flags;
    const char *output, *report;
    const char *now_text;
    const char *scheduler_config_file;
    double now;               /* NaN without --now */
    string_list only, groups; /* of a pause */
    const char *reason;
    double pause_for, since, timeout; /* seconds */
    int limit;
    bool narrate, serve;
    bool cancel, wait;
    string_list filters, kept_annotations;
    const char *service_account;
    const char *daemon, *daemon_token_file;
    const char *object_namespace; /* -n */
    bool coverage, watch;
    double min_coverage; /* percent */
    bool strict, help, version;
};

/* Fills in defaults too. Logs nothing. Call options_free either way. */
[[nodiscard]] bool options_parse(struct options *options, int count, char *const *arguments, struct error *err);
/* As options_parse, but goes on after a fault. Returns the faults, in `arena`. */
string_list options_parse_all(struct options *options, int count, char *const *arguments, struct arena *arena);
/* For --against-flags: the command line with `flags` after it, so that they override it. NULL on failure. */
[[nodiscard]] struct options *options_extend(struct arena *arena, const struct options *options, const char *flags,
                                             struct error *err);
/* Whether every flag that was given is one that `command` takes; "" is the daemon. */
[[nodiscard]] bool options_suit(const struct options *options, const char *command, struct error *err);
/* One warning for each flag that was given and does nothing here. */
void options_warn_of_unused(const struct options *options);
bool options_given(const struct options *options, const char *flag);
/* The time of --now, else `fallback`. */
double options_now(const struct options *options, double fallback);
bool options_want_json(const struct options *options);
/* Reads the command's arguments as "KIND NAME" or "KIND/NAME". Returns the kind, or "". `name` may be set to NULL. */
const char *options_subject(struct options *options, const char **name);
/* The flag that "--name" or "-f" stands for, or NULL. */
const struct flag *options_find_flag(const char *word);
/* What --expander takes. */
string_list expander_names(void);
void options_free(struct options *options);
/* Empty options for options_parse to fill. Freeing `arena` frees them. */
struct options *options_new_in(struct arena *arena);
