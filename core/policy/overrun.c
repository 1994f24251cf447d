#include "core/policy/overrun.h"

#include <math.h>
#include <string.h>

#include "core/base/map.h"
#include "core/base/text.h"

/* Overruns are charged to single subjects until they have cost a hook so many children, or so much CPU time in units of
 * --policy-timeout or of a second, whichever is longer. After that each is charged to its scope, or without one
 * to the whole hook. */
enum { SUBJECT_CHILDREN = 32, SUBJECT_TIMEOUTS = 8 };
/* A policy that overruns on everything must fail as a whole: after so many children, or so many times that CPU time. */
enum { HOOK_CHILDREN = 160, HOOK_FACTOR = 3 };

struct hook_subject subject_in_namespace(struct arena *arena, const char *kind, const char *namespace, const char *name,
                                         const char *params)
{
    unsigned long long version = params ? hash_bytes(params, strlen(params)) : 0;

    /* The parts are cut so that the whole fits the child's page. */
    return (struct hook_subject){.name = arena_printf(arena, "%.63s %.63s/%.253s %llx", kind, namespace, name, version),
                                 .scope = arena_printf(arena, NAMESPACE_SCOPE "%.63s", namespace)};
}

struct hook_subject subject_of_node(struct arena *arena, const char *node)
{
    return (struct hook_subject){.name = arena_printf(arena, "node %.253s", node), .node = node};
}

/* NULL for empty text. The child may have left the field without its NUL. */
static const char *read_text(struct arena *arena, const char *field, size_t size)
{
    return *field ? arena_strndup(arena, field, strnlen(field, size - 1)) : NULL;
}

static bool same_hook(const struct overrun *one, const struct overrun *other)
{
    return one->hook == other->hook && text_equal(one->policy, other->policy);
}

/* Charges the overrun to its scope or to the whole hook, if the hook's earlier overruns have cost enough. */
static void widen(struct overrun *overrun, const overrun_list *earlier, double policy_timeout)
{
    double allowed_seconds = SUBJECT_TIMEOUTS * fmax(policy_timeout, 1), hook_seconds = 0;
    int hook_children = 0;

    vec_each (other, earlier) {
        if (!same_hook(other, overrun))
            continue;
        hook_children++;
        hook_seconds += other->cpu_seconds;
    }
    if (hook_children >= HOOK_CHILDREN || hook_seconds >= HOOK_FACTOR * allowed_seconds)
        overrun->charged_to = NULL;
    else if (hook_children >= SUBJECT_CHILDREN || hook_seconds >= allowed_seconds)
        overrun->charged_to = overrun->scope;
}

bool overrun_read(struct arena *arena, const struct child_page *page, const struct policy_set *set,
                  double policy_timeout, const overrun_list *earlier, struct overrun *overrun)
{
    const char *policy = policy_set_name_at(set, page->policy);
    const char *words = read_text(arena, page->last_words, sizeof page->last_words);
    int hook = page->hook;

    if (!policy || hook < 0 || hook >= HOOK_COUNT)
        return false;
    *overrun = (struct overrun){.policy = arena_strdup(arena, policy),
                                .hook = (enum hook)hook,
                                .message = words ? words : arena_printf(arena, "%s: its process was killed", policy),
                                .charged_to = read_text(arena, page->subject, sizeof page->subject),
                                .scope = read_text(arena, page->scope, sizeof page->scope),
                                .cpu_seconds = fmax(page->cpu_seconds, 0)};
    /* A child that was killed may have hung until its deadline, which is too long to wait for each subject. */
    if (!words)
        overrun->cpu_seconds = HOOK_FACTOR * SUBJECT_TIMEOUTS * fmax(policy_timeout, 1) / 2;
    vec_each (other, earlier)
        if (same_hook(other, overrun) && !other->charged_to)
            return false;
    widen(overrun, earlier, policy_timeout);
    return true;
}

struct overrun overrun_copy(struct arena *arena, const struct overrun *overrun)
{
    struct overrun copy = *overrun;

    copy.policy = arena_strdup(arena, overrun->policy);
    copy.message = arena_strdup(arena, overrun->message);
    copy.charged_to = arena_strdup(arena, overrun->charged_to);
    copy.scope = arena_strdup(arena, overrun->scope);
    return copy;
}
