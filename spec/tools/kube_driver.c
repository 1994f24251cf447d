/* Drives core/kube for the specs. Its argument is a JSON object of kube_settings. It obeys JSON objects on stdin, each
 * with a "do", and prints one JSON line for each thing that happens. It ends on SIGTERM. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/base/json_stream.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/object_fields.h"
#include "core/cluster/pod_replicas.h"
#include "core/kube/events.h"
#include "core/kube/lease.h"
#include "core/kube/watch.h"
#include "core/net/timer.h"

static struct arena lasting, scratch;
static struct ev_loop *loop;
static struct kube *kube;
static VEC(struct watch *) watches;
static enum kind described_kind = KIND_COUNT; /* if set, what a decoder would see of each object is printed */
static struct lease *lease;
static struct recorder *recorder;
static struct timer flush_poll;

static cJSON *happening(const char *what)
{
    cJSON *line = json_object(&scratch);
    json_put_text(&scratch, line, "what", what);
    json_put_number(&scratch, line, "at", clock_wall());
    return line;
}

static void print(const cJSON *line)
{
    puts(json_to_text(&scratch, line));
    arena_reset(&scratch);
}

static void on_reply(void *id, const struct kube_reply *reply)
{
    cJSON *line = happening("reply");

    json_put_text(&scratch, line, "id", id);
    json_put_number(&scratch, line, "status", reply->status);
    json_put_bool(&scratch, line, "ok", reply->ok);
    json_put_bool(&scratch, line, "maybe_sent", reply->maybe_sent);
    json_put_text(&scratch, line, "message", reply->message);
    json_put(&scratch, line, "body", json_copy(&scratch, reply->body));
    print(line);
}

static void send_request(const cJSON *command)
{
    const char *lane = json_text(command, "lane");
    struct kube_request request = {.method = json_text(command, "method"),
                                   .path = json_text(command, "path"),
                                   .body = json_at(command, "body"),
                                   .content_type = json_text(command, "content_type"),
                                   .timeout = json_number(command, "timeout", 0),
                                   .once = json_true(command, "once")};

    if (lane)
        request.lane = text_equal(lane, "urgent") ? KUBE_LANE_URGENT : KUBE_LANE_BACKGROUND;
    struct kube_call *call = kube_send(kube, &request, on_reply, arena_strdup(&lasting, json_text(command, "id")));
    if (json_true(command, "cancel"))
        kube_cancel(call);
}

static void on_list_begun(void *context)
{
    (void)context;
    print(happening("list_begun"));
}

static void on_list_done(void *context)
{
    (void)context;
    print(happening("list_done"));
}

static void print_object(const char *what, const cJSON *object, const char *encoding)
{
    cJSON *line = happening(what);

    json_put_text(&scratch, line, "name", json_text(object, "metadata.name"));
    json_put_text(&scratch, line, "encoding", encoding);
    if (described_kind != KIND_COUNT)
        json_put(&scratch, line, "object", json_copy(&scratch, object));
    print(line);
}

static void on_put(void *context, const cJSON *object)
{
    (void)context;
    print_object("put", object_outline(&scratch, described_kind, object), "json");
}

static void on_protobuf_put(void *context, const cJSON *object, bool is_replica)
{
    (void)context, (void)is_replica;
    print_object("put", object, "protobuf");
}

static void on_removed(void *context, const cJSON *object)
{
    (void)context;
    print_object("removed", object, NULL);
}

static void on_state(void *context, enum watch_state state, const char *cause)
{
    static const char *const names[] = {"loading", "current", "broken", "forbidden", "not_served"};
    cJSON *line = happening("state");

    (void)context;
    json_put_text(&scratch, line, "name", names[state]);
    json_put_text(&scratch, line, "cause", cause);
    print(line);
}

/* Maps the path of each field to an id of its row. Paths that go through one table share its rows. */
static void add_rows(cJSON *rows, const char *path, const struct proto_field *fields)
{
    for (const struct proto_field *field = fields; field && field->number; field++) {
        const char *inner = field->shape == PROTO_INLINE ? path : arena_printf(&scratch, "%s.%s", path, field->name);

        if (field->shape != PROTO_INLINE)
            json_set(&scratch, rows, inner + 1, json_from_text(&scratch, arena_printf(&scratch, "%p", (void *)field)));
        add_rows(rows, inner, field->fields);
    }
}

/* With "kind", this asks for protobuf, and first prints the kind's fields. */
static void start_watch(const cJSON *command)
{
    static const struct watch_handlers handlers = {on_list_begun, on_list_done, on_put, on_removed, on_state, NULL};
    struct watch_protobuf protobuf = {0};

    if (json_text(command, "kind")) {
        cJSON *line = happening("fields");

        described_kind = kind_find("v1", json_text(command, "kind"));
        protobuf = (struct watch_protobuf){kinds[described_kind].name, object_fields(described_kind), on_protobuf_put,
                                           described_kind == KIND_POD ? pod_list_own_values : NULL};
        add_rows(json_ensure_object(&scratch, line, "rows"), "", protobuf.fields);
        print(line);
    }
    vec_add(&lasting, &watches,
            watch_start_protobuf(kube, json_text(command, "path"), json_text(command, "selector"), &handlers, &protobuf,
                                 NULL));
}

static void on_lease_changed(void *context, bool leading)
{
    (void)context;
    print(happening(leading ? "leading" : "following"));
}

static void start_lease(const cJSON *command)
{
    struct lease_settings settings = {.namespace = "kube-system",
                                      .name = json_text(command, "name"),
                                      .identity = json_text(command, "identity"),
                                      .duration = json_number(command, "duration", 15),
                                      .renew_deadline = json_number(command, "renew_deadline", 10),
                                      .retry_period = json_number(command, "retry_period", 2)};
    lease = lease_start(kube, &settings, on_lease_changed, NULL);
}

static void on_released(void *context)
{
    (void)context;
    lease_free(lease);
    lease = NULL;
    print(happening("released"));
}

/* With "copies", the event is emitted for that many objects, numbered after the name. */
static void emit(const cJSON *command, struct arena *arena)
{
    struct event event = {.api_version = "v1",
                          .kind = json_text(command, "kind"),
                          .namespace = json_text(command, "namespace"),
                          .name = json_text(command, "name"),
                          .uid = json_text(command, "uid"),
                          .warning = json_true(command, "warning"),
                          .reason = json_text(command, "reason"),
                          .message = json_text(command, "message"),
                          .by_message = json_true(command, "by_message")};
    int copies = (int)json_number(command, "copies", 0);

    if (!copies)
        recorder_emit(recorder, &event);
    for (int i = 0; i < copies; i++) {
        event.name = arena_printf(arena, "%s-%d", json_text(command, "name"), i);
        recorder_emit(recorder, &event);
    }
}

static void report_when_flushed(void *context)
{
    (void)context;
    if (recorder_idle(recorder))
        print(happening("flushed"));
    else
        timer_start(&flush_poll, 0.01);
}

static bool obey(void *context, const struct document *document, struct error *err)
{
    const cJSON *command = document->value;
    const char *verb = json_text(command, "do");

    (void)context;
    if (text_equal(verb, "send"))
        send_request(command);
    else if (text_equal(verb, "watch"))
        start_watch(command);
    else if (text_equal(verb, "lease"))
        start_lease(command);
    else if (text_equal(verb, "ask_held"))
        print(happening(lease_held(lease) ? "held" : "not_held"));
    else if (text_equal(verb, "release"))
        lease_release(lease, on_released, NULL);
    else if (text_equal(verb, "emit"))
        emit(command, document->arena);
    else if (text_equal(verb, "discard"))
        recorder_discard(recorder);
    else if (text_equal(verb, "flush"))
        report_when_flushed(NULL);
    else
        return error_set(err, "unknown command");
    return true;
}

/* Stdin is a file that the spec appends to. */
static struct json_stream commands = {.sink = obey};
static struct timer input_poll;

static void read_commands(void *context)
{
    char bytes[65536];
    struct error err;

    (void)context;
    for (ssize_t got; (got = read(STDIN_FILENO, bytes, sizeof bytes)) > 0;)
        if (!json_stream_feed(&commands, bytes, (size_t)got, &err)) {
            log_error("%s", err.message);
            exit(2);
        }
    timer_start(&input_poll, 0.01);
}

static void on_terminate(struct ev_loop *signalled, ev_signal *watcher, int events)
{
    (void)watcher, (void)events;
    ev_break(signalled, EVBREAK_ALL);
}

int main(int argc, char **argv)
{
    struct error err = {"expected one argument"};
    const cJSON *options = argc == 2 ? json_parse(&lasting, argv[1], strlen(argv[1]), &err) : NULL;
    struct kube_settings settings = {.kubeconfig = json_text(options, "kubeconfig"),
                                     .context = json_text(options, "context"),
                                     .server = json_text(options, "server"),
                                     .qps = json_number(options, "qps", 0),
                                     .burst = (int)json_number(options, "burst", 0)};
    ev_signal terminate;

    setvbuf(stdout, NULL, _IOLBF, 0);
    log_configure(LOG_FORMAT_COMMAND, (int)json_number(options, "verbosity", 0));
    loop = ev_default_loop(0);
    if (!options || !(kube = kube_open(loop, &settings, &err))) {
        log_error("%s", err.message);
        return 2;
    }
    recorder = recorder_open(kube, "spec", json_true(options, "record_repeats"));
    ev_signal_init(&terminate, on_terminate, SIGTERM);
    ev_signal_start(loop, &terminate);
    timer_prepare(&flush_poll, loop, report_when_flushed, NULL);
    timer_prepare(&input_poll, loop, read_commands, NULL);
    timer_start(&input_poll, 0);
    cJSON *opened = happening("opened");
    json_put_text(&scratch, opened, "server", kube_server(kube));
    print(opened);
    ev_run(loop, 0);

    vec_each (watch, &watches)
        watch_stop(*watch);
    lease_free(lease);
    recorder_close(recorder);
    kube_close(kube);
    return 0;
}
