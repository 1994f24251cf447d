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
    const char *word = options->words.count > 1 ? options->words.items[1] : "", *slash = strchr(word, '/');
    const char *name = options->words.count > 2 ? options->words.items[2] : NULL;

    if (slash && !name) {
        name = slash + 1;
        word = arena_strndup(arena, word, (size_t)(slash - word));
    }
    const struct explain_subject *subject = explain_find_subject(word, name != NULL);
    if (!subject)
        return fail_saying(EXIT_USAGE, "usage: autoscaler explain %s", command_find("explain")->usage);
    if (name && subject->argument == TAKES_KEY && !(name = qualify(options, name)))
        return EXIT_USAGE;
    const char *path = name ? arena_printf(arena, "/api/v1/explain/%s/%s", subject->words[0], url_encode(arena, name))
                            : arena_printf(arena, "/api/v1/explain/%s", subject->words[0]);
    SCOPED(source) source = {0};
    enum exit_status status;

    if (daemon_answers(options, path, &status))
        return status;
    status = source_open(&source, options);
    if (status == EXIT_DONE)
        status = subject->explain(options, &source, name);
    if (status == EXIT_DONE)
        say_computed_here(options);
    return status;
}
