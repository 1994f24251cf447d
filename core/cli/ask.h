/* How a command asks the running daemon: at --daemon, or else the holder of the Lease, through `kubectl port-forward`.
 */
#pragma once

#include "core/base/json.h"
#include "core/config/options.h"
#include "core/source/source.h"

struct daemon_answer {
    enum {
        DAEMON_ANSWERED,
        DAEMON_ABSENT, /* no daemon with an API leads */
        DAEMON_FAILED, /* there is one, but it could not be reached, or refused */
    } outcome;
    const char *why;     /* unless it answered */
    int status;          /* of HTTP; 0 if no reply came */
    const char *body;    /* if it answered */
    const cJSON *json;   /* the body, if that is JSON */
    const cJSON *daemon; /* its /api/v1/status, if it gave that */
};

/* GETs `path` with its query, and logs nothing. The answer lives in the options' arena. */
struct daemon_answer daemon_ask(struct options *options, const char *path);
/* "the leader, host_1f (policies 3f9c2a71d0)", from a daemon's status. */
const char *daemon_describe(struct arena *arena, const cJSON *status);

/* As daemon_ask, but the daemon counts as absent if the command line calls for an answer that is computed here. */
struct daemon_answer daemon_ask_if_wanted(struct options *options, const char *path);
/* Logs why a command that needs the daemon got no answer. */
enum exit_status fail_unanswered(const struct daemon_answer *answer);
/* Logs the error, and fails, if --daemon has a URL although the command line calls for a local answer. */
[[nodiscard]] enum exit_status check_daemon_flag(struct options *options);

/* Prints what a command has to say about the object `name`, which may be NULL. Logs its errors. */
typedef enum exit_status source_printer(struct options *options, const struct source *source, const char *name);
/* For a command whose route runs `print` inside the daemon: prints the daemon's answer if there is one to ask, or else
 * opens `source` and runs `print` here. `path` has no query. */
enum exit_status ask_or_compute(struct options *options, const char *path, struct source *source, source_printer *print,
                                const char *name);
/* Says on standard error that the answer is not the daemon's, and why. Call it once that answer is printed. */
void say_computed_here(const char *why);
