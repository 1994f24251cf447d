#include "providers/common/credential_program.h"

#include <ctype.h>
#include <string.h>

#include "core/net/subprocess.h"
#include "providers/common/cloud.h"

struct program_wait {
    struct cloud_job *job;
    const char *problem;
    const cJSON *output;
};

/* Splits at white space outside quotes. A word that starts with # or ; begins a comment, as elsewhere in an INI file.
 * Returns false if a quote is not closed. */
static bool split_words(struct arena *arena, const char *next, string_list *words)
{
    char *end = arena_array(arena, char, strlen(next) + 1);

    for (;;) {
        char quote = 0;

        while (isspace((unsigned char)*next))
            next++;
        if (!*next || *next == '#' || *next == ';')
            return true;
        vec_add(arena, words, end);
        for (; *next && (quote || !isspace((unsigned char)*next)); next++)
            if (*next == quote)
                quote = 0;
            else if (!quote && (*next == '"' || *next == '\''))
                quote = *next;
            else if (*next == '\\' && next[1] && (!quote || (quote == '"' && strchr("\"\\", next[1]))))
                *end++ = *++next;
            else
                *end++ = *next;
        *end++ = '\0';
        if (quote)
            return false;
    }
}

static void ended(void *context, const struct subprocess_result *result)
{
    struct program_wait *wait = context;
    struct cloud_job *job = wait->job;
    struct error unsafe_to_show;

    job->cloud->credentials.program = NULL;
    wait->problem = arena_strdup(job->arena, result->problem);
    wait->output = json_parse(job->arena, result->out, result->out_length, &unsafe_to_show);
    task_wake(job->task);
}

const cJSON *credential_program_run(struct cloud_job *job, const struct credential_program *program)
{
    struct subprocess_command command = {.environment = program->environment, .timeout = program->timeout};
    struct credential_cache *cache = &job->cloud->credentials;
    struct program_wait wait = {.job = job};

    if (!split_words(job->arena, program->command ? program->command : "", &command.arguments) ||
        !command.arguments.count)
        return job_fail_null(job, FAULT_CREDENTIALS, "%s %s", program->place,
                             command.arguments.count ? "has a quote that is not closed" : "names no program");
    cache->program = subprocess_start(job->cloud->env->loop, &command, ended, &wait);
    while (cache->program)
        task_wait(job->task);
    if (!wait.problem && cJSON_IsObject(wait.output))
        return wait.output;
    /* A first word such as KEY=value was meant for a shell, and its value may be a secret. */
    const char *name = command.arguments.items[0];
    return job_fail_null(job, FAULT_CREDENTIALS, "%s: %.*s %s", program->place, (int)strcspn(name, "="), name,
                         wait.problem ? wait.problem : "printed no JSON object");
}
