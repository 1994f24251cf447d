#include "core/source/expander_relay.h"

#include <errno.h>
#include <string.h>

#include "core/base/input.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/net/grpc.h"
#include "core/policy/grpc_expander.h"

enum { TIMEOUT = 5 }; /* seconds */
/* A reply repeats the pods of the options that it keeps. */
enum { LARGEST_REPLY = 128 << 20, LARGEST_PEM = 1 << 20 };

struct expander_relay {
    struct ev_loop *loop;
    const struct settings *settings;
    struct mailbox mailbox;
    ev_io bell;
    struct http *http;      /* NULL until the first request */
    struct http_call *call; /* in flight, for the question `number` */
    uint32_t number;
};

static bool is_wanted(const struct decision_input *input)
{
    return (input->kind == DECIDE_ALL || input->kind == DECIDE_NODES) && !input->is_trial &&
           !text_empty(input->settings->grpc_expander_url) && policy_set_asks(input->policies.set, "grpc.lua");
}

/* The authority's file is read for every call, so a renewed one is used at once. */
static bool find_server(struct arena *arena, const struct settings *settings, struct grpc_server *server,
                        struct error *err)
{
    *server = (struct grpc_server){.timeout = TIMEOUT, .max_bytes = LARGEST_REPLY};
    if (text_empty(settings->grpc_expander_url) || text_empty(settings->grpc_expander_cert))
        return error_set(err, "--expander=grpc needs --grpc-expander-url and --grpc-expander-cert");
    if (!(server->url = grpc_url(arena, settings->grpc_expander_url, true, err)))
        return error_prefix(err, "--grpc-expander-url");
    if (!(server->tls.ca_pem = input_load_text(arena, settings->grpc_expander_cert, LARGEST_PEM, err)))
        return error_prefix(err, "--grpc-expander-cert");
    return *server->tls.ca_pem || error_set(err, "--grpc-expander-cert: the file is empty");
}

bool expander_relay_check(const struct settings *settings, struct error *err)
{
    SCOPED(arena) arena = {0};
    struct grpc_server server;
    return !string_list_has(&settings->expanders, "grpc") || find_server(&arena, settings, &server, err);
}

static void answer_with_error(struct expander_relay *relay, struct arena *arena, const char *message)
{
    cJSON *answer = json_object(arena);

    json_put_text(arena, answer, "error", message);
    mailbox_answer(&relay->mailbox, relay->number, json_to_text(arena, answer));
}

static void on_reply(void *context, const struct http_reply *http_reply)
{
    struct expander_relay *relay = context;
    struct arena *arena = http_reply->arena;
    struct grpc_reply reply = grpc_read_reply(http_reply);
    struct error err;

    relay->call = NULL;
    if (reply.status != GRPC_OK) {
        answer_with_error(relay, arena,
                          reply.code ? arena_printf(arena, "%s: %s", reply.code, reply.message) : reply.message);
        return;
    }
    const cJSON *message = proto_decode(arena, grpc_expander_reply, reply.bytes, reply.length, &err);
    if (message)
        mailbox_answer(&relay->mailbox, relay->number, json_to_text(arena, message));
    else
        answer_with_error(relay, arena, arena_printf(arena, "the reply is garbled: %s", err.message));
}

static void on_bell(struct ev_loop *loop, ev_io *watcher, int)
{
    struct expander_relay *relay = watcher->data;
    SCOPED(arena) arena = {0};
    SCOPED(buffer) request = {0};
    struct grpc_server server;
    struct error err;

    http_cancel(relay->call); /* its child has been restarted */
    relay->call = NULL;
    relay->number = mailbox_take(&relay->mailbox, &request);
    if (!relay->http)
        relay->http = http_open(loop, relay->settings->user_agent);
    if (find_server(&arena, relay->settings, &server, &err))
        relay->call = grpc_send(relay->http, &server, "grpcplugin.Expander/BestOptions", &request, on_reply, relay);
    else
        answer_with_error(relay, &arena, err.message);
}

struct expander_relay *expander_relay_open(struct ev_loop *loop, struct decision_input *input)
{
    struct mailbox mailbox;

    input->mailbox = NULL;
    if (!is_wanted(input))
        return NULL;
    if (!mailbox_open(&mailbox)) {
        log_warning("This decision cannot ask the gRPC expander: %s", strerror(errno));
        return NULL;
    }
    struct expander_relay *relay = mem_zeroed(sizeof *relay);
    *relay = (struct expander_relay){.loop = loop, .settings = input->settings, .mailbox = mailbox};
    ev_io_init(&relay->bell, on_bell, mailbox.bell, EV_READ);
    relay->bell.data = relay;
    ev_io_start(loop, &relay->bell);
    input->mailbox = &relay->mailbox;
    return relay;
}

void expander_relay_close(struct expander_relay *relay)
{
    if (!relay)
        return;
    ev_io_stop(relay->loop, &relay->bell);
    http_close(relay->http);
    mailbox_close(&relay->mailbox);
    free(relay);
}

static void stop_loop(int, void *loop)
{
    ev_break(loop, EVBREAK_ONE);
}

const struct plan *expander_relay_decide(struct decider *decider, const struct decision_input *input, struct error *err)
{
    if (!is_wanted(input))
        return decider_run(decider, input, err);

    /* A loop of its own, so that no watch changes the cluster under the plan. */
    struct ev_loop *loop = ev_loop_new(EVFLAG_AUTO);
    if (!loop) {
        error_set(err, "cannot start an event loop for the gRPC expander");
        return NULL;
    }
    struct decision_input own = *input;
    struct expander_relay *relay = expander_relay_open(loop, &own);
    enum decider_status status = decider_start(decider, &own, err) ? DECIDER_AGAIN : DECIDER_FAILED;
    while (status == DECIDER_AGAIN) {
        ev_once(loop, decider->child.ended, EV_READ, decider_deadline(decider), stop_loop, loop);
        ev_run(loop, 0);
        status = decider_collect(decider, 0, err);
    }
    expander_relay_close(relay);
    decider->input.mailbox = NULL;
    ev_loop_destroy(loop);
    return status == DECIDER_DONE ? decider_plan(decider) : NULL;
}
