/* The command line, parsed. */
#pragma once

#include "core/cluster/settings.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1, /* the work failed */
    EXIT_USAGE = 2,  /* a wrong call, or unreadable input */
};

struct options {
    struct arena arena; /* holds everything here */
    struct settings settings;
    string_list words; /* what is not a flag: the command, then its arguments */
    string_list given; /* the names of the flags that were given */

    string_list arguments; /* as they were passed */

    string_list files, against, against_flags;
    const char *output, *now, *report;
    bool narrate;
    string_list filters, kept_annotations;
    const char *service_account;
    bool coverage;
    bool strict, help, version;
};

/* Fills in defaults too. Logs nothing. Call options_free either way. */
[[nodiscard]] bool options_parse(struct options *options, int count, char *const *arguments, struct error *err);
/* Whether every flag that was given is one that `command` takes; "" is the daemon. */
[[nodiscard]] bool options_suit(const struct options *options, const char *command, struct error *err);
/* One warning for each flag that was given and does nothing here. */
void options_warn_of_unused(const struct options *options);
bool options_given(const struct options *options, const char *flag);
bool options_want_json(const struct options *options);
/* What --expander takes. */
string_list expander_names(void);
void options_free(struct options *options);
