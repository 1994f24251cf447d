#include "core/net/grpc.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"

/* Each message follows a byte that says whether it is compressed, and its length in four big-endian bytes. */
enum { PREFIX_BYTES = 5 };
enum { LONGEST_MESSAGE = 2000 };

const char *grpc_url(struct arena *arena, const char *address, bool tls, struct error *err)
{
    const char *target = text_starts_with(address, "dns:///") ? address + strlen("dns:///") : address;
    const char *colon = strrchr(target, ':');
    const char *text =
        arena_printf(arena, "%s://%s%s", tls ? "https" : "http", *target == ':' ? "localhost" : "", target);
    struct url url;
    int64_t port;

    if (strpbrk(target, "/@?#") || !colon || !text_to_integer(colon + 1, &port)) {
        error_set(err, "expected HOST:PORT, such as provider.kube-system.svc:8086");
        return NULL;
    }
    return url_parse(arena, text, &url, err) ? text : NULL;
}

struct http_call *grpc_send(struct http *http, const struct grpc_server *server, const char *method,
                            const struct buffer *message, http_done *done, void *context)
{
    const double most_milliseconds = 99999999; /* the header has eight digits */
    SCOPED(arena) arena = {0};
    SCOPED(buffer) body = {0};
    uint32_t length = htonl((uint32_t)message->length);

    buffer_add(&body, "", 1);
    buffer_add(&body, &length, sizeof length);
    buffer_add(&body, buffer_text(message), message->length);
    const char *timeout =
        arena_printf(&arena, "grpc-timeout: %.0fm", fmin(ceil(server->timeout * 1000), most_milliseconds));
    struct http_request request = {
        .method = "POST",
        .url = arena_printf(&arena, "%s/%s", server->url, method),
        .headers = HTTP_HEADERS("Content-Type: application/grpc", "TE: trailers", timeout),
        .body = body.bytes,
        .body_length = body.length,
        .tls = server->tls,
        .proxy = "",
        .timeout = server->timeout,
        .max_bytes = server->max_bytes,
        .http2 = true,
    };
    return http_send(http, &request, done, context);
}

static struct grpc_reply without_status(const char *why)
{
    return (struct grpc_reply){.status = GRPC_NO_STATUS, .message = why};
}

/* Undoes the percent-encoding of a status's message, and keeps the message to one line. */
static const char *decode_message(struct arena *arena, const char *text)
{
    struct buffer plain = {0}, printable = {0};

    for (; *text && plain.length < LONGEST_MESSAGE; text++) {
        char byte = *text;
        if (byte == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
            byte = (char)strtol((const char[]){text[1], text[2], '\0'}, NULL, 16);
            text += 2;
        }
        buffer_add_char(&plain, (char)((unsigned char)byte < ' ' ? ' ' : byte));
    }
    buffer_add_printable(&printable, buffer_text(&plain));
    buffer_free(&plain);
    return buffer_finish(&printable, arena);
}

struct grpc_reply grpc_parse_reply(struct arena *arena, const char *status, const char *message, const char *body,
                                   size_t length)
{
    static const char *const NAMES[] = {
        "OK",       "Cancelled",      "Unknown",          "InvalidArgument",   "DeadlineExceeded",
        "NotFound", "AlreadyExists",  "PermissionDenied", "ResourceExhausted", "FailedPrecondition",
        "Aborted",  "OutOfRange",     "Unimplemented",    "Internal",          "Unavailable",
        "DataLoss", "Unauthenticated"};
    int64_t number;
    uint32_t stated;

    if (!status || !text_to_integer(status, &number) || number < 0 || number >= (int64_t)COUNT_OF(NAMES))
        return without_status("the reply has no valid gRPC status");
    if (number != GRPC_OK)
        return (struct grpc_reply){.status = (enum grpc_status)number,
                                   .code = NAMES[number],
                                   .message = decode_message(arena, message ? message : "")};
    if (length < PREFIX_BYTES)
        return without_status("the reply holds no message");
    memcpy(&stated, body + 1, sizeof stated);
    if (body[0] || ntohl(stated) != length - PREFIX_BYTES)
        return without_status("the reply is not one whole, uncompressed message");
    return (struct grpc_reply){.code = NAMES[GRPC_OK], .bytes = body + PREFIX_BYTES, .length = length - PREFIX_BYTES};
}

struct grpc_reply grpc_read_reply(const struct http_reply *reply)
{
    if (reply->failure != HTTP_ANSWERED)
        return without_status(reply->cause);
    if (reply->status != 200)
        return without_status(arena_printf(reply->arena, "the reply is HTTP %d, not gRPC", reply->status));
    return grpc_parse_reply(reply->arena, http_header(reply, "grpc-status"), http_header(reply, "grpc-message"),
                            reply->body, reply->length);
}
