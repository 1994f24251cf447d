#include "providers/aws/interruptions.h"

#include <string.h>
#include <time.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "providers/aws/api.h"
#include "providers/notices.h"

enum { MESSAGES_A_CALL = 10, LONGEST_QUEUE_NAME = 80 };
/* Seconds: the long poll; how long a message that we have received is hidden; EC2's warning of a spot interruption. */
enum { POLL_WAIT = 20, HIDDEN_FOR = 20, SPOT_WARNING = 120 };

/* The queue's URL goes only in the body. The call itself goes to the region's endpoint. */
static cJSON *call_sqs(struct cloud_job *job, enum call_kind kind, const char *action, const cJSON *body)
{
    struct call call = aws_call(job, &aws_of(job)->endpoints[AWS_SQS], "sqs", action);

    call.kind = kind;
    call.form = json_to_text(job->arena, body);
    call.content_type = "application/x-amz-json-1.0";
    call_add_header(job, &call, "X-Amz-Target", arena_printf(job->arena, "AmazonSQS.%s", action));
    return call_send(job, &call);
}

static cJSON *load_queue_url(struct cloud_job *job, const void *name)
{
    cJSON *body = json_object(job->arena);

    json_put_text(job->arena, body, "QueueName", name);
    const cJSON *reply = call_sqs(job, CALL_READ, "GetQueueUrl", body);
    return job_require(job, reply, json_text(reply, "QueueUrl") ? json_at(reply, "QueueUrl") : NULL, "GetQueueUrl",
                       "QueueUrl");
}

/* A request's body with its QueueUrl. */
static cJSON *address_queue(struct cloud_job *job)
{
    const char *queue = job->cloud->env->interruption_queue;
    cJSON *body = json_object(job->arena);

    if (!aws_locate(job))
        return NULL;
    if (!strchr(queue, '/'))
        queue = json_text(memo_get(job, "interruption queue", MEMO_FIXED, load_queue_url, queue), "");
    json_put_text(job->arena, body, "QueueUrl", queue);
    return queue ? body : NULL;
}

/* EventBridge writes RFC 3339, and AWS Health the form of HTTP. 0 if the text is neither. */
static double instant_of(const char *text)
{
    struct error err;
    struct tm parts = {0};
    double instant;

    if (!text)
        return 0;
    if (timestamp_parse(text, &instant, &err))
        return instant;
    return text_equal(strptime(text, "%a, %d %b %Y %H:%M:%S GMT", &parts), "") ? (double)timegm(&parts) : 0;
}

/* AWS Health also announces changes that stop no machine, and announces again when maintenance is over. */
static bool is_coming_maintenance(const cJSON *detail)
{
    return text_equal(json_text(detail, "service"), "EC2") &&
           text_equal(json_text(detail, "eventTypeCategory"), "scheduledChange") &&
           json_text(detail, "eventTypeCode") && text_ends_with(json_text(detail, "eventTypeCode"), "_SCHEDULED") &&
           !text_equal(json_text(detail, "statusCode"), "closed");
}

static void read_event(struct arena *arena, const cJSON *event, struct notice *notice)
{
    const char *source = json_text(event, "source"), *type = json_text(event, "detail-type");
    const cJSON *detail = json_at(event, "detail");
    const char *instance = json_text(detail, "instance-id");

    if ((notice->issued = instant_of(json_text(event, "time"))) <= 0)
        return;
    if (text_equal(source, "aws.health") && text_equal(type, "AWS Health Event")) {
        json_each (entity, json_at(detail, "affectedEntities"))
            if (text_starts_with(json_text(entity, "entityValue"), "i-") &&
                !text_equal(json_text(entity, "status"), "RESOLVED"))
                vec_add(arena, &notice->machines, json_text(entity, "entityValue"));
        notice->cause = "scheduled maintenance";
        notice->deadline = is_coming_maintenance(detail) ? instant_of(json_text(detail, "startTime")) : 0;
        return;
    }
    if (!text_equal(source, "aws.ec2") || !text_starts_with(instance, "i-"))
        return;
    vec_add(arena, &notice->machines, instance);
    if (text_equal(type, "EC2 Spot Instance Interruption Warning")) {
        notice->cause = "a spot interruption";
        notice->deadline = notice->issued + SPOT_WARNING;
    } else if (text_equal(type, "EC2 Instance State-change Notification") &&
               text_is_any(json_text(detail, "state"), "stopping", "stopped", "shutting-down", "terminated")) {
        notice->cause = "a shutdown";
        notice->deadline = notice->issued;
    } else if (text_equal(type, "EC2 Instance Rebalance Recommendation")) {
        notice->cause = "a rebalance recommendation";
    }
}

static void read_messages(struct arena *arena, const cJSON *reply, notice_list *notices)
{
    json_each (message, json_at(reply, "Messages")) {
        struct notice notice = {
            .receipt = json_text(message, "ReceiptHandle"), .cause = "an event of another kind", .scheme = "aws"};
        const char *body = json_text(message, "Body");

        if (text_empty(notice.receipt) || !body)
            continue;
        read_event(arena, json_try_parse(arena, body), &notice);
        vec_add(arena, notices, notice);
    }
}

/* A poll or a deletion, in its task's arena. */
struct queue_request {
    struct cloud *cloud;
    notices_received *done; /* of a poll */
    void *context;
    const char *receipt; /* of a deletion */
};

static void start_request(task_body *body, struct queue_request request)
{
    struct arena arena = {0};

    request.receipt = arena_strdup(&arena, request.receipt);
    task_start_with(&request.cloud->tasks, body, arena_copy(&arena, &request, sizeof request), &arena);
}

static void run_receive(struct cloud_task *task, void *argument)
{
    const struct queue_request *request = argument;
    struct cloud_job job = job_in(request->cloud, task);
    cJSON *body = address_queue(&job), *reply = NULL;
    notice_list notices = {0};

    if (body) {
        json_put_number(job.arena, body, "MaxNumberOfMessages", MESSAGES_A_CALL);
        json_put_number(job.arena, body, "WaitTimeSeconds", POLL_WAIT);
        json_put_number(job.arena, body, "VisibilityTimeout", HIDDEN_FOR);
        reply = call_sqs(&job, CALL_READ, "ReceiveMessage", body);
    }
    read_messages(job.arena, reply, &notices);
    request->done(request->context, &notices, reply ? NULL : job.fault.message);
}

static void receive(struct provider *provider, notices_received *done, void *context)
{
    start_request(run_receive, (struct queue_request){(struct cloud *)provider, .done = done, .context = context});
}

static void run_deletion(struct cloud_task *task, void *argument)
{
    const struct queue_request *request = argument;
    struct cloud_job job = job_in(request->cloud, task);
    cJSON *body = address_queue(&job);

    if (body)
        json_put_text(job.arena, body, "ReceiptHandle", request->receipt);
    if (!body || !call_sqs(&job, CALL_WRITE, "DeleteMessage", body))
        log_warning("an interruption notice stays in the queue: %s", job.fault.message);
}

static void acknowledge(struct provider *provider, const char *receipt)
{
    start_request(run_deletion, (struct queue_request){(struct cloud *)provider, .receipt = receipt});
}

bool aws_configure_interruptions(struct aws *aws, struct error *err)
{
    static const struct notice_queue QUEUE = {receive, acknowledge};
    static const char ALLOWED[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
    const char *queue = aws->cloud.env->interruption_queue, *name = last_segment(queue);

    if (text_empty(queue))
        return true;
    if (name != queue && !endpoint_check(&aws->cloud.arena, "--interruption-queue", queue, ENDPOINT_SECURE, err))
        return false;
    if (!*name || name[strspn(name, ALLOWED)] || strlen(name) > LONGEST_QUEUE_NAME)
        return error_set(err, "--interruption-queue: this is not the name or the URL of a standard SQS queue");
    aws->cloud.provider.notices = &QUEUE;
    return true;
}
