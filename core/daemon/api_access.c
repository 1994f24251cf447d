#include "core/daemon/api_access.h"

#include <arpa/inet.h>
#include <string.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/net/url.h"

enum { MOST_REVIEWS = 8, REVIEW_SECONDS = 10, REMEMBER_SECONDS = 10 };

struct caller_review {
    LIST_ENTRY(caller_review) link;
    struct api_access *access;
    struct server_request *request;
    struct kube_call *call;
    struct digest token;
};

/* A foreign site can point its own name at our address, but it cannot make a browser send a Host that is not its name.
 * So the only names accepted are localhost and those in our certificate. */
static bool is_own_host(const struct api_access *access, struct arena *arena, const char *host)
{
    struct url url;
    struct error ignored;
    struct in_addr address;

    if (!host || !url_parse(arena, arena_printf(arena, "http://%s", host), &url, &ignored) || url.has_login ||
        *url.rest)
        return false;
    if (url_is_loopback(&url) || access->loopback_only)
        return url_is_loopback(&url);
    return *url.host == '[' || inet_pton(AF_INET, url.host, &address) == 1 ||
           (access->certificate && certificate_serves(access->certificate, url.host, clock_wall()));
}

/* Why the request seems to come from a foreign page, or NULL. */
static const char *find_foreign_header(const struct api_access *access, const struct server_request *request)
{
    const char *host = server_header(request, "Host"), *origin = server_header(request, "Origin"), *fault = NULL;
    SCOPED(arena) arena = {0};

    if (!is_own_host(access, &arena, host))
        fault = "the Host header does not name this server";
    else if (origin && !text_equal(origin, arena_printf(&arena, "http%s://%s", access->certificate ? "s" : "", host)))
        fault = "the Origin header names another site";
    return fault;
}

static void end_review(struct caller_review *review, int status, const char *why)
{
    struct api_access *access = review->access;

    LIST_REMOVE(review, link);
    access->review_count--;
    access->checked(access->context, review->request, status, why);
    free(review);
}

static void fail_review(struct caller_review *review, const struct kube_reply *reply)
{
    /* The server's message is left out, in case it quotes the token. */
    log_detail(1, "a caller of the API cannot be reviewed: the API server's status is %d", reply->status);
    end_review(review, 503,
               reply->status == 403 ? "the daemon may not review callers; bind it to the role system:auth-delegator"
                                    : "the API server did not review the caller");
}

static void send_review(struct caller_review *review, const char *path, const cJSON *body, kube_done *done)
{
    /* In the background lane, callers cannot use up the requests that scaling needs. */
    struct kube_request request = {.method = "POST",
                                   .path = path,
                                   .body = body,
                                   .lane = KUBE_LANE_BACKGROUND,
                                   .timeout = REVIEW_SECONDS,
                                   .once = true};
    review->call = kube_send(review->access->kube, &request, done, review);
}

static void on_access_reviewed(void *context, const struct kube_reply *reply)
{
    struct caller_review *review = context;
    struct api_access *access = review->access;

    if (!reply->ok) {
        fail_review(review, reply);
    } else if (!json_true(reply->body, "status.allowed")) {
        end_review(review, 403,
                   arena_printf(reply->arena, "the caller may not get diagnostics.autoscaler.lua in the namespace %s",
                                access->namespace));
    } else {
        size_t oldest = access->allowed_count++ % COUNT_OF(access->allowed);

        access->allowed[oldest].token = review->token;
        access->allowed[oldest].until = clock_steady() + REMEMBER_SECONDS;
        end_review(review, 200, NULL);
    }
}

/* The review is about a resource and not about the request's path, since Kubernetes lets every user get the paths under
 * /api/. */
static void on_token_reviewed(void *context, const struct kube_reply *reply)
{
    struct caller_review *review = context;
    struct arena *arena = reply->arena;
    const cJSON *user = json_at(reply->body, "status.user");

    if (!reply->ok) {
        fail_review(review, reply);
        return;
    }
    if (!json_true(reply->body, "status.authenticated")) {
        end_review(review, 401, "the API server does not accept the bearer token");
        return;
    }
    cJSON *body = json_object(arena);
    json_put_text(arena, body, "spec.user", json_text(user, "username"));
    json_put_text(arena, body, "spec.uid", json_text(user, "uid"));
    json_put(arena, body, "spec.groups", json_copy(arena, json_at(user, "groups")));
    json_put(arena, body, "spec.extra", json_copy(arena, json_at(user, "extra")));
    json_put_text(arena, body, "spec.resourceAttributes.verb", "get");
    json_put_text(arena, body, "spec.resourceAttributes.group", "autoscaler.lua");
    json_put_text(arena, body, "spec.resourceAttributes.resource", "diagnostics");
    json_put_text(arena, body, "spec.resourceAttributes.namespace", review->access->namespace);
    send_review(review, "/apis/authorization.k8s.io/v1/subjectaccessreviews", body, on_access_reviewed);
}

static void check_token(struct api_access *access, struct server_request *request, const char *token)
{
    struct digest digest = digest_of(token, strlen(token));

    for (size_t i = 0; i < COUNT_OF(access->allowed); i++)
        if (clock_steady() < access->allowed[i].until && !memcmp(&access->allowed[i].token, &digest, sizeof digest)) {
            access->checked(access->context, request, 200, NULL);
            return;
        }
    if (access->review_count == MOST_REVIEWS) {
        access->checked(access->context, request, 429, "too many callers are being reviewed; try again");
        return;
    }
    SCOPED(arena) arena = {0};
    struct caller_review *review = mem_zeroed(sizeof *review);
    cJSON *body = json_object(&arena);

    *review = (struct caller_review){.access = access, .request = request, .token = digest};
    LIST_INSERT_HEAD(&access->reviews, review, link);
    access->review_count++;
    json_put_text(&arena, body, "spec.token", token);
    send_review(review, "/apis/authentication.k8s.io/v1/tokenreviews", body, on_token_reviewed);
}

void api_access_check(struct api_access *access, struct server_request *request)
{
    static const char scheme[] = "Bearer ";
    const char *foreign = find_foreign_header(access, request), *given = server_header(request, "Authorization");

    if (foreign || access->loopback_only)
        access->checked(access->context, request, foreign ? 403 : 200, foreign);
    else if (!access->certificate && !request->from_loopback)
        access->checked(access->context, request, 403,
                        "no token is accepted over plain HTTP from another host; give the daemon --api-tls-cert-file");
    else if (!given || strncasecmp(given, scheme, strlen(scheme)) != 0 || !given[strlen(scheme)])
        access->checked(access->context, request, 401, "a bearer token is needed, as --api-address is not loopback");
    else
        check_token(access, request, given + strlen(scheme));
}

void api_access_close(struct api_access *access)
{
    for (struct caller_review *review = LIST_FIRST(&access->reviews), *next; review; review = next) {
        next = LIST_NEXT(review, link);
        kube_cancel(review->call);
        end_review(review, 503, "the daemon is stopping");
    }
}
