#include "providers/common/call.h"

#include <math.h>
#include <string.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/net/http.h"
#include "core/net/timer.h"
#include "providers/common/cloud.h"
#include "providers/common/xml.h"

enum { MOST_ATTEMPTS = 3, MOST_PAGES = 2000, LARGEST_COUNT = 1 << 24, LARGEST_REPLY = 64 << 20 };
enum { METADATA_TIMEOUT = 5, LONGEST_WAIT = 4, LONGEST_BACKOFF = 60, LONGEST_RETRY_AFTER = 900 }; /* seconds */
static const double FIRST_RETRY = 0.2, FIRST_BACKOFF = 0.5;

struct call_exchange {
    struct cloud_job *job;
    struct call *call;
    cJSON *body;
    double retry_after;
    bool ended, ok;
};

void call_add_header(struct cloud_job *job, struct call *call, const char *name, const char *value)
{
    vec_add(job->arena, &call->headers, arena_printf(job->arena, "%s: %s", name, value));
}

void call_sign_with_bearer(struct cloud_job *job, const struct credentials *credentials, struct call *call)
{
    call_add_header(job, call, "Authorization", arena_printf(job->arena, "Bearer %s", credentials->token));
}

const char *call_content_type(const struct call *call)
{
    if (call->content_type)
        return call->content_type;
    return call->form ? "application/x-www-form-urlencoded; charset=utf-8" : call->json ? "application/json" : NULL;
}

static void explain_refusal(struct cloud_job *job, const struct http_reply *reply, const cJSON *body)
{
    const struct cloud_ops *ops = job->cloud->ops;
    int status = reply->status;
    struct fault fault = {.kind = fault_kind_of_status(status),
                          .code = json_text(body, "error"),
                          .message = json_text(body, "error_description")};

    /* OAuth's token endpoints share one form of error. Any other error has the cloud's own form. */
    if (!fault.code) {
        const char *header = ops->error_header ? http_header(reply, ops->error_header) : NULL;

        fault.code = header ? arena_strndup(job->arena, header, strcspn(header, ":")) : NULL;
        ops->read_error(body, &fault);
    }
    const char *code = job_quote(job, fault.code), *words = job_quote(job, fault.message);
    job_fail(job, fault.kind, "%s%s%s", code ? code : arena_printf(job->arena, "HTTP %d", status), words ? ": " : "",
             words ? words : "");
    job->fault.code = code;
    job->fault.group_only = fault.group_only;
}

static bool read_reply(struct call_exchange *exchange, const struct http_reply *reply)
{
    struct cloud_job *job = exchange->job;
    struct call *call = exchange->call;
    bool accepted = reply->status / 100 == 2;
    struct error err;

    call->status = reply->status;
    if (reply->failure != HTTP_ANSWERED) {
        bool hopeless = reply->failure == HTTP_INVALID || reply->failure == HTTP_UNTRUSTED;
        return job_fail(job, hopeless ? FAULT_REFUSED : FAULT_UNANSWERED, "%s", reply->cause);
    }
    exchange->retry_after = http_retry_after(reply);
    call->header = call->wanted_header ? arena_strdup(job->arena, http_header(reply, call->wanted_header)) : NULL;

    if (accepted && call->plain_text)
        exchange->body = json_from_text(job->arena, text_trim(job->arena, reply->body));
    else if (!reply->length && call->kind == CALL_WRITE)
        exchange->body = json_object(job->arena);
    else if (reply->body[strspn(reply->body, " \t\r\n")] == '<')
        exchange->body = xml_parse(job->arena, reply->body, reply->length, &err);
    else
        exchange->body = json_parse(job->arena, reply->body, reply->length, &err);

    if (!accepted)
        explain_refusal(job, reply, exchange->body);
    else if (!exchange->body)
        job_fail(job, FAULT_UNANSWERED, "the reply is garbled: %s", err.message);
    return accepted && exchange->body;
}

static void replied(void *context, const struct http_reply *reply)
{
    struct call_exchange *exchange = context;

    exchange->ok = read_reply(exchange, reply);
    exchange->ended = true;
    task_wake(exchange->job->task);
}

static void send_once(struct call_exchange *exchange, const struct credentials *credentials)
{
    struct cloud_job *job = exchange->job;
    struct call sent = *exchange->call;
    bool metadata = sent.kind == CALL_METADATA;

    if (job->cloud->ops->send) {
        exchange->ok = (exchange->body = job->cloud->ops->send(job, exchange->call));
        return;
    }
    sent.headers = (string_list){0};
    vec_each (header, &exchange->call->headers)
        vec_add(job->arena, &sent.headers, *header);
    if (credentials)
        job->cloud->ops->sign(job, credentials, &sent);
    if (call_content_type(&sent))
        call_add_header(job, &sent, "Content-Type", call_content_type(&sent));
    vec_add(job->arena, &sent.headers, NULL);

    struct http_request request = {
        .method = sent.method,
        .url = sent.url,
        .headers = sent.headers.items,
        .body = sent.json ? json_to_text(job->arena, sent.json) : sent.form,
        .tls.ca_file = job->cloud->ca_file,
        .proxy = metadata ? "" : NULL,
        .timeout = metadata ? METADATA_TIMEOUT : 0,
        .max_bytes = sent.max_bytes ? sent.max_bytes : LARGEST_REPLY,
        .gzip = !metadata,
    };
    double started = clock_steady();
    http_send(job->cloud->http, &request, replied, exchange);
    while (!exchange->ended)
        task_wait(job->task);
    if (credentials && job->cloud->ops->measure) {
        const char *code = job->fault.code ? job->fault.code : "RequestError";
        job->cloud->ops->measure(sent.name, clock_steady() - started, exchange->ok ? NULL : code);
    }
    log_detail(6, "%s: %s", sent.name, exchange->ok ? "ok" : job->fault.message);
}

/* One throttled call holds back all the others that share its limit. */
static void slow_down(struct throttle *throttle, double retry_after)
{
    double now = clock_steady();

    if (now >= throttle->until)
        throttle->backoff = fmin(fmax(throttle->backoff * 2, FIRST_BACKOFF), LONGEST_BACKOFF);
    double wait = fmax(jittered(throttle->backoff), fmin(retry_after, LONGEST_RETRY_AFTER));
    throttle->until = fmax(throttle->until, now + wait);
}

/* `limited` names what the throttle applies to. `throttle` may be NULL. */
static bool wait_out(struct cloud_job *job, const struct throttle *throttle, const char *limited)
{
    for (double wait; throttle && (wait = throttle->until - clock_steady()) > 0;) {
        if (wait > LONGEST_WAIT)
            return job_fail(job, FAULT_THROTTLED, "the cloud is throttling this %s; calls resume in %s", limited,
                            duration_format(job->arena, ceil(wait)));
        task_sleep(job->task, wait);
    }
    return true;
}

static bool wait_for_turn(struct cloud_job *job)
{
    return wait_out(job, job->group_throttle, job->cloud->ops->group_noun) &&
           wait_out(job, &job->cloud->throttle, "account");
}

static void name_the_call(struct cloud_job *job, const struct call *call, const struct credentials *credentials)
{
    const char *remedy = NULL;

    if (credentials->identity && job->fault.kind == FAULT_CREDENTIALS)
        remedy = credentials->remedy;
    if (credentials->identity && job->fault.kind == FAULT_DENIED)
        remedy = arena_printf(job->arena, "grant it %s", call->permission);
    job->fault.message = arena_printf(job->arena, "%s%s%s: %s%s%s", call->name, credentials->identity ? " as " : "",
                                      credentials->identity ? credentials->identity : "", job->fault.message,
                                      remedy ? "; " : "", remedy ? remedy : "");
}

static cJSON *send_with_retries(struct cloud_job *job, struct call *call)
{
    struct throttle *throttle = &job->cloud->throttle;
    bool with_credentials = call->kind == CALL_READ || call->kind == CALL_WRITE, renewed = false;
    struct credentials credentials = {0};

    for (int attempt = 1;; attempt++) {
        struct call_exchange exchange = {.job = job, .call = call};

        credentials = (struct credentials){0};
        if (with_credentials && (!wait_for_turn(job) || !credentials_get(job, &credentials)))
            break;
        send_once(&exchange, with_credentials ? &credentials : NULL);
        if (exchange.ok) {
            throttle->backoff /= 2;
            if (job->group_throttle)
                job->group_throttle->backoff /= 2;
            return exchange.body;
        }

        enum fault_kind kind = job->fault.kind;
        if (kind == FAULT_THROTTLED && with_credentials)
            slow_down(job->fault.group_only && job->group_throttle ? job->group_throttle : throttle,
                      exchange.retry_after);
        if (kind == FAULT_CREDENTIALS && with_credentials && !renewed) {
            credentials_reject(job, &credentials);
            renewed = true;
            continue;
        }
        if (attempt >= MOST_ATTEMPTS ||
            !(kind == FAULT_THROTTLED || (kind == FAULT_UNANSWERED && call->kind != CALL_WRITE && !call->once)))
            break;
        log_detail(1, "%s: %s; trying again", call->name, job->fault.message);
        task_sleep(job->task, jittered(FIRST_RETRY * (1 << (attempt - 1))));
    }
    name_the_call(job, call, &credentials);
    return NULL;
}

cJSON *call_send(struct cloud_job *job, struct call *call)
{
    struct rehearsal *rehearsal = job->cloud->rehearsal;

    if (rehearsal && call->kind == CALL_WRITE)
        return job_fail_null(job, FAULT_REFUSED, "%s: a rehearsal does not write", call->name);
    cJSON *reply = send_with_retries(job, call);
    if (rehearsal && call->kind == CALL_READ)
        rehearsal_note(rehearsal, call, reply ? NULL : &job->fault);
    return reply;
}

const char *call_url(struct cloud_job *job, const char *base, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *rest = url_vformat(job->arena, format, arguments);
    va_end(arguments);
    return arena_printf(job->arena, "%s%s", base, rest);
}

void form_add(struct cloud_job *job, const char **form, const char *name, const char *value)
{
    if (value)
        *form = call_url(job, *form ? *form : "", *form ? "&%s=%s" : "%s=%s", name, value);
}

void form_add_number(struct cloud_job *job, const char **form, const char *name, int value)
{
    form_add(job, form, name, arena_printf(job->arena, "%d", value));
}

bool call_may_follow(struct cloud_job *job, const char *base, const char *link)
{
    struct url ours, theirs;
    struct error err;

    if (!url_parse(job->arena, base, &ours, &err) || !url_parse(job->arena, link, &theirs, &err))
        return job_fail(job, FAULT_REFUSED, "a reply holds a link that cannot be followed: %s", err.message);
    if (theirs.has_login || !text_equal(ours.scheme, theirs.scheme) || strcasecmp(ours.host, theirs.host) != 0 ||
        !text_equal(ours.port, theirs.port))
        return job_fail(job, FAULT_REFUSED, "a reply links to %s://%s:%s, but credentials go only to %s", theirs.scheme,
                        theirs.host, theirs.port, base);
    return true;
}

bool page_take_items(struct cloud_job *job, const char *call, const cJSON *page, const char *key, cJSON *all)
{
    cJSON *items = json_at(page, key);

    if (!cJSON_IsArray(items))
        return job_garbled(job, call, key);
    for (cJSON *item; (item = json_first(items)); json_append(all, item))
        json_detach(items, item);
    return true;
}

bool pager_advance(struct cloud_job *job, struct pager *pager, const char *call, const char *token)
{
    if (text_empty(token))
        return false;
    if (text_equal(token, pager->token) || ++pager->pages == MOST_PAGES) {
        pager->failed = true;
        return job_fail(job, FAULT_UNANSWERED, "%s: the pages do not end", call);
    }
    pager->token = token;
    return true;
}

double reply_number(const cJSON *object, const char *path, double fallback)
{
    double number;
    return text_to_number(json_text(object, path), &number) ? number : json_number(object, path, fallback);
}

int reply_count(const cJSON *object, const char *path)
{
    double number = reply_number(object, path, -1);
    return number >= 0 && number <= LARGEST_COUNT && number == floor(number) ? (int)number : -1;
}
