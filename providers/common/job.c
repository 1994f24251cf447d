#include "providers/common/job.h"

#include <string.h>

#include "core/base/text.h"
#include "core/net/url.h"

enum { LONGEST_QUOTE = 700, SHORTEST_SECRET = 4 };

struct cloud_job job_in(struct cloud *cloud, struct cloud_task *task)
{
    return (struct cloud_job){.cloud = cloud, .task = task, .arena = task_arena(task)};
}

bool job_fail(struct cloud_job *job, enum fault_kind kind, const char *format, ...)
{
    job->fault = (struct fault){.kind = kind, .message = ARENA_FORMAT_ARGUMENTS(job->arena, format)};
    return false;
}

bool job_garbled(struct cloud_job *job, const char *call, const char *lacking)
{
    return job_fail(job, FAULT_UNANSWERED, "%s: the reply has no valid %s", call, lacking);
}

cJSON *job_require(struct cloud_job *job, const cJSON *reply, cJSON *value, const char *call, const char *lacking)
{
    return reply && !value ? job_garbled_null(job, call, lacking) : value;
}

enum fault_kind fault_kind_of_status(int status)
{
    switch (status) {
    case 401:
        return FAULT_CREDENTIALS;
    case 403:
        return FAULT_DENIED;
    case 404:
        return FAULT_MISSING;
    case 429:
        return FAULT_THROTTLED;
    default:
        return status < 300 || status == 408 || status >= 500 ? FAULT_UNANSWERED : FAULT_REFUSED;
    }
}

bool fault_is_delay(const struct fault *fault)
{
    return fault->kind == FAULT_THROTTLED || fault->kind == FAULT_BUSY;
}

void fault_drop_echo(struct fault *fault, const char *marker)
{
    char *echo = fault->message ? strstr(fault->message, marker) : NULL;

    if (echo)
        *echo = '\0';
}

struct fault fault_copy(struct arena *arena, const struct fault *fault)
{
    return (struct fault){fault->kind, arena_strdup(arena, fault->code), arena_strdup(arena, fault->message),
                          fault->maybe_done, fault->group_only};
}

const char *job_hide(struct cloud_job *job, const char *secret)
{
    if (secret && strlen(secret) >= SHORTEST_SECRET && !string_list_has(&job->secrets, secret))
        vec_add(job->arena, &job->secrets, secret);
    return secret;
}

const char *job_quote(struct cloud_job *job, const char *text)
{
    if (!text)
        return NULL;
    /* An error about a signature quotes the string to sign, in which a secret is percent-encoded twice. */
    vec_each_value (const char, spelling, &job->secrets)
        for (int encodings = 0; encodings <= 2; encodings++, spelling = url_encode(job->arena, spelling))
            text = text_replace(job->arena, text, spelling, "[hidden]");

    size_t length = strnlen(text, LONGEST_QUOTE);
    while (length && (text[length] & 0xC0) == 0x80)
        length--;
    char *line = arena_printf(job->arena, "%.*s%s", (int)length, text, text[length] ? "..." : "");
    for (char *next = line; *next; next++)
        if ((unsigned char)*next < ' ')
            *next = ' ';
    return text_trim(job->arena, line);
}
