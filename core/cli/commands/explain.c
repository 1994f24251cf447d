#include <string.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/cli/ask.h"
#include "core/cli/commands.h"
#include "core/cli/explain/explain.h"
#include "core/net/url.h"

/* Puts the namespace of -n, or else "default", in front of a name that has none. NULL if the two disagree. */
static const char *qualify(struct options *options, const char *name)
{
    const char *namespace = options->object_namespace;

    if (!strchr(name, '/'))
        return arena_printf(&options->arena, "%s/%s", *namespace ? namespace : "default", name);
    if (!*namespace || text_starts_with(name, arena_printf(&options->arena, "%s/", namespace)))
        return name;
    log_error("%s is not in the namespace %s, which -n names", name, namespace);
    return NULL;
}

enum exit_status command_explain(struct options *options)
{
    struct arena *arena = &options->arena;
    const char *name, *word = options_subject(options, &name);
    const struct explain_subject *subject = explain_find_subject(word, name != NULL);

    if (!subject)
        return fail_saying(EXIT_USAGE, "usage: autoscaler explain %s", command_find("explain")->usage);
    if (name && subject->argument == TAKES_KEY && !(name = qualify(options, name)))
        return EXIT_USAGE;
    const char *path = name ? arena_printf(arena, "/api/v1/explain/%s/%s", subject->words[0], url_encode(arena, name))
                            : arena_printf(arena, "/api/v1/explain/%s", subject->words[0]);
    SCOPED(source) source = {0};
    return ask_or_compute(options, path, &source, subject->explain, name);
}
