#include <string.h>
#include <unistd.h>

#include "core/base/log.h"
#include "core/base/output.h"
#include "core/base/text.h"
#include "core/cli/api/routes.h"
#include "core/cli/ask.h"
#include "core/cli/commands.h"
#include "core/cli/history_table.h"
#include "core/net/url.h"

/* A new leader takes a moment to read its history. */
enum { MOST_TRIES = 10, RETRY_MICROSECONDS = 300000 };

/* The parameter of /api/v1/history that selects objects of this kind, or NULL. */
static const char *parameter_for(const char *kind)
{
    if (text_is_any(kind, "workload", "deployment", "statefulset", "hpa", "vpa"))
        return "workload";
    return text_is_any(kind, "node", "group", "pod") ? kind : NULL;
}

static struct daemon_answer ask_patiently(struct options *options, const char *path)
{
    struct daemon_answer answer = daemon_ask(options, path);

    for (int i = 1; i < MOST_TRIES && answer.status == 503 && strstr(answer.why, HISTORY_NOT_LOADED); i++) {
        usleep(RETRY_MICROSECONDS);
        answer = daemon_ask(options, path);
    }
    return answer;
}

enum exit_status command_history(struct options *options)
{
    struct arena *arena = &options->arena;
    const char *name, *parameter = parameter_for(options_subject(options, &name));
    const char *path = arena_printf(arena, "/api/v1/history?limit=%d", options->limit);

    if (options->words.count > 1 && (!parameter || text_empty(name)))
        return fail_saying(EXIT_USAGE, "usage: %s history %s", program_name, command_find("history")->usage);
    if (text_is_any(parameter, "pod", "workload") && !strchr(name, '/'))
        name = arena_printf(arena, "%s/%s", text_or(options->object_namespace, "default"), name);
    if (parameter)
        path = arena_printf(arena, "%s&%s=%s", path, parameter, url_encode(arena, name));
    if (options_given(options, "since"))
        path = arena_printf(arena, "%s&since=%.3fs", path, options->since);

    struct daemon_answer answer = ask_patiently(options, path);
    if (answer.outcome != DAEMON_ANSWERED)
        return fail_unanswered(&answer);
    const cJSON *events = json_at(answer.json, "events");
    log_info("the history of %s", daemon_describe(arena, answer.daemon));
    if (json_text(answer.json, "warning"))
        log_warning("the history is not stored: %s", json_text(answer.json, "warning"));
    if (json_number(answer.json, "omitted", 0) > 0)
        log_warning("%.0f older events are left out; raise --limit", json_number(answer.json, "omitted", 0));
    if (options_want_json(options))
        print_json(answer.json);
    else if (json_first(events))
        print_history_table(arena, events, text_equal(parameter, "pod") ? name : NULL);
    else
        print_line("The history has nothing%s%s%s.", name ? " about " : "", name ? name : "",
                   options_given(options, "since") ? " in that time" : "");
    return EXIT_DONE;
}
