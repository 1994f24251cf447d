#include "core/cli/ask.h"

#include <stdio.h>
#include <string.h>

#include "core/base/input.h"
#include "core/base/log.h"
#include "core/base/output.h"
#include "core/base/text.h"
#include "core/cli/find_leader.h"
#include "core/daemon/api.h"
#include "core/net/http.h"

enum { ANSWER_SECONDS = 90, LARGEST_ANSWER = 256 << 20, LARGEST_TOKEN = 64 << 10 };

struct daemon_client {
    struct arena *arena;
    struct ev_loop *loop;
    struct http *http;
    const char *url;
    const char *authorization; /* a header, or NULL */
    struct daemon_answer answer;
    bool done;
};

static void on_reply(void *context, const struct http_reply *reply)
{
    struct daemon_client *client = context;
    struct daemon_answer *answer = &client->answer;
    struct arena *arena = client->arena;

    client->done = true;
    *answer = (struct daemon_answer){.outcome = DAEMON_FAILED, .status = reply->status};
    if (!reply->status) {
        answer->why = arena_printf(arena, "cannot reach the daemon at %s: %s", client->url, reply->cause);
        return;
    }
    if (text_starts_with(http_header(reply, "Content-Type"), "application/json"))
        answer->json = json_parse(arena, reply->body, reply->length, IGNORE_ERROR);
    const char *error = json_text(answer->json, "error");
    if (reply->status == 200) {
        answer->outcome = DAEMON_ANSWERED;
        answer->body = arena_strndup(arena, reply->body, reply->length);
    } else if (error) {
        answer->why = arena_printf(arena, "the daemon says: %s%s", error,
                                   reply->status == 401 && !client->authorization ? "; pass --daemon-token-file" : "");
    } else {
        answer->why = arena_printf(arena, "%s answers with the status %d; is that the daemon's --api-address?",
                                   client->url, reply->status);
    }
}

static struct daemon_answer get(struct daemon_client *client, const char *path)
{
    struct http_request request = {.url = arena_printf(client->arena, "%s%s", client->url, path),
                                   .headers = HTTP_HEADERS(client->authorization),
                                   .timeout = ANSWER_SECONDS,
                                   .max_bytes = LARGEST_ANSWER};

    client->done = false;
    http_send(client->http, &request, on_reply, client);
    while (!client->done)
        ev_run(client->loop, EVRUN_ONCE);
    return client->answer;
}

/* The kubeconfig's credentials are never sent, since whoever answers could then act as the user. */
static bool prepare_client(struct daemon_client *client, const char *base, const char *token_file, struct error *err)
{
    struct arena *arena = client->arena;
    struct url url;

    if (!url_parse(arena, base, &url, err))
        return error_prefix(err, "--daemon");
    if (url.has_login)
        return error_set(err, "--daemon: the URL may hold no login; pass --daemon-token-file");
    client->url = arena_strndup(arena, base, strlen(base) - text_ends_with(base, "/"));
    if (!*token_file)
        return true;
    if (!text_equal(url.scheme, "https") && !url_is_loopback(&url))
        return error_set(err, "--daemon-token-file: a token is sent only over https, or to loopback");
    const char *token = input_load_text(arena, token_file, LARGEST_TOKEN, err);
    if (!token)
        return error_prefix(err, "--daemon-token-file");
    client->authorization = arena_printf(arena, "Authorization: Bearer %s", text_trim(arena, token));
    return true;
}

/* `identity` is that of the process which should answer, or NULL for any. */
static struct daemon_answer ask_at(struct options *options, struct ev_loop *loop, const char *url, const char *identity,
                                   const char *path)
{
    static const char status_path[] = "/api/v1/status";
    struct daemon_client client = {.arena = &options->arena, .loop = loop};
    struct error err;

    if (!prepare_client(&client, url, options->daemon_token_file, &err))
        return (struct daemon_answer){DAEMON_FAILED, .why = arena_strdup(client.arena, err.message)};
    client.http = http_open(loop, "autoscaler/" AUTOSCALER_VERSION);
    struct daemon_answer answer = get(&client, status_path);
    const cJSON *status = answer.json;
    const char *found = json_text(status, "identity");
    if (answer.outcome == DAEMON_ANSWERED && (!found || (identity && !text_equal(found, identity)))) {
        answer = (struct daemon_answer){DAEMON_FAILED,
                                        .why = arena_printf(client.arena, "what answers at %s is not %s", client.url,
                                                            identity ? identity : "the daemon's API")};
    } else if (answer.outcome == DAEMON_ANSWERED) {
        if (!text_equal(path, status_path))
            answer = get(&client, path);
        answer.daemon = status;
    }
    http_close(client.http);
    return answer;
}

static struct daemon_answer ask_leader(struct options *options, struct ev_loop *loop, const char *path)
{
    SCOPED(found_leader) leader = {0};
    struct daemon_answer answer = {.outcome = DAEMON_ABSENT};
    struct error err;

    if (!leader_find(&leader, options, loop, &err))
        return (struct daemon_answer){DAEMON_ABSENT, .why = arena_strdup(&options->arena, err.message)};
    if (leader.on_this_host)
        answer = ask_at(options, loop, leader.url, leader.identity, path);
    /* Two hosts may have one name, so a daemon that is not found here may still be in a pod. */
    if (answer.daemon || answer.status)
        return answer;
    if (leader_forward(&leader, options, &err))
        return ask_at(options, loop, leader.url, leader.identity, path);
    return (struct daemon_answer){DAEMON_FAILED, .why = arena_printf(&options->arena, "cannot reach the leader, %s: %s",
                                                                     leader.identity, err.message)};
}

struct daemon_answer daemon_ask(struct options *options, const char *path)
{
    struct ev_loop *loop = ev_default_loop(0);

    if (text_equal(options->daemon, "none"))
        return (struct daemon_answer){DAEMON_ABSENT, .why = "--daemon=none was given"};
    return *options->daemon ? ask_at(options, loop, options->daemon, NULL, path) : ask_leader(options, loop, path);
}

const char *daemon_describe(struct arena *arena, const cJSON *status)
{
    const char *role = json_text(status, "role"), *version = json_text(status, "policyVersion");

    return arena_printf(arena, "%s, %s (policies %s)",
                        text_equal(role, "leader")    ? "the leader"
                        : text_equal(role, "standby") ? "a standby"
                        : text_equal(role, "dry run") ? "a dry run"
                                                      : "a daemon that is starting",
                        json_text(status, "identity"), version ? version : "not loaded");
}

/* The first flag that could change an answer, rather than say where to ask or how to print. NULL if there is none. */
static const char *find_flag_to_try(const struct options *options)
{
    vec_each (name, &options->given)
        if (!text_is_any(*name, "daemon", "daemon-token-file", "kubeconfig", "context", "kubernetes", "namespace", "n",
                         "leader-elect-resource-name", "kube-client-qps", "kube-client-burst", "output", "v",
                         "service-account"))
            return *name;
    return NULL;
}

struct daemon_answer daemon_ask_if_wanted(struct options *options, const char *path)
{
    const char *flag = find_flag_to_try(options);

    if (options->files.count)
        return (struct daemon_answer){DAEMON_ABSENT, .why = "-f was given"};
    if (flag)
        return (struct daemon_answer){DAEMON_ABSENT, .why = arena_printf(&options->arena, "--%s was given", flag)};
    return daemon_ask(options, path);
}

enum exit_status fail_unanswered(const struct daemon_answer *answer)
{
    return fail_saying(EXIT_FAILED, "%s%s", answer->outcome == DAEMON_ABSENT ? "there is no daemon to ask: " : "",
                       answer->why);
}

enum exit_status check_daemon_flag(struct options *options)
{
    const char *flag = find_flag_to_try(options);

    if (!flag || !*options->daemon || text_equal(options->daemon, "none"))
        return EXIT_DONE;
    return fail_saying(
        EXIT_USAGE, "the daemon answers by its own flags; drop --%s to ask it, or --daemon to compute the answer here",
        flag);
}

static void print_answer(struct arena *arena, const struct daemon_answer *answer)
{
    if (answer->json)
        print_json(answer->json);
    else
        for (char *rest = arena_strdup(arena, answer->body); !text_empty(rest);)
            print_line("%s", strsep(&rest, "\n"));
}

enum exit_status ask_or_compute(struct options *options, const char *path, struct source *source, source_printer *print,
                                const char *name)
{
    struct arena *arena = &options->arena;
    enum exit_status status = check_daemon_flag(options);

    if (status != EXIT_DONE)
        return status;
    struct daemon_answer answer =
        daemon_ask_if_wanted(options, arena_printf(arena, "%s?output=%s&namespace=%s", path, options->output,
                                                   url_encode(arena, options->object_namespace)));
    if (answer.outcome == DAEMON_ABSENT || answer.status == API_NOT_MINE) {
        if ((status = source_open(source, options)) == EXIT_DONE &&
            (status = print(options, source, name)) == EXIT_DONE)
            say_computed_here(answer.why);
        return status;
    }
    if (answer.status == 404 && answer.daemon)
        return fail_saying(EXIT_USAGE, "%s", answer.why);
    if (answer.outcome != DAEMON_ANSWERED)
        return fail_saying(
            EXIT_FAILED, "%s; to compute the answer here, by this command's own flags, pass --daemon=none", answer.why);
    print_answer(arena, &answer);
    fflush(stdout);
    log_info("answered by %s", daemon_describe(arena, answer.daemon));
    return EXIT_DONE;
}

void say_computed_here(const char *why)
{
    fflush(stdout);
    log_info("computed locally, and not by the daemon: %s", why);
}
