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

static const struct history_subject {
    const char *word, *parameter;
    bool namespaced;
} subjects[] = {
    {"node", "node", false},        {"group", "group", false},        {"pod", "pod", true},
    {"workload", "workload", true}, {"deployment", "workload", true}, {"statefulset", "workload", true},
    {"hpa", "workload", true},      {"vpa", "workload", true},
};

/* Reads "node NAME" or "node/NAME". Without either, `subject` is left NULL. Returns false if the words are wrong. */
static bool read_subject(struct options *options, const struct history_subject **subject, const char **name)
{
    const char *word = options_subject(options, name);

    if (options->words.count < 2)
        return true;
    for (size_t i = 0; i < COUNT_OF(subjects); i++)
        if (text_equal(subjects[i].word, word))
            *subject = &subjects[i];
    if (!*subject || text_empty(*name))
        return false;
    if ((*subject)->namespaced && !strchr(*name, '/'))
        *name = arena_printf(&options->arena, "%s/%s",
                             text_empty(options->object_namespace) ? "default" : options->object_namespace, *name);
    return true;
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
    const struct history_subject *subject = NULL;
    const char *name = NULL, *path = arena_printf(arena, "/api/v1/history?limit=%d", options->limit);

    if (!read_subject(options, &subject, &name))
        return fail_saying(EXIT_USAGE, "usage: %s history %s", program_name, command_find("history")->usage);
    if (subject)
        path = arena_printf(arena, "%s&%s=%s", path, subject->parameter, url_encode(arena, name));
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
        print_history_table(arena, events, subject && text_equal(subject->word, "pod") ? name : NULL);
    else
        print_line("The history has nothing%s%s%s.", name ? " about " : "", name ? name : "",
                   options_given(options, "since") ? " in that time" : "");
    return EXIT_DONE;
}
